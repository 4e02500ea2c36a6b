#include "backend/monitor/verdicts.h"

#include "backend/judge/judge.h"
#include "backend/monitor/agent_pool.h"

enum {
    /* Judging may take one part in so many of the time. */
    URGENT_SHARE = 25,
    USUAL_SHARE = 100,
    KEYS_QUIET_SECONDS = 1,
    PUT_OFF_SECONDS = 10,
};

/* Judging that takes longer would be felt at the keys, and is put off while they are pressed. */
static const double FELT_COST = 0.004;
static const double LEAST_PAUSE = 0.05;

typedef struct {
    guint serial;
    const char *told; /* the last settled verdict's name, or NULL */
    char *told_cause;
} Followed;

struct Verdicts {
    Monitor *monitor;
    GHashTable *followed; /* Step -> Followed */
    double due_at;
    double cost; /* seconds, last time */
};

static void followed_free(gpointer followed)
{
    g_free(((Followed *)followed)->told_cause);
    g_free(followed);
}

Verdicts *verdicts_new(Monitor *monitor)
{
    Verdicts *verdicts = g_new0(Verdicts, 1);
    verdicts->monitor = monitor;
    verdicts->followed = g_hash_table_new_full(NULL, NULL, NULL, followed_free);
    return verdicts;
}

void verdicts_free(Verdicts *verdicts)
{
    g_hash_table_unref(verdicts->followed);
    g_free(verdicts);
}

static void forget_life(gpointer rank, G_GNUC_UNUSED gpointer data)
{
    if (rank)
        ((Rank *)rank)->life = (Life){0};
}

static gboolean drop_unless_among(gpointer data, G_GNUC_UNUSED gpointer followed, gpointer steps)
{
    Step *step = data;
    if (g_ptr_array_find(steps, step, NULL))
        return FALSE;
    /* A stretch that nobody watched must never count as stillness. */
    g_ptr_array_foreach(step->ranks, forget_life, NULL);
    g_ptr_array_foreach(step->duplicates, forget_life, NULL);
    g_clear_pointer(&step->verdict, verdict_free);
    step->revision++;
    return TRUE;
}

void verdicts_follow(Verdicts *verdicts, const GPtrArray *steps, guint serial)
{
    g_hash_table_foreach_remove(verdicts->followed, drop_unless_among, (gpointer)steps);
    for (guint i = 0; i < steps->len; i++) {
        if (g_hash_table_contains(verdicts->followed, steps->pdata[i]))
            continue;
        const Followed followed = {.serial = serial};
        g_hash_table_insert(verdicts->followed, steps->pdata[i], g_memdup2(&followed, sizeof followed));
        verdicts->due_at = 0;
    }
}

gboolean verdicts_count_report(const Verdicts *verdicts, const Step *step, guint serial)
{
    const Followed *followed = g_hash_table_lookup(verdicts->followed, step);
    return followed && serial >= followed->serial;
}

static void judge(gpointer data, gpointer state, gpointer monitor_data)
{
    Monitor *monitor = monitor_data;
    Step *step = data;
    Followed *followed = state;
    Verdict *verdict = judge_step(step, model_now(monitor->model), monitor->settings->window);
    if (!step->verdict || step->verdict->kind != verdict->kind ||
        step->verdict->settled != verdict->settled) {
        monitor->model->revision++;
        monitor_touch(monitor);
    }
    verdict_free(step->verdict);
    step->verdict = verdict;

    const char *name = verdict_kind_name(verdict->kind);
    const gboolean told = followed->told == name && (verdict->kind == VERDICT_PROGRESSING ||
                                                     strcmp(followed->told_cause, verdict->cause) == 0);
    if (!verdict->settled || told ||
        (verdict->kind == VERDICT_UNKNOWN && agent_pool_doubts_a_loss(monitor->agents, step->job)))
        return;
    g_autofree char *suspects = rankset_format(verdict->suspects);
    const Event event = {.kind = EVENT_VERDICT,
                         .job = step->job->info.id,
                         .step = step->id,
                         .ranks = suspects,
                         .from = followed->told,
                         .to = name,
                         .detail = verdict->summary};
    followed->told = name;
    g_free(followed->told_cause);
    followed->told_cause = g_strdup(verdict->cause);
    monitor_emit(monitor, &event);
}

void verdicts_judge(Verdicts *verdicts)
{
    Monitor *monitor = verdicts->monitor;
    const double start = model_now(monitor->model);
    const gboolean felt = verdicts->cost > FELT_COST && !monitor->interest.urgent &&
                          !monitor_unattended(monitor, KEYS_QUIET_SECONDS);
    if (monitor->paused || start < verdicts->due_at + (felt ? PUT_OFF_SECONDS : 0))
        return;
    g_hash_table_foreach(verdicts->followed, judge, monitor);
    const double cost = verdicts->cost = model_now(monitor->model) - start;
    verdicts->due_at =
        start + MAX(LEAST_PAUSE, cost * (monitor->interest.urgent ? URGENT_SHARE : USUAL_SHARE));
}
