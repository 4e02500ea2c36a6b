#include "backend/monitor/launches.h"

#include "backend/monitor/free_jobs.h"
#include "backend/monitor/nesting.h"
#include "rmgr/launchers/launcher.h"

/* One running launcher, with all that it started. */
struct Family {
    Job *job;
    guint heads;
    GPtrArray *steps;
};

/* What is kept about a step to compare its nodes with. */
typedef struct {
    gboolean named;     /* its id is the scheduler's own */
    GHashTable *agreed; /* variable -> "VALUE on HOST", from the first node; NULL once it is disputed */
} StepNotes;

struct Launches {
    const MonitorContext *context;
    Pollers *pollers;
    FreeJobs *free_jobs;
    GHashTable *families;    /* Launch.family -> Family */
    GHashTable *notes;       /* Step -> StepNotes */
    GHashTable *adopters;    /* Adoption.key -> Job */
    GHashTable *adopted;     /* a set of "KEY HOST PID" */
    GHashTable *local_heads; /* pid -> Job */
    GHashTable *homeless;    /* a set of NodeLaunch with no job */
    GHashTable *waiting;     /* those of them for which a scheduler may yet name one */
    gboolean retry_due;
    gboolean hosts_heard; /* every named host has answered or is lost */
};

static void family_free(gpointer family)
{
    g_ptr_array_unref(((Family *)family)->steps);
    g_free(family);
}

static void notes_free(gpointer notes)
{
    g_hash_table_unref(((StepNotes *)notes)->agreed);
    g_free(notes);
}

Launches *launches_new(const MonitorContext *context, Pollers *pollers)
{
    Launches *launches = g_new0(Launches, 1);
    launches->context = context;
    launches->pollers = pollers;
    launches->free_jobs = free_jobs_new(context);
    launches->families = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, family_free);
    launches->notes = g_hash_table_new_full(NULL, NULL, NULL, notes_free);
    launches->adopters = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    launches->adopted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    launches->local_heads = g_hash_table_new(NULL, NULL);
    launches->homeless = g_hash_table_new(NULL, NULL);
    launches->waiting = g_hash_table_new(NULL, NULL);
    return launches;
}

void launches_free(Launches *launches)
{
    GHashTable *tables[] = {launches->families,    launches->notes,    launches->adopters, launches->adopted,
                            launches->local_heads, launches->homeless, launches->waiting};
    for (gsize i = 0; i < G_N_ELEMENTS(tables); i++)
        g_hash_table_unref(tables[i]);
    free_jobs_free(launches->free_jobs);
    g_free(launches);
}

NodeLaunch *node_launch_new(Launches *launches, Host *host, StepJoined joined, gpointer data)
{
    NodeLaunch *local = g_new0(NodeLaunch, 1);
    *local = (NodeLaunch){.launches = launches, .joined = joined, .data = data, .host = host};
    local->seen_at = model_now(launches->context->model);
    return local;
}

static void set_headed(NodeLaunch *local, Family *family)
{
    Family *changed = family ? family : local->headed;
    if (family == local->headed)
        return;
    local->headed = family;
    changed->heads += family ? 1 : -1;
    for (guint i = 0; i < changed->steps->len; i++)
        ((Step *)changed->steps->pdata[i])->launcher_gone = changed->heads == 0;
    free_jobs_set_headed(local->launches->free_jobs, changed->job, changed->heads > 0);
}

void node_launch_free(NodeLaunch *local)
{
    set_headed(local, NULL);
    g_hash_table_remove(local->launches->homeless, local);
    g_hash_table_remove(local->launches->waiting, local);
    launch_free(local->launch);
    g_free(local);
}

static Family *family_of(const NodeLaunch *local)
{
    const char *name = local->launch->family;
    return name ? g_hash_table_lookup(local->launches->families, name) : NULL;
}

/* A launch with no head in sight is a job of its own only where the user said to look, or where it is all
 * that is left of one. */
static gboolean stands_alone(const NodeLaunch *local)
{
    const Launches *launches = local->launches;
    const Launch *launch = local->launch;
    const MonitorContext *context = launches->context;
    const char *only = context->settings->rmgr;
    if (!launch->family || (only && g_ascii_strcasecmp(only, launch->launcher) != 0))
        return FALSE;
    const gboolean looked_for =
        local->host == context->here || g_ptr_array_find(context->named_hosts, local->host, NULL);
    return looked_for && (launch->head_pid || (launch->key && launches->hosts_heard));
}

