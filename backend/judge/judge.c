/* Rules are tried in order, so each may rely on those before it having found nothing. */
#include "backend/judge/judge.h"

#include "backend/judge/blame.h"
#include "backend/judge/blame_groups.h"
#include "backend/judge/exceptions.h"
#include "backend/judge/gpu.h"
#include "backend/judge/wording.h"
#include "backend/model/model.h"
#include "rmgr/base/launch.h"

static Verdict *say(const Tally *tally, VerdictKind kind, const char *cause, guint suspects,
                    const char *pattern)
{
    RankSet *ranks = suspects ? tally_ranks(tally, (Filter){.standings = suspects}) : NULL;
    return wording_verdict(tally, kind, cause, ranks, pattern);
}

static Verdict *keep_watching(const Tally *tally)
{
    Verdict *verdict = say(tally, VERDICT_UNKNOWN, "watching", 0, "watching for signs of life");
    verdict->settled = FALSE;
    return verdict;
}

static gboolean some_host_is(const Job *job, Contact contact)
{
    for (guint i = 0; i < job->hosts->len; i++)
        if (((const Host *)job->hosts->pdata[i])->contact == contact)
            return TRUE;
    return FALSE;
}

static Verdict *judge_nothing_runs(const Tally *tally)
{
    const Job *job = tally->step->job;
    if (job->info.state == JOB_SUSPENDED)
        return say(tally, VERDICT_UNKNOWN, "suspended", 0, "the scheduler has suspended the job");
    if (tally_count(tally, IN_VISIBLE))
        return NULL;
    if (some_host_is(job, CONTACT_CONNECTING) && !tally->watched)
        return keep_watching(tally);
    if (tally->counts[STANDING_UNSEEN])
        return say(tally, VERDICT_UNKNOWN, "silent-node", 0,
                   "no rank can be seen: their nodes do not answer");
    return say(tally, VERDICT_UNKNOWN, "ended", 0, "no rank is running");
}

static Verdict *judge_core_dumps(const Tally *tally)
{
    if (!tally->counts[STANDING_DUMPING])
        return NULL;
    return say(tally, VERDICT_SLOW, "dumping-core", IN_DUMPING,
               "{who} {has|have} crashed and {is|are} writing {a core file|core files}{others}");
}

static const char *straggler_pattern(const Tally *tally, Filter busy)
{
    if (tally_count_where(tally, busy) > 1)
        return "{who} are still working{others}";
    const Look *look = &tally_largest(tally, busy)->first->look;
    const guint elsewhere = 1 << SIGN_THREADS | 1 << SIGN_CHILDREN | 1 << SIGN_HOLDER;
    return look->wait_detail && look->moved && !(look->moved & ~elsewhere)
               ? "{who} is{where}{for}, where work goes on{others}"
               : "{who} is still working{where}{others}";
}

static Verdict *judge_movers(const Tally *tally)
{
    const guint working = tally->counts[STANDING_WORKING];
    const gboolean most_move = 2 * tally->steady_movers > tally_count(tally, IN_VISIBLE);
    if (!most_move && !tally_count(tally, IN_WORKING | IN_CARRYING))
        return NULL;
    const gboolean undecided = tally->counts[STANDING_PENDING] && tally->watched < 1.5 * tally->window;
    if (!most_move && (undecided || tally->watched < tally->window))
        return keep_watching(tally);
    if (!working)
        return say(tally, VERDICT_PROGRESSING, "transferring", 0, "messages are moving between the ranks");
    /* One that has moved and now waits in a call holds nobody up. */
    const Filter busy = {.standings = IN_WORKING, .without = MARK_IN_CALL};
    if (tally_count(tally, IN_STILL | IN_CARRYING) >= working && tally_count_where(tally, busy))
        return wording_verdict(tally, VERDICT_SLOW, "straggler", tally_ranks(tally, busy),
                               straggler_pattern(tally, busy));
    return say(tally, VERDICT_PROGRESSING, "moving", 0,
               working == tally_count(tally, IN_VISIBLE) ? "{who} {is|are} making progress"
                                                         : "the job is making progress");
}

static Verdict *judge_too_early(const Tally *tally)
{
    return tally->counts[STANDING_PENDING] ? keep_watching(tally) : NULL;
}

/* A rank's end is progress too, and may be newer than the last look at a rank that was halted. */
static Verdict *judge_recent_end(const Tally *tally)
{
    if (tally->last_end <= 0 || tally->now - tally->last_end >= tally->window)
        return NULL;
    if (tally->watched < 2 * tally->window)
        return keep_watching(tally);
    return say(tally, VERDICT_PROGRESSING, "moving", 0, "a rank has just ended");
}

