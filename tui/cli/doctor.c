#include "backend/commands/doctor/doctor.h"

#include "rmgr/base/text.h"
#include "tui/cli/output.h"
#include "tui/cli/session.h"

#include <sys/utsname.h>

static char *describe_system(void)
{
    struct utsname system;
    uname(&system);
    g_autofree char *distribution = g_get_os_info(G_OS_INFO_KEY_PRETTY_NAME);
    return g_strdup_printf("ranktop " RANKTOP_VERSION " on %s (%s, Linux %s, %s)", system.nodename,
                           distribution ? distribution : "unknown system", system.release, system.machine);
}

static void print_text(const GArray *checks, const char *system)
{
    g_autoptr(GString) out = g_string_new(NULL);
    g_string_append_printf(out, "%s\n", system);
    for (guint i = 0; i < checks->len; i++) {
        const Check *check = &g_array_index(checks, Check, i);
        g_autofree char *raw =
            g_strdup_printf("%-7s  %-10s  %s", health_name(check->health), check->name, check->message);
        g_autofree char *line = text_printable(raw);
        g_string_append_printf(out, "%s\n", line);
    }
    output_flush(out);
}

static void print_json(const GArray *checks, const char *system, const Session *session)
{
    g_autoptr(GString) out = g_string_new(NULL);
    JsonWriter json = {.out = out};
    output_json_begin(&json);
    json_string(&json, "system", system);
    json_string(&json, "job", session->job ? session->job->info.id : NULL);
    json_array_begin(&json, "checks");
    for (guint i = 0; i < checks->len; i++) {
        const Check *check = &g_array_index(checks, Check, i);
        json_object_begin(&json, NULL);
        json_string(&json, "name", check->name);
        json_string(&json, "status", health_name(check->health));
        json_string(&json, "message", check->message);
        json_object_end(&json);
    }
    json_array_end(&json);
    output_json_end(&json, session->model);
}

static int exit_code(const GArray *checks)
{
    Health worst = HEALTH_FINE;
    for (guint i = 0; i < checks->len; i++)
        worst = MAX(worst, g_array_index(checks, Check, i).health);
    return worst == HEALTH_FAILED ? EXIT_FAILED : worst == HEALTH_PARTIAL ? EXIT_PARTIAL : EXIT_DONE;
}

static gboolean has_scheduler_down(const Model *model)
{
    for (guint i = 0; i < model->universes->len; i++)
        if (((const Universe *)model->universes->pdata[i])->state == UNIVERSE_DOWN)
            return TRUE;
    return FALSE;
}

/* A job that cannot be found because its scheduler is down is just what the checks should tell. */
static gboolean select_job(Session *session, const char *typed, GError **error)
{
    const Interest interest = {.depth = DEPTH_STACKS};
    const gboolean must_succeed = typed && !has_scheduler_down(session->model);
    if (session_select(session, typed, interest, must_succeed ? error : NULL))
        return TRUE;
    const Job *any = typed ? NULL : doctor_pick_job(session->model);
    if (!any || !session_select(session, any->info.id, interest, NULL))
        session->job = NULL;
    return !must_succeed;
}

typedef struct {
    const Monitor *monitor;
    const Doctor *doctor;
} Examination;

/* For a `pid:` job nothing else has waited for the schedulers. */
static gboolean is_done(gpointer data)
{
    const Examination *examination = data;
    return monitor_jobs_known(examination->monitor) && doctor_done(examination->doctor);
}

static gboolean awaits_perf(G_GNUC_UNUSED gpointer key, gpointer data, G_GNUC_UNUSED gpointer unused)
{
    const Host *host = data;
    return host->contact == CONTACT_LIVE && !host->perf_known;
}

static gboolean perf_is_known(gpointer model)
{
    return !g_hash_table_find(((Model *)model)->hosts, awaits_perf, NULL);
}

static int run(const Invocation *invocation, GError **error)
{
    g_autoptr(Session) session = session_open(invocation, &(Interest){.nodes = TRUE}, NULL, error);
    if (!session || !select_job(session, invocation->arguments[0], error))
        return EXIT_FAILED;
    g_autoptr(Doctor) doctor = doctor_new(invocation->settings, session->model, session->job);
    session_settle(session);
    session_wait(is_done, &(Examination){session->monitor, doctor}, 0);
    monitor_fetch_perf(session->monitor);
    session_wait(perf_is_known, session->model, invocation->settings->timeout);

    g_autoptr(GArray) checks = doctor_checks(doctor);
    g_autofree char *system = describe_system();
    if (invocation->json)
        print_json(checks, system, session);
    else
        print_text(checks, system);
    return exit_code(checks);
}

const Command doctor_command = {
    .name = "doctor",
    .usage = "[JOB]",
    .summary = "Check what works on this site, and give the cure for what does not",
    .description =
        "Checks each resource manager, each way in, the agent, ptrace and debug info, on JOB or on "
        "one of your running jobs. The output holds no secret, and is fit for a ticket.\n\n"
        "Exits with 0 if ranktop works, even with warnings; 3 if it works on only some nodes or "
        "ranks; else 1.",
    .most_arguments = 1,
    .run = run,
};
