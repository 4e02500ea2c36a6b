/* The end of a job's output, followed as it grows. */
#include "backend/monitor/job_output.h"
#include "rmgr/base/text.h"
#include "tui/views/parts/text_file.h"

enum {
    SIDEWAYS_STEP = 20,
    ASK_AGAIN_US = 10 * G_USEC_PER_SEC,
    ANSWER_US = 3 * G_USEC_PER_SEC,
};

typedef struct {
    TextFile *file;
    gboolean left_end; /* the user has scrolled away, so it does not follow */
    int shift;         /* characters hidden on the left */
    int match;         /* the line of the current match, or -1 */
    gint64 opened_at;
    gint64 asked_at;
} State;

static void find_file(View *view)
{
    State *state = view->state;
    Job *job = view->scope.job;
    const gint64 now = g_get_monotonic_time();
    if (view->model->saved_at) {
        if (job->saved_log && !state->file) {
            state->file = text_file_new(view->dashboard,
                                        job->info.output_path ? job->info.output_path : "output", FALSE);
            text_file_append(state->file, job->saved_log->str, job->saved_log->len);
        }
    } else if (job_output_path(job) != NULL) {
        if (!state->file || strcmp(state->file->path, job_output_path(job)) != 0) {
            text_file_free(state->file);
            state->file = text_file_new(view->dashboard, job_output_path(job), TRUE);
            state->file->job = job;
        }
    } else if (state->file) { /* the job is back in the queue */
        g_clear_pointer(&state->file, text_file_free);
    } else if (!state->file && (!state->asked_at || now - state->asked_at > ASK_AGAIN_US)) {
        state->asked_at = now;
        monitor_fetch_output_path(view->dashboard->monitor, job);
    }
}

static void paint_no_file(const View *view, Area area)
{
    if (view->model->saved_at)
        paint_message(area, TONE_STRONG, "The snapshot holds none of this job's output.", NULL);
    else if (g_get_monotonic_time() - ((const State *)view->state)->opened_at < ANSWER_US)
        paint_message(area, TONE_STRONG, "Looking for the job's output...", NULL);
    else
        paint_message(
            area, TONE_STRONG, "No output file is known for this job.",
            "Output that goes to a terminal or a pipe cannot be followed. Send it to a file instead.");
}

static void paint_line(const View *view, guint index)
{
    const State *state = view->state;
    g_autofree char *line = text_printable(state->file->lines->pdata[index]);
    const char *rest = line;
    for (int i = 0; i < state->shift && *rest; i++)
        rest = g_utf8_next_char(rest);
    Pen pen = scroll_pen(&view->scroll, index);
    const GString *sought = view->filter;
    for (const char *found = NULL;
         sought->len && pen.x < pen.end && (found = strcasestr(rest, sought->str));) {
        pen_print(&pen, TONE_PLAIN, "%.*s", (int)(found - rest), rest);
        pen_print(&pen, (int)index == state->match ? STYLE_NOTICE | STYLE_BOLD : STYLE_CURSOR, "%.*s",
                  (int)sought->len, found);
        rest = found + sought->len;
    }
    pen_put(&pen, TONE_PLAIN, rest);
}

static void paint_heading(const View *view, Area *area)
{
    const State *state = view->state;
    const TextFile *file = state->file;
    Pen pen = pen_at(area_take(area, 1), 0);
    pen_bar(&pen, STYLE_HEADER);
    pen_put_last(&pen, STYLE_BOLD,
                 view->filter->len && state->match < 0 ? "no match "
                 : !file->follow                       ? "as saved "
                 : state->left_end                     ? "f follows "
                                                       : "following ");
    pen_print(&pen, TONE_PLAIN, " %s", file->name ? file->name : file->path);
    if (file->error && file->lines->len) {
        pen = pen_at(area_take(area, 1), 0);
        pen_print(&pen, TONE_BAD, " This may be old: %s", file->error);
    }
}

static void paint(View *view, Area area)
{
    State *state = view->state;
    find_file(view);
    TextFile *file = state->file;
    if (!file) {
        paint_no_file(view, area);
        return;
    }
    text_file_poll(file);
    paint_heading(view, &area);
    view->scroll.top = state->left_end ? view->scroll.top - MIN(view->scroll.top, file->dropped) : G_MAXINT;
    state->match = MAX(state->match - (int)file->dropped, -1);
    file->dropped = 0;
    const guint end = scroll_fit(&view->scroll, file->lines->len, area);
    for (guint i = view->scroll.top; i < end; i++)
        paint_line(view, i);
    if (file->lines->len == 0 && file->error)
        paint_message(area, TONE_WARNING, "The output cannot be read from here. ranktop keeps trying.",
                      file->error);
    else if (file->lines->len == 0)
        paint_message(area, TONE_STRONG,
                      file->loaded ? "The job has printed nothing yet." : "Reading the output...", NULL);
}

static void search(View *view, int from, int direction)
{
    State *state = view->state;
    const int count = state->file && view->filter->len ? (int)state->file->lines->len : 0;
    state->match = -1;
    for (int distance = 1; distance <= count && state->match < 0; distance++) {
        const int index = (MIN(from, count) + count + direction * distance) % count;
        state->match = strcasestr(state->file->lines->pdata[index], view->filter->str) ? index : -1;
    }
    if (state->match >= 0) {
        view->scroll.top = (guint)MAX(state->match - view->scroll.area.height / 2, 0);
        state->left_end = TRUE;
    }
}

/* What matters in a log is mostly its end, so a new search finds the last match. */
static void search_anew(View *view)
{
    search(view, G_MAXINT, -1);
}

static gboolean act(View *view, Verb verb)
{
    State *state = view->state;
    if (verb == VERB_NEXT || verb == VERB_PREVIOUS)
        search(view, MAX(state->match, 0), verb == VERB_NEXT ? 1 : -1);
    else if (verb == VERB_LEFT || verb == VERB_RIGHT)
        state->shift = CLAMP(state->shift + (verb == VERB_LEFT ? -SIDEWAYS_STEP : SIDEWAYS_STEP), 0,
                             TEXT_FILE_LINE_LIMIT);
    else if (scroll_move(&view->scroll, verb))
        state->left_end = !scroll_at_end(&view->scroll);
    else
        return FALSE;
    return TRUE;
}

static void open_view(View *view)
{
    *(State *)view->state = (State){.match = -1, .opened_at = g_get_monotonic_time()};
}

static void close_view(View *view)
{
    text_file_free(((State *)view->state)->file);
}

const ViewType log_view = {
    .name = "log",
    .level = LEVEL_JOB,
    .state_size = sizeof(State),
    .open = open_view,
    .close = close_view,
    .paint = paint,
    .act = act,
    .filtered = search_anew,
};
