#include "tui/views/parts/banner.h"

#include "backend/judge/ended.h"
#include "rmgr/base/text.h"
#include "tui/views/engine/scope.h"
#include "tui/views/parts/grouping.h"
#include "tui/views/parts/legend.h"

enum {
    VERDICT_LINES = 3,
    FINDING_LINES = 2,
    ABSENT_LINES = 2,
    SCALE_WIDTH = 10,
    LEGEND_WIDTH = 60,   /* with less room beside the strip, its legend goes below */
    SHARE_OF_HEIGHT = 4, /* no banner takes more than a quarter */
};

/* "failed (exit code 143)": the scheduler's own word, where it has one, says more than "aborted". */
static char *state_phrase(const JobInfo *info)
{
    const gboolean native = info->native_state &&
                            (job_state_ended(info->state) || info->state == JOB_UNKNOWN) &&
                            strlen(info->native_state) > strlen("CA"); /* and not a code */
    g_autofree char *word = g_strdelimit(
        g_ascii_strdown(native ? info->native_state : job_state_name(info->state), -1), "_", ' ');
    if (!info->reason || !*info->reason)
        return g_steal_pointer(&word);
    return strcasestr(info->reason, word) ? g_strdup(info->reason)
                                          : g_strdup_printf("%s (%s)", word, info->reason);
}

static void add_ending(Page *page, const Job *job)
{
    g_autofree char *phrase = state_phrase(&job->info);
    page_add(page, job->info.state == JOB_ABORTED ? STYLE_ALARM : STYLE_REVERSE, " ENDED ");
    page_line(page, TONE_PLAIN, " %s", phrase);
}

void banner_add_verdict(Page *page, const View *view, const Step *step)
{
    static const Style badges[VERDICT_KIND_COUNT] = {STYLE_HEADER, STYLE_REVERSE, STYLE_NOTICE, STYLE_ALARM};
    const Verdict *verdict = step->verdict;
    if (job_state_ended(step->job->info.state)) {
        add_ending(page, step->job);
    } else if (!step_live_ranks(step)) {
        page_line(page, TONE_FAINT, "All its ranks have ended.");
    } else if (!verdict || !verdict->settled) {
        page_add(page, TONE_FAINT | STYLE_REVERSE, view->model->saved_at ? " NO VERDICT " : " WATCHING ");
        page_line(page, TONE_FAINT, " %s",
                  verdict ? verdict->summary : "the ranks have not been watched long enough");
    } else {
        g_autofree char *word = g_ascii_strup(verdict_kind_name(verdict->kind), -1);
        g_autofree char *age = text_duration(verdict->held_for);
        const gboolean lasts = verdict->kind >= VERDICT_SLOW;
        page_add(page, badges[verdict->kind], " %s%s%s ", word, lasts ? " for " : "", lasts ? age : "");
        g_autoptr(GPtrArray) steps = job_current_steps(step->job);
        if (steps->len > 1)
            page_add(page, TONE_FAINT, " step %s:", step->id);
        page_line(page, lasts ? TONE_STRONG : TONE_PLAIN, " %s", verdict->summary);
    }
}

void banner_add_finding(Page *page, const Finding *finding)
{
    page_add(page, STYLE_NOTICE, " %s ", finding->kind);
    page_line(page, TONE_PLAIN, " %s", finding->message);
}

static void banner_paint_finding(const Job *job, Area *area)
{
    if (job->findings->len == 0)
        return;
    g_autoptr(Page) page = page_new();
    if (job->findings->len > 1)
        page_add(page, TONE_FAINT, " 1 of %u ", job->findings->len);
    banner_add_finding(page, job->findings->pdata[0]);
    page_paint_top(page, area, MIN(FINDING_LINES, area->height / SHARE_OF_HEIGHT));
}

void banner_paint_verdict(const View *view, const Step *step, Area *area)
{
    g_autoptr(Page) page = page_new();
    banner_add_verdict(page, view, step);
    page_paint_top(page, area, MIN(VERDICT_LINES, area->height / SHARE_OF_HEIGHT));
    banner_paint_finding(step->job, area);
}

static gboolean begins_node(const Step *step, guint number)
{
    const Rank *rank = step_rank(step, number);
    const Rank *before = number ? step_rank(step, number - 1) : rank;
    return (rank ? rank->host : NULL) != (before ? before->host : NULL);
}

static gboolean fits_with_gaps(const Step *step, guint size, guint room)
{
    guint cells = size;
    for (guint number = 0; number < size && cells <= room; number++)
        cells += begins_node(step, number) ? 1 : 0;
    return cells <= room;
}

