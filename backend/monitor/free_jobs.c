#include "backend/monitor/free_jobs.h"

#include "backend/system/account.h"
#include "backend/system/background.h"
#include "rmgr/base/error.h"
#include "rmgr/base/hostlist.h"

#include <sys/stat.h>
#include <unistd.h>

enum {
    LOOKUP_SECONDS = 2,
};

typedef struct {
    gboolean headed; /* its launcher lives */
    guint hosts;     /* how many there were when its nodes were last counted */
    guint live;      /* likewise, ranks */
} Running;

struct FreeJobs {
    const MonitorContext *context;
    GHashTable *running; /* Job -> Running */
    guint lookups;       /* of owners' names, under way */
    double heard_at;
};

FreeJobs *free_jobs_new(const MonitorContext *context)
{
    FreeJobs *jobs = g_new0(FreeJobs, 1);
    jobs->context = context;
    jobs->running = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return jobs;
}

void free_jobs_free(FreeJobs *jobs)
{
    g_hash_table_unref(jobs->running);
    g_free(jobs);
}

typedef struct {
    FreeJobs *jobs;
    Job *job;
    uid_t uid;
    char *name;
} Lookup;

static void look_up(gpointer data)
{
    Lookup *lookup = data;
    lookup->name = account_name(lookup->uid);
}

static void tell_name(gpointer data, gboolean late)
{
    Lookup *lookup = data;
    Job *job = lookup->job;
    if (!late) {
        g_free(job->info.user);
        g_free(job->universe->user);
        job->info.user = g_strdup(lookup->name);
        job->universe->user = g_strdup(lookup->name);
    }
    lookup->jobs->lookups--;
    context_replan(lookup->jobs->context);
}

static void lookup_free(gpointer lookup)
{
    g_free(((Lookup *)lookup)->name);
    g_free(lookup);
}

/* A directory server may be slow or down, so a stranger goes by number until it has answered. */
static void name_owner(FreeJobs *jobs, Job *job, uid_t uid)
{
    static const BackgroundSteps steps = {look_up, tell_name, lookup_free};
    const MonitorContext *context = jobs->context;
    const char *known = uid == geteuid()      ? context->model->user
                        : uid == context->uid ? context_user(context)
                                              : NULL;
    job->info.user = known ? g_strdup(known) : g_strdup_printf("%u", uid);
    job->universe->user = g_strdup(job->info.user);
    if (known)
        return;
    jobs->lookups++;
    background_run(&steps, g_memdup2(&(Lookup){jobs, job, uid}, sizeof(Lookup)), LOOKUP_SECONDS,
                   context->ending);
}

gboolean free_jobs_owners_known(const FreeJobs *jobs)
{
    return jobs->lookups == 0;
}

static Job *add(FreeJobs *jobs, const char *rmgr, const Host *host, uid_t uid, JobInfo *info)
{
    const MonitorContext *context = jobs->context;
    g_autofree char *name = g_strconcat(rmgr, "-", strchr(info->id, ':') + 1, NULL);
    Universe *universe = model_add_universe(context->model, rmgr, name);
    g_free(universe->host);
    g_free(universe->user);
    universe->host = g_strdup(host->name);
    universe->state = UNIVERSE_UP;
    Job *job = universe_put_job(universe, info);
    name_owner(jobs, job, uid);
    /* Root's agents see everyone's processes. */
    job->listed =
        context->everyone || job->info.placements || strcmp(job->info.user, context_user(context)) == 0;
    universe->hidden = !job->listed;
    g_hash_table_insert(jobs->running, job, g_new0(Running, 1));
    context_job_moved(context, job, NULL, JOB_LAUNCHED);
    return job;
}

static char *launch_id(const MonitorContext *context, const Launch *launch, const Host *host)
{
    if (!launch->head_pid)
        return g_strdup_printf("%s:%04x", launch->launcher, g_str_hash(launch->family) & G_MAXUINT16);
    return host == context->here ? g_strdup_printf("pid:%d", launch->head_pid)
                                 : g_strdup_printf("pid:%d@%s", launch->head_pid, host->name);
}

