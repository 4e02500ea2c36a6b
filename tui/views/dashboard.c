#include "tui/views/dashboard.h"

#include "tui/views/engine/frame.h"
#include "tui/views/engine/key_bar.h"
#include "tui/views/engine/navigation.h"
#include "tui/views/engine/panel.h"
#include "tui/views/engine/scope.h"
#include "tui/views/engine/terminal.h"
#include "tui/views/parts/grouping.h"
#include "tui/views/parts/wait_rows.h"
#include "tui/views/prompts/prompts.h"

enum {
    CHANGE_DELAY_MS = 100, /* changes that stream in share one paint */
    IDLE_DELAY_MS = 400,   /* in its place, while nobody is at the keys */
    IDLE_AFTER_SECONDS = 10,
    TICK_MS = 1000, /* ages count on by themselves */
};

typedef struct {
    Dashboard dashboard; /* first, so that either pointer gives the other */
    Interest interest;
    const Job *last_job; /* whose grouping is kept, in case the user comes back */
    Area screen;
    guint timer;
    gboolean paint_soon;
    gboolean unpainted; /* a key has changed what the next key would act on */
    gboolean stray;     /* part of this run of presses was dropped as a paste */
    gboolean finished;
    GError *error;
} Run;

static void open_job(Dashboard *dashboard, Job *job, const char *step, gboolean ranks)
{
    Scope scope = scope_of_job(job);
    scope.step = g_intern_string(step);
    dashboard->sought = NULL;
    dashboard->typing = FALSE;
    view_show(dashboard, &jobs_view);
    jobs_view_point_at(view_top(dashboard), job);
    if (ranks)
        view_push(dashboard, &ranks_view, &scope);
}

static void find_sought_job(Run *run)
{
    Monitor *monitor = run->dashboard.monitor;
    const char *typed = run->dashboard.sought;
    const gboolean is_process = typed && g_ascii_strncasecmp(typed, "pid:", strlen("pid:")) == 0;
    if (!typed || !(is_process ? monitor_local_jobs_known(monitor) : monitor_jobs_known(monitor)))
        return;
    g_autofree char *step = NULL;
    g_autoptr(GError) error = NULL;
    Job *job = monitor_find_job(monitor, typed, &step, &error);
    g_autoptr(GPtrArray) tasks = monitor_find_array(monitor, typed);
    if (job || tasks->len) {
        open_job(&run->dashboard, job ? job : tasks->pdata[0], step, job != NULL);
    } else if (is_process || !monitor_widen(monitor, typed)) {
        run->error = g_steal_pointer(&error);
        run->finished = TRUE;
    }
}

static void declare_interest(Run *run)
{
    Dashboard *dashboard = &run->dashboard;
    Interest interest = view_interest(dashboard);
    const Step *step = scope_step(&view_top(dashboard)->scope);
    interest.urgent =
        step && step->verdict && (!step->verdict->settled || (dashboard->panel && dashboard->panel->urgent));
    const Interest *old = &run->interest;
    if (interest.job && interest.job != run->last_job)
        grouping_forget_others(dashboard, run->last_job = interest.job);
    if (interest.job != old->job || interest.depth != old->depth || interest.threads != old->threads ||
        interest.others != old->others || interest.nodes != old->nodes || interest.steps != old->steps ||
        interest.ended != old->ended || interest.urgent != old->urgent ||
        interest.profile.live != old->profile.live || interest.profile.round != old->profile.round ||
        interest.queues != old->queues) {
        run->interest = interest;
        monitor_set_interest(dashboard->monitor, &interest);
    }
}

static void draw(Run *run)
{
    Panel *panel = run->dashboard.panel;
    if (panel && panel->type->update)
        panel->type->update(panel);
    run->screen = terminal_clear();
    frame_paint(&run->dashboard, run->screen);
    run->unpainted = FALSE;
}

static gboolean on_timer(gpointer data);

static void paint_after(Run *run, guint milliseconds)
{
    g_clear_handle_id(&run->timer, g_source_remove);
    run->timer = g_timeout_add(milliseconds, on_timer, run);
    run->paint_soon = milliseconds < TICK_MS;
}

static void paint(gpointer data)
{
    Run *run = data;
    paint_after(run, TICK_MS);
    run->stray = FALSE;
    find_sought_job(run);
    if (run->finished)
        return;
    draw(run);
    terminal_show();
    declare_interest(run);
}

static gboolean on_timer(gpointer data)
{
    ((Run *)data)->timer = 0;
    paint(data);
    return G_SOURCE_REMOVE;
}

static void on_change(gpointer data)
{
    Run *run = data;
    if (!run->paint_soon)
        paint_after(run, monitor_unattended(run->dashboard.monitor, IDLE_AFTER_SECONDS) ? IDLE_DELAY_MS
                                                                                        : CHANGE_DELAY_MS);
}

static void repaint(Dashboard *dashboard)
{
    on_change(dashboard);
}

static void finish(gpointer run)
{
    ((Run *)run)->finished = TRUE;
}

static void set_paused(Dashboard *dashboard, gboolean paused)
{
    if (dashboard->paused != paused && !dashboard->model->saved_at)
        monitor_set_paused(dashboard->monitor, dashboard->paused = paused);
}

