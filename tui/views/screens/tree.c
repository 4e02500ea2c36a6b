/* All stacks of a step as one tree. It indents only where ranks part. */
#include "backend/judge/tree.h"

#include "tui/views/engine/filter.h"
#include "tui/views/engine/scope.h"
#include "tui/views/parts/banner.h"
#include "tui/views/parts/frames.h"
#include "tui/views/parts/grouping.h"

enum {
    RANGES_SHOWN = 12,
    COUNT_WIDTH = 7,
    RANKS_WIDTH_LEAST = 5,
    PLACE_WIDTH = 22,
    INDENT_LIMIT = 120, /* bytes; deeper forks stand in one column */
};

typedef struct {
    const Branch *branch;
    const char *lines;   /* what is drawn before the function */
    const char *threads; /* whose they are, where that changes; else NULL */
    guint path;          /* a hash of the frames that lead here, which outlasts the tree */
    gboolean parts;      /* its ranks differ from those of the row above */
} Row;

typedef struct {
    Pace pace;
    Step *step;
    Branch *root;
    GArray *rows;
    GStringChunk *lines;
    GHashTable *closed; /* paths */
    gboolean unfolded;
    gboolean threads;
} State;

static const Row *current_row(const View *view)
{
    const GArray *rows = ((const State *)view->state)->rows;
    return view->scroll.cursor < rows->len ? &g_array_index(rows, Row, view->scroll.cursor) : NULL;
}

static gboolean is_closed(const State *state, const Row *row)
{
    return row->branch->children->len && g_hash_table_contains(state->closed, GUINT_TO_POINTER(row->path));
}

static void list_children(State *state, const Branch *branch, guint path, GString *indent)
{
    const gsize depth = indent->len;
    const GPtrArray *children = branch->children;
    for (guint i = 0; i < children->len; i++) {
        const Branch *child = children->pdata[i];
        const gboolean last = i + 1 == children->len;
        const gboolean forks = children->len > 1 ||
                               (branch->frame && rankset_count(child->ranks) != rankset_count(branch->ranks));
        if (forks)
            g_string_append_printf(indent, "%s ", last ? glyphs()->last_fork : glyphs()->fork);
        g_autofree char *threads = tree_thread_label(branch, child);
        const Row row = {child, g_string_chunk_insert_const(state->lines, indent->str),
                         threads ? g_string_chunk_insert_const(state->lines, threads) : NULL,
                         path * 33 + frame_hash(child->frame), forks || !branch->frame};
        g_array_append_val(state->rows, row);
        g_string_truncate(indent, depth);
        if (forks && depth < INDENT_LIMIT)
            g_string_append_printf(indent, "%s  ", last ? " " : glyphs()->upright);
        if (!is_closed(state, &row))
            list_children(state, child, row.path, indent);
        g_string_truncate(indent, depth);
    }
}

static void list_rows(View *view)
{
    State *state = view->state;
    const guint path = current_row(view) ? current_row(view)->path : 0;
    g_array_set_size(state->rows, 0);
    g_string_chunk_clear(state->lines);
    g_autoptr(GString) indent = g_string_new(NULL);
    list_children(state, state->root, 0, indent);
    for (guint i = 0; i < state->rows->len; i++)
        if (g_array_index(state->rows, Row, i).path == path)
            view->scroll.cursor = i;
}

static gboolean stack_matches(const Stack *stack, const Filter *filter)
{
    guint found = 0;
    for (guint i = 0; i < stack->depth; i++) {
        g_autofree char *place = frame_place(&stack->frames[i]);
        found |= filter_find(filter, stack->frames[i].function) | filter_find(filter, place);
    }
    return filter_accepts(filter, found);
}

static void grow_tree(View *view, const Grouping *grouping)
{
    State *state = view->state;
    const ClassOptions options = {.threads = state->threads, .full = state->unfolded};
    g_autoptr(GPtrArray) classes = options.threads || options.full ? classes_of(state->step, &options)
                                                                   : g_ptr_array_ref(grouping->classes);
    g_autoptr(Filter) filter = filter_new(view->filter->str);
    g_autoptr(GPtrArray) shown = g_ptr_array_new();
    for (guint i = 0; i < classes->len; i++)
        if (!filter || stack_matches(((const Class *)classes->pdata[i])->stack, filter))
            g_ptr_array_add(shown, classes->pdata[i]);
    tree_free(state->root);
    state->root = tree_build(shown, state->unfolded);
    list_rows(view);
}