Job *free_jobs_add_launch(FreeJobs *jobs, const Launch *launch, const Host *host)
{
    JobInfo info = {.id = launch_id(jobs->context, launch, host),
                    .name = g_strdup(launch->program),
                    .size = launch->size,
                    .started_at = launch->started_at};
    return add(jobs, launch->launcher, host, launch->uid, &info);
}

Job *free_jobs_add_process(FreeJobs *jobs, gint32 pid, GError **error)
{
    const Host *here = jobs->context->here;
    g_autofree char *folder = g_strdup_printf("/proc/%d", pid);
    struct stat status;
    if (stat(folder, &status) != 0) {
        fail(error, RANKTOP_ERROR_USAGE, "no process %d on %s", pid, here->name);
        return NULL;
    }
    JobInfo info = {.id = g_strdup_printf("pid:%d", pid), .size = 1};
    job_info_place(&info, 0, here->name, pid);
    return add(jobs, "local", here, status.st_uid, &info);
}

void free_jobs_add_hosts(FreeJobs *jobs, Job *job, GStrv names)
{
    for (; names && *names && g_hash_table_contains(jobs->running, job); names++) {
        g_autoptr(GPtrArray) checked = hostlist_expand(*names, NULL);
        Host *host = checked && checked->len == 1 ? context_host(jobs->context, checked->pdata[0]) : NULL;
        /* A launcher lists its own host even where no rank runs. */
        if (host && host != jobs->context->here)
            job_add_host(job, host);
    }
}

void free_jobs_set_headed(FreeJobs *jobs, Job *job, gboolean headed)
{
    Running *running = g_hash_table_lookup(jobs->running, job);
    if (running)
        running->headed = headed;
}

static gint by_name(gconstpointer a, gconstpointer b)
{
    return host_compare(*(char *const *)a, *(char *const *)b);
}

static void count_nodes(Job *job)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < job->hosts->len; i++) {
        Node *node = universe_node(job->universe, job->hosts->pdata[i]);
        node->info.slots = node->info.slots_in_use = 0;
        g_ptr_array_add(names, node->host->name);
    }
    g_ptr_array_sort(names, by_name);
    g_free(job->info.nodes);
    job->info.nodes = hostlist_fold(names);

    for (guint i = 0; i < job->steps->len; i++) {
        const Step *step = job->steps->pdata[i];
        for (guint number = 0; number < step->ranks->len; number++) {
            const Rank *rank = step_rank(step, number);
            if (!rank)
                continue;
            NodeInfo *node = &universe_node(job->universe, rank->host)->info;
            node->slots++;
            node->slots_in_use += !rank_state_ended(rank->look.state);
            if (number == 0 && i == 0 && g_strcmp0(job->info.name, rank->program) != 0) {
                g_free(job->info.name);
                job->info.name = g_strdup(rank->program);
            }
        }
    }
}

static JobState state_from_ranks(const Job *job, const Running *running, guint live)
{
    guint aborted = 0;
    for (guint i = 0; i < job->steps->len; i++)
        aborted += ((const Step *)job->steps->pdata[i])->counts[RANK_ABORTED];
    if (live)
        return JOB_RUNNING;
    /* A process that is yet to be reported has not ended. */
    if (running->headed || (job->info.placements && job->steps->len == 0))
        return job->info.state;
    return aborted ? JOB_ABORTED : JOB_TERMINATED;
}

static gboolean update(gpointer key, gpointer value, gpointer data)
{
    const FreeJobs *jobs = data;
    const MonitorContext *context = jobs->context;
    Job *job = key;
    Running *running = value;
    guint live = 0;
    for (guint i = 0; i < job->steps->len; i++)
        live += step_live_ranks(job->steps->pdata[i]);
    if (live != running->live || job->hosts->len != running->hosts) {
        count_nodes(job);
        *running = (Running){running->headed, job->hosts->len, live};
        context->model->revision++;
    }
    job->universe->heard_at = jobs->heard_at;
    const JobState state = state_from_ranks(job, running, live);
    if (state != job->info.state)
        context_job_moved(context, job, job_state_name(job->info.state), state);
    job->universe->state = job_state_ended(state) ? UNIVERSE_ENDED : UNIVERSE_UP;
    return job_state_ended(state);
}

void free_jobs_update(FreeJobs *jobs, double heard_at)
{
    jobs->heard_at = heard_at;
    g_hash_table_foreach_remove(jobs->running, update, jobs);
}