static void obey(Run *run, const Binding *binding, const Press *press)
{
    Dashboard *dashboard = &run->dashboard;
    switch (binding->verb) {
    case VERB_SHOW:
        view_show(dashboard, view_type_named(binding->shows));
        break;
    case VERB_FILTER:
        dashboard->typing = TRUE;
        g_string_truncate(view_top(dashboard)->filter, 0);
        view_filter_changed(view_top(dashboard));
        break;
    case VERB_SIGNAL:
        set_paused(dashboard, FALSE);
        prompt_menu(dashboard);
        break;
    case VERB_KILL:
        set_paused(dashboard, FALSE);
        prompt_kill(dashboard, press->origin == ORIGIN_DELIBERATE && press->key != PRESS_CLICK);
        break;
    case VERB_REFRESH:
        set_paused(dashboard, FALSE);
        monitor_refresh(dashboard->monitor);
        view_act(view_top(dashboard), VERB_REFRESH);
        break;
    case VERB_PAUSE:
        set_paused(dashboard, !dashboard->paused);
        break;
    case VERB_REDRAW:
        terminal_forget();
        break;
    case VERB_SUSPEND:
        terminal_suspend();
        break;
    case VERB_QUIT:
        finish(run);
        break;
    default:
        view_act(view_top(dashboard), binding->verb);
    }
}

/* FALSE for a key, such as an arrow, that ends the typing and keeps its own meaning. */
static gboolean type_filter(Dashboard *dashboard, const Press *press)
{
    View *view = view_top(dashboard);
    if (press->key == PRESS_ESCAPE)
        g_string_truncate(view->filter, 0);
    const gboolean edited = press_edit(press, view->filter);
    if (edited || press->key == PRESS_ESCAPE)
        view_filter_changed(view);
    dashboard->typing = edited;
    return edited || press->key == PRESS_ESCAPE || press->key == PRESS_ENTER;
}

/* Pasted text may be typed into a line, and is never a key. A burst may also be a whole "/words", Enter. */
static gboolean is_stray(const Run *run, const Press *press)
{
    const Dashboard *dashboard = &run->dashboard;
    const gboolean typing = dashboard->typing || (dashboard->panel && dashboard->panel->typing);
    if (press->origin < ORIGIN_BURST || (typing && press_is_text(press)))
        return FALSE;
    return press->origin == ORIGIN_PASTE || run->stray || press->key != (typing ? PRESS_ENTER : '/');
}

static void dispatch(Run *run, const Press *press)
{
    Dashboard *dashboard = &run->dashboard;
    Panel *panel = dashboard->panel;
    const gboolean control =
        press->key == CONTROL('C') || press->key == CONTROL('Z') || press->key == CONTROL('L');
    if (!control && panel && !panel->hidden && panel->type->press(panel, press))
        return;
    if (!control && dashboard->typing && type_filter(dashboard, press))
        return;
    const Binding *binding = press->key == PRESS_CLICK
                                 ? key_bar_binding_at(dashboard, run->screen, press->x, press->y)
                                 : binding_find(press->key, view_top(dashboard)->type->name);
    if (binding)
        obey(run, binding, press);
    else if (press->key == PRESS_CLICK)
        view_click(view_top(dashboard), press->x, press->y);
}

static void on_press(const Press *press, gpointer data)
{
    Run *run = data;
    Dashboard *dashboard = &run->dashboard;
    if (run->finished)
        return;
    if (is_stray(run, press)) {
        if (!run->stray && !dashboard->typing)
            dashboard_notice(dashboard, "Pasted text is not taken as keys.");
        run->stray = TRUE;
        return;
    }
    pace_note_key();
    monitor_note_activity(dashboard->monitor);
    g_clear_pointer(&dashboard->notice, g_free);
    if (run->unpainted && !(dashboard->typing && press_is_text(press)))
        draw(run);
    view_top(dashboard)->touched = TRUE;
    dispatch(run, press);
    run->unpainted = TRUE;
}

gboolean dashboard_run(Monitor *monitor, const char *job, GError **error)
{
    Run run = {{.monitor = monitor, .model = monitor_model(monitor), .sought = job, .repaint = repaint}};
    if (!terminal_open(&(TerminalEvents){on_press, paint, finish, &run}, error))
        return FALSE;
    Dashboard *dashboard = &run.dashboard;
    dashboard->views = g_ptr_array_new_with_free_func(view_free);
    view_push(dashboard, &universes_view, &(Scope){0});
    view_push(dashboard, &jobs_view, &(Scope){0});
    const Listener listener = {.changed = on_change, .data = &run};
    monitor_add_listener(monitor, &listener);
    monitor_name_job(monitor, job ? job : "");

    paint(&run);
    while (!run.finished)
        g_main_context_iteration(NULL, TRUE);

    terminal_close();
    panel_close(dashboard);
    monitor_remove_listener(monitor, &listener);
    g_ptr_array_unref(dashboard->views);
    g_clear_handle_id(&run.timer, g_source_remove);
    g_clear_pointer(&dashboard->groupings, g_hash_table_unref);
    wait_rows_forget(dashboard);
    g_free(dashboard->notice);
    if (run.error)
        g_propagate_error(error, run.error);
    return !run.error;
}
