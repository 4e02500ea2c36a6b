#include "tui/views/engine/navigation.h"

#include "tui/views/engine/table.h"

View *view_push(Dashboard *dashboard, const ViewType *type, const Scope *scope)
{
    View *view = g_new0(View, 1);
    *view = (View){.type = type, .dashboard = dashboard, .model = dashboard->model, .scope = *scope};
    view->scope.only = scope->only ? rankset_copy(scope->only) : NULL;
    view->filter = g_string_new(NULL);
    view->state = g_malloc0(type->state_size);
    view->table = type->table ? table_new(view) : NULL;
    if (type->open)
        type->open(view);
    g_ptr_array_add(dashboard->views, view);
    return view;
}

void view_free(gpointer data)
{
    View *view = data;
    if (view->type->close)
        view->type->close(view);
    table_free(view->table);
    rankset_free(view->scope.only);
    g_string_free(view->filter, TRUE);
    g_free(view->state);
    g_free(view);
}

static void pop(Dashboard *dashboard)
{
    if (dashboard->views->len > 1)
        g_ptr_array_remove_index(dashboard->views, dashboard->views->len - 1);
}

static void show_aside(Dashboard *dashboard, const ViewType *type)
{
    const View *top = view_top(dashboard);
    const gboolean again = top->type == type;
    const Scope scope = {.universe = top->scope.universe, .job = again ? NULL : top->scope.job};
    guint index = 0;
    while (index < dashboard->views->len && ((View *)dashboard->views->pdata[index])->type != type)
        index++;
    g_ptr_array_set_size(dashboard->views, (gint)index);
    /* A second press closes it, but widens a job's nodes to all. */
    if (!again || type->table)
        view_push(dashboard, type, &scope);
}

static void show_rank(Dashboard *dashboard, const ViewType *type, Scope scope)
{
    scope_set_rank(&scope, scope_rank(&scope));
    scope.only = NULL;
    if (!scope.rank)
        dashboard_notice(dashboard, "No rank of job %s has been seen yet.", scope.job->info.id);
    else if (view_top(dashboard)->type != type)
        view_push(dashboard, type, &scope);
}

/* A job's sides replace each other, so Esc always leads back to the list that they were opened from. */
static void show_job(Dashboard *dashboard, const ViewType *type, const Scope *selected)
{
    Scope scope = scope_of_job(selected->job);
    scope.step = type->level == LEVEL_JOB ? selected->step : NULL;
    while (view_top(dashboard)->type != type || view_top(dashboard)->scope.only) {
        const View *top = view_top(dashboard);
        if (top->type->level > LEVEL_RANKS || top->scope.only)
            pop(dashboard);
        else
            view_push(dashboard, type, &scope);
    }
}

void view_show(Dashboard *dashboard, const ViewType *type)
{
    if (type->level == LEVEL_ASIDE) {
        show_aside(dashboard, type);
        return;
    }
    while (view_top(dashboard)->type->level > (type->level <= LEVEL_JOBS ? type->level : LEVEL_RANK))
        pop(dashboard);
    if (view_top(dashboard)->type->level == LEVEL_UNIVERSES && type->level > LEVEL_UNIVERSES) {
        view_push(dashboard, &jobs_view, &(Scope){0});
        table_update(view_top(dashboard)->table);
    }
    if (type->level <= LEVEL_JOBS)
        return;
    const Scope selected = view_selection(view_top(dashboard));
    if (!selected.job)
        dashboard_notice(dashboard, "Choose a job first.");
    else if (type->level == LEVEL_RANK)
        show_rank(dashboard, type, selected);
    else
        show_job(dashboard, type, &selected);
}

void view_filter_changed(View *view)
{
    if (view->table)
        table_invalidate(view->table);
    if (view->type->filtered)
        view->type->filtered(view);
}

void view_act(View *view, Verb verb)
{
    if ((view->type->act && view->type->act(view, verb)) || (view->table && table_act(view->table, verb)) ||
        scroll_move(&view->scroll, verb) || verb != VERB_BACK)
        return;
    if (view->filter->len) {
        g_string_truncate(view->filter, 0);
        view_filter_changed(view);
    } else {
        pop(view->dashboard);
    }
}

void view_click(View *view, int x, int y)
{
    const int row = view->scroll.has_cursor ? scroll_row_at(&view->scroll, x, y) : -1;
    if (view->type->click)
        view->type->click(view, x, y);
    else if (row == (int)view->scroll.cursor)
        view_act(view, VERB_ENTER);
    else if (row >= 0)
        view->scroll.cursor = (guint)row;
    else if (view->table)
        table_click_title(view->table, x, y);
}
