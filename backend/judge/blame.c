#include "backend/judge/blame.h"

#include "backend/judge/blame_groups.h"
#include "backend/judge/mistake.h"
#include "backend/judge/one_sided.h"
#include "backend/judge/wording.h"

enum {
    IN_OUTSIDE = IN_BLOCKED | IN_LOOPING | IN_PEER,
    CALLS_BUT_FINALIZE = ~(1 << CALL_FINALIZE) & G_MAXUINT16,
    CALLS_TOGETHER = 1 << CALL_COLLECTIVE | 1 << CALL_FILE,
    CALLS_IN_PAIRS = CALLS_BUT_FINALIZE & ~CALLS_TOGETHER,
};

static Verdict *hung(const Tally *tally, const char *cause, RankSet *suspects, const char *pattern)
{
    return wording_verdict(tally, VERDICT_HUNG, cause, suspects, pattern);
}

static RankSet *standing(const Tally *tally, guint standings)
{
    return tally_ranks(tally, (Filter){.standings = standings});
}

static Filter calling(guint calls)
{
    return (Filter){.standings = IN_CALLING, .calls = calls};
}

Verdict *blame_halted(const Tally *tally)
{
    if (tally->counts[STANDING_CRASHED])
        return hung(tally, "crashed", standing(tally, IN_CRASHED | IN_STOPPED),
                    "{who} {has|have} crashed and {is|are} stuck in a signal handler{where}{others}");
    if (tally->counts[STANDING_STOPPED])
        return hung(tally, "stopped", standing(tally, IN_STOPPED), "{who} {is|are} stopped{where}{others}");
    return NULL;
}

static Verdict *blame_orphans(const Tally *tally)
{
    const Filter orphans = {.standings = IN_VISIBLE, .marks = tally->step->launcher_gone ? 0 : MARK_ORPHAN};
    if (!tally_count_where(tally, orphans))
        return NULL;
    return hung(tally, "orphans", tally_ranks(tally, orphans),
                "{who} {has outlived its|have outlived their} launcher and {is|are} stuck{where}");
}

static Verdict *blame_launch(const Tally *tally)
{
    const Step *step = tally->step;
    g_autoptr(RankSet) twins = rankset_new();
    for (guint i = 0; i < step->duplicates->len; i++)
        if (!rank_state_ended(rank_state(step->duplicates->pdata[i])))
            rankset_add(twins, ((const Rank *)step->duplicates->pdata[i])->number);
    const gboolean starting = tally_count_where(tally, calling(1 << CALL_INIT)) > 0;
    const gboolean under_way = tally_count_where(tally, calling(~(1U << CALL_INIT))) > 0;
    if (rankset_count(twins) && (starting || (!under_way && tally->counts[STANDING_ABSENT])))
        return hung(tally, "stuck-startup", g_steal_pointer(&twins),
                    "start-up is stuck: {who} {is|are each} claimed by more than one process");
    if (step->disagreements->len && (starting || !under_way))
        return hung(tally, "stuck-startup", NULL,
                    "start-up is stuck, and the nodes disagree on where to meet{guess}");
    return NULL;
}

/* MPI_Finalize does not hold ranks back under every launcher, so those that are gone may have ended well. */
static gboolean most_have_left(const Tally *tally)
{
    const guint staying = tally_count_where(tally, calling(CALLS_BUT_FINALIZE));
    const guint leaving = tally->counts[STANDING_ABSENT] + tally->counts[STANDING_CALLING] - staying;
    return staying && leaving > 2 * staying && !tally->step->counts[RANK_ABORTED];
}

