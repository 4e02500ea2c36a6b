#include "backend/judge/script.h"

#include "rmgr/launchers/process.h"

/* What has its work done by another machine or a daemon, and is idle meanwhile. */
#define CLIENTS                                                                                              \
    "ssh rsh* pdsh clush pbsdsh pbs_tmrsh mpiexec aprun jsrun flux* sbatch salloc qsub bsub bwait docker "   \
    "podman kubectl"

typedef gboolean (*RankTest)(const Rank *rank);

static gboolean runs(const Rank *rank, const char *programs)
{
    return rank->program && word_listed(rank->program, programs);
}

static gboolean is_live(const Rank *rank)
{
    return rank && !rank_state_ended(rank->look.state);
}

static const Rank *first_where(const Step *step, RankTest test)
{
    for (guint number = 0; number < step->size; number++)
        if (is_live(step_rank(step, number)) && test(step_rank(step, number)))
            return step_rank(step, number);
    return NULL;
}

static gboolean waits_for_a_rank(const Rank *rank)
{
    for (guint number = 0; number < rank->step->size; number++)
        if (is_live(step_rank(rank->step, number)) &&
            step_rank(rank->step, number)->pid == rank->look.holder_pid)
            return TRUE;
    return FALSE;
}

static gboolean only_follows_a_file(const Rank *rank)
{
    return runs(rank, "tail");
}

static gboolean does_more_than_follow(const Rank *rank)
{
    return !only_follows_a_file(rank);
}

static gboolean sleeps(const Rank *rank)
{
    return runs(rank, "sleep");
}

static gboolean awaits_work_elsewhere(const Rank *rank)
{
    const Look *look = &rank->look;
    const gboolean outside =
        look->marks & MARK_OUTSIDE && (look->wait == WAIT_SOCKET || rank->step->job->hosts->len > 1);
    return runs(rank, CLIENTS) ||
           ((outside || look->wait == WAIT_POLL) && !only_follows_a_file(rank) && !waits_for_a_rank(rank));
}

static gboolean awaits_unseen_lock(const Rank *rank)
{
    return rank->look.wait == WAIT_FILE_LOCK && !waits_for_a_rank(rank);
}

static void restate(Verdict *verdict, VerdictKind kind, const char *cause, char *summary)
{
    g_free(verdict->cause);
    g_free(verdict->summary);
    g_free(verdict->basis);
    rankset_free(verdict->suspects);
    verdict->kind = kind;
    verdict->cause = g_strdup(cause);
    verdict->summary = summary;
    verdict->basis = g_strdup("observed");
    verdict->suspects = rankset_new();
}

static void call_slow(Verdict *verdict, const char *cause, const Rank *rank, const char *what)
{
    restate(verdict, VERDICT_SLOW, cause,
            g_strdup_printf("rank %u on %s (%s) %s", rank->number, rank->host->name,
                            rank->program ? rank->program : "?", what));
    rankset_add(verdict->suspects, rank->number);
}

static void doubt_hang(const Step *step, Verdict *verdict, double hung_for)
{
    const Rank *keeper = first_where(step, does_more_than_follow) ? first_where(step, sleeps)
                                                                  : first_where(step, only_follows_a_file);
    const Rank *client = first_where(step, awaits_work_elsewhere);
    const Rank *locker = verdict->held_for < hung_for ? first_where(step, awaits_unseen_lock) : NULL;
    if (keeper)
        call_slow(verdict, "sleeping", keeper, "idles on purpose, as to keep the allocation");
    else if (client)
        call_slow(verdict, "waiting-elsewhere", client, "waits for work that may be going on elsewhere");
    else if (locker)
        call_slow(verdict, CAUSE_WAITING_OUTSIDE, locker,
                  "waits for a file lock that is held outside the job");
}

Verdict *judge_script(const Step *step, double now, const JudgeLimits *limits)
{
    JudgeLimits own = *limits;
    own.slow_for = 0;
    Verdict *verdict = judge_step(step, now, &own);
    if (g_str_equal(verdict->cause, "straggler"))
        restate(verdict, VERDICT_PROGRESSING, "moving", g_strdup("the script is making progress"));
    else if (word_listed(verdict->cause, CAUSE_WAITING_OUTSIDE " faint-signs") ||
             (verdict->kind == VERDICT_HUNG && !word_listed(verdict->cause, "stopped crashed")))
        doubt_hang(step, verdict, limits->hung_for);
    if (verdict->settled && step->name)
        g_ptr_array_insert(verdict->evidence, 0, g_strconcat("the script runs: ", step->name, NULL));
    return verdict;
}
