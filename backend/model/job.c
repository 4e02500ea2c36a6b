#include "backend/model/job.h"

#include "rmgr/base/launch.h"

enum {
    LARGEST_BLOCK = 4096, /* ranks */
};

RankState rank_state(const Rank *rank)
{
    return rank ? rank->look.state : RANK_UNKNOWN;
}

void rank_set_look(Rank *rank, const Look *look)
{
    Step *step = rank->step;
    if (step_rank(step, rank->number) == rank) {
        step->counts[rank->look.state]--;
        step->counts[look->state]++;
    }
    look_assign(&rank->look, look);
    step->revision++;
}

void rank_detail_free(RankDetail *detail)
{
    if (!detail)
        return;
    g_strfreev(detail->command);
    g_strfreev(detail->environment);
    g_strfreev(detail->files);
    g_strfreev(detail->children);
    g_strfreev(detail->status);
    g_strfreev(detail->file_notes);
    g_free(detail->directory);
    g_free(detail);
}

static void rank_clear(gpointer data)
{
    Rank *rank = data;
    if (!rank)
        return;
    interned_set(&rank->program, NULL);
    interned_set(&rank->cpus, NULL);
    g_clear_pointer(&rank->threads, g_array_unref);
    rank_detail_free(rank->detail);
    rank_variables_free(rank->variables);
    look_clear(&rank->look);
}

void rank_free(Rank *rank)
{
    rank_clear(rank);
    g_free(rank);
}

/* Ranks that lie side by side take less memory, and a pass over them is quicker. */
static Rank *allot_rank(Step *step)
{
    if (step->spare_ranks == 0) {
        step->spare_ranks = CLAMP(step->ranks->len, 1, LARGEST_BLOCK);
        step->next_rank = g_new(Rank, step->spare_ranks);
        step->blocks = g_slist_prepend(step->blocks, step->next_rank);
    }
    step->spare_ranks--;
    return step->next_rank++;
}

Rank *step_rank(const Step *step, guint number)
{
    return number < step->ranks->len ? step->ranks->pdata[number] : NULL;
}

gboolean step_is_script(const Step *step)
{
    return g_strcmp0(step->launcher, LAUNCH_BATCH) == 0;
}

void step_trim(Step *step)
{
    while (step->size && rank_state_ended(rank_state(step_rank(step, step->size - 1)))) {
        Rank *rank = g_ptr_array_steal_index(step->ranks, --step->size);
        step->counts[rank->look.state]--;
        rank->life = (Life){0};
        g_ptr_array_add(step->spare, rank);
        step->revision++;
    }
}

static void restore_spares(Step *step, guint number)
{
    while (step->spare->len && number >= step->ranks->len) {
        Rank *rank = g_ptr_array_steal_index(step->spare, step->spare->len - 1);
        step->counts[rank->look.state]++;
        g_ptr_array_add(step->ranks, rank);
        step->size = step->ranks->len;
    }
}

Rank *step_add_rank(Step *step, guint number, Host *host)
{
    restore_spares(step, number);
    Rank *holder = step_rank(step, number);
    Rank *rank = holder && rank_state_ended(holder->look.state) ? holder : allot_rank(step);
    step->revision++;
    if (rank == holder) {
        /* Another process carries on the rank's work, as when a wrapper script runs its next program. */
        rank_set_look(rank, &(Look){0});
        g_clear_pointer(&rank->threads, g_array_unref);
        g_clear_pointer(&rank->detail, rank_detail_free);
        g_clear_pointer(&rank->variables, rank_variables_free);
        rank->life = step_is_script(step) ? rank->life : (Life){0};
        rank->host = host;
        return rank;
    }
    *rank = (Rank){.step = step, .host = host, .number = number};
    if (holder) {
        g_ptr_array_add(step->duplicates, rank);
        return rank;
    }
    if (number >= step->ranks->len)
        g_ptr_array_set_size(step->ranks, (gint)number + 1);
    step->ranks->pdata[number] = rank;
    step->size = MAX(step->size, step->ranks->len);
    step->counts[RANK_UNKNOWN]++;
    return rank;
}

void step_promote_duplicate(Step *step, guint number)
{
    Rank *holder = step_rank(step, number);
    for (guint i = 0; rank_state_ended(rank_state(holder)) && i < step->duplicates->len; i++) {
        Rank *next = step->duplicates->pdata[i];
        if (next->number != number || rank_state_ended(next->look.state))
            continue;
        step->duplicates->pdata[i] = holder;
        step->ranks->pdata[number] = next;
        step->counts[holder->look.state]--;
        step->counts[next->look.state]++;
        return;
    }
}

/* The script of an inner job gives way only to what that job has launched. */
static gboolean replaces_script(const Step *step, const Step *script)
{
    const gboolean inside =
        g_str_equal(script->id, LAUNCH_BATCH) ||
        (g_str_has_prefix(step->id, script->id) && strchr("/-", step->id[strlen(script->id)]));
    return !step_is_script(step) && inside && step_live_ranks(step);
}

guint step_live_ranks(const Step *step)
{
    for (guint i = 0; step_is_script(step) && i < step->job->steps->len; i++)
        if (replaces_script(step->job->steps->pdata[i], step))
            return 0;
    guint live = 0;
    for (RankState state = 0; state < RANK_STATE_COUNT; state++)
        live += rank_state_ended(state) ? 0 : step->counts[state];
    return live;
}

