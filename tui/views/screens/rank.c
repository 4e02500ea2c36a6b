/* One rank in full. */
#include "backend/judge/thread_names.h"
#include "tui/views/parts/frames.h"
#include "tui/views/parts/open_files.h"
#include "tui/views/parts/rank_parts.h"

enum {
    REBUILDS_PER_SECOND = 2,
};

typedef struct {
    Page *page;
    Pace pace;
    gint64 asked_at;
    gboolean reveal;
} State;

static void add_list(Page *page, const char *heading, char *const *lines)
{
    if (!lines[0])
        return;
    page_heading(page, "%s (%u)", heading, g_strv_length((char **)lines));
    for (; *lines; lines++) {
        const int number = (int)strcspn(*lines, " ");
        page_add(page, TONE_FAINT, "  %7.*s", number, *lines);
        page_hang(page);
        page_line(page, TONE_PLAIN, "%s", *lines + number);
    }
}

static char *quoted_command(char *const *words)
{
    GString *line = g_string_new(NULL);
    for (; *words; words++) {
        g_autofree char *quoted =
            !**words || strpbrk(*words, " \t\n'\"\\$`*?;&|<>()") ? g_shell_quote(*words) : NULL;
        g_string_append_printf(line, "%s%s", line->len ? " " : "", quoted ? quoted : *words);
    }
    return g_string_free(line, FALSE);
}

static void add_process(Page *page, const View *view, const Rank *rank)
{
    const RankDetail *detail = rank->detail;
    g_autofree char *stale = rank_staleness(view->model, rank);
    g_autofree char *command = detail ? quoted_command(detail->command) : NULL;
    g_autofree char *binding = rank->cpus ? g_strconcat("CPUs ", rank->cpus, NULL) : NULL;
    page_heading(page, "Process");
    page_fact(page, "note", TONE_WARNING, stale);
    page_fact(page, "program", TONE_PLAIN, rank->program);
    page_fact(page, "command", TONE_PLAIN, command);
    page_fact(page, "directory", TONE_PLAIN, detail ? detail->directory : NULL);
    page_fact(page, "binding", TONE_PLAIN, binding);
    page_fact(page, "launcher", TONE_PLAIN, rank->step->launcher);
    page_fact(page, "waits for", TONE_WARNING, rank->look.wait_detail);
    page_fact(page, "stack", TONE_WARNING, rank->look.obstacle);
    if (!detail && !stale)
        page_line(page, TONE_FAINT,
                  view->model->saved_at ? "  The snapshot holds no more of this rank."
                                        : "  Asking its node for the rest...");
}

static void add_thread(Page *page, const Thread *thread)
{
    g_autofree char *where = stack_summary(thread->stack);
    page_add(page, TONE_FAINT, "  %7d ", thread->tid);
    page_add(page, TONE_PLAIN, "%-15.15s %c  ", thread->name, thread->state ? thread->state : '?');
    page_hang(page);
    if (thread->holds_gil)
        page_add(page, TONE_WARNING | STYLE_BOLD, "holds the GIL  ");
    page_line(page, TONE_PLAIN, "%s", where);
}

static void add_threads(Page *page, const Rank *rank)
{
    page_heading(page, "Threads (%u)", rank->threads->len);
    for (ThreadKind kind = THREAD_MAIN; kind <= THREAD_OF_LIBRARY; kind++)
        for (guint i = 0; i < rank->threads->len; i++)
            if (thread_kind(&g_array_index(rank->threads, Thread, i), rank) == kind)
                add_thread(page, &g_array_index(rank->threads, Thread, i));
}

static void add_environment(Page *page, const View *view, const RankDetail *detail)
{
    /* Values that were revealed on an earlier visit stay hidden until they are asked for again. */
    const gboolean withheld = detail->revealed && !((const State *)view->state)->reveal;
    const char *how = detail->revealed && !withheld                ? "revealed; v masks"
                      : view->model->saved_at && !detail->revealed ? "masked when it was saved"
                                                                   : "masked; v reveals";
    page_heading(page, "Environment (%u, %s)", g_strv_length(detail->environment), how);
    for (char **entry = detail->environment; *entry; entry++) {
        const int name = (int)strcspn(*entry, "=");
        page_add(page, TONE_PLAIN, "  ");
        page_hang(page);
        page_add(page, TONE_STRONG, "%.*s", name, *entry);
        page_line(page, TONE_PLAIN, "%s", withheld ? "=***" : *entry + name);
    }
}

static void build(const View *view, Page *page)
{
    const Rank *rank = view->scope.rank;
    page_clear(page);
    page_set_filter(page, view->filter->str);
    add_process(page, view, rank);
    if (rank->threads && rank->threads->len)
        add_threads(page, rank);
    if (rank->detail) {
        add_list(page, "Children", rank->detail->children);
        open_files_add(page, rank->detail);
        add_environment(page, view, rank->detail);
    }
}

static void paint(View *view, Area area)
{
    State *state = view->state;
    const Rank *rank = view->scope.rank;
    rank_keep_fresh(view, &state->asked_at, state->reveal);
    Pen pen = pen_at(area_take(&area, 1), 0);
    rank_put_summary(&pen, view, rank);
    pen = pen_at(area_take(&area, 1), 0);
    pen_rule(&pen, TONE_PLAIN, NULL);
    const guint64 clock = (guint64)(model_now(view->model) * REBUILDS_PER_SECOND);
    if (pace_due(&state->pace, clock + rank->step->revision + (guintptr)rank->detail)) {
        build(view, state->page);
        pace_done(&state->pace);
    }
    page_paint(state->page, &view->scroll, area);
}

static void rebuild(View *view)
{
    pace_force(&((State *)view->state)->pace);
}

static gboolean act(View *view, Verb verb)
{
    State *state = view->state;
    if (verb != VERB_TOGGLE && !rank_step_view(view, verb))
        return FALSE;
    state->reveal = verb == VERB_TOGGLE && !state->reveal;
    state->asked_at = 0;
    rebuild(view);
    return TRUE;
}

static void open_view(View *view)
{
    ((State *)view->state)->page = page_new();
}

static void close_view(View *view)
{
    page_free(((State *)view->state)->page);
}

const ViewType rank_view = {
    .name = "rank",
    .level = LEVEL_RANK,
    .state_size = sizeof(State),
    .open = open_view,
    .close = close_view,
    .paint = paint,
    .act = act,
    .filtered = rebuild,
};
