#include "backend/judge/gpu.h"

#include "backend/judge/blame_groups.h"
#include "backend/judge/nccl_blame.h"
#include "backend/judge/wording.h"

enum {
    LINES_OF_A_KIND = 8,
    COUNTS_PATIENCE = 3, /* seconds */
};

static Verdict *await_answer(const Tally *tally, const char *summary)
{
    Verdict *verdict = wording_verdict(tally, VERDICT_UNKNOWN, "watching", NULL, summary);
    verdict->settled = FALSE;
    return verdict;
}

static const Gpus *gpus_of(const Host *host)
{
    return host->contact == CONTACT_LIVE ? host->gpus : NULL;
}

static gboolean is_pending(const Gpus *gpus)
{
    return gpus->pending;
}

static gboolean has_lost_one(const Gpus *gpus)
{
    return gpus->lost != NULL;
}

static gboolean is_silent(const Gpus *gpus)
{
    return gpus->silent_for > 0;
}

/* The live ranks on nodes whose GPUs pass the test. */
static RankSet *ranks_where(const Step *step, gboolean (*test)(const Gpus *gpus))
{
    RankSet *ranks = rankset_new();
    for (guint number = 0; number < step->ranks->len; number++) {
        const Rank *rank = step_rank(step, number);
        if (rank && !rank_state_ended(rank->look.state) && gpus_of(rank->host) && test(rank->host->gpus))
            rankset_add(ranks, number);
    }
    return ranks;
}

/* The GPU at fault may be another job's, so this is never more than a guess. */
static Verdict *blame_node(const Tally *tally, gboolean (*has_fault)(const Gpus *gpus))
{
    g_autoptr(RankSet) ranks = ranks_where(tally->step, has_fault);
    if (!rankset_count(ranks))
        return NULL;
    const Host *host = step_rank(tally->step, rankset_first(ranks))->host;
    const gboolean lost = has_lost_one(host->gpus);
    g_autofree char *name = wording_literal(host->name);
    g_autofree char *pattern =
        g_strdup_printf("%s%s; {who} {waits|wait}{where}{others}",
                        lost ? "a GPU is lost on " : "the GPU driver does not answer on ", name);
    const gboolean all = rankset_count(ranks) > 1 && rankset_count(ranks) == step_live_ranks(tally->step);
    return wording_of_long_wait(tally,
                                lost ? tally->still_for : MIN(tally->still_for, host->gpus->silent_for),
                                "gpu-fault", all ? NULL : g_steal_pointer(&ranks), pattern);
}

/* Releases up to at least 2.29 can crash when asked while a communicator is made or destroyed. */
static gboolean some_rank_is_in_nccl(const Tally *tally)
{
    const Step *step = tally->step;
    const Stack *cleared = NULL;
    for (guint number = 0; number < step->ranks->len; number++) {
        const Rank *rank = step_rank(step, number);
        const Stack *stack = rank && !rank_state_ended(rank->look.state) ? rank->look.stack : NULL;
        for (guint i = 0; stack && stack != cleared && i < stack->depth; i++)
            if (call_may_change_communicators(&stack->frames[i]))
                return TRUE;
        cleared = stack ? stack : cleared;
    }
    return FALSE;
}

/* NULL if it may be asked. */
static const char *why_nccl_is_not_asked(const Tally *tally)
{
    if (tally->step->size < 2)
        return "the step has only one rank";
    if (tally_count(tally, IN_CRASHED | IN_STOPPED | IN_BLIND | IN_UNSEEN | IN_WORKING | IN_SLEEPING))
        return "some ranks are halted, out of sight or at work";
    if (some_rank_is_in_nccl(tally))
        return "a rank may be making or destroying a communicator, and a question then can crash the job";
    if (tally->step->nccl)
        return NULL;
    if (tally->nccl_after <= 0)
        return "that takes a live job, and the setting nccl-status";
    return tally->still_for < tally->nccl_after ? "'ranktop why' asks it at once" : NULL;
}

static Verdict *ask_nccl(const Tally *tally)
{
    const NcclStatus *nccl = tally->step->nccl;
    if (why_nccl_is_not_asked(tally) || (nccl && nccl->state != NCCL_ASKING))
        return NULL;
    Verdict *verdict = await_answer(tally, "asking NCCL for its counts");
    verdict->wants_nccl = TRUE;
    return verdict;
}