char *step_label(const Step *step)
{
    g_autoptr(GPtrArray) current = job_current_steps(step->job);
    const char *job = step->job->info.id;
    return current->len > 1 ? g_strconcat(job, ".", step->id, NULL) : g_strdup(job);
}

static void step_free(gpointer data)
{
    Step *step = data;
    g_free(step->id);
    g_free(step->launcher);
    g_free(step->key);
    g_free(step->name);
    g_ptr_array_unref(step->ranks);
    g_ptr_array_unref(step->duplicates);
    g_ptr_array_unref(step->spare);
    g_slist_free_full(step->blocks, g_free);
    g_ptr_array_unref(step->disagreements);
    verdict_free(step->verdict);
    nccl_status_free(step->nccl);
    g_free(step);
}

Step *job_add_step(Job *job, const char *id)
{
    Step *step = g_new0(Step, 1);
    step->job = job;
    step->id = g_strdup(id);
    step->ranks = g_ptr_array_new_with_free_func(rank_clear);
    step->duplicates = g_ptr_array_new_with_free_func(rank_clear);
    step->spare = g_ptr_array_new_with_free_func(rank_clear);
    step->disagreements = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(job->steps, step);
    return step;
}

void job_add_host(Job *job, Host *host)
{
    if (!job->host_set)
        job->host_set = g_hash_table_new(NULL, NULL);
    if (g_hash_table_add(job->host_set, host))
        g_ptr_array_add(job->hosts, host);
}

void job_forget_hosts(Job *job)
{
    g_clear_pointer(&job->host_set, g_hash_table_unref);
    g_clear_pointer(&job->hosts_from, g_free);
    g_ptr_array_set_size(job->hosts, 0);
}

/* Steps are met in the order in which nodes answer. */
static gint by_number(gconstpointer first, gconstpointer second)
{
    const guint64 a = g_ascii_strtoull((*(Step *const *)first)->id, NULL, 10);
    const guint64 b = g_ascii_strtoull((*(Step *const *)second)->id, NULL, 10);
    return (a > b) - (a < b);
}

GPtrArray *job_current_steps(const Job *job)
{
    GPtrArray *current = g_ptr_array_new();
    Step *last = NULL;
    for (guint i = 0; i < job->steps->len; i++) {
        Step *step = job->steps->pdata[i];
        if (step_live_ranks(step) || step->from_cores)
            g_ptr_array_add(current, step);
        else if (step->ranks->len)
            last = step;
    }
    if (current->len == 0 && last)
        g_ptr_array_add(current, last);
    g_ptr_array_sort(current, by_number);
    return current;
}

guint job_size(const Job *job)
{
    if (job->steps->len == 0)
        return job->info.size;
    g_autoptr(GPtrArray) current = job_current_steps(job);
    guint size = 0;
    for (guint i = 0; i < current->len; i++)
        size += ((const Step *)current->pdata[i])->size;
    return size ? size : job->info.size;
}

void job_count_ranks(const Job *job, guint counts[RANK_STATE_COUNT])
{
    memset(counts, 0, RANK_STATE_COUNT * sizeof counts[0]);
    g_autoptr(GPtrArray) current = job_current_steps(job);
    for (guint i = 0; i < current->len; i++) {
        const Step *step = current->pdata[i];
        counts[RANK_UNKNOWN] += step->size;
        for (RankState state = RANK_UNKNOWN + 1; state < RANK_STATE_COUNT; state++) {
            counts[state] += step->counts[state];
            counts[RANK_UNKNOWN] -= step->counts[state];
        }
    }
}

Step *steps_worst(const GPtrArray *steps)
{
    Step *worst = NULL;
    for (guint i = 0; steps && i < steps->len; i++) {
        Step *step = steps->pdata[i];
        if (step->verdict && (!worst || step->verdict->kind > worst->verdict->kind ||
                              (step->verdict->kind == worst->verdict->kind && step->size > worst->size)))
            worst = step;
    }
    return worst;
}

Step *job_worst_step(const Job *job)
{
    g_autoptr(GPtrArray) current = job_current_steps(job);
    return steps_worst(current);
}

Job *job_new(Universe *universe)
{
    Job *job = g_new0(Job, 1);
    job->universe = universe;
    job->listed = TRUE;
    job->hosts = g_ptr_array_new();
    job->steps = g_ptr_array_new_with_free_func(step_free);
    job->findings = findings_new();
    return job;
}

gboolean job_ended_lately(const Job *job, gint64 now)
{
    return job_state_ended(job->info.state) && job->info.ended_at > now - ENDED_LATELY_SECONDS;
}

void job_free(Job *job)
{
    end_report_free(job->end_report);
    job_info_clear(&job->info);
    job_forget_hosts(job);
    g_ptr_array_unref(job->hosts);
    g_ptr_array_unref(job->steps);
    g_ptr_array_unref(job->findings);
    g_clear_pointer(&job->memory_history, g_array_unref);
    if (job->saved_log)
        g_string_free(job->saved_log, TRUE);
    g_free(job);
}
