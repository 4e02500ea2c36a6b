#include "backend/commands/doctor/doctor.h"

#include "backend/commands/doctor/probe.h"
#include "backend/system/named_hosts.h"
#include "rmgr/base/hostlist.h"
#include "rmgr/base/text.h"

enum {
    PROBED_NODES = 4,
};

static const struct {
    const char *name;
    gboolean needs_launcher;
} ways[] = {{"libssh2", FALSE}, {"ssh", FALSE}, {"srun", TRUE}};

struct Doctor {
    const Settings *settings;
    const Model *model;
    const Job *job;
    GPtrArray *hosts;                  /* the names of those probed */
    Probe *probes[G_N_ELEMENTS(ways)]; /* NULL where the way is not tried */
};

Job *doctor_pick_job(const Model *model)
{
    for (guint u = 0; u < model->universes->len; u++) {
        const Universe *universe = model->universes->pdata[u];
        for (guint i = 0; i < universe->jobs->len; i++) {
            Job *job = universe->jobs->pdata[i];
            if (job->listed && job_state_has_processes(job->info.state) && !job->info.leader &&
                g_strcmp0(job->info.user, model->user) == 0)
                return job;
        }
    }
    return NULL;
}

static void add_host(Doctor *doctor, const char *name)
{
    if (doctor->hosts->len < PROBED_NODES && !transport_is_here(name))
        g_ptr_array_add(doctor->hosts, g_strdup(name));
}

static void choose_job_hosts(Doctor *doctor, const Job *job)
{
    g_autoptr(GPtrArray) names = job->info.nodes ? hostlist_expand(job->info.nodes, NULL) : NULL;
    for (guint i = 0; names && i < names->len; i++)
        add_host(doctor, names->pdata[i]);
    for (guint i = 0; !names && i < job->hosts->len; i++)
        add_host(doctor, ((const Host *)job->hosts->pdata[i])->name);
}

static void choose_any_host(Doctor *doctor)
{
    g_autoptr(GArray) named = named_hosts_read(doctor->settings, NULL);
    for (guint i = 0; named && i < named->len; i++)
        add_host(doctor, g_array_index(named, NodeInfo, i).name);
    for (guint u = 0; u < doctor->model->universes->len; u++) {
        const Universe *universe = doctor->model->universes->pdata[u];
        for (guint i = 0; i < universe->nodes->len && doctor->hosts->len == 0; i++) {
            const Node *node = universe->nodes->pdata[i];
            if (node->info.state == NODE_UP)
                add_host(doctor, node->host->name);
        }
    }
}

static gboolean is_allowed(const Doctor *doctor, const char *way)
{
    const char *chosen = doctor->settings->transport;
    return g_str_equal(chosen, "auto") || g_str_equal(chosen, way);
}

Doctor *doctor_new(const Settings *settings, const Model *model, const Job *job)
{
    Doctor *doctor = g_new(Doctor, 1);
    *doctor = (Doctor){settings, model, job, g_ptr_array_new_with_free_func(g_free)};
    if (job)
        choose_job_hosts(doctor, job);
    else
        choose_any_host(doctor);
    const Route route = {job ? scheduler_find(job->universe->rmgr) : NULL, job ? &job->info : NULL};
    const gboolean has_launcher = route.scheduler && route.scheduler->fanout;
    for (gsize i = 0; i < G_N_ELEMENTS(ways) && doctor->hosts->len > 0; i++)
        if (is_allowed(doctor, ways[i].name) && (has_launcher || !ways[i].needs_launcher))
            doctor->probes[i] = probe_start(settings, ways[i].name, doctor->hosts, &route);
    return doctor;
}

void doctor_free(Doctor *doctor)
{
    for (gsize i = 0; i < G_N_ELEMENTS(ways); i++)
        g_clear_pointer(&doctor->probes[i], probe_free);
    g_ptr_array_unref(doctor->hosts);
    g_free(doctor);
}

gboolean doctor_done(const Doctor *doctor)
{
    for (gsize i = 0; i < G_N_ELEMENTS(ways); i++)
        if (doctor->probes[i] && !probe_done(doctor->probes[i]))
            return FALSE;
    return TRUE;
}

static const char *why_not_tried(const Doctor *doctor, const char *way)
{
    if (!is_allowed(doctor, way))
        return "the transport setting names another way";
    if (doctor->hosts->len == 0)
        return doctor->job ? "the job is on no other machine" : "there is no node to try: name a running job";
    return "it needs a running Slurm job";
}

/* A way that fails is only a warning: one is enough, and check_nodes tells whether there is one. */
static void check_way(GArray *checks, const Doctor *doctor, const char *way, const Probe *probe)
{
    g_autofree char *names = hostlist_fold(doctor->hosts);
    if (!probe)
        checks_add(checks, way, HEALTH_SKIPPED, "%s", why_not_tried(doctor, way));
    else if (probe->faults->len == 0)
        checks_add(checks, way, HEALTH_FINE, "reached %s in %.2f s", names, probe->seconds);
    else
        checks_add(checks, way, HEALTH_WARNING, "reached %u of %u node%s; %s%s", probe->reached, probe->hosts,
                   text_plural(probe->hosts), (const char *)probe->faults->pdata[0],
                   doctor->job ? "" : " (many sites let users in only where they have a job)");
}

static void check_remote_agent(GArray *checks, const Doctor *doctor)
{
    guint reached = 0;
    guint travelled = 0;
    for (gsize i = 0; i < G_N_ELEMENTS(ways); i++) {
        reached += doctor->probes[i] ? doctor->probes[i]->reached : 0;
        travelled += doctor->probes[i] ? doctor->probes[i]->travelled : 0;
    }
    if (travelled && doctor->settings->agent)
        checks_add(checks, "node agent", HEALTH_WARNING,
                   "%s was not run, so ranktop sends its own: let the agent setting name a copy on each "
                   "node's disk, or remove it",
                   doctor->settings->agent);
    else if (reached)
        checks_add(
            checks, "node agent", HEALTH_FINE, "%s",
            travelled
                ? "is sent over the connection, as the installed one is absent or on a shared file system"
                : "runs from where it is installed");
}

GArray *doctor_checks(const Doctor *doctor)
{
    GArray *checks = checks_new();
    check_resource_managers(checks, doctor->model);
    check_local_agent(checks, doctor->model);
    for (gsize i = 0; i < G_N_ELEMENTS(ways); i++)
        check_way(checks, doctor, ways[i].name, doctor->probes[i]);
    check_remote_agent(checks, doctor);
    if (doctor->job)
        check_nodes(checks, doctor->job);
    check_ptrace(checks, doctor->job);
    check_sampling(checks, doctor->model, doctor->job);
    check_debug_info(checks, doctor->job);
    check_problems(checks, doctor->model);
    return checks;
}
