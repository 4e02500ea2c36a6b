#include "tui/views/engine/frame.h"

#include "rmgr/base/text.h"
#include "tui/views/engine/key_bar.h"
#include "tui/views/engine/panel.h"
#include "tui/views/engine/table.h"

enum {
    UNIVERSES_NAMED = 2,
    PROBLEM_LINES = 2,
    ROOMY_HEIGHT = 8,

    NAME_WIDTH = 24,
    NODES_WIDTH = 24,
    RANGES_SHOWN = 3,
};

static void count_totals(Dashboard *dashboard)
{
    const Model *model = dashboard->model;
    /* Ranks come and go without the model's revision, so the clock counts too. */
    if (!pace_due(&dashboard->totals.pace, model->revision + (guint64)model_now(model)))
        return;
    dashboard->totals.jobs = dashboard->totals.ranks = 0;
    for (guint i = 0; i < model->universes->len; i++) {
        const GPtrArray *jobs = ((const Universe *)model->universes->pdata[i])->jobs;
        for (guint j = 0; j < jobs->len; j++) {
            const Job *job = jobs->pdata[j];
            if (!job->listed || job_state_ended(job->info.state))
                continue;
            dashboard->totals.jobs += MAX(job->info.array_tasks, 1);
            dashboard->totals.ranks += job_state_has_processes(job->info.state) ? job_size(job) : 0;
        }
    }
    pace_done(&dashboard->totals.pace);
}

static void append_age(GString *text, const Model *model, const char *what, double heard_at, gboolean wide)
{
    if (heard_at <= 0)
        return;
    g_string_append_printf(text, " %s ", what);
    column_append_age(text, model, heard_at);
    g_string_append(text, wide ? " ago " : " ");
}

static void paint_freshness(const Dashboard *dashboard, Pen *pen)
{
    const Model *model = dashboard->model;
    const gboolean wide = pen->end >= WIDE_WIDTH;
    g_autoptr(GString) text = g_string_new(NULL);
    if (model->saved_at) {
        g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(model->saved_at);
        g_autofree char *when = time ? g_date_time_format(time, "%F %R") : NULL;
        g_string_printf(text, " SNAPSHOT %s, signals off ", when ? when : "");
        pen_put_last(pen, STYLE_NOTICE | STYLE_BOLD, text->str);
        return;
    }
    if (dashboard->paused)
        pen_put_last(pen, STYLE_NOTICE | STYLE_BOLD, " PAUSED: p resumes ");
    if (monitor_settings(dashboard->monitor)->read_only)
        pen_put_last(pen, STYLE_NOTICE, " read-only ");
    append_age(text, model, "nodes", monitor_nodes_heard_at(dashboard->monitor), wide);
    append_age(text, model, "scheduler", monitor_scheduler_heard_at(dashboard->monitor), wide);
    pen_put_last(pen, TONE_PLAIN, text->str);
}

/* Takes `text`. */
static void put_if_room(Pen *pen, Style style, char *text)
{
    if (pen->x + 2 + text_cells(text) <= pen->end) {
        pen->x += 2;
        pen_put(pen, style, text);
    }
    g_free(text);
}

static void paint_title(Dashboard *dashboard, Pen pen)
{
    const Model *model = dashboard->model;
    pen_bar(&pen, STYLE_TITLE);
    pen_put(&pen, STYLE_BOLD, " ranktop");
    paint_freshness(dashboard, &pen);
    count_totals(dashboard);
    const guint jobs = dashboard->totals.jobs;
    const guint ranks = dashboard->totals.ranks;
    g_autofree char *totals =
        g_strdup_printf("%u job%s  %u rank%s", jobs, text_plural(jobs), ranks, text_plural(ranks));
    const int kept = jobs ? text_cells(totals) + 2 : 0;
    pen.end -= kept;
    put_if_room(&pen, TONE_PLAIN, g_strdup_printf("%s@%s", model->user, model->host));
    for (guint i = 0; i < MIN(model->universes->len, UNIVERSES_NAMED); i++) {
        const Universe *universe = model->universes->pdata[i];
        if (!universe->hidden && (universe->state == UNIVERSE_UP || universe->state == UNIVERSE_DOWN))
            put_if_room(&pen, universe->state == UNIVERSE_DOWN ? STYLE_ALARM : TONE_PLAIN,
                        g_strdup_printf("%s:%s %s", universe->rmgr, universe->name,
                                        universe_state_name(universe->state)));
    }
    pen.end += kept;
    if (jobs)
        put_if_room(&pen, TONE_PLAIN, g_steal_pointer(&totals));
}