static Job *find_job(NodeLaunch *local)
{
    Launches *launches = local->launches;
    const Launch *launch = local->launch;
    g_hash_table_remove(launches->waiting, local);
    if (strcmp(launch->launcher, "local") == 0)
        return launch->key ? g_hash_table_lookup(launches->adopters, launch->key) : NULL;
    const Family *family = family_of(local);
    if (family && !job_state_ended(family->job->info.state))
        return family->job;
    gboolean pending = FALSE;
    Job *job = pollers_job_of(launches->pollers, launch->variables, local->seen_at, &pending);
    if (job && !(launch->head_pid && job_state_ended(job->info.state)))
        return job->info.placements ? NULL : job;
    if (pending)
        g_hash_table_add(launches->waiting, local);
    return !pending && stands_alone(local) ? free_jobs_add_launch(launches->free_jobs, launch, local->host)
                                           : NULL;
}

static Step *step_with(const Job *job, const char *key, const char *id)
{
    for (guint i = job->steps->len; i-- > 0;) {
        Step *step = job->steps->pdata[i];
        if (key ? g_strcmp0(step->key, key) == 0 : g_strcmp0(step->id, id) == 0)
            return step;
    }
    return NULL;
}

/* `stem`, or else the first of "STEM-2", "STEM-3" that is free; with no stem, of "0", "1". */
static char *free_step_id(const Job *job, const Step *self, const char *stem)
{
    for (guint number = stem ? 1 : 0;; number++) {
        g_autofree char *id = !stem        ? g_strdup_printf("%u", number)
                              : number > 1 ? g_strdup_printf("%s-%u", stem, number)
                                           : g_strdup(stem);
        const Step *holder = step_with(job, NULL, id);
        if (!holder || holder == self || !holder->key)
            return g_steal_pointer(&id);
    }
}

static void name_step(NodeLaunch *local, StepNotes *notes)
{
    Step *step = local->step;
    if (step_is_script(step)) {
        g_free(step->name);
        step->name = g_strdup(local->launch->program);
    }
    const Scheduler *scheduler = pollers_scheduler(local->launches->pollers, step->job->universe);
    const gboolean has_steps = scheduler && scheduler->step_of;
    g_autofree char *own = has_steps && !notes->named && !step_is_script(step)
                               ? scheduler->step_of(local->launch->variables)
                               : NULL;
    if (!own && scheduler && !notes->named)
        own = nesting_step_of(step->job, local->launch->variables);
    if (!own && *step->id)
        return;
    /* The first node's ranks of an mpirun are in no step of the scheduler's; other nodes may name it later.
     */
    notes->named = own && g_ascii_isdigit(*own);
    char *id = free_step_id(step->job, step, own ? own : has_steps ? step->launcher : NULL);
    g_free(step->id);
    step->id = id;
}

static void compare_variables(const NodeLaunch *local, StepNotes *notes)
{
    for (const char *const *name = launchers_agreed_variables(); *name; name++) {
        const char *value = g_hash_table_lookup(local->launch->variables, *name);
        const char *first = NULL;
        if (!value)
            continue;
        g_autofree char *same = g_strconcat(value, " on ", NULL);
        if (!g_hash_table_lookup_extended(notes->agreed, *name, NULL, (gpointer *)&first)) {
            g_hash_table_insert(notes->agreed, (gpointer)*name, g_strconcat(same, local->host->name, NULL));
        } else if (first && !g_str_has_prefix(first, same)) {
            g_ptr_array_add(local->step->disagreements,
                            g_strdup_printf("%s is %s but %s%s", *name, first, same, local->host->name));
            g_hash_table_insert(notes->agreed, (gpointer)*name, NULL);
        }
    }
}

static void join_step(NodeLaunch *local, Family *family)
{
    Launches *launches = local->launches;
    const Launch *launch = local->launch;
    Step *step = step_with(local->job, launch->key, NULL);
    if (!step) {
        step = job_add_step(local->job, g_str_equal(launch->launcher, LAUNCH_BATCH) ? LAUNCH_BATCH : "");
        step->key = g_strdup(launch->key);
        step->launcher = g_strdup(launch->launcher);
        step->name = g_strdup(launch->program);
        const StepNotes notes = {.agreed = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free)};
        g_hash_table_insert(launches->notes, step, g_memdup2(&notes, sizeof notes));
        if (family)
            g_ptr_array_add(family->steps, step);
        context_replan(launches->context);
    }
    local->step = step;
    step->size = MAX(step->size, local->job->info.placements ? local->job->info.size : launch->size);
    name_step(local, g_hash_table_lookup(launches->notes, step));
    compare_variables(local, g_hash_table_lookup(launches->notes, step));
    local->joined(local, local->data);
}