void banner_paint_strip(View *view, const Step *step, gboolean named, Area *area)
{
    if (area->height < 2 * SHARE_OF_HEIGHT)
        return;
    const Grouping *grouping = grouping_of(view->dashboard, step);
    Pen pen = pen_at(area_take(area, 1), 0);
    pen.x++;
    if (named)
        pen_print(&pen, TONE_FAINT, "step %s  ", step->id);
    const guint room = (guint)MAX(pen.end - pen.x - 1, 1);
    const gboolean gaps = fits_with_gaps(step, grouping->size, room);
    const guint cells = MAX(room, SCALE_WIDTH + 1) - SCALE_WIDTH;
    const guint share = grouping->size <= room ? 1 : (grouping->size + cells - 1) / cells;
    for (guint number = 0; number < grouping->size; number += share) {
        Style style = TONE_PLAIN;
        const char letter[] = {
            grouping_letter(grouping, grouping_oddest(grouping, number, number + share), &style), '\0'};
        pen.x += gaps && begins_node(step, number);
        pen_put(&pen, style, letter);
    }
    if (share > 1)
        pen_print(&pen, TONE_FAINT, " 1:%u", share);
    if (!step_live_ranks(step))
        return;
    if (pen.end - pen.x >= LEGEND_WIDTH)
        pen.x++;
    else
        pen = pen_at(area_take(area, area->height > 3 * SHARE_OF_HEIGHT), 0);
    legend_put(&pen, grouping, share);
}

void banner_paint_absent(View *view, const Step *step, Area *area)
{
    const GPtrArray *all = grouping_of(view->dashboard, step)->missing;
    const int most = MIN(ABSENT_LINES, area->height / SHARE_OF_HEIGHT);
    int shown = 0;
    for (guint i = 0; i < all->len && shown < most; i++) {
        const Missing *missing = all->pdata[i];
        const Rank *rank = step_rank(step, rankset_first(missing->ranks));
        if (rank && (rank_state_ended(rank_state(rank)) ||
                     (rank->host->contact != CONTACT_LOST && !rank->look.obstacle)))
            continue;
        g_autofree char *ranks = ranks_phrase(missing->ranks);
        Pen pen = pen_at(area_take(area, 1), 0);
        if (++shown == most && i + 1 < all->len)
            pen_put_last(&pen, TONE_FAINT, "w shows all ");
        pen_print(&pen, TONE_WARNING, " %s: %s", ranks, missing->reason);
    }
}

static const Host *first_lost_host(const Job *job)
{
    for (guint i = 0; i < job->hosts->len; i++)
        if (((const Host *)job->hosts->pdata[i])->contact == CONTACT_LOST)
            return job->hosts->pdata[i];
    return NULL;
}

void banner_paint_no_ranks(View *view, Area area)
{
    const Job *job = view->scope.job;
    const JobInfo *info = &job->info;
    const Host *lost = first_lost_host(job);
    g_autoptr(GString) message = g_string_new(NULL);
    const char *advice = NULL;
    g_autoptr(GError) refusal = NULL;
    if (job_state_waits(info->state)) {
        g_autofree char *reason = waiting_reason(info);
        g_autofree char *forecast = waiting_forecast(info, model_wall_time(view->model));
        g_string_printf(message, "Job %s is %s: %s; %s.", info->id, job_state_name(info->state), reason,
                        forecast);
        advice = "Its ranks appear here once it runs. x can cancel it.";
    } else if (!job_state_has_processes(info->state)) {
        g_autofree char *phrase = state_phrase(info);
        g_string_printf(message, "Job %s %s %s.", info->id,
                        job_state_ended(info->state) ? "has ended:" : "is", phrase);
        advice = "w tells why, l shows its output, and Esc goes back to the jobs.";
    } else if (view->model->saved_at) {
        g_string_assign(message, "The snapshot holds no rank of this job.");
    } else if (!monitor_may_inspect(view->dashboard->monitor, job, &refusal)) {
        g_string_assign(message, refusal->message);
    } else if (lost) {
        g_string_printf(message, "%s is unreachable: %s", lost->name, lost->reason);
        advice = "ranktop keeps trying. 3 lists the nodes; 'ranktop doctor' checks every way in.";
    } else if (!monitor_settled(view->dashboard->monitor)) {
        g_string_printf(message, "Looking for the ranks of job %s...", info->id);
    } else {
        g_string_printf(message, "Job %s has no ranks at the moment.", info->id);
        advice = "They appear as soon as it starts a program. l shows its output.";
    }
    paint_message(area, lost ? TONE_BAD : TONE_STRONG, message->str, advice);
}

void banner_paint_no_jobs(View *view, Area area)
{
    const Dashboard *dashboard = view->dashboard;
    const GPtrArray *universes = view->model->universes;
    g_autofree char *message = NULL;
    for (guint i = 0; i < universes->len && !message; i++) {
        const Universe *universe = universes->pdata[i];
        if (universe->state == UNIVERSE_DOWN && (!view->scope.universe || view->scope.universe == universe))
            message = g_strdup_printf("%s does not answer, so its jobs are unknown. %s", universe->rmgr,
                                      universe->note ? universe->note : "");
    }
    if (message)
        paint_message(area, TONE_BAD, message,
                      "ranktop keeps asking; r asks now. 'ranktop doctor' can say more.");
    else if (!monitor_jobs_known(dashboard->monitor))
        paint_message(area, TONE_STRONG, "Looking for jobs...", NULL);
    else
        paint_message(area, TONE_STRONG, "No jobs.",
                      "A job appears here once you submit it or start it with mpirun. 'ranktop demo' shows a "
                      "hung one, and --all-users lists everyone's.");
}