/* A rank may end early without harm in a program that does not wait for it. */
static Verdict *blame_missing(const Tally *tally)
{
    const guint absent = tally->counts[STANDING_ABSENT];
    const gboolean stuck = tally_count(tally, IN_BLOCKED | IN_LOOPING) > 0;
    const gboolean awaited = tally_count_where(tally, calling(CALLS_BUT_FINALIZE)) > 0 ||
                             (!stuck && tally->counts[STANDING_CALLING]) ||
                             (!stuck && absent <= tally->counts[STANDING_PEER]);
    if (!absent || !awaited)
        return NULL;
    if (tally_count_where(tally, calling(1 << CALL_INIT)))
        return hung(tally, "stuck-startup", standing(tally, IN_ABSENT),
                    "start-up is stuck: {who} {is|are} missing{others}");
    if (most_have_left(tally))
        return NULL;
    return hung(tally, "missing-rank", standing(tally, IN_ABSENT),
                tally->step->counts[RANK_ABORTED] == absent ? "{who} {is|are} gone{others}"
                                                            : "{who} {is|are} gone{others}{guess}");
}

/* Counts show whom a rank that waits for its GPU is waiting for. */
static guint count_communicating(const Tally *tally)
{
    return tally_count(tally, IN_CALLING | (tally->graph && tally->graph->groups ? IN_GPU : 0));
}

/* That is known only where every wait in a call could be followed. */
static gboolean holds_up_nobody(const Tally *tally, guint rank)
{
    return count_communicating(tally) && tally->graph && !tally->graph->has_unknown &&
           !wait_search_ends_at(tally->search, rank);
}

/* A rank whose wait ends at another rank passes the blame on. It keeps a share if it waits for a lock whose
 * holder waits for messages: neither can go on, and the fault may be in either. */
static RankSet *follow_holds(const Tally *tally, const RankSet *stuck)
{
    g_autoptr(RankSet) callers = standing(tally, IN_CALLING);
    g_autoptr(RankSet) cleared = rankset_new();
    g_autoptr(RankSet) holders = rankset_new();
    guint queue = 0;
    RANKSET_FOREACH (rank, stuck)
        queue += tally_holder(tally, rank) != NULL;
    const gboolean all_queue = queue > 1 && queue + 1 >= tally_count(tally, IN_STILL);
    RANKSET_FOREACH (rank, stuck) {
        const Rank *holder = tally_holder(tally, rank);
        const WaitKind wait = step_rank(tally->step, rank)->look.wait;
        const gboolean lock = holder && (wait == WAIT_FILE_LOCK || wait == WAIT_FUTEX);
        if (lock)
            rankset_add(holders, holder->number);
        if (holder ? !rankset_contains(callers, holder->number) || (lock && all_queue)
                   : holds_up_nobody(tally, rank))
            rankset_add(cleared, rank);
    }
    RankSet *suspects = rankset_without(stuck, cleared);
    rankset_add_all(suspects, holders);
    return suspects;
}

/* Where nobody is in a communication call, those that poll or listen are taken to wait for those that do not.
 */
static RankSet *ranks_stuck_outside(const Tally *tally)
{
    static const guint tiers[] = {IN_BLOCKED, IN_BLOCKED | IN_LOOPING, IN_OUTSIDE};
    const guint first = count_communicating(tally) ? 2 : tally->counts[STANDING_GPU] ? 1 : 0;
    for (guint tier = first; tier < G_N_ELEMENTS(tiers); tier++) {
        g_autoptr(RankSet) stuck = standing(tally, tiers[tier]);
        g_autoptr(RankSet) suspects = follow_holds(tally, stuck);
        if (rankset_count(suspects))
            return g_steal_pointer(&suspects);
    }
    return standing(tally, IN_OUTSIDE);
}

static const char *cause_of_wait(const Tally *tally)
{
    const Group *group = tally->groups->pdata[0];
    if (tally_count_where(tally, calling(1 << CALL_INIT)))
        return "stuck-startup";
    switch (group->wait) {
    case WAIT_FILE_LOCK:
        return "file-lock";
    case WAIT_DISK:
        return "blocked-io";
    case WAIT_STEP:
        return "blocked-step";
    case WAIT_CHILD:
        return "stuck-child";
    default:
        return NULL;
    }
}