/* A step that has paused and gone on before may well do so again. */
static Verdict *judge_pause(const Tally *tally)
{
    if (tally->still_for >= 2 * tally->pause)
        return NULL;
    return say(tally, VERDICT_PROGRESSING, "pausing", 0, "the job pauses, as it has done before and gone on");
}

static Verdict *judge_sleepers(const Tally *tally)
{
    const Group *sleepers = tally_largest(tally, (Filter){.standings = IN_SLEEPING});
    if (!sleepers)
        return NULL;
    if (sleepers->wait == WAIT_TERMINAL)
        return say(tally, VERDICT_SLOW, "input", IN_SLEEPING,
                   "{who} {waits|wait} for input from a terminal{where}{others}");
    return say(tally, VERDICT_SLOW, "sleeping", IN_SLEEPING,
               "{who} {is|are} in a timed sleep{where}{for}{others}");
}

static Verdict *judge_outside_waits(const Tally *tally)
{
    RankSet *waiting = tally->still_for < tally->hung_for ? blame_outside_waiters(tally) : NULL;
    if (!waiting)
        return NULL;
    return wording_verdict(tally, VERDICT_SLOW, CAUSE_WAITING_OUTSIDE, waiting,
                           "{who} {is|are} idle{where}{for}{others}");
}

/* A thread that ticks in the waiting ranks too is a heartbeat. A count of tries in a polling loop is taken
 * for just that only while another rank is plainly stuck. */
static Verdict *judge_faint_signs(const Tally *tally)
{
    const Filter faint = {.standings =
                              tally_count(tally, IN_BLOCKED | IN_LOOPING) ? IN_STILL & ~IN_CALLING : IN_STILL,
                          .marks = MARK_FAINT};
    const Filter ticking = {.standings = IN_STILL, .marks = MARK_OPEN_WAIT | MARK_TICKING};
    const Filter heartbeats = {.standings = IN_CALLING, .marks = MARK_TICKING};
    if (tally_count_where(tally, faint))
        return wording_verdict(
            tally, VERDICT_UNKNOWN, "faint-signs", tally_ranks(tally, faint),
            "{who} {waits|wait}{where}, and what little changes may or may not be work{others}");
    if (tally_count_where(tally, ticking) && !tally_count_where(tally, heartbeats))
        return wording_verdict(
            tally, VERDICT_UNKNOWN, "faint-signs", tally_ranks(tally, ticking),
            "{who} {waits|wait}{where}, beside a thread that may be a worker or a heartbeat{others}");
    return NULL;
}

static gboolean scheduler_says_down(const Job *job)
{
    for (guint i = 0; job->universe && i < job->hosts->len; i++) {
        const Host *host = job->hosts->pdata[i];
        const Node *node =
            host->contact == CONTACT_LIVE ? NULL : g_hash_table_lookup(job->universe->nodes_by_host, host);
        if (node && (node->info.state == NODE_DOWN || node->info.state == NODE_UNREACHABLE))
            return TRUE;
    }
    return FALSE;
}

/* An agent that has greeted will soon report, or say what keeps it. */
static gboolean awaits_first_report(const Job *job)
{
    for (guint i = 0; i < job->hosts->len; i++) {
        const Host *host = job->hosts->pdata[i];
        if (host->contact == CONTACT_CONNECTING && host->way)
            return TRUE;
    }
    return FALSE;
}

/* What cannot be seen may be at work, unless the job's own messages to it go unanswered too. */
static Verdict *judge_hidden(const Tally *tally)
{
    if (tally->counts[STANDING_CALLING] && tally_count(tally, IN_BLOCKED | IN_LOOPING))
        return NULL;
    if (tally->counts[STANDING_BLIND]) {
        const Group *blind = tally_largest(tally, (Filter){.standings = IN_BLIND});
        const guint named = tally_count(tally, IN_STILL) ? IN_BLIND : 0;
        if (blind->first->look.stack && !blind->first->look.obstacle)
            return say(tally, VERDICT_UNKNOWN, "starved", named,
                       "{who} got too little processor time to tell");
        return say(tally, VERDICT_UNKNOWN, "no-stacks", 0,
                   "stacks cannot be read, and nothing else shows progress or rules it out");
    }
    if (!tally->counts[STANDING_UNSEEN])
        return NULL;
    if (tally_count_where(tally, (Filter){.marks = MARK_UNANSWERED}) || scheduler_says_down(tally->step->job))
        return say(tally, VERDICT_HUNG, "silent-node", IN_UNSEEN,
                   "{who} {is on a node that has|are on nodes that have} dropped off the network{others}");
    if (awaits_first_report(tally->step->job))
        return keep_watching(tally);
    return say(tally, VERDICT_UNKNOWN, "silent-node", IN_UNSEEN,
               "{who} cannot be reached, and may or may not be working{others}");
}

