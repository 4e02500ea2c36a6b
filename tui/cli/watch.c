#include "backend/monitor/watchdog.h"
#include "rmgr/base/error.h"
#include "rmgr/base/text.h"
#include "tui/cli/output.h"
#include "tui/cli/session.h"

#include <glib-unix.h>
#include <unistd.h>

enum {
    CHECK_MS = 250,
    IDLE_SECONDS = 3, /* a script gets this long to start its next command */
    BEFORE_FIRST_RANK_SECONDS = 600,
    SLOW_READER_SECONDS = 3600,
};

static struct {
    char *on_hang;
    char *command;
    char *slow_for;
    gboolean whole_job;
    gboolean all;
} flags;

static const GOptionEntry options[] = {
    {"on-hang", 0, 0, G_OPTION_ARG_FILENAME, &flags.on_hang,
     "After --hung-for: report (the default), kill, cancel or requeue", "ACTION"},
    {"slow-for", 0, 0, G_OPTION_ARG_FILENAME, &flags.slow_for,
     "Also take it for a hang when ranks that still move have held up all others this long", "TIME"},
    {"whole-job", 0, 0, G_OPTION_ARG_NONE, &flags.whole_job,
     "With kill: end the job if no single rank is to blame, or the others hang on", NULL},
    {"exec", 0, 0, G_OPTION_ARG_FILENAME, &flags.command,
     "Run this shell command on a hang, with the facts in RANKTOP_* variables", "CMD"},
    {"all", 0, 0, G_OPTION_ARG_NONE, &flags.all,
     "Tell of all your jobs and their ranks, with no verdicts, until interrupted", NULL},
    {0},
};

typedef struct {
    Session *session;
    gboolean json;
    Watchdog *watchdog;
    double ranks_seen_at; /* 0 is never */
    ScriptWatch script;
    gboolean inside;     /* the job */
    const char *leaving; /* why; NULL until it is time to */
    GHashTable *notes;   /* Universe -> the note of it that was last told */
} Watching;

static void write_event(JsonWriter *json, const Event *event, const char *time)
{
    output_json_begin(json);
    json_string(json, "time", time);
    json_string(json, "event", event_kind_name(event->kind));
    json_string(json, "job", event->job);
    json_string(json, "step", event->step);
    json_string(json, "ranks", event->ranks);
    json_string(json, "node", event->node);
    json_string(json, "from", event->from);
    json_string(json, "to", event->to);
    json_string(json, "detail", event->detail);
}

static void print_event(const Event *event, gpointer data)
{
    const Watching *watching = data;
    const Session *session = watching->session;
    if ((session->job && !event_concerns(event, session->job)) ||
        (session->step_id && event->step && strcmp(session->step_id, event->step) != 0))
        return;
    g_autoptr(GString) out = g_string_new(NULL);
    g_autofree char *time = text_utc_time(event->time / G_USEC_PER_SEC);
    if (watching->json) {
        JsonWriter json = {.out = out};
        write_event(&json, event, time);
        output_json_end(&json, session->model);
        return;
    }
    Event plain = *event;
    if (session->job && session->job->steps->len == 1 && g_strcmp0(event->job, session->job->info.id) == 0)
        plain.step = NULL;
    g_autofree char *raw = event_describe(&plain);
    g_autofree char *text = text_printable(raw);
    g_string_printf(out, "%s %-7s %s\n", time, event_kind_name(event->kind), text);
    output_flush(out);
}

/* Tells when a scheduler goes down, and when its log is followed or given up for polling. */
static void print_notes(gpointer data)
{
    const Watching *watching = data;
    const GPtrArray *universes = watching->session->model->universes;
    for (guint i = 0; i < universes->len; i++) {
        Universe *universe = universes->pdata[i];
        if (g_strcmp0(universe->note, g_hash_table_lookup(watching->notes, universe)) == 0)
            continue;
        g_hash_table_insert(watching->notes, universe, g_strdup(universe->note));
        output_note("%s: %s", universe->rmgr,
                    universe->note ? universe->note : universe_state_name(universe->state));
    }
}

/* How things stand at the start, as events from no state. */
static void print_present(const Watching *watching)
{
    const Model *model = watching->session->model;
    for (guint i = 0; i < model->universes->len; i++) {
        const Universe *universe = model->universes->pdata[i];
        for (guint j = 0; j < universe->jobs->len; j++) {
            const Job *job = universe->jobs->pdata[j];
            if (job->listed || job == watching->session->job)
                print_event(&(Event){g_get_real_time(), EVENT_JOB, job->info.id,
                                     .to = job_state_name(job->info.state), .detail = job->info.reason},
                            (gpointer)watching);
        }
    }
    for (const GList *event = model->events.head; event; event = event->next)
        if (((const Event *)event->data)->kind != EVENT_JOB)
            print_event(event->data, (gpointer)watching);
}

/* Inside the job, ranktop must not be what keeps its allocation. Ranks that its script did not start are
 * watched to their end. */
static gboolean would_hold_allocation(const Watching *watching, double now)
{
    const ScriptWatch *script = &watching->script;
    const pid_t foreground = tcgetpgrp(STDIN_FILENO);
    if (!script->pid || (foreground >= 0 && foreground != getpgrp()))
        return FALSE;
    if (foreground >= 0 && watching->ranks_seen_at == 0)
        return now > BEFORE_FIRST_RANK_SECONDS;
    const gboolean starts_the_ranks = script->has_run && foreground < 0;
    return now - MAX(script->running_at, starts_the_ranks ? 0 : watching->ranks_seen_at) > IDLE_SECONDS;
}

