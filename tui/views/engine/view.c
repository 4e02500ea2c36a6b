#include "tui/views/engine/view.h"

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
    interest.usage = job || interest.nodes;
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
