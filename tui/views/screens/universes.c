/* The resource managers that are running. */
#include "tui/views/engine/navigation.h"
#include "tui/views/engine/table.h"
#include "tui/views/parts/banner.h"

static void collect(View *view, GPtrArray *rows)
{
    for (guint i = 0; i < view->model->universes->len; i++) {
        Universe *universe = view->model->universes->pdata[i];
        if (!universe->hidden)
            g_ptr_array_add(rows, universe);
    }
}

static void paint(View *view, Area area)
{
    table_paint(view->table, area);
}

static gboolean act(View *view, Verb verb)
{
    Universe *universe = table_current(view->table);
    if (verb != VERB_ENTER || !universe)
        return FALSE;
    view_push(view->dashboard, &jobs_view, &(Scope){.universe = universe});
    return TRUE;
}

static void want(G_GNUC_UNUSED View *view, Interest *interest)
{
    interest->nodes = TRUE;
}

static const TableType table = {
    .columns = universe_columns, .collect = collect, .paint_empty = banner_paint_no_jobs};

const ViewType universes_view = {
    .name = "clusters",
    .level = LEVEL_UNIVERSES,
    .table = &table,
    .paint = paint,
    .act = act,
    .want = want,
};
