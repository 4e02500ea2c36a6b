#include "rmgr/base/signals.h"
#include "rmgr/base/text.h"
#include "tui/views/engine/scope.h"
#include "tui/views/prompts/prompts.h"

#define WAITING_HINT "Esc|look around meanwhile"

/* A signal or an action, from its prompt to its outcome. */
typedef struct {
    GArray *targets; /* for a signal */
    int signal;
    GPtrArray *jobs; /* for an action */
    JobAction action;
    guint answered; /* jobs */
    guint failed;
    gboolean started;
} Sending;

/* Answers cannot be called off, so one that outlives its panel must find nothing to write to. */
static Panel *awaited;

gboolean prompt_may_open(Dashboard *dashboard)
{
    g_autoptr(GError) error = NULL;
    if (dashboard->panel)
        dashboard->panel->hidden = FALSE;
    else if (!actions_allowed(dashboard->monitor, &error))
        page_line(panel_open_message(dashboard, STYLE_NOTICE, "Signals are off")->page, TONE_PLAIN, "%s",
                  error->message);
    return !dashboard->panel;
}

void page_add_targets(Page *page, const GArray *targets, gboolean outcomes)
{
    g_autoptr(GPtrArray) lines = targets_describe(targets, outcomes);
    for (guint i = 0; i < lines->len; i++) {
        page_add(page, TONE_PLAIN, "  ");
        page_hang(page);
        page_line(page, TONE_STRONG, "%s", (const char *)lines->pdata[i]);
    }
}

void page_add_job(Page *page, const Job *job)
{
    const JobInfo *info = &job->info;
    const gboolean placed = info->nodes && *info->nodes;
    page_add(page, TONE_STRONG, "  job %s ", info->id);
    page_hang(page);
    page_line(page, TONE_PLAIN, "%s: %s%s%s", info->name ? info->name : "", job_state_name(info->state),
              placed ? " on " : "", placed ? info->nodes : "");
}

gboolean prompt_decline(Panel *panel, const Press *press)
{
    Dashboard *dashboard = panel->dashboard;
    if (press->key == 'y') {
        dashboard_notice(dashboard, "That y came among other text, so it does not count. Press it again.");
    } else if (!panel_scroll(panel, press)) {
        panel_close(dashboard);
        dashboard_notice(dashboard, "Nothing was sent.");
    }
    return TRUE;
}

static void show_outcome(Panel *panel, gboolean good)
{
    awaited = NULL;
    panel->hidden = FALSE;
    panel->style = good ? STYLE_HEADER : STYLE_ALARM;
    panel->hint = "Esc|close";
    panel->dashboard->repaint(panel->dashboard);
}

static void on_signalled(const GArray *targets, gpointer data)
{
    Panel *panel = data;
    if (panel != awaited)
        return;
    guint sent = 0;
    for (guint i = 0; i < targets->len; i++)
        sent += g_array_index(targets, SignalTarget, i).delivery == DELIVERY_SENT;
    panel_reset(panel, TONE_PLAIN, "", "%s reached %u of %u rank%s",
                signal_name(((const Sending *)panel->state)->signal), sent, targets->len,
                text_plural(targets->len));
    page_add_targets(panel->page, targets, TRUE);
    show_outcome(panel, sent == targets->len);
}

static void send_signal(Panel *panel)
{
    const Sending *sending = panel->state;
    g_autoptr(GError) error = NULL;
    if (actions_signal(panel->dashboard->monitor, sending->targets, sending->signal, on_signalled, panel,
                       &error))
        return;
    panel_reset(panel, TONE_PLAIN, "", "Nothing was sent");
    page_line(panel->page, TONE_PLAIN, "%s", error->message);
    show_outcome(panel, FALSE);
}

static void record_answer(Panel *panel, const GError *error)
{
    Sending *sending = panel->state;
    const Job *job = sending->jobs->pdata[sending->answered++];
    sending->failed += error != NULL;
    page_add(panel->page, TONE_STRONG, "  job %s: ", job->info.id);
    page_hang(panel->page);
    page_line(panel->page, error ? TONE_BAD : TONE_PLAIN, "%s", error ? error->message : "done");
}

static void on_applied(const GError *error, gpointer data);

/* One job after another, which is as much as a scheduler should be asked. */
static void apply_next(Panel *panel)
{
    const Sending *sending = panel->state;
    const guint count = sending->jobs->len;
    while (sending->answered < count) {
        g_autoptr(GError) error = NULL;
        if (actions_apply(panel->dashboard->monitor, sending->jobs->pdata[sending->answered], sending->action,
                          on_applied, panel, &error))
            return;
        record_answer(panel, error);
    }
    g_free(panel->title);
    panel->title = g_strdup_printf("The %s was accepted for %u of %u job%s", job_action_name(sending->action),
                                   count - sending->failed, count, text_plural(count));
    show_outcome(panel, sending->failed == 0);
}

static void on_applied(const GError *error, gpointer data)
{
    if (data != awaited)
        return;
    record_answer(data, error);
    apply_next(data);
}

