/* The verdict on each step of a job, with its evidence. */
#include "backend/monitor/end_reports.h"
#include "rmgr/base/text.h"
#include "tui/views/engine/navigation.h"
#include "tui/views/engine/scope.h"
#include "tui/views/parts/banner.h"
#include "tui/views/parts/grouping.h"
#include "tui/views/parts/legend.h"
#include "tui/views/parts/wait_rows.h"

enum {
    GROUPS_SHOWN = 50,
};

typedef struct {
    WaitRows waits; /* of the worst step */
    gboolean cursor_moved;
} State;

static const char *advice_on(const View *view, const Verdict *verdict)
{
    if (view->model->saved_at || !verdict->settled || verdict->kind < VERDICT_SLOW)
        return NULL;
    if (verdict->kind == VERDICT_SLOW && g_str_equal(verdict->cause, CAUSE_WAITING_OUTSIDE))
        return "That may still come, so no kill is offered until the wait has lasted hung-for.";
    if (verdict->kind == VERDICT_SLOW)
        return "The job is still working, so no kill is offered. s shows what the slow rank is doing.";
    return rankset_count(verdict->suspects)
               ? "s shows the suspect's stack and source. K writes a report and kills the suspects."
               : "t shows where all ranks wait. K writes a report and ends the job.";
}

static void add_list(Page *page, const char *heading, const char *bullet, const GPtrArray *items)
{
    if (items->len)
        page_heading(page, "%s", heading);
    for (guint i = 0; i < items->len; i++) {
        page_add(page, TONE_FAINT, "%s", bullet);
        page_hang(page);
        page_line(page, TONE_PLAIN, "%s", (const char *)items->pdata[i]);
    }
}

static void paint_end(View *view, Job *job, Area area)
{
    end_report_fetch(view->dashboard->monitor, job);
    g_autoptr(Page) page = page_new();
    page_add(page, job->info.state == JOB_ABORTED ? STYLE_ALARM : STYLE_REVERSE, " ENDED ");
    page_line(page, TONE_STRONG, " %s", job->end_report ? job->end_report->summary : "reading its output...");
    if (job->end_report) {
        add_list(page, "The lines that matter; l shows all", "  ", job->end_report->lines);
        add_list(page, "Evidence", "  - ", job->end_report->evidence);
    }
    page_paint(page, &view->scroll, area);
}

static void add_verdict(Page *page, const View *view, const Verdict *verdict)
{
    g_autofree char *suspects = rankset_count(verdict->suspects) ? ranks_phrase(verdict->suspects) : NULL;
    g_autofree char *window = verdict->window > 0 ? text_duration(verdict->window) : NULL;
    page_end(page);
    page_fact(page, "cause", TONE_PLAIN, verdict->cause);
    page_fact(page, "suspects", suspects ? verdict_tone(verdict->kind) : TONE_PLAIN,
              suspects || verdict->kind != VERDICT_HUNG ? suspects : "no single rank is to blame");
    page_fact(page, "window", TONE_PLAIN, window);
    page_fact(page, "next", TONE_PLAIN, advice_on(view, verdict));
}

static void add_step(Page *page, View *view, const Step *step, WaitRows *waits, int width)
{
    banner_add_verdict(page, view, step);
    for (guint i = 0; waits && i < step->job->findings->len; i++)
        banner_add_finding(page, step->job->findings->pdata[i]);
    if (step->verdict && step_live_ranks(step)) {
        add_verdict(page, view, step->verdict);
        if (waits && step->verdict->has_no_waits)
            wait_rows_clear(waits);
        else if (waits)
            wait_rows_add(waits, page, width, view->dashboard, step);
        add_list(page, "Evidence", "  - ", step->verdict->evidence);
    }
    page_heading(page, "Where the ranks are");
    legend_add_groups(page, grouping_of(view->dashboard, step), GROUPS_SHOWN);
}

static void paint(View *view, Area area)
{
    if (job_state_ended(view->scope.job->info.state)) {
        paint_end(view, view->scope.job, area);
        return;
    }
    const Scope whole = scope_of_job(view->scope.job);
    const Step *worst = scope_step(&whole);
    if (!worst) {
        banner_paint_no_ranks(view, area);
        return;
    }
    g_autoptr(GPtrArray) steps = scope_steps(&whole);
    g_autoptr(Page) page = page_new();
    State *state = view->state;
    add_step(page, view, worst, &state->waits, area.width);
    for (guint i = 0; i < steps->len; i++) {
        if (steps->pdata[i] != worst) {
            page_end(page);
            add_step(page, view, steps->pdata[i], NULL, area.width);
        }
    }
    if (state->cursor_moved && state->waits.cursor)
        view->scroll.top = (guint)MAX(
            CLAMP((int)view->scroll.top, state->waits.line + 2 - area.height, state->waits.line), 0);
    state->cursor_moved = FALSE;
    page_paint(page, &view->scroll, area);
}

/* The cursor goes through the waits, and past their ends the page scrolls. */
static gboolean move_cursor(View *view, int direction)
{
    State *state = view->state;
    const gboolean scrolled_past = state->waits.cursor && (int)view->scroll.top > state->waits.line;
    return state->cursor_moved = !scrolled_past && wait_rows_move(&state->waits, direction);
}

static gboolean act(View *view, Verb verb)
{
    const WaitRows *waits = &((const State *)view->state)->waits;
    const RankSet *waiting = wait_rows_current(waits);
    const Step *step = scope_step(&view->scope);
    if (verb == VERB_DOWN || verb == VERB_UP)
        return move_cursor(view, verb == VERB_DOWN ? 1 : -1);
    if (verb != VERB_ENTER)
        return FALSE;
    if (waiting && rankset_count(waiting) == 1)
        view_show(view->dashboard, &rank_view);
    else if (waiting)
        ranks_view_select(view->dashboard, waits->step, waiting, FALSE);
    else if (step && step_suspects(step))
        ranks_view_select(view->dashboard, step, step_suspects(step), TRUE);
    else
        dashboard_notice(view->dashboard, "The verdict names no suspect.");
    return TRUE;
}

static void select_waiter(View *view, Scope *scope)
{
    const WaitRows *waits = &((const State *)view->state)->waits;
    if (wait_rows_current(waits))
        scope_set_rank(scope, step_rank(waits->step, rankset_first(wait_rows_current(waits))));
}

static void want(G_GNUC_UNUSED View *view, Interest *interest)
{
    interest->queues = QUEUES_OF_WAITERS;
}

static void close_view(View *view)
{
    wait_rows_clear(&((State *)view->state)->waits);
}

static void aim(View *view, GPtrArray *aims)
{
    const Step *step = scope_step(&view->scope);
    if (step && step_suspects(step))
        aims_add_set(aims, step, step_suspects(step));
}

/* The worst step leads here, whichever rank the view was opened from. */
static void open_view(View *view)
{
    view->scope.step = NULL;
}

const ViewType why_view = {
    .name = "why",
    .level = LEVEL_JOB,
    .state_size = sizeof(State),
    .open = open_view,
    .close = close_view,
    .paint = paint,
    .act = act,
    .select = select_waiter,
    .aim = aim,
    .want = want,
};
