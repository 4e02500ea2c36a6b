/* The verdict on each step of a job, with its evidence. */
#include "rmgr/base/text.h"
#include "tui/views/engine/scope.h"
#include "tui/views/parts/banner.h"
#include "tui/views/parts/grouping.h"
#include "tui/views/parts/legend.h"

enum {
    GROUPS_SHOWN = 50,
};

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

static void add_verdict(Page *page, const View *view, const Verdict *verdict)
{
    g_autofree char *suspects = rankset_count(verdict->suspects) ? ranks_phrase(verdict->suspects) : NULL;
    g_autofree char *window = text_duration(verdict->window);
    page_end(page);
    page_fact(page, "cause", TONE_PLAIN, verdict->cause);
    page_fact(page, "suspects", suspects ? verdict_tone(verdict->kind) : TONE_PLAIN,
              suspects || verdict->kind != VERDICT_HUNG ? suspects : "no single rank is to blame");
    page_fact(page, "window", TONE_PLAIN, window);
    page_fact(page, "next", TONE_PLAIN, advice_on(view, verdict));
    if (verdict->evidence->len)
        page_heading(page, "Evidence");
    for (guint i = 0; i < verdict->evidence->len; i++) {
        page_add(page, TONE_FAINT, "  - ");
        page_hang(page);
        page_line(page, TONE_PLAIN, "%s", (const char *)verdict->evidence->pdata[i]);
    }
}

static void add_step(Page *page, View *view, const Step *step)
{
    banner_add_verdict(page, view, step);
    if (step->verdict && step_live_ranks(step))
        add_verdict(page, view, step->verdict);
    page_heading(page, "Where the ranks are");
    legend_add_groups(page, grouping_of(view->dashboard, step), GROUPS_SHOWN);
}

static void paint(View *view, Area area)
{
    const Scope whole = scope_of_job(view->scope.job);
    const Step *worst = scope_step(&whole);
    if (!worst) {
        banner_paint_no_ranks(view, area);
        return;
    }
    g_autoptr(GPtrArray) steps = scope_steps(&whole);
    g_autoptr(Page) page = page_new();
    add_step(page, view, worst);
    for (guint i = 0; i < steps->len; i++) {
        if (steps->pdata[i] != worst) {
            page_end(page);
            add_step(page, view, steps->pdata[i]);
        }
    }
    page_paint(page, &view->scroll, area);
}

static gboolean act(View *view, Verb verb)
{
    const Step *step = scope_step(&view->scope);
    if (verb == VERB_ENTER && step && step_suspects(step))
        ranks_view_select(view->dashboard, step, step_suspects(step), TRUE);
    else if (verb == VERB_ENTER)
        dashboard_notice(view->dashboard, "The verdict names no suspect.");
    return verb == VERB_ENTER;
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
    .open = open_view,
    .paint = paint,
    .act = act,
    .aim = aim,
};
