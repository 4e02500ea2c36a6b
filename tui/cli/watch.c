#include "backend/monitor/watchdog.h"
#include "backend/system/lone_child.h"
#include "rmgr/model/error.h"
#include "rmgr/model/text.h"
#include "tui/cli/output.h"
#include "tui/cli/session.h"

#include <glib-unix.h>

enum {
    CHECK_MS = 250,
    AFTER_LAST_RANK_SECONDS = 3, /* a script's next step gets this long to start */
    BEFORE_FIRST_RANK_SECONDS = 600,
};

static struct {
    char *on_hang;
    char *command;
    gboolean whole_job;
    gboolean all;
} flags;

static const GOptionEntry options[] = {
    {"on-hang", 0, 0, G_OPTION_ARG_FILENAME, &flags.on_hang,
     "After --hung-for: report (the default), kill, cancel or requeue", "ACTION"},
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
    double busy_at;       /* when the script that started ranktop last had anything else to do */
    gboolean over;
    GHashTable *notes; /* Universe -> the note of it that was last told */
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
    g_autofree char *raw = event_describe(event);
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

/* Inside the job, ranktop must not be what keeps its allocation. */
static gboolean would_hold_allocation(Watching *watching, guint live)
{
    const double now = model_now(watching->session->model);
    if (live)
        watching->ranks_seen_at = now;
    if (watching->ranks_seen_at > 0)
        return now - watching->ranks_seen_at > AFTER_LAST_RANK_SECONDS;
    if (!lone_child_of_script())
        watching->busy_at = now;
    return now - watching->busy_at > AFTER_LAST_RANK_SECONDS || now > BEFORE_FIRST_RANK_SECONDS;
}

static gboolean check(gpointer data)
{
    Watching *watching = data;
    const Session *session = watching->session;
    guint live = 0;
    for (guint i = 0; i < session->job->steps->len; i++) {
        const Step *step = session->job->steps->pdata[i];
        const gboolean meant = !session->step_id || strcmp(session->step_id, step->id) == 0;
        live += meant ? step_live_ranks(step) : 0;
    }
    const gboolean bound = session->step_id || session->job == monitor_enclosing_job(session->monitor);
    const gboolean finished =
        job_state_ended(session->job->info.state) || (bound && would_hold_allocation(watching, live));
    watching->over |= finished && !watchdog_busy(watching->watchdog);
    return G_SOURCE_CONTINUE;
}

static gboolean on_stop_signal(gpointer watching)
{
    ((Watching *)watching)->over = TRUE;
    return G_SOURCE_CONTINUE;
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
                             watching->session->job ? g_timeout_add(CHECK_MS, check, watching) : 0};
    session_wait(session_flag_is_set, &watching->over, 0);
    for (gsize i = 0; i < G_N_ELEMENTS(sources) && sources[i]; i++)
        g_source_remove(sources[i]);
    monitor_remove_listener(watching->session->monitor, &listener);
}

static int run(const Invocation *invocation, GError **error)
{
    WatchdogOrders orders = {.command = flags.command, .whole_job = flags.whole_job};
    if (flags.on_hang && !watchdog_parse_response(flags.on_hang, &orders.response, error))
        return EXIT_USAGE;
    if (flags.all && (invocation->argument_count || flags.on_hang || flags.command))
        return fail(error, RANKTOP_ERROR_USAGE,
                    "--all only tells of events: leave it out to name a job or act on a hang");
    g_autoptr(Session) session =
        session_open(invocation, &(Interest){.others = flags.all ? DEPTH_RANKS : DEPTH_NONE}, NULL, error);
    if (!session || (!flags.all && !session_select(session, invocation->arguments[0],
                                                   (Interest){.depth = DEPTH_LIFE}, error))) {
        if (session && !invocation->argument_count)
            g_prefix_error(error, "without --all, watch needs one job: ");
        return EXIT_FAILED;
    }
    orders.step = session->step_id;
    g_autoptr(Watchdog) watchdog =
        session->job ? watchdog_new(session->monitor, session->job, &orders, error) : NULL;
    if (session->job && !watchdog)
        return EXIT_FAILED;
    follow(&(Watching){session, invocation->json, watchdog, .busy_at = model_now(session->model)});
    return EXIT_DONE;
}

const Command watch_command = {
    .name = "watch",
    .usage = "[JOB | --all] [--hung-for TIME] [--on-hang ACTION] [--exec CMD]",
    .summary = "Print a line per event; also the hang watchdog",
    .description =
        "Prints a line for each change of state and each verdict until the job ends. When a hang has lasted "
        "--hung-for it writes a report, and does more only if told to.\n\n"
        "In a batch script, start it in the background: it exits a few seconds after the last rank.",
    .options = options,
    .most_arguments = 1,
    .run = run,
};
