#include "backend/monitor/verdicts.h"

#include "backend/judge/script.h"

enum {
    /* Judging may take one part in so many of the time. */
    URGENT_SHARE = 25,
    USUAL_SHARE = 100,
    KEYS_QUIET_SECONDS = 1,
    PUT_OFF_SECONDS = 10,
    LONGEST_HOLD = 60, /* seconds */
    MPI_PATIENCE_SECONDS = 8,
};

/* Judging that takes longer would be felt at the keys, and is put off while they are pressed. */
static const double FELT_COST = 0.004;
static const double LEAST_PAUSE = 0.05;

typedef struct {
    guint serial;
    const char *told; /* the last settled verdict's name, or NULL */
    char *told_cause;
    double told_at;
    double agreed_at;  /* when the verdict was last as told */
    double hold;       /* how long it must differ to be told again */
    double hung_at;    /* when it was found to hang; 0 while it does not */
    gboolean foreseen; /* that: nothing moved in its first window, whose last look is still to come */
} Followed;

struct Verdicts {
    const MonitorContext *context;
    LossInDoubt in_doubt;
    gpointer data;
    GHashTable *followed; /* Step -> Followed */
    double due_at;
    double cost;           /* seconds, last time */
    double window_ends_at; /* for the rank that was seen last; 0 once that has been told */
};

static void followed_free(gpointer followed)
{
    g_free(((Followed *)followed)->told_cause);
    g_free(followed);
}

