#include "backend/commands/doctor/checks.h"

#include "rmgr/base/hostlist.h"
#include "rmgr/base/text.h"
#include "rmgr/schedulers/scheduler.h"

#include <string.h>

#define YAMA_SCOPE "/proc/sys/kernel/yama/ptrace_scope"

/* The live ranks of a job, by what could be learnt of them. */
typedef struct {
    guint live;
    guint read;
    guint with_lines;
    const Rank *unread;
    const Rank *without_lines;
} StackCounts;

static void check_clear(gpointer data)
{
    Check *check = data;
    g_free(check->name);
    g_free(check->message);
}

GArray *checks_new(void)
{
    GArray *checks = g_array_new(FALSE, FALSE, sizeof(Check));
    g_array_set_clear_func(checks, check_clear);
    return checks;
}

void checks_add(GArray *checks, const char *name, Health health, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const Check check = {g_strdup(name), health, g_strdup_vprintf(format, arguments)};
    va_end(arguments);
    g_array_append_val(checks, check);
}

const char *health_name(Health health)
{
    static const char *const names[] = {
        [HEALTH_FINE] = "fine",       [HEALTH_SKIPPED] = "skipped", [HEALTH_WARNING] = "warning",
        [HEALTH_PARTIAL] = "partial", [HEALTH_FAILED] = "failed",
    };
    return names[health];
}

static void check_universe(GArray *checks, const Universe *universe)
{
    guint jobs = 0;
    for (guint i = 0; i < universe->jobs->len; i++)
        jobs += ((const Job *)universe->jobs->pdata[i])->listed ? 1 : 0;
    if (universe->state == UNIVERSE_UP)
        checks_add(checks, universe->rmgr, HEALTH_FINE, "%s lists %u job%s", universe->name, jobs,
                   text_plural(jobs));
    else if (universe->state != UNIVERSE_ENDED)
        checks_add(checks, universe->rmgr, HEALTH_FAILED, "%s; if that lasts, tell the site",
                   universe->note ? universe->note : "it does not answer");
}

static gboolean has_universe(const Model *model, const char *rmgr)
{
    for (guint i = 0; i < model->universes->len; i++)
        if (g_str_equal(((const Universe *)model->universes->pdata[i])->rmgr, rmgr))
            return TRUE;
    return FALSE;
}

void check_resource_managers(GArray *checks, const Model *model)
{
    for (guint i = 0; i < model->universes->len; i++)
        check_universe(checks, model->universes->pdata[i]);
    g_autoptr(GString) absent = g_string_new(NULL);
    for (const Scheduler *const *scheduler = schedulers_all(); *scheduler; scheduler++)
        if (!(*scheduler)->on_request && !has_universe(model, (*scheduler)->name))
            g_string_append_printf(absent, "%s%s", absent->len ? ", " : "", (*scheduler)->name);
    if (absent->len)
        checks_add(checks, "schedulers", HEALTH_SKIPPED, "not in use: %s; put a scheduler's commands on PATH",
                   absent->str);
}

void check_local_agent(GArray *checks, const Model *model)
{
    g_autofree char *key = host_key(model->host);
    const Host *here = g_hash_table_lookup(model->hosts, key);
    if (here && here->contact == CONTACT_LIVE)
        checks_add(checks, "agent", HEALTH_FINE, "runs on this machine");
    else
        checks_add(checks, "agent", HEALTH_FAILED, "%s; install ranktop again",
                   here && here->reason ? here->reason : "it does not answer on this machine");
}

void check_nodes(GArray *checks, const Job *job)
{
    g_autoptr(GPtrArray) lost = g_ptr_array_new();
    g_autoptr(GString) ways = g_string_new(NULL);
    const char *reason = NULL;
    for (guint i = 0; i < job->hosts->len; i++) {
        const Host *host = job->hosts->pdata[i];
        if (host->contact != CONTACT_LIVE) {
            g_ptr_array_add(lost, host->name);
            reason = reason ? reason : host->reason;
        } else if (!strstr(ways->str, host->way)) {
            g_string_append_printf(ways, "%s%s", ways->len ? " and " : "", host->way);
        }
    }
    g_autofree char *names = hostlist_fold(lost);
    if (job->hosts->len == 0)
        checks_add(checks, "nodes", HEALTH_SKIPPED, "job %s runs on no node", job->info.id);
    else if (lost->len == 0)
        checks_add(checks, "nodes", HEALTH_FINE, "%u of %u in job %s reached, by way of %s", job->hosts->len,
                   job->hosts->len, job->info.id, ways->str);
    else
        checks_add(checks, "nodes", lost->len < job->hosts->len ? HEALTH_PARTIAL : HEALTH_FAILED,
                   "%s not reached: %s", names, reason ? reason : "no answer");
}