static void regrow(View *view)
{
    pace_force(&((State *)view->state)->pace);
}

static gboolean is_suspect(const Step *step, const RankSet *ranks)
{
    const RankSet *suspects = step_suspects(step);
    return suspects && rankset_count(ranks) <= rankset_count(suspects) &&
           rankset_contains(suspects, rankset_first(ranks));
}

typedef struct {
    int ranks;
    int call;
} Widths;

static Widths measure(const View *view, guint end, int room)
{
    const State *state = view->state;
    Widths widths = {RANKS_WIDTH_LEAST, 0};
    for (guint i = view->scroll.top; i < end; i++) {
        const Row *row = &g_array_index(state->rows, Row, i);
        g_autofree char *ranks = row->parts ? rankset_format_brief(row->branch->ranks, RANGES_SHOWN) : NULL;
        const int cells = text_cells(row->lines) + text_cells(row->branch->frame->function);
        widths = (Widths){MAX(widths.ranks, ranks ? (int)strlen(ranks) : 0), MAX(widths.call, cells)};
    }
    widths.ranks = MIN(widths.ranks, MAX(room / 4, RANKS_WIDTH_LEAST));
    widths.call =
        MIN(widths.call,
            MAX(room - widths.ranks - COUNT_WIDTH - PLACE_WIDTH * (state->threads ? 2 : 1), room / 3));
    return widths;
}

static void paint_row(const View *view, guint index, Widths widths)
{
    const State *state = view->state;
    const Row *row = &g_array_index(state->rows, Row, index);
    const Branch *branch = row->branch;
    const gboolean counted = row->parts || index == view->scroll.top;
    const Style style = branch->crashed && row->parts            ? TONE_BAD
                        : is_suspect(state->step, branch->ranks) ? verdict_tone(state->step->verdict->kind)
                                                                 : TONE_PLAIN;
    g_autofree char *ranks = counted ? rankset_format_brief(branch->ranks, RANGES_SHOWN) : NULL;
    g_autofree char *count = g_strdup_printf("%u", rankset_count(branch->ranks));
    Pen pen = scroll_pen(&view->scroll, index);
    pen_field(&pen, style, counted ? count : "", COUNT_WIDTH, TRUE);
    pen_put(&pen, style, counted && is_suspect(state->step, branch->ranks) ? " !" : "  ");
    pen_field(&pen, style, ranks, widths.ranks, FALSE);
    pen.x += 2;
    pen_put(&pen, TONE_FAINT, row->lines);
    frame_put(&pen, branch->frame, MAX(widths.call - text_cells(row->lines), 1));
    if (row->threads)
        pen_print(&pen, TONE_CALL, "  %s", row->threads);
    if (branch->cut)
        pen_put(&pen, TONE_WARNING, "  cut: the outer frames are missing");
    if (is_closed(state, row) || (!state->unfolded && branch->frame->role == ROLE_CALL))
        pen_print(&pen, TONE_FAINT, " %s%s", glyphs()->closed, is_closed(state, row) ? " closed" : "");
}

static void paint_rows(View *view, Area area)
{
    const State *state = view->state;
    Pen pen = pen_at(area_take(&area, 1), 0);
    const guint end = scroll_fit(&view->scroll, state->rows->len, area);
    const Widths widths = measure(view, end, area.width);
    pen_bar(&pen, STYLE_HEADER);
    pen_print(&pen, TONE_PLAIN, " %*s  %-*s  CALLS of %s%s", COUNT_WIDTH, "COUNT", widths.ranks, "RANKS",
              state->threads ? "all threads" : "the main threads", state->unfolded ? ", unfolded" : "");
    for (guint i = view->scroll.top; i < end; i++)
        paint_row(view, i, widths);
}

