/* The nodes of a job, a universe or all, and how ranktop gets into each. */
#include "tui/views/engine/scope.h"
#include "tui/views/engine/table.h"

enum {
    REASON_LINES = 4,
};

static void collect_universe(const Universe *universe, const Job *job, GHashTable *seen, GPtrArray *rows)
{
    for (guint i = 0; i < universe->nodes->len; i++) {
        Node *node = universe->nodes->pdata[i];
        const gboolean wanted = !job || !job->host_set || g_hash_table_contains(job->host_set, node->host);
        if (wanted && g_hash_table_add(seen, node->host))
            g_ptr_array_add(rows, node);
    }
}

static void collect(View *view, GPtrArray *rows)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    const GPtrArray *universes = view->model->universes;
    for (guint i = 0; i < universes->len; i++)
        if (!view->scope.universe || view->scope.universe == universes->pdata[i])
            collect_universe(universes->pdata[i], view->scope.job, seen, rows);
}

static void paint_empty(View *view, Area area)
{
    if (!monitor_settled(view->dashboard->monitor))
        paint_message(area, TONE_STRONG, "Asking for the nodes...", NULL);
    else
        paint_message(area, TONE_STRONG, "No node is known yet.",
                      "Nodes appear when the scheduler next answers, or a job runs on them.");
}

static void paint(View *view, Area area)
{
    table_update(view->table);
    const Node *node = table_current(view->table);
    if (node && node->host->contact == CONTACT_LOST) {
        g_autoptr(Page) page = page_new();
        page_add(page, TONE_BAD, "%s is unreachable: ", node->host->name);
        page_line(page, TONE_PLAIN, "%s", node->host->reason);
        const int height = page_height(page, area.width);
        page_paint(page, NULL, area_take_bottom(&area, MIN(height, MIN(REASON_LINES, area.height / 2))));
    }
    table_paint(view->table, area);
}

static void show_ranks_on(View *view, const Host *host)
{
    g_autoptr(GPtrArray) steps = scope_steps(&view->scope);
    g_autoptr(RankSet) only = rankset_new();
    for (guint i = 0; i < steps->len && !rankset_count(only); i++) {
        const Step *step = steps->pdata[i];
        for (guint number = 0; number < step->ranks->len; number++)
            if (step_rank(step, number) && step_rank(step, number)->host == host)
                rankset_add(only, number);
        if (rankset_count(only))
            ranks_view_select(view->dashboard, step, only, FALSE);
    }
    if (!rankset_count(only))
        dashboard_notice(view->dashboard, "No rank of this job has been seen on %s.", host->name);
}

static gboolean act(View *view, Verb verb)
{
    const Node *node = table_current(view->table);
    if (verb == VERB_ENTER && node && view->scope.job)
        show_ranks_on(view, node->host);
    return verb == VERB_ENTER;
}

/* Only where an agent runs is there a way in, and an age, to show. */
static void want(View *view, Interest *interest)
{
    interest->nodes = TRUE;
    interest->others = view->scope.job ? DEPTH_NONE : DEPTH_RANKS;
}

static const TableType table = {.columns = node_columns, .collect = collect, .paint_empty = paint_empty};

const ViewType nodes_view = {
    .name = "nodes",
    .level = LEVEL_ASIDE,
    .table = &table,
    .paint = paint,
    .act = act,
    .want = want,
};