static const char *reason_to_leave(const Watching *watching, double now)
{
    const Session *session = watching->session;
    if (job_state_ended(session->job->info.state))
        return "the job has ended";
    if (session->step_id && watching->ranks_seen_at > 0 && now - watching->ranks_seen_at > IDLE_SECONDS)
        return "the step has ended";
    if (session->step_id && watching->ranks_seen_at == 0 && now > BEFORE_FIRST_RANK_SECONDS)
        return "the step has not started";
    return watching->inside && would_hold_allocation(watching, now) ? "the script has nothing else running"
                                                                    : NULL;
}

static gboolean check(gpointer data)
{
    Watching *watching = data;
    const Session *session = watching->session;
    const double now = model_now(session->model);
    for (guint i = 0; i < session->job->steps->len; i++) {
        const Step *step = session->job->steps->pdata[i];
        if (step_live_ranks(step) &&
            (session->step_id ? g_str_equal(session->step_id, step->id) : !step_is_script(step)))
            watching->ranks_seen_at = now;
    }
    if (watching->inside)
        script_watch_update(&watching->script, session->model, session->job);
    if (!watching->leaving && !watchdog_busy(watching->watchdog))
        watching->leaving = reason_to_leave(watching, now);
    return G_SOURCE_CONTINUE;
}

static gboolean on_stop_signal(gpointer watching)
{
    ((Watching *)watching)->leaving = "it got a signal to end";
    return G_SOURCE_CONTINUE;
}

/* Schedulers send these to all of a job, to ask for a checkpoint. */
static gboolean on_job_signal(G_GNUC_UNUSED gpointer data)
{
    return G_SOURCE_CONTINUE;
}

static gboolean is_leaving(gpointer watching)
{
    return ((const Watching *)watching)->leaving != NULL;
}

static void follow(Watching *watching)
{
    const Listener listener = {.changed = print_notes, .event = print_event, .data = watching};
    g_autoptr(GHashTable) notes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    watching->notes = notes;
    print_notes(watching);
    print_present(watching);
    monitor_add_listener(watching->session->monitor, &listener);
    const guint sources[] = {g_unix_signal_add(SIGINT, on_stop_signal, watching),
                             g_unix_signal_add(SIGTERM, on_stop_signal, watching),
                             g_unix_signal_add(SIGUSR1, on_job_signal, NULL),
                             g_unix_signal_add(SIGUSR2, on_job_signal, NULL),
                             watching->session->job ? g_timeout_add(CHECK_MS, check, watching) : 0};
    session_wait(is_leaving, watching, 0);
    for (gsize i = 0; i < G_N_ELEMENTS(sources) && sources[i]; i++)
        g_source_remove(sources[i]);
    monitor_remove_listener(watching->session->monitor, &listener);
    if (watching->session->job)
        output_note("no longer watching job %s: %s", watching->session->job->info.id, watching->leaving);
}

static gboolean check_orders(const Watchdog *watchdog, GError **error)
{
    ActionWait wait = {0};
    g_autoptr(GError) cause = NULL;
    if (watchdog_foresee(watchdog, session_action_done, &wait))
        session_await_action(&wait, &cause);
    return !g_error_matches(cause, RANKTOP_ERROR, RANKTOP_ERROR_DENIED) ||
           fail(error, RANKTOP_ERROR_USAGE, "%s: use --on-hang report, kill or cancel", cause->message);
}

static int run(const Invocation *invocation, GError **error)
{
    WatchdogOrders orders = {.command = flags.command, .whole_job = flags.whole_job};
    if (flags.on_hang && !watchdog_parse_response(flags.on_hang, &orders.response, error))
        return EXIT_USAGE;
    Interest interest = {.depth = DEPTH_LIFE};
    if (flags.slow_for && !text_parse_duration(flags.slow_for, &interest.slow_for, error))
        return EXIT_USAGE;
    if (flags.all && (invocation->argument_count || flags.on_hang || flags.command || flags.slow_for))
        return fail(error, RANKTOP_ERROR_USAGE,
                    "--all only tells of events: leave it out to name a job or act on a hang");
    g_autoptr(Session) session =
        session_open(invocation, &(Interest){.others = flags.all ? DEPTH_RANKS : DEPTH_NONE}, NULL, error);
    if (!session || (!flags.all && !session_select(session, invocation->arguments[0], interest, error))) {
        if (session && !invocation->argument_count)
            g_prefix_error(error, "without --all, watch needs one job: ");
        return EXIT_FAILED;
    }
    Watching watching = {session, invocation->json};
    watching.inside = session->job && session->job == monitor_enclosing_job(session->monitor);
    script_watch_init(&watching.script, session->model);
    orders.step = session->step_id;
    orders.script = &watching.script;
    g_autoptr(Watchdog) watchdog = watching.watchdog =
        session->job ? watchdog_new(session->monitor, session->job, &orders, error) : NULL;
    if (session->job && (!watchdog || !check_orders(watchdog, error)))
        return EXIT_FAILED;
    const gboolean guards = flags.on_hang || flags.command || watching.inside;
    output_never_block(guards);
    follow(&watching);
    output_drain(guards ? IDLE_SECONDS : SLOW_READER_SECONDS);
    return EXIT_DONE;
}

const Command watch_command = {
    .name = "watch",
    .usage = "[JOB | --all] [--hung-for TIME] [--slow-for TIME] [--on-hang ACTION] [--exec CMD]",
    .summary = "Print a line per event; also the hang watchdog",
    .description =
        "Prints a line for each change of state and each verdict until the job ends. When a hang has lasted "
        "--hung-for it writes a report, and does more only if told to.\n\n"
        "In a batch script, start it in the background: it exits once the script has nothing else running.",
    .options = options,
    .most_arguments = 1,
    .run = run,
};