/* Where a rank is plainly stuck, the counts only add to the evidence, and are not worth a long wait. */
static Verdict *await_counts(const Tally *tally)
{
    return tally->still_for < tally->window + COUNTS_PATIENCE ? ask_nccl(tally) : NULL;
}

static Verdict *weigh_answers(const Tally *tally, const NcclStatus *nccl)
{
    if (nccl && nccl->state == NCCL_ADVANCED)
        return wording_verdict(tally, VERDICT_PROGRESSING, "transferring", NULL,
                               "the ranks go on launching NCCL collectives");
    const NcclAnswer *answer = nccl ? nccl->answer : NULL;
    Verdict *verdict = answer ? nccl_blame(tally, answer) : NULL;
    g_autoptr(RankSet) pending = ranks_where(tally->step, is_pending);
    if (!verdict && rankset_count(pending))
        return await_answer(tally, "asking the GPUs' driver");
    verdict = verdict ? verdict : blame_node(tally, is_silent);
    verdict = verdict ? verdict : judge_device_groups(tally);
    verdict = verdict || !answer ? verdict : nccl_judge_equal_counts(tally, answer);
    return verdict ? verdict
                   : wording_verdict(tally, VERDICT_UNKNOWN, "gpu-wait", NULL,
                                     "the job waits for a GPU, and nothing tells whether that gets anywhere");
}

static Verdict *decide(const Tally *tally)
{
    const gboolean asks_nccl = why_nccl_is_not_asked(tally) == NULL;
    Verdict *verdict = ask_nccl(tally);
    verdict = verdict ? verdict : weigh_answers(tally, asks_nccl ? tally->step->nccl : NULL);
    verdict->wants_nccl = asks_nccl;
    return verdict;
}

Verdict *judge_gpu(const Tally *tally)
{
    const gboolean rank_lost = tally->counts[STANDING_ABSENT] && tally->counts[STANDING_CALLING];
    if (!tally->counts[STANDING_GPU] || rank_lost)
        return NULL;
    const NcclStatus *nccl = tally->step->nccl;
    if (groups_show_hang(tally))
        return nccl && nccl->groups ? nccl_blame(tally, nccl->answer) : NULL;
    if (tally_count(tally, IN_BLOCKED | IN_LOOPING))
        return await_counts(tally);
    Verdict *verdict = blame_node(tally, has_lost_one);
    return verdict ? verdict : decide(tally);
}

static void add_faults(const Job *job, GPtrArray *evidence)
{
    for (guint i = 0, shown = 0; i < job->hosts->len && shown < LINES_OF_A_KIND; i++) {
        const Host *host = job->hosts->pdata[i];
        g_autofree char *fault = gpus_fault(gpus_of(host));
        if (fault)
            g_ptr_array_add(evidence, g_strdup_printf("on %s, %s", host->name, fault));
        shown += fault != NULL;
    }
}

static char *explain_gpu_wait(const Tally *tally)
{
    const NcclStatus *nccl = tally->step->nccl;
    const char *refusal = why_nccl_is_not_asked(tally);
    if (refusal)
        return g_strconcat("NCCL's status service was not asked: ", refusal, NULL);
    if (nccl && nccl->obstacle)
        return g_strconcat("nothing from NCCL's status service: ", nccl->obstacle, NULL);
    return g_strdup("NCCL's counts lead to no rank; they leave out sends, receives and CUDA graphs");
}

void gpu_add_evidence(const Tally *tally, Verdict *verdict)
{
    add_faults(tally->step->job, verdict->evidence);
    verdict->wants_nccl |= verdict->kind == VERDICT_HUNG && tally->counts[STANDING_GPU] &&
                           tally_count(tally, IN_BLOCKED | IN_LOOPING) && !why_nccl_is_not_asked(tally) &&
                           !groups_show_hang(tally);
    verdict->wants_nccl |= tally->step->nccl && tally->counts[STANDING_GPU] && !why_nccl_is_not_asked(tally);
    const NcclStatus *nccl = verdict->wants_nccl ? tally->step->nccl : NULL;
    if (nccl && nccl->state == NCCL_AGREED && nccl->answer && !nccl->groups)
        nccl_add_counts(nccl->answer, verdict->evidence);
    if (g_str_equal(verdict->cause, "gpu-wait"))
        g_ptr_array_add(verdict->evidence, explain_gpu_wait(tally));
}