static Verdict *blame_nobody_outside(const Tally *tally, const char *cause)
{
    const guint all = tally_count(tally, IN_STILL);
    const gboolean alike = rankset_count(tally_largest(tally, (Filter){.standings = IN_STILL})->ranks) == all;
    if (tally->counts[STANDING_LOOPING] == all)
        return hung(tally, "polling", NULL,
                    alike ? "{who} poll{where}, and nothing changes{guess}"
                          : "{who} poll, and nothing changes{guess}");
    return hung(tally, cause ? cause : "all-waiting", NULL,
                alike ? "{who} are stuck{where}{for}{guess}" : "{who} are stuck, in different places{guess}");
}

static Verdict *blame_lock_cycle(const Tally *tally, RankSet *suspects)
{
    for (guint rank = 0; tally->graph && rank < tally->step->size; rank++) {
        const Rank *holder = tally_holder(tally, rank);
        if (!holder || step_rank(tally->step, rank)->look.wait != WAIT_FILE_LOCK)
            continue;
        g_autofree char *pattern =
            rankset_contains(suspects, rank)
                ? g_strdup_printf("rank %u is stuck{where}{for}, which is rank %u{others}{guess}", rank,
                                  holder->number)
                : g_strdup("{who} {holds|hold} a file lock and {is|are} stuck{where}{others}");
        return hung(tally, "file-lock", suspects, pattern);
    }
    return NULL;
}

/* Whether another rank could be behind these suspects' waits, without that showing. */
static gboolean may_be_victims(const Tally *tally, const RankSet *suspects)
{
    guint kinds = 0;
    gboolean open = FALSE;
    for (guint i = 0; i < tally->groups->len; i++) {
        const Group *group = tally->groups->pdata[i];
        if (!group_passes(group, (Filter){.standings = IN_OUTSIDE}) || group->held)
            continue;
        const Look *look = &group->first->look;
        kinds++;
        open |= group->standing == STANDING_PEER || (group->wait == WAIT_FILE_LOCK && !look->holder_pid) ||
                (group->wait == WAIT_SLEEP && look->wait_detail) ||
                !rankset_contains(suspects, group->first->number);
    }
    return tally_count(tally, IN_VISIBLE) > 1 && (kinds != 1 || open);
}

static Verdict *blame_outside(const Tally *tally)
{
    if (!tally_count(tally, IN_OUTSIDE))
        return NULL;
    const char *cause = cause_of_wait(tally);
    RankSet *suspects = ranks_stuck_outside(tally);
    const guint count = rankset_count(suspects);
    if (count > 1 && count == tally_count(tally, IN_OUTSIDE) && count == tally_count(tally, IN_STILL)) {
        rankset_free(suspects);
        return blame_nobody_outside(tally, cause);
    }
    Verdict *verdict = blame_lock_cycle(tally, suspects);
    if (verdict)
        return verdict;
    g_autofree char *pattern = groups_word_suspects(tally, suspects);
    if (!pattern)
        pattern =
            g_strconcat(count == 1 ? "{who} is stuck" : "{who} are stuck outside communication, one of them",
                        "{where}{for}{others}", may_be_victims(tally, suspects) ? "{guess}" : "", NULL);
    return hung(tally, cause ? cause : "stuck-rank", suspects, pattern);
}

static gboolean some_rank_is_stuck_inside(const Tally *tally)
{
    return tally_count_where(tally, (Filter){.standings = IN_BLOCKED | IN_LOOPING, .without = MARK_OUTSIDE}) >
           0;
}

/* The far end of a connection may be a rank on another node, so that counts only while no rank is stuck. */
RankSet *blame_outside_waiters(const Tally *tally)
{
    const Filter waiting = {.standings =
                                some_rank_is_stuck_inside(tally) ? IN_BLOCKED | IN_LOOPING : IN_OUTSIDE,
                            .marks = MARK_OUTSIDE};
    if (!tally_count_where(tally, waiting) || tally->step->launcher_gone ||
        tally->step->counts[RANK_ABORTED] || tally_count_where(tally, (Filter){.marks = MARK_ORPHAN}))
        return NULL;
    return tally_ranks(tally, waiting);
}