static void start(Panel *panel)
{
    Sending *sending = panel->state;
    sending->started = TRUE;
    awaited = panel;
    panel->scroll = (Scroll){0};
    panel_reset(panel, STYLE_TITLE, WAITING_HINT, "Sending %s...",
                sending->targets ? signal_name(sending->signal) : job_action_name(sending->action));
    if (sending->targets)
        send_signal(panel);
    else
        apply_next(panel);
}

static gboolean press_key(Panel *panel, const Press *press)
{
    const Sending *sending = panel->state;
    if (panel == awaited) {
        panel->hidden = press->key != 'y';
        return press->key == PRESS_ESCAPE;
    }
    if (sending->started)
        return panel_dismiss(panel, press);
    if (!press_confirms(press))
        return prompt_decline(panel, press);
    start(panel);
    return TRUE;
}

static void close_sending(Panel *panel)
{
    Sending *sending = panel->state;
    awaited = NULL;
    g_clear_pointer(&sending->targets, g_array_unref);
    g_clear_pointer(&sending->jobs, g_ptr_array_unref);
}

static Panel *open_sending(Dashboard *dashboard, Sending sending)
{
    static const PanelType type = {.state_size = sizeof(Sending), .press = press_key, .close = close_sending};
    Panel *panel = panel_open(dashboard, &type);
    *(Sending *)panel->state = sending;
    return panel;
}

/* Returns how many of the aim's ranks were never seen, and so cannot be reached. */
static guint gather_targets(const Aim *aim, GArray *targets)
{
    guint unseen = 0;
    for (guint i = 0; aim->ranks && i < aim->ranks->len; i++)
        if (!rank_state_ended(rank_state(aim->ranks->pdata[i])))
            targets_add_rank(targets, aim->ranks->pdata[i]);
    for (guint i = 0; aim->jobs && i < aim->jobs->len; i++) {
        g_autoptr(GPtrArray) steps = job_current_steps(aim->jobs->pdata[i]);
        for (guint j = 0; j < steps->len; j++) {
            const Step *step = steps->pdata[j];
            targets_add_step(targets, step, NULL);
            unseen += step->size + step->duplicates->len - step_seen(step);
        }
    }
    return unseen;
}

void prompt_signal(Dashboard *dashboard, const Aim *aim, int signal)
{
    g_autoptr(GArray) targets = targets_new();
    const guint unseen = gather_targets(aim, targets);
    if (targets->len == 0) {
        page_line(panel_open_message(dashboard, STYLE_NOTICE, "Nothing to signal")->page, TONE_PLAIN,
                  "None of those ranks is known to be alive. Opening a job finds its ranks; one that has "
                  "none can be cancelled.");
        return;
    }
    const Job *job = g_array_index(targets, SignalTarget, 0).rank->step->job;
    g_autofree char *whose =
        aim->jobs && aim->jobs->len > 1 ? g_strdup(aim->label) : g_strconcat("job ", job->info.id, NULL);
    Panel *panel = open_sending(dashboard, (Sending){.targets = g_array_ref(targets), .signal = signal});
    panel_reset(panel, STYLE_ALARM, PROMPT_HINT, "Send %s to %u rank%s of %s?", signal_name(signal),
                targets->len, text_plural(targets->len), whose);
    if (unseen)
        page_line(panel->page, TONE_WARNING, "It will not reach %u more that ranktop has not seen.", unseen);
    page_add_targets(panel->page, targets, FALSE);
}

void prompt_action(Dashboard *dashboard, const GPtrArray *jobs, JobAction action)
{
    g_autoptr(GPtrArray) fitting = g_ptr_array_new();
    for (guint i = 0; i < jobs->len; i++)
        if (actions_for_job(dashboard->monitor, jobs->pdata[i]) & (1U << action))
            g_ptr_array_add(fitting, jobs->pdata[i]);
    const guint unable = jobs->len - fitting->len;
    GPtrArray *able = actions_join_arrays(dashboard->monitor, fitting, action);
    Panel *panel = open_sending(dashboard, (Sending){.jobs = able, .action = action});
    const char *word = job_action_name(action);
    panel_reset(panel, STYLE_ALARM, PROMPT_HINT, "%c%s %u job%s?", g_ascii_toupper(word[0]), word + 1,
                able->len, text_plural(able->len));
    if (able->len < fitting->len)
        page_line(panel->page, TONE_PLAIN, "An array counts as one: that is %u jobs with its tasks.",
                  fitting->len);
    if (unable)
        page_line(panel->page, TONE_WARNING, "The state of %u more does not allow it.", unable);
    for (guint i = 0; i < able->len; i++)
        page_add_job(panel->page, able->pdata[i]);
}

void prompt_cancel_now(Dashboard *dashboard, Job *job)
{
    GPtrArray *jobs = g_ptr_array_new();
    g_ptr_array_add(jobs, job);
    start(open_sending(dashboard, (Sending){.jobs = jobs, .action = ACTION_CANCEL}));
}
