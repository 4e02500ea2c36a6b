/* A job's ranks, under its meters, its verdict and the strip of their classes. */
#include "backend/judge/tree.h"
#include "rmgr/base/text.h"
#include "tui/views/engine/names.h"
#include "tui/views/engine/navigation.h"
#include "tui/views/engine/scope.h"
#include "tui/views/engine/table.h"
#include "tui/views/parts/banner.h"
#include "tui/views/parts/frames.h"
#include "tui/views/parts/legend.h"
#include "tui/views/parts/meters.h"

enum {
    STRIPS_SHOWN = 3,
    SIDE_FROM_WIDTH = 170,
    GROUPS_SHOWN = 8,
};

void ranks_view_select(Dashboard *dashboard, const Step *step, const RankSet *ranks, gboolean marked)
{
    Scope scope = scope_of_job(step->job);
    scope.only = (RankSet *)ranks;
    scope_set_step(&scope, step);
    View *view = view_push(dashboard, &ranks_view, &scope);
    if (marked)
        table_mark_all(view->table);
}

static void collect(View *view, GPtrArray *rows)
{
    g_autoptr(GPtrArray) steps = scope_steps(&view->scope);
    for (guint i = 0; i < steps->len; i++)
        step_collect(steps->pdata[i], view->scope.only, rows);
}

static guint64 revision(View *view, gboolean values)
{
    g_autoptr(GPtrArray) steps = scope_steps(&view->scope);
    guint64 sum = 0;
    for (guint i = 0; i < steps->len; i++) {
        const Step *step = steps->pdata[i];
        sum = sum * 31 + ((guint64)(guintptr)step << 16) + (values ? step->revision : step_seen(step));
    }
    return sum;
}

static const char *flag(G_GNUC_UNUSED View *view, gpointer row, Style *style)
{
    const Rank *rank = row;
    *style = rank_state_ended(rank_state(rank)) ? TONE_FAINT : TONE_PLAIN;
    if (!rank_is_suspect(rank))
        return step_rank(rank->step, rank->number) == rank ? NULL : "=";
    *style = verdict_tone(rank->step->verdict->kind);
    return "!";
}

static void add_stack(Page *page, const Rank *rank, int width)
{
    const Stack *stack = rank->look.stack;
    page_heading(page, "Stack of rank %u", rank->number);
    if (stack->cut)
        page_line(page, TONE_WARNING, "  cut: the outer frames are missing");
    for (const Frame *frame = stack->frames; frame < stack->frames + stack->depth; frame++) {
        if (frame_is_folded(stack, frame))
            continue;
        g_autofree char *place = frame_place(frame);
        g_autofree char *name = name_shorten(frame->function, MAX(width - text_cells(place) - 6, width / 2));
        page_add(page, frame_style(frame), "  %s", name);
        page_line(page, TONE_FAINT, "  %s", place);
    }
}

/* A wide screen has room for what the letters mean, and for the stack of the rank under the cursor. */
static void paint_side(View *view, const Rank *rank, Area area)
{
    g_autoptr(Page) page = page_new();
    page_heading(page, "Where the ranks are");
    legend_add_groups(page, grouping_of(view->dashboard, rank->step), GROUPS_SHOWN);
    if (rank->look.stack)
        add_stack(page, rank, area.width);
    page_paint(page, NULL, area);
}

static void paint(View *view, Area area)
{
    g_autoptr(GPtrArray) steps = scope_steps(&view->scope);
    const Step *worst = scope_step(&view->scope);
    if (worst) {
        meters_paint(view->model, worst->job, &area);
        banner_paint_verdict(view, worst, &area);
        for (guint i = 0; i < MIN(steps->len, STRIPS_SHOWN); i++)
            banner_paint_strip(view, steps->pdata[i], steps->len > 1, &area);
        banner_paint_absent(view, worst, &area);
    }
    table_update(view->table);
    const Rank *rank = table_current(view->table);
    if (rank && area.width >= SIDE_FROM_WIDTH)
        paint_side(view, rank, area_take_side(&area, area.width / 3));
    table_paint(view->table, area);
}

static void go_to_odd(View *view, int direction)
{
    const GPtrArray *rows = table_rows(view->table);
    const Step *step = NULL;
    const Grouping *grouping = NULL;
    for (guint distance = 1; distance <= rows->len; distance++) {
        const guint row =
            (view->scroll.cursor + (direction > 0 ? distance : rows->len - distance)) % rows->len;
        const Rank *rank = rows->pdata[row];
        grouping = rank->step == step ? grouping : grouping_of(view->dashboard, rank->step);
        step = rank->step;
        if (grouping_is_odd(grouping, rank->number)) {
            view->scroll.cursor = row;
            view->scroll.top = row - MIN(row, (guint)view->scroll.area.height / 2);
            return;
        }
    }
    dashboard_notice(view->dashboard, "No rank in this list stands out.");
}

static gboolean act(View *view, Verb verb)
{
    if (verb == VERB_ENTER && table_current(view->table))
        view_show(view->dashboard, &rank_view);
    else if (verb == VERB_NEXT || verb == VERB_PREVIOUS)
        go_to_odd(view, verb == VERB_NEXT ? 1 : -1);
    else
        return FALSE;
    return TRUE;
}

static void select_rank(View *view, Scope *scope)
{
    scope->only = NULL;
    scope_set_rank(scope, table_current(view->table));
}

static void aim(View *view, GPtrArray *aims)
{
    g_autoptr(GPtrArray) marked = table_marked(view->table);
    GPtrArray *rows = table_rows(view->table);
    if (marked->len)
        aims_add(aims, g_ptr_array_ref(marked), NULL, "%u marked rank%s", marked->len,
                 text_plural(marked->len));
    aims_add_rank(aims, table_current(view->table));
    if (rows->len > 1 && (view->filter->len || view->scope.step))
        aims_add(aims, g_ptr_array_ref(rows), NULL, "the %u ranks listed", rows->len);
}

static const TableType table = {
    .columns = rank_columns,
    .collect = collect,
    .paint_empty = banner_paint_no_ranks,
    .revision = revision,
    .flag = flag,
    .arrive_unordered = TRUE, /* as their nodes answer */
};

const ViewType ranks_view = {
    .name = "ranks",
    .level = LEVEL_RANKS,
    .table = &table,
    .paint = paint,
    .act = act,
    .select = select_rank,
    .aim = aim,
};
