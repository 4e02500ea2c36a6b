#include "backend/monitor/hang_kill.h"
#include "rmgr/base/error.h"
#include "rmgr/base/text.h"
#include "tui/views/engine/navigation.h"
#include "tui/views/engine/scope.h"
#include "tui/views/prompts/prompts.h"

typedef enum {
    STAGE_WATCHING, /* for a verdict */
    STAGE_ASKING,
    STAGE_KILLING,
    STAGE_OFFERING, /* to end the job, whose other ranks hang on */
    STAGE_DONE,
} Stage;

typedef struct {
    Stage stage;
    Job *job;
    Step *step;
    gboolean unprompted; /* no_confirm applies */
    gboolean whole_job;
    RankSet *suspects; /* as shown */
    GArray *targets;
    HangKill *kill;
    HangKillListener listener;
} Killing;

static void refuse(Panel *panel, const char *reason)
{
    Killing *killing = panel->state;
    killing->stage = STAGE_DONE;
    panel->urgent = FALSE;
    panel_reset(panel, STYLE_NOTICE, "Esc|close", "Refused");
    page_line(panel->page, TONE_PLAIN, "%s", reason);
}

static void on_progress(const char *message, gpointer data)
{
    Panel *panel = data;
    page_line(panel->page, TONE_PLAIN, "%s", message);
    panel->scroll.top = G_MAXINT;
    panel->dashboard->repaint(panel->dashboard);
}

static void show_result(Panel *panel, const HangKillResult *result)
{
    Killing *killing = panel->state;
    const guint count = result->targets->len;
    const Style style = result->survivors ? STYLE_ALARM : STYLE_HEADER;
    if (killing->whole_job && !result->survivors)
        panel_reset(panel, style, "Esc|close", "Job %s was ended", killing->job->info.id);
    else if (count)
        panel_reset(panel, style, "Esc|close", "%u of %u rank%s ended", count - result->survivors, count,
                    text_plural(count));
    else
        panel_reset(panel, style, "Esc|close", "The suspects had ended already");
    page_add_targets(panel->page, result->targets, TRUE);
    if (result->survivors)
        page_line(panel->page, TONE_BAD, "%u outlived KILL, or could not be seen to end.", result->survivors);
    killing->stage = result->left_running && !killing->whole_job && hang_kill_others_hang(killing->step, NULL)
                         ? STAGE_OFFERING
                         : STAGE_DONE;
}

/* Names stand apart from their folder, so that they are not wrapped and can be copied. */
static void add_files(Page *page, const HangKillResult *result)
{
    g_autofree char *report = g_path_get_basename(result->report);
    g_autofree char *snapshot = result->snapshot ? g_path_get_basename(result->snapshot) : NULL;
    g_autofree char *folder = g_path_get_dirname(result->report);
    page_fact(page, "report", TONE_STRONG, report);
    page_fact(page, "snapshot", TONE_PLAIN, snapshot);
    page_fact(page, "in", TONE_PLAIN, folder);
}

static void on_done(const HangKillResult *result, gpointer data)
{
    Panel *panel = data;
    Killing *killing = panel->state;
    if (result->error)
        refuse(panel, result->error->message);
    else
        show_result(panel, result);
    if (result->report)
        add_files(panel->page, result);
    if (killing->stage == STAGE_OFFERING) {
        page_line(panel->page, TONE_BAD, "%u other rank%s still there. End the whole job?",
                  result->left_running, result->left_running == 1 ? " is" : "s are");
        page_add_job(panel->page, killing->job);
        panel->hint = "y|end the job|any other key|leave it";
    }
    panel->scroll.top = 0;
    panel->urgent = FALSE;
    panel->dashboard->repaint(panel->dashboard);
}

static void start(Panel *panel, gboolean confirmed)
{
    Killing *killing = panel->state;
    killing->stage = STAGE_KILLING;
    panel->urgent = TRUE;
    panel_reset(panel, STYLE_TITLE, "Esc|give up", "Ending the hang of job %s...", killing->job->info.id);
    killing->listener = (HangKillListener){on_progress, on_done, panel};
    Monitor *monitor = panel->dashboard->monitor;
    const HangKillOptions options = {.shown = killing->targets,
                                     .whole_job = killing->whole_job,
                                     .chosen = confirmed,
                                     .hung_for = confirmed ? 0 : monitor_settings(monitor)->hung_for};
    killing->kill = hang_kill_start(monitor, killing->step, &options, &killing->listener);
}

