/* One thread's stack, the outermost frame on top, with the source or the variables of the chosen frame. */
#include "backend/judge/tree.h"
#include "rmgr/base/text.h"
#include "tui/views/parts/frames.h"
#include "tui/views/parts/rank_parts.h"
#include "tui/views/parts/source.h"
#include "tui/views/parts/variables_pane.h"

enum {
    SIDE_BY_SIDE_WIDTH = 150,
    NOTE_LINES = 3,
    PLACE_WIDTH = 26,
};

/* A frame, or a run of folded ones. */
typedef struct {
    guint first;
    guint folded; /* how many; 0 for a single frame that is shown */
} Row;

typedef struct {
    Stack *stack;
    GArray *rows;
    gint32 tid; /* 0 for the main thread */
    gboolean unfolded;
    gboolean chosen; /* the user has moved the cursor, so it no longer seeks their own code */
    TextFile *source;
    VariablesPane variables;
    gint64 asked_at;
} State;

static const Thread *thread_of(const View *view, guint *index)
{
    const GArray *threads = view->scope.rank->threads;
    const gint32 tid = ((const State *)view->state)->tid;
    for (*index = threads ? threads->len : 0; *index > 0;) {
        const Thread *thread = &g_array_index(threads, Thread, --*index);
        if (thread->tid == tid || *index == 0)
            return thread;
    }
    return NULL;
}

static const Row *current_row(const View *view)
{
    const GArray *rows = ((const State *)view->state)->rows;
    return view->scroll.cursor < rows->len ? &g_array_index(rows, Row, view->scroll.cursor) : NULL;
}

static void list_frames(View *view, Stack *stack)
{
    State *state = view->state;
    const Row *current = state->chosen ? current_row(view) : NULL;
    const Frame *own = !stack ? NULL : stack->user ? stack->user : stack->call;
    const guint sought = current ? current->first : own ? (guint)(own - stack->frames) : G_MAXUINT;
    stack_ref(stack);
    stack_unref(state->stack);
    state->stack = stack;
    g_array_set_size(state->rows, 0);
    for (guint i = 0; stack && i < stack->depth; i++) {
        const gboolean folded = !state->unfolded && frame_is_folded(stack, &stack->frames[i]);
        Row *last = i ? &g_array_index(state->rows, Row, state->rows->len - 1) : NULL;
        if (folded && last && last->folded)
            last->folded++;
        else
            g_array_append_vals(state->rows, &(Row){i, folded ? 1 : 0}, 1);
        view->scroll.cursor = i <= sought ? state->rows->len - 1 : view->scroll.cursor;
    }
}

static void put_fold(Pen *pen, const Stack *stack, const Row *row)
{
    const FrameRole role = stack->frames[row->first].role;
    pen_print(pen, TONE_FAINT, "  %s  %u frame%s ", glyphs()->closed, row->folded, text_plural(row->folded));
    if (role == ROLE_INSIDE_CALL)
        pen_print(pen, TONE_FAINT, "inside %s", stack->call->function);
    else
        pen_put(pen, TONE_FAINT, role == ROLE_STARTUP ? "of start-up" : "of the interpreter");
}

static void paint_frames(View *view, Area area)
{
    const State *state = view->state;
    const Stack *stack = state->stack;
    if (stack->cut) {
        Pen pen = pen_at(area_take(&area, 1), 0);
        pen_print(&pen, TONE_WARNING, "   %s  cut: the outer frames are missing", glyphs()->more);
    }
    if (!state->chosen)
        view->scroll.top = state->rows->len; /* as far in as leaves the cursor in view */
    const guint end = scroll_fit(&view->scroll, state->rows->len, area);
    int width = 0;
    for (guint i = view->scroll.top; i < end; i++) {
        const Row *row = &g_array_index(state->rows, Row, i);
        const int cells = row->folded ? 0 : text_cells(stack->frames[row->first].function);
        width = MAX(width, cells);
    }
    width = MIN(width, MAX(area.width - PLACE_WIDTH - 8, area.width / 2));
    for (guint i = view->scroll.top; i < end; i++) {
        const Row *row = &g_array_index(state->rows, Row, i);
        Pen pen = scroll_pen(&view->scroll, i);
        if (row->folded) {
            put_fold(&pen, stack, row);
        } else {
            pen_print(&pen, TONE_FAINT, "%3u  ", stack->depth - 1 - row->first);
            frame_put(&pen, &stack->frames[row->first], width);
        }
    }
}

static void paint_heading(const View *view, const Thread *thread, guint index, Area *area)
{
    const Rank *rank = view->scope.rank;
    Pen pen = pen_at(area_take(area, 1), 0);
    rank_put_summary(&pen, view, rank);
    g_autoptr(Page) notes = page_new();
    g_autofree char *stale = rank_staleness(view->model, rank);
    if (stale || (rank->look.obstacle && rank->look.stack))
        page_line(notes, TONE_WARNING, "%s", stale ? stale : rank->look.obstacle);
    if (rank->look.wait_detail && index == 0)
        page_line(notes, TONE_WARNING, "waits for %s", rank->look.wait_detail);
    const Stack *stack = ((const State *)view->state)->stack;
    if (stack && stack->exception)
        page_line(notes, TONE_WARNING, "handling %s", stack->exception);
    page_paint_top(notes, area, MIN(NOTE_LINES, area->height / 4));
    g_autofree char *title =
        thread ? g_strdup_printf("thread %u of %u: %.15s, tid %d%s", index + 1, rank->threads->len,
                                 thread->name, thread->tid, thread->holds_gil ? ", holds the GIL" : "")
               : g_strdup("main thread");
    pen = pen_at(area_take(area, 1), 0);
    pen_rule(&pen, TONE_STRONG, title);
}