static void paint(View *view, Area area)
{
    State *state = view->state;
    Step *step = scope_step(&view->scope);
    if (!step) {
        banner_paint_no_ranks(view, area);
        return;
    }
    if (step != state->step)
        regrow(view);
    state->step = step;
    const Grouping *grouping = grouping_of(view->dashboard, step);
    if (pace_due(&state->pace, grouping->generation)) {
        grow_tree(view, grouping);
        pace_done(&state->pace);
    }
    banner_paint_verdict(view, step, &area);
    banner_paint_absent(view, step, &area);
    if (state->rows->len)
        paint_rows(view, area);
    else if (grouping->classes->len)
        paint_message(area, TONE_STRONG, "No stack matches the filter.", "Esc clears it.");
    else
        paint_message(area, TONE_STRONG, "There is no stack to show.",
                      grouping->missing->len ? ((const Missing *)grouping->missing->pdata[0])->reason : NULL);
}

static void set_closed(View *view, const Row *row, gboolean closed)
{
    State *state = view->state;
    if (!closed && !is_closed(state, row) && row->branch->frame->role == ROLE_CALL) {
        state->unfolded = TRUE;
        regrow(view);
    }
    if (closed && row->branch->children->len)
        g_hash_table_add(state->closed, GUINT_TO_POINTER(row->path));
    else
        g_hash_table_remove(state->closed, GUINT_TO_POINTER(row->path));
    list_rows(view);
}

static gboolean act(View *view, Verb verb)
{
    State *state = view->state;
    const Row *row = current_row(view);
    if (verb == VERB_UNFOLD || verb == VERB_TOGGLE) {
        state->unfolded ^= verb == VERB_UNFOLD;
        state->threads ^= verb == VERB_TOGGLE;
        regrow(view);
    } else if (verb == VERB_CYCLE || verb == VERB_CYCLE_BACK) {
        scope_cycle_step(&view->scope, verb == VERB_CYCLE ? 1 : -1);
    } else if (row && verb == VERB_ENTER) {
        ranks_view_select(view->dashboard, state->step, row->branch->ranks, TRUE);
    } else if (row && (verb == VERB_LEFT || verb == VERB_RIGHT || verb == VERB_MARK)) {
        const gboolean open = row->branch->children->len && !is_closed(state, row);
        set_closed(view, row, verb == VERB_MARK ? open : verb == VERB_LEFT);
    } else {
        return FALSE;
    }
    return TRUE;
}

static void select_branch(View *view, Scope *scope)
{
    const Step *step = ((const State *)view->state)->step;
    const Row *row = current_row(view);
    const RankSet *suspects = row ? step_suspects(step) : NULL;
    if (!row)
        return;
    const gboolean holds_suspect = suspects && rankset_contains(row->branch->ranks, rankset_first(suspects));
    scope_set_rank(scope, step_rank(step, rankset_first(holds_suspect ? suspects : row->branch->ranks)));
}

static void aim(View *view, GPtrArray *aims)
{
    const Row *row = current_row(view);
    if (row)
        aims_add_set(aims, ((const State *)view->state)->step, row->branch->ranks);
}

static void want(View *view, Interest *interest)
{
    interest->threads = ((const State *)view->state)->threads;
}

static void open_view(View *view)
{
    *(State *)view->state = (State){.rows = g_array_new(FALSE, FALSE, sizeof(Row)),
                                    .lines = g_string_chunk_new(1024),
                                    .closed = g_hash_table_new(NULL, NULL)};
    view->scroll.has_cursor = TRUE;
}

static void close_view(View *view)
{
    State *state = view->state;
    tree_free(state->root);
    g_array_unref(state->rows);
    g_string_chunk_free(state->lines);
    g_hash_table_unref(state->closed);
}

const ViewType tree_view = {
    .name = "tree",
    .level = LEVEL_JOB,
    .state_size = sizeof(State),
    .open = open_view,
    .close = close_view,
    .paint = paint,
    .act = act,
    .filtered = regrow,
    .select = select_branch,
    .aim = aim,
    .want = want,
};