static gboolean another_step_goes_on(const Tally *tally)
{
    const GPtrArray *steps = tally->step->job->steps;
    const JudgeLimits limits = {tally->window, tally->hung_for};
    gboolean found = FALSE;
    for (guint i = 0; !found && i < steps->len; i++) {
        const Step *step = steps->pdata[i];
        if (step == tally->step || !step_live_ranks(step))
            continue;
        g_autoptr(Tally) other = tally_take(step, tally->now, &limits);
        found = tally_count(other, IN_VISIBLE & ~IN_STILL) > 0;
    }
    return found;
}

/* Such workers start on each node by themselves, and take the place of the task that has started them. */
static gboolean has_torch_workers(const Job *job)
{
    for (guint i = 0; i < job->steps->len; i++) {
        const Step *step = job->steps->pdata[i];
        if (g_strcmp0(step->launcher, LAUNCH_TORCH) == 0 && step_live_ranks(step))
            return TRUE;
    }
    return FALSE;
}

static Verdict *judge_nested_steps(const Tally *tally)
{
    gboolean queued = FALSE;
    for (guint i = 0; i < tally->groups->len; i++)
        queued |= ((const Group *)tally->groups->pdata[i])->wait == WAIT_STEP;
    const gboolean moved_out = tally->counts[STANDING_ABSENT] && !tally->step->counts[RANK_ABORTED] &&
                               has_torch_workers(tally->step->job);
    if (!(queued || moved_out) || !another_step_goes_on(tally))
        return NULL;
    return say(tally, VERDICT_SLOW, "waiting-for-step", 0,
               "{who} {waits|wait} while another step of the job goes on");
}

static Verdict *decide(const Tally *tally)
{
    static Verdict *(*const rules[])(const Tally *tally) = {
        judge_nothing_runs, judge_core_dumps, judge_movers,        judge_too_early,     judge_recent_end,
        blame_halted,       judge_pause,      judge_sleepers,      judge_outside_waits, judge_faint_signs,
        judge_hidden,       judge_gpu,        judge_device_groups, judge_nested_steps,
    };
    for (guint i = 0; i < G_N_ELEMENTS(rules); i++) {
        Verdict *verdict = rules[i](tally);
        if (verdict)
            return verdict;
    }
    return blame_hang(tally);
}

/* An endless retry, or a solver that never converges, looks like any other work. */
static gboolean has_held_up_too_long(const Tally *tally, const Verdict *verdict, double slow_for)
{
    const guint held = tally_count(tally, IN_STILL);
    return slow_for > 0 && verdict->kind == VERDICT_SLOW && !tally->counts[STANDING_DUMPING] && held &&
           rankset_count(verdict->suspects) && tally->held_up_for >= slow_for &&
           !tally_count(tally, IN_UNSEEN | IN_BLIND) &&
           held + rankset_count(verdict->suspects) == tally_count(tally, IN_VISIBLE);
}

Verdict *judge_step(const Step *step, double now, const JudgeLimits *limits)
{
    const double window = limits->window;
    g_autoptr(Tally) tally = tally_take(step, now, limits);
    Verdict *verdict = decide(tally);
    if (has_held_up_too_long(tally, verdict, limits->slow_for)) {
        g_autoptr(Verdict) slow = verdict;
        verdict = wording_verdict(
            tally, VERDICT_HUNG, CAUSE_HELD_UP, g_steal_pointer(&slow->suspects),
            "{who} {has|have} held up the job for longer than --slow-for, now{where}{others}{guess}");
        tally->still_for = tally->held_up_for;
    }
    const gboolean rests_on_stillness = verdict->kind != VERDICT_PROGRESSING && tally->still_for > 0;
    verdict->lacks_mpi = tally->lacks_mpi;
    verdict->has_no_waits = verdict->kind == VERDICT_PROGRESSING && !tally->graph;
    if (tally->graph && (verdict->kind != VERDICT_PROGRESSING || !tally->graph->groups))
        wait_graph_note_absences(tally->graph, verdict);
    verdict->window = MIN(tally->watched, window);
    verdict->held_for = rests_on_stillness ? tally->still_for : verdict->window;
    if (verdict->kind == VERDICT_PROGRESSING)
        verdict->held_for = tally->watched;
    if (verdict->settled) {
        wording_add_evidence(tally, verdict);
        if (tally->graph && verdict->kind != VERDICT_PROGRESSING)
            groups_add_evidence(tally->graph, verdict);
        exceptions_add_to_verdict(step, verdict);
        gpu_add_evidence(tally, verdict);
    }
    return verdict;
}