static void put_crumb(Pen *pen, const char *text, const char *detail)
{
    pen_field(pen, TONE_PLAIN, text, MIN(text_cells(text), NAME_WIDTH), FALSE);
    if (detail) {
        pen->x++;
        pen_field(pen, TONE_PLAIN, detail, MIN(text_cells(detail), NAME_WIDTH), FALSE);
    }
    pen_put(pen, TONE_FAINT, " > ");
}

static void paint_job_status(const View *view, Pen *pen)
{
    const Job *job = view->scope.job;
    const ColumnContext context = view_column_context(view);
    g_autoptr(GString) time = g_string_new(NULL);
    column_text(column_named(job_columns, "time"), job, &context, time);
    g_autofree char *state =
        g_strdup_printf("%s%s%s", job_state_name(job->info.state), time->len ? " " : "", time->str);
    const int nodes = job->info.nodes ? text_cells(job->info.nodes) : 0;
    pen->end--;
    if (nodes && nodes <= MAX(NODES_WIDTH, pen->end / 3) &&
        pen->x + nodes + text_cells(state) + 4 < pen->end) {
        pen_put_last(pen, TONE_FAINT, job->info.nodes);
        pen->end--;
    }
    pen_put_last(pen, job_state_tone(job->info.state), state);
}

static void paint_position(const View *view, Pen *pen)
{
    const Scroll *scroll = &view->scroll;
    if (view->filter->len)
        put_if_room(pen, STYLE_NOTICE, g_strdup_printf(" /%s ", view->filter->str));
    if (view->table && table_mark_count(view->table))
        put_if_room(pen, TONE_WARNING | STYLE_BOLD,
                    g_strdup_printf("%u marked", table_mark_count(view->table)));
    if (scroll->area.height == 0 || (int)scroll->count <= scroll->area.height)
        return;
    const guint last = scroll->top + (guint)scroll->area.height;
    put_if_room(pen, TONE_FAINT,
                scroll->has_cursor ? g_strdup_printf("%u/%u", scroll->cursor + 1, scroll->count)
                                   : g_strdup_printf("%u-%u/%u", scroll->top + 1, last, scroll->count));
}

static void paint_breadcrumb(const View *view, Pen pen)
{
    const Scope *scope = &view->scope;
    pen.x++;
    if (scope->universe)
        put_crumb(&pen, scope->universe->name, NULL);
    if (scope->job)
        put_crumb(&pen, scope->job->info.id, scope->job->info.name);
    if (scope->step && scope->job->steps->len > 1)
        put_crumb(&pen, "step", scope->step);
    g_autofree char *number = scope->rank   ? g_strdup_printf("%u", scope->rank->number)
                              : scope->only ? rankset_format_brief(scope->only, RANGES_SHOWN)
                                            : NULL;
    if (scope->rank && view->type != &rank_view)
        put_crumb(&pen, "rank", number);
    pen_put(&pen, TONE_STRONG, view->type->name);
    if (number && (scope->only || view->type == &rank_view))
        pen_print(&pen, TONE_STRONG, " %s", number);
    paint_position(view, &pen);
    if (scope->job)
        paint_job_status(view, &pen);
}

static void paint_problems(const Dashboard *dashboard, Area *area)
{
    const GPtrArray *problems = dashboard->model->problems;
    if (view_top(dashboard)->type == &events_view || area->height < ROOMY_HEIGHT)
        return;
    const Area own = area_take_bottom(area, (int)MIN(problems->len, PROBLEM_LINES));
    for (int i = 0; i < own.height; i++) {
        const Problem *problem = problems->pdata[problems->len - 1 - (guint)i];
        Pen pen = pen_at(own, i);
        pen_print(&pen, TONE_BAD, " ! %s: ", problem->source);
        if (pen.x + text_cells(problem->message) > pen.end || problems->len > PROBLEM_LINES)
            pen_put_last(&pen, TONE_FAINT, "e shows all ");
        pen_put(&pen, TONE_WARNING, problem->message);
    }
}

void frame_paint(Dashboard *dashboard, Area screen)
{
    View *view = view_top(dashboard);
    key_bar_paint(dashboard, &screen);
    const Area top = area_take(&screen, screen.height >= ROOMY_HEIGHT ? 2 : 0);
    if (dashboard->notice) {
        Pen pen = pen_at(area_take_bottom(&screen, 1), 0);
        pen_bar(&pen, STYLE_NOTICE);
        pen_print(&pen, TONE_PLAIN, " %s", dashboard->notice);
    }
    if (panel_is_shown(dashboard))
        panel_paint(dashboard->panel, &screen);
    paint_problems(dashboard, &screen);
    view->type->paint(view, screen);
    paint_title(dashboard, pen_at(top, 0));
    paint_breadcrumb(view, pen_at(top, 1));
}