/* Takes the room for the source out of `area`: beside it if that is wide, else below. */
static Area split(const State *state, Area *area)
{
    Area source = *area;
    if (area->width < SIDE_BY_SIDE_WIDTH) {
        const int liked = (int)state->rows->len + (state->stack->cut ? 1 : 0);
        *area = area_take(&source, MIN(liked, (source.height + 1) / 2));
        return source;
    }
    /* Its title goes on the line of the thread's. */
    source = area_take_side(area, area->width * 3 / 5);
    return (Area){source.x, source.y - 1, source.width, source.height + 1};
}

/* Takes no more than it needs, and leaves the frames the rest. */
static void paint_lack(const char *lack, Area *area)
{
    g_autoptr(Page) page = page_new();
    page_line(page, TONE_FAINT, "%s", lack);
    const int height = page_height(page, area->width);
    page_paint(page, NULL, area_take_bottom(area, MIN(height, MIN(NOTE_LINES, area->height / 4))));
}

static void paint(View *view, Area area)
{
    State *state = view->state;
    const Rank *rank = view->scope.rank;
    rank_keep_fresh(view, &state->asked_at, FALSE);
    guint index = 0;
    const Thread *thread = thread_of(view, &index);
    /* Variables belong to the stack that they were read with. */
    const Thread *read = variables_pane_thread(&state->variables, rank, state->tid);
    Stack *latest = thread && (index || !rank->look.stack) ? thread->stack : rank->look.stack;
    list_frames(view, read ? read->stack : latest);
    paint_heading(view, thread, index, &area);
    if (state->rows->len == 0) {
        const gboolean coming =
            !rank->look.obstacle && !index && !view->model->saved_at && !rank_state_ended(rank_state(rank));
        paint_message(area, TONE_STRONG, coming ? "Reading its stack..." : "There is no stack to show.",
                      rank->look.obstacle);
        return;
    }
    const Row *row = current_row(view);
    const Frame *frame = row->folded ? NULL : &state->stack->frames[row->first];
    g_autofree char *lack =
        state->variables.ranks ? NULL : source_lack(view, &state->source, state->stack, frame);
    if (state->variables.ranks)
        variables_pane_paint(&state->variables, view, read, frame, split(state, &area));
    else if (lack)
        paint_lack(lack, &area);
    else
        source_paint(view, &state->source, frame, split(state, &area));
    paint_frames(view, area);
}

static void cycle_thread(View *view, int direction)
{
    State *state = view->state;
    const GArray *threads = view->scope.rank->threads;
    guint index = 0;
    if (!thread_of(view, &index) || threads->len < 2) {
        dashboard_notice(view->dashboard, "No other thread of this rank is known.");
        return;
    }
    state->tid = g_array_index(threads, Thread, (index + threads->len + (guint)direction) % threads->len).tid;
    state->chosen = FALSE;
}

static gboolean act_on_stack(View *view, Verb verb)
{
    State *state = view->state;
    if (verb == VERB_UNFOLD) {
        state->unfolded = !state->unfolded;
    } else if (verb == VERB_ENTER || verb == VERB_RIGHT || verb == VERB_LEFT) {
        state->unfolded =
            verb != VERB_LEFT && (state->unfolded || (current_row(view) && current_row(view)->folded));
    } else if (verb == VERB_CYCLE || verb == VERB_CYCLE_BACK) {
        cycle_thread(view, verb == VERB_CYCLE ? 1 : -1);
    } else if (rank_step_view(view, verb)) {
        state->chosen = FALSE;
        state->asked_at = state->tid = 0;
    } else if (scroll_move(&view->scroll, verb)) {
        state->chosen = TRUE;
    } else {
        return FALSE;
    }
    return TRUE;
}

static gboolean act(View *view, Verb verb)
{
    State *state = view->state;
    VariablesPane *pane = &state->variables;
    const Rank *rank = view->scope.rank;
    const gint32 tid = state->tid;
    if (pane->ranks && (verb == VERB_PAGE_DOWN || verb == VERB_PAGE_UP))
        return scroll_move(&pane->scroll, verb);
    const gboolean done = verb == VERB_TOGGLE || act_on_stack(view, verb);
    const gboolean outdated = verb == VERB_REFRESH || rank != view->scope.rank || tid != state->tid;
    if (verb == VERB_TOGGLE && pane->ranks)
        variables_pane_close(pane);
    else if (verb == VERB_TOGGLE || (pane->ranks && outdated))
        variables_pane_open(pane, view, state->tid != 0);
    else if (done)
        pane->scroll.top = 0;
    return done;
}

static void click(View *view, int x, int y)
{
    const int row = scroll_row_at(&view->scroll, x, y);
    if (row < 0)
        return;
    view->scroll.cursor = (guint)row;
    ((State *)view->state)->chosen = TRUE;
    act(view, VERB_ENTER);
}

static void open_view(View *view)
{
    ((State *)view->state)->rows = g_array_new(FALSE, FALSE, sizeof(Row));
    view->scroll.has_cursor = TRUE;
}

static void close_view(View *view)
{
    State *state = view->state;
    stack_unref(state->stack);
    g_array_unref(state->rows);
    text_file_free(state->source);
    variables_pane_close(&state->variables);
}

const ViewType stack_view = {
    .name = "stack",
    .level = LEVEL_RANK,
    .state_size = sizeof(State),
    .open = open_view,
    .close = close_view,
    .paint = paint,
    .act = act,
    .click = click,
};