static void count_rank(StackCounts *counts, const Rank *rank)
{
    if (!rank || rank->host->contact != CONTACT_LIVE || rank_state_ended(rank_state(rank)))
        return;
    const Stack *stack = rank->look.stack;
    counts->live++;
    counts->read += stack ? 1 : 0;
    if (!stack)
        counts->unread = counts->unread ? counts->unread : rank;
    else if (stack->user && stack->user->line)
        counts->with_lines++;
    else if (!counts->without_lines)
        counts->without_lines = rank;
}

static StackCounts count_stacks(const Job *job)
{
    StackCounts counts = {0};
    for (guint s = 0; job && s < job->steps->len; s++) {
        const Step *step = job->steps->pdata[s];
        for (guint i = 0; i < step->ranks->len; i++)
            count_rank(&counts, step->ranks->pdata[i]);
    }
    return counts;
}

static void check_yama(GArray *checks)
{
    g_autofree char *scope = NULL;
    if (!g_file_get_contents(YAMA_SCOPE, &scope, NULL, NULL) || *scope == '0')
        checks_add(checks, "ptrace", HEALTH_FINE, "this machine lets users trace their own processes");
    else if (*scope == '1')
        checks_add(checks, "ptrace", HEALTH_WARNING,
                   "Yama restricts it on this machine: start programs as `ranktop allow PROGRAM`");
    else
        checks_add(checks, "ptrace", HEALTH_WARNING,
                   "Yama forbids it on this machine: ask the site to set kernel.yama.ptrace_scope to 0 or 1");
}

void check_ptrace(GArray *checks, const Job *job)
{
    const StackCounts counts = count_stacks(job);
    const Rank *unread = counts.unread;
    if (counts.live == 0)
        check_yama(checks);
    else if (!unread)
        checks_add(checks, "ptrace", HEALTH_FINE, "read the stack of %u rank%s", counts.read,
                   text_plural(counts.read));
    else
        checks_add(checks, "ptrace", counts.read ? HEALTH_PARTIAL : HEALTH_FAILED,
                   "no stack of %u of %u ranks; rank %u on %s: %s", counts.live - counts.read, counts.live,
                   unread->number, unread->host->name,
                   unread->look.obstacle ? unread->look.obstacle : "it was not read in time");
}

void check_sampling(GArray *checks, const Model *model, const Job *job)
{
    g_autofree char *key = host_key(model->host);
    Host *here = g_hash_table_lookup(model->hosts, key);
    const gboolean has_hosts = job && job->hosts->len;
    g_autoptr(GPtrArray) allowing = g_ptr_array_new();
    g_autoptr(GPtrArray) refusing = g_ptr_array_new();
    const char *refusal = NULL;
    for (guint i = 0; i < (has_hosts ? job->hosts->len : here != NULL); i++) {
        const Host *host = has_hosts ? job->hosts->pdata[i] : here;
        if (host->perf_known)
            g_ptr_array_add(host->perf_refusal ? refusing : allowing, host->name);
        refusal = refusal ? refusal : host->perf_refusal;
    }
    g_autofree char *names = hostlist_fold(refusal ? refusing : allowing);
    if (refusal)
        checks_add(
            checks, "sampling", HEALTH_WARNING,
            "by brief stops on %s, where perf events are refused (%s); ranks that move bulk data show no "
            "stack. Ask the site to allow perf events",
            names, refusal);
    else if (allowing->len)
        checks_add(checks, "sampling", HEALTH_FINE, "by perf events on %s, without stopping running ranks",
                   names);
    else
        checks_add(checks, "sampling", HEALTH_SKIPPED, "no agent has answered");
}

void check_debug_info(GArray *checks, const Job *job)
{
    const StackCounts counts = count_stacks(job);
    if (counts.read == 0)
        checks_add(checks, "debug info", HEALTH_SKIPPED, "it needs the stack of a running job");
    else if (!counts.without_lines)
        checks_add(checks, "debug info", HEALTH_FINE, "every stack has the program's source lines");
    else
        checks_add(checks, "debug info", HEALTH_WARNING,
                   "no source lines for %u of %u ranks: build %s with -g and do not strip it",
                   counts.read - counts.with_lines, counts.read, counts.without_lines->program);
}

void check_problems(GArray *checks, const Model *model)
{
    for (guint i = 0; i < model->problems->len; i++) {
        const Problem *problem = model->problems->pdata[i];
        if (!has_universe(model, problem->source))
            checks_add(checks, problem->source, HEALTH_WARNING, "%s", problem->message);
    }
}