static Verdict *blame_vain_wait(const Tally *tally)
{
    g_autoptr(RankSet) waiting = some_rank_is_stuck_inside(tally) ? NULL : blame_outside_waiters(tally);
    if (!waiting)
        return NULL;
    const gboolean all = rankset_count(waiting) > 1 && rankset_count(waiting) == tally_count(tally, IN_STILL);
    return hung(tally, CAUSE_WAITING_OUTSIDE, all ? NULL : g_steal_pointer(&waiting),
                "{who} {has|have} been idle for longer than hung-for{where}{for}{others}{guess}");
}

/* A rank that is lost, or stuck outside MPI, explains the waits that end at it better than any message does.
 */
static Verdict *blame_mistake(const Tally *tally)
{
    g_autoptr(RankSet) outside = standing(tally, IN_OUTSIDE);
    gboolean explained = !tally->graph || tally->step->counts[RANK_ABORTED] ||
                         tally_count_where(tally, (Filter){.marks = MARK_UNANSWERED});
    RANKSET_FOREACH (rank, outside)
        explained = explained || !holds_up_nobody(tally, rank);
    Mistake mistake = explained ? (Mistake){0} : mistake_in_groups(tally->graph);
    if (!explained && !mistake.cause)
        mistake = mistake_in_messages(tally->search);
    if (!explained && !mistake.cause)
        mistake = mistake_in_collectives(tally->search);
    if (!explained && !mistake.cause)
        mistake = mistake_in_wildcards(tally->search);
    g_autoptr(GString) sentence = mistake.sentence;
    g_autoptr(RankSet) suspects = mistake.suspects;
    if (!mistake.cause || (tally->counts[STANDING_ABSENT] && !mistake.mismatch && !most_have_left(tally)))
        return NULL;
    Verdict *verdict =
        hung(tally, mistake.cause, g_steal_pointer(&suspects), mistake.guessed ? "{guess}" : "");
    g_string_append(sentence, verdict->summary);
    g_free(verdict->summary);
    verdict->summary = g_strdup(sentence->str);
    return verdict;
}

static Verdict *blame_startup(const Tally *tally)
{
    if (!tally_count_where(tally, calling(1 << CALL_INIT)))
        return NULL;
    if (tally_count_where(tally, calling(~(1U << CALL_INIT))))
        return hung(tally, "stuck-startup", tally_ranks(tally, calling(1 << CALL_INIT)),
                    "{who} {is|are} stuck in start-up{where}{others}{guess}");
    return hung(tally, "stuck-startup", NULL, "{who} {is|are} stuck in start-up{where}{guess}");
}

static Verdict *blame_finalize(const Tally *tally)
{
    const guint leaving = tally_count_where(tally, calling(1 << CALL_FINALIZE));
    const guint staying = tally->counts[STANDING_CALLING] - leaving;
    if (!staying || (!leaving && !most_have_left(tally)))
        return NULL;
    if (leaving <= staying && !most_have_left(tally))
        return hung(tally, "early-finalize", tally_ranks(tally, calling(1 << CALL_FINALIZE)),
                    "{who} {is|are} already{where}{others}{guess}");
    const gboolean collective = tally_count_where(tally, calling(CALLS_TOGETHER)) == staying;
    return hung(tally, collective ? "mismatched-collectives" : "unmatched-message",
                tally_ranks(tally, calling(CALLS_BUT_FINALIZE)),
                "{who} {is|are} left alone{where}{others}{guess}");
}