Verdicts *verdicts_new(const MonitorContext *context, LossInDoubt in_doubt, gpointer data)
{
    Verdicts *verdicts = g_new0(Verdicts, 1);
    *verdicts = (Verdicts){.context = context, .in_doubt = in_doubt, .data = data};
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

GList *verdicts_steps(const Verdicts *verdicts)
{
    return g_hash_table_get_keys(verdicts->followed);
}

gboolean verdicts_count_report(const Verdicts *verdicts, const Step *step, guint serial)
{
    const Followed *followed = g_hash_table_lookup(verdicts->followed, step);
    return followed && serial >= followed->serial;
}

void verdicts_note_first_look(Verdicts *verdicts)
{
    verdicts->window_ends_at = model_now(verdicts->context->model) + verdicts->context->settings->window;
}

static gboolean is_unsettled(gpointer step, G_GNUC_UNUSED gpointer followed, G_GNUC_UNUSED gpointer data)
{
    const Verdict *verdict = ((const Step *)step)->verdict;
    return !verdict || !verdict->settled;
}

gboolean verdicts_take_window_end(Verdicts *verdicts)
{
    if (verdicts->window_ends_at == 0 || model_now(verdicts->context->model) < verdicts->window_ends_at)
        return FALSE;
    verdicts->window_ends_at = 0;
    return g_hash_table_find(verdicts->followed, is_unsettled, NULL) != NULL;
}

static gboolean stands_still(const Step *step)
{
    for (guint number = 0; number < step->ranks->len; number++) {
        const Rank *rank = step_rank(step, number);
        if (rank && (rank->life.moves || rank->look.marks & (MARK_LONG_SLEEP | MARK_OUTSIDE | MARK_FAINT)))
            return FALSE;
    }
    return TRUE;
}

static void foresee(gpointer step, gpointer followed, G_GNUC_UNUSED gpointer data)
{
    ((Followed *)followed)->foreseen = is_unsettled(step, followed, NULL) && stands_still(step);
}

void verdicts_foresee_hangs(Verdicts *verdicts)
{
    g_hash_table_foreach(verdicts->followed, foresee, NULL);
}

void verdicts_hurry(Verdicts *verdicts)
{
    if (g_hash_table_find(verdicts->followed, is_unsettled, NULL))
        verdicts->due_at = 0;
}

gboolean verdicts_step_hangs(const Verdicts *verdicts, const Step *step)
{
    const Followed *followed = g_hash_table_lookup(verdicts->followed, step);
    return followed && (followed->hung_at > 0 || followed->foreseen);
}

/* Asking is a small risk to the job, so where nobody waits for the answer, a short pause goes unasked. */
static double nccl_after(const MonitorContext *context)
{
    const Settings *settings = context->settings;
    if (!settings->nccl_status)
        return 0;
    return context->interest.urgent ? settings->window : MAX(settings->window, settings->hung_for / 2);
}

Verdict *verdicts_judge_step(const MonitorContext *context, const Step *step)
{
    const JudgeLimits limits = {context->settings->window, context->settings->hung_for,
                                context->interest.slow_for, nccl_after(context)};
    return (step_is_script(step) ? judge_script : judge_step)(step, model_now(context->model), &limits);
}

/* A job that works in fits would else be told of at each one. A hang, and the end of one, are told at once.
 */
static gboolean is_news(Followed *followed, const Verdict *verdict, double now)
{
    const char *name = verdict_kind_name(verdict->kind);
    if (followed->told == name &&
        (verdict->kind == VERDICT_PROGRESSING || g_str_equal(followed->told_cause, verdict->cause)))
        followed->agreed_at = now;
    if (now - followed->told_at > 2 * LONGEST_HOLD && followed->agreed_at == now)
        followed->hold = MIN(followed->hold, verdict->window);
    const gboolean urgent =
        verdict->kind == VERDICT_HUNG || followed->told == verdict_kind_name(VERDICT_HUNG);
    return verdict->settled && now - followed->agreed_at > (urgent ? 0 : followed->hold);
}

/* A hang is told once MPI has said who waits for whom, so that a guess is not told first. Takes `verdict`. */
static Verdict *await_mpi(const MonitorContext *context, Followed *followed, const Step *step,
                          Verdict *verdict)
{
    const double now = model_now(context->model);
    const gboolean hung = verdict->kind == VERDICT_HUNG;
    if (hung != (followed->hung_at > 0) || (followed->foreseen && verdict->settled)) {
        followed->foreseen = FALSE;
        followed->hung_at = hung ? now : 0;
        context_replan(context);
    }
    if (!hung || !verdict->lacks_mpi)
        return verdict;
    if (context->settings->no_replica) {
        g_ptr_array_add(verdict->evidence,
                        g_strdup("peers, tags and communicators were not read: no-replica is set"));
    } else if (now - followed->hung_at < MPI_PATIENCE_SECONDS &&
               !(step->verdict && step->verdict->kind == VERDICT_HUNG)) {
        verdict_free(verdict);
        verdict = verdict_new(VERDICT_UNKNOWN, "watching", "asking MPI what the ranks wait for");
    }
    return verdict;
}

static void judge(gpointer data, gpointer state, gpointer verdicts_data)
{
    const Verdicts *verdicts = verdicts_data;
    const MonitorContext *context = verdicts->context;
    Step *step = data;
    Followed *followed = state;
    Verdict *verdict = await_mpi(context, followed, step, verdicts_judge_step(context, step));
    if (!step->verdict || step->verdict->kind != verdict->kind ||
        step->verdict->settled != verdict->settled) {
        context->model->revision++;
        context_touch(context);
    }
    verdict_free(step->verdict);
    step->verdict = verdict;

    const char *name = verdict_kind_name(verdict->kind);
    const double now = model_now(context->model);
    if (!is_news(followed, verdict, now) ||
        (verdict->kind == VERDICT_UNKNOWN && verdicts->in_doubt(step->job, verdicts->data)))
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
    followed->told_at = followed->agreed_at = now;
    followed->hold = CLAMP(2 * followed->hold, context->settings->window, LONGEST_HOLD);
    g_free(followed->told_cause);
    followed->told_cause = g_strdup(verdict->cause);
    context_emit(context, &event);
}

void verdicts_judge(Verdicts *verdicts)
{
    const MonitorContext *context = verdicts->context;
    const double start = model_now(context->model);
    const gboolean felt = verdicts->cost > FELT_COST && !context->interest.urgent &&
                          !context_unattended(context, KEYS_QUIET_SECONDS);
    if (context->paused || start < verdicts->due_at + (felt ? PUT_OFF_SECONDS : 0))
        return;
    g_hash_table_foreach(verdicts->followed, judge, verdicts);
    const double cost = verdicts->cost = model_now(context->model) - start;
    verdicts->due_at =
        start + MAX(LEAST_PAUSE, cost * (context->interest.urgent ? URGENT_SHARE : USUAL_SHARE));
}
