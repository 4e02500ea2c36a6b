#include "tui/views/engine/view.h"

#include "tui/views/engine/scope.h"
#include "tui/views/engine/table.h"

const ViewType *view_type_named(const char *name)
{
    static const ViewType *const types[] = {
#define VIEW(name) &name##_view,
#include "tui/views/screens/screens.def"
#undef VIEW
    };
    for (gsize i = 0; i < G_N_ELEMENTS(types); i++)
        if (strcmp(types[i]->name, name) == 0)
            return types[i];
    return NULL;
}

View *view_top(const Dashboard *dashboard)
{
    return dashboard->views->pdata[dashboard->views->len - 1];
}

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

Scope view_selection(View *view)
{
    Scope scope = view->scope;
    if (view->type->select)
        view->type->select(view, &scope);
    return scope;
}

Interest view_interest(const Dashboard *dashboard)
{
    View *view = view_top(dashboard);
    Job *job = view->scope.job;
    Interest interest = {.job = job, .depth = job ? DEPTH_LIFE : DEPTH_NONE, .steps = job != NULL};
    if (view->type->want)
        view->type->want(view, &interest);
    return interest;
}

static void aim_free(gpointer data)
{
    Aim *aim = data;
    g_free(aim->label);
    g_clear_pointer(&aim->ranks, g_ptr_array_unref);
    g_clear_pointer(&aim->jobs, g_ptr_array_unref);
    g_free(aim);
}

void aims_add(GPtrArray *aims, GPtrArray *ranks, GPtrArray *jobs, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const Aim aim = {g_strdup_vprintf(format, arguments), ranks, jobs};
    va_end(arguments);
    g_ptr_array_add(aims, g_memdup2(&aim, sizeof aim));
}

static GPtrArray *array_of(gpointer item)
{
    GPtrArray *array = g_ptr_array_new();
    g_ptr_array_add(array, item);
    return array;
}

void aims_add_rank(GPtrArray *aims, Rank *rank)
{
    if (rank)
        aims_add(aims, array_of(rank), NULL, "rank %u", rank->number);
}

void aims_add_set(GPtrArray *aims, const Step *step, const RankSet *numbers)
{
    GPtrArray *ranks = g_ptr_array_new();
    step_collect(step, numbers, ranks);
    g_autofree char *label = ranks_phrase(numbers);
    aims_add(aims, ranks, NULL, "%s", label);
}

GPtrArray *view_aims(View *view)
{
    GPtrArray *aims = g_ptr_array_new_with_free_func(aim_free);
    if (view->type->aim)
        view->type->aim(view, aims);
    else
        aims_add_rank(aims, view_selection(view).rank);
    if (view->scope.job)
        aims_add(aims, NULL, array_of(view->scope.job), "all of job %s", view->scope.job->info.id);
    return aims;
}

void dashboard_notice(Dashboard *dashboard, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_free(dashboard->notice);
    dashboard->notice = g_strdup_vprintf(format, arguments);
    va_end(arguments);
}

ColumnContext view_column_context(const View *view)
{
    g_autoptr(GPtrArray) steps = scope_steps(&view->scope);
    return (ColumnContext){view->model, glyphs()->unicode, steps->len > 1};
}