static Verdict *blame_network(const Tally *tally)
{
    if (!tally_count_where(tally, (Filter){.standings = IN_CALLING, .marks = MARK_UNANSWERED}))
        return NULL;
    return hung(tally, "network", NULL,
                "{who} {waits|wait} for messages, and the network does not deliver them; "
                "no rank is to blame");
}

/* Those in a collective wait for those that have not reached it, unless it is one rank's alone. */
static Verdict *blame_absentees(const Tally *tally)
{
    const guint together = tally_count_where(tally, calling(CALLS_TOGETHER));
    const guint in_pairs = tally_count_where(tally, calling(CALLS_IN_PAIRS));
    if (together && in_pairs && in_pairs <= together)
        return hung(tally, "unmatched-message", tally_ranks(tally, calling(CALLS_IN_PAIRS)),
                    "{who} {is|are} stuck{where}{others}{guess}");
    if (together == 1 && in_pairs && !tally_count_where(tally, calling(1 << CALL_SEND)))
        return hung(tally, "mismatched-collectives", tally_ranks(tally, calling(CALLS_TOGETHER)),
                    "{who} is alone{where}{others}{guess}");
    if (in_pairs > 1)
        return hung(tally, "deadlock", NULL, "{who} wait for messages{commonest}{guess}");
    return NULL;
}

static const void *name_of(const Group *group)
{
    return group->class && group->class->call ? g_intern_string(group->class->call->function) : NULL;
}

static const void *site_of(const Group *group)
{
    return group->class;
}

/* The callers that differ from the commonest `trait`; none if there is a tie. NULL if all are alike. */
static RankSet *odd_callers(const Tally *tally, const void *(*trait)(const Group *group))
{
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    const void *commonest = NULL;
    guint most = 0;
    gboolean tie = FALSE;
    for (guint i = 0;
         i < tally->groups->len && ((Group *)tally->groups->pdata[i])->standing <= STANDING_CALLING; i++) {
        const Group *group = tally->groups->pdata[i];
        const guint count =
            GPOINTER_TO_UINT(g_hash_table_lookup(counts, trait(group))) + rankset_count(group->ranks);
        g_hash_table_insert(counts, (gpointer)trait(group), GUINT_TO_POINTER(count));
        tie = count > most ? FALSE : tie || count == most;
        commonest = count > most ? trait(group) : commonest;
        most = MAX(most, count);
    }
    if (g_hash_table_size(counts) < 2)
        return NULL;
    RankSet *odd = rankset_new();
    for (guint i = 0; !tie && i < tally->groups->len; i++) {
        const Group *group = tally->groups->pdata[i];
        if (group->standing == STANDING_CALLING && trait(group) != commonest)
            rankset_add_all(odd, group->ranks);
    }
    return odd;
}

static Verdict *blame_mismatch(const Tally *tally)
{
    RankSet *odd = odd_callers(tally, name_of);
    odd = odd ? odd : odd_callers(tally, site_of);
    if (!odd)
        return NULL;
    return hung(tally, "mismatched-collectives", odd,
                rankset_count(odd) ? "the calls differ: {who} {is|are}{where}{others}{guess}"
                                   : "the ranks are split between different collective calls{guess}");
}

Verdict *blame_hang(const Tally *tally)
{
    static Verdict *(*const rules[])(const Tally *tally) = {
        blame_orphans, blame_launch,    blame_mistake,  blame_missing,   blame_vain_wait,
        blame_outside, blame_network,   blame_startup,  blame_one_sided, blame_finalize,
        blame_behind,  blame_absentees, blame_mismatch, blame_level,
    };
    for (guint i = 0; i < G_N_ELEMENTS(rules); i++) {
        Verdict *verdict = rules[i](tally);
        if (verdict)
            return verdict;
    }
    if (tally_count(tally, IN_STILL) == 1)
        return hung(tally, "stuck-rank", standing(tally, IN_STILL), "{who} is stuck{where}");
    return hung(tally, "all-waiting", NULL, "{who} wait{where}{guess}");
}