static Family *join_family(NodeLaunch *local)
{
    Launches *launches = local->launches;
    Family *family = family_of(local);
    if (!family && local->launch->family) {
        family = g_new0(Family, 1);
        family->steps = g_ptr_array_new();
        g_hash_table_insert(launches->families, g_strdup(local->launch->family), family);
    }
    if (family && family->job != local->job) {
        family->job = local->job;
        launches->retry_due = TRUE;
    }
    if (!local->headed || !local->launch->head_pid)
        set_headed(local, local->launch->head_pid ? family : NULL);
    return family;
}

static void place(NodeLaunch *local)
{
    Launches *launches = local->launches;
    const Launch *launch = local->launch;
    if (!local->job)
        local->job = find_job(local);
    Job *job = local->job;
    if (!job) {
        g_hash_table_add(launches->homeless, local);
        return;
    }
    g_hash_table_remove(launches->homeless, local);
    Family *family = join_family(local);
    if (launch->head_pid && local->host == launches->context->here)
        g_hash_table_insert(launches->local_heads, GINT_TO_POINTER(launch->head_pid), job);
    if (!job->info.output_path && !pollers_scheduler(launches->pollers, job->universe))
        job->info.output_path = g_strdup(launch->output_path);
    const guint hosts_before = job->hosts->len;
    if (launch->key) {
        job_add_host(job, local->host);
        join_step(local, family);
    }
    free_jobs_add_hosts(launches->free_jobs, job, launch->hosts);
    if (job->hosts->len != hosts_before)
        context_replan(launches->context);
}

void node_launch_update(NodeLaunch *local, Launch *launch)
{
    launch_free(local->launch);
    local->launch = launch;
    place(local);
}

void launches_retry(Launches *launches)
{
    do {
        launches->retry_due = FALSE;
        g_autoptr(GList) homeless = g_hash_table_get_keys(launches->homeless);
        for (const GList *each = homeless; each; each = each->next)
            place(each->data);
    } while (launches->retry_due);
}

gboolean launches_owners_known(const Launches *launches)
{
    return free_jobs_owners_known(launches->free_jobs);
}

gboolean launches_waiting(const Launches *launches)
{
    return g_hash_table_size(launches->waiting) > 0 || launches->retry_due || !launches->hosts_heard ||
           !launches_owners_known(launches);
}

void launches_adopt(Launches *launches, Job *job, AdoptionOrder order, gpointer data)
{
    if (!job->info.placements)
        return;
    g_autofree char *key = g_strconcat(job->universe->rmgr, ":", job->info.id, NULL);
    g_hash_table_insert(launches->adopters, g_strdup(key), job);
    for (guint i = 0; i < job->info.placements->len; i++) {
        const Placement *placement = &g_array_index(job->info.placements, Placement, i);
        if (g_hash_table_add(launches->adopted,
                             g_strdup_printf("%s %s %d", key, placement->host, placement->pid)))
            order(context_host(launches->context, placement->host),
                  &(Adoption){key, placement->rank, placement->pid}, data);
    }
}

Job *launches_job_of_pid(Launches *launches, gint32 pid, GError **error)
{
    Job *job = g_hash_table_lookup(launches->local_heads, GINT_TO_POINTER(pid));
    return job ? job : free_jobs_add_process(launches->free_jobs, pid, error);
}

void launches_update_jobs(Launches *launches, double heard_at)
{
    const MonitorContext *context = launches->context;
    if (!launches->hosts_heard) {
        launches->hosts_heard = context->interest.schedulers_only || context->here->contact >= CONTACT_LIVE;
        for (guint i = 0; !context->interest.schedulers_only && i < context->named_hosts->len; i++)
            launches->hosts_heard &= ((const Host *)context->named_hosts->pdata[i])->contact >= CONTACT_LIVE;
        launches->retry_due |= launches->hosts_heard;
    }
    if (launches->retry_due)
        launches_retry(launches);
    free_jobs_update(launches->free_jobs, heard_at);
}