static void ask(Panel *panel)
{
    Killing *killing = panel->state;
    const Settings *settings = monitor_settings(panel->dashboard->monitor);
    const Verdict *verdict = killing->step->verdict;
    g_autofree char *suspects = ranks_phrase(killing->suspects);
    g_autofree char *age = text_duration(verdict->held_for);
    g_autofree char *grace = text_duration(settings->grace);
    killing->stage = STAGE_ASKING;
    panel->urgent = FALSE;
    if (killing->whole_job)
        panel_reset(panel, STYLE_ALARM, PROMPT_HINT, "%s. End the whole job %s?",
                    rankset_count(killing->suspects) && rankset_count(killing->suspects) < killing->step->size
                        ? "The suspects are gone"
                        : "No single rank is to blame",
                    killing->job->info.id);
    else
        panel_reset(panel, STYLE_ALARM, PROMPT_HINT, "Kill %s of job %s?", suspects, killing->job->info.id);
    page_line(panel->page, TONE_PLAIN, "Hung for %s: %s", age, verdict->summary);
    if (verdict->held_for < settings->hung_for)
        page_line(panel->page, TONE_WARNING,
                  "The hang has been watched only briefly; the job might still move on.");
    if (!hang_kill_others_hang(killing->step, NULL))
        page_line(panel->page, TONE_WARNING,
                  "Another step of this job is not hung, so this one may just be idle.");
    if (killing->whole_job) {
        page_line(panel->page, TONE_PLAIN, "A report is written first. Then this is cancelled:");
        page_add_job(panel->page, killing->job);
    } else {
        page_line(panel->page, TONE_PLAIN,
                  "A report is written first. Then TERM is sent, and KILL if needed after %s, to:", grace);
        page_add_targets(panel->page, killing->targets, FALSE);
    }
}

static void update(Panel *panel)
{
    Killing *killing = panel->state;
    Monitor *monitor = panel->dashboard->monitor;
    if (killing->stage == STAGE_OFFERING && job_state_ended(killing->job->info.state)) {
        killing->stage = STAGE_DONE;
        panel->hint = "Esc|close";
        page_line(panel->page, TONE_GOOD, "No need: the job has now ended by itself.");
    }
    if (killing->stage != STAGE_WATCHING)
        return;
    Step *step = killing->step = scope_step(&(Scope){.job = killing->job});
    const gboolean undecided = step ? step_live_ranks(step) && !(step->verdict && step->verdict->settled)
                                    : !monitor_settled(monitor);
    if (undecided && job_state_has_processes(killing->job->info.state))
        return;
    killing->suspects = step && step->verdict ? rankset_copy(step->verdict->suspects) : rankset_new();
    killing->targets = step ? hang_kill_targets(step) : targets_new();
    killing->whole_job = killing->targets->len == 0;
    g_autoptr(GError) error = NULL;
    if (!job_state_has_processes(killing->job->info.state) || !step || !step_live_ranks(step))
        fail(&error, RANKTOP_ERROR_GONE, "nothing was killed: no rank of this job is known to be alive");
    if (error || !hang_kill_possible(monitor, step, killing->whole_job, &error))
        refuse(panel, error->message);
    else if (killing->unprompted && !killing->whole_job)
        start(panel, FALSE);
    else
        ask(panel);
}

static void confirm(Panel *panel)
{
    const Killing *killing = panel->state;
    if (killing->stage == STAGE_OFFERING)
        prompt_cancel_now(panel->dashboard, killing->job);
    else
        start(panel, TRUE);
}

static gboolean press_key(Panel *panel, const Press *press)
{
    const Stage stage = ((const Killing *)panel->state)->stage;
    Dashboard *dashboard = panel->dashboard;
    if ((stage == STAGE_ASKING || stage == STAGE_OFFERING) && press_confirms(press)) {
        confirm(panel);
    } else if (stage == STAGE_ASKING) {
        prompt_decline(panel, press);
    } else if (stage == STAGE_KILLING && (press->key == PRESS_ESCAPE || press->key == 'q')) {
        panel_close(dashboard);
        dashboard_notice(dashboard, "Given up: nothing more is sent. e lists what was.");
        return press->key == PRESS_ESCAPE;
    } else if (stage != STAGE_KILLING) {
        return panel_dismiss(panel, press);
    }
    return TRUE;
}

static void close_killing(Panel *panel)
{
    Killing *killing = panel->state;
    g_clear_pointer(&killing->kill, hang_kill_free);
    g_clear_pointer(&killing->targets, g_array_unref);
    rankset_free(killing->suspects);
}

void prompt_kill(Dashboard *dashboard, gboolean deliberate)
{
    static const PanelType type = {sizeof(Killing), press_key, update, close_killing};
    if (!prompt_may_open(dashboard))
        return;
    /* Only the job on screen is judged. */
    if (!view_top(dashboard)->scope.job)
        view_show(dashboard, &ranks_view);
    Job *job = view_top(dashboard)->scope.job;
    if (!job)
        return;
    Panel *panel = panel_open(dashboard, &type);
    *(Killing *)panel->state =
        (Killing){.job = job, .unprompted = deliberate && monitor_settings(dashboard->monitor)->no_confirm};
    panel->urgent = TRUE;
    panel_reset(panel, STYLE_TITLE, "Esc|close", "Watching job %s to see whether it is hung...",
                job->info.id);
    update(panel);
}
