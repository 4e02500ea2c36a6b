#include "backend/judge/wording.h"

#include "backend/judge/mpi_words.h"
#include "rmgr/base/hostlist.h"
#include "rmgr/base/text.h"

enum {
    LINES_OF_A_KIND = 8, /* in the evidence */
};

typedef struct {
    const Tally *tally;
    const RankSet *suspects;
    const Rank *example; /* of those that the sentence is about; may be NULL */
    guint count;
} Subject;

static void append_ranks(GString *text, const RankSet *ranks, const Rank *first)
{
    words_ranks(text, ranks);
    if (rankset_count(ranks) == 1 && first)
        g_string_append_printf(text, " on %s", first->host->name);
}

static void append_frame(GString *text, const char *lead, const Frame *frame)
{
    g_autofree char *place = frame_place(frame);
    if (g_str_equal(frame->function, "??") && *place)
        g_string_append_printf(text, "%san unnamed function of %s", lead, place);
    else
        g_string_append_printf(text, "%s%s%s%s", lead, frame->function, *place ? ", " : "", place);
}

static void append_where(GString *text, const Stack *stack)
{
    if (!stack || !stack->depth)
        return;
    if (stack->call)
        g_string_append_printf(text, " in %s", stack->call->function);
    if (stack->user)
        append_frame(text, stack->call ? ", called from " : " in ", stack->user);
    else if (!stack->call)
        append_frame(text, " in ", &stack->frames[stack->depth - 1]);
}

static void append_who(GString *text, const Subject *subject)
{
    if (rankset_count(subject->suspects))
        append_ranks(text, subject->suspects, subject->example);
    else if (subject->count == 1 && subject->example)
        g_string_append_printf(text, "rank %u on %s", subject->example->number, subject->example->host->name);
    else if (subject->count < subject->tally->step->size)
        g_string_append_printf(text, "%u of %u ranks", subject->count, subject->tally->step->size);
    else
        g_string_append_printf(text, subject->count == 2 ? "both ranks" : "all %u ranks", subject->count);
}

static const char *call_name(const Group *group)
{
    return group->class && group->class->call ? group->class->call->function : NULL;
}

static void append_others(GString *text, const Subject *subject)
{
    const Tally *tally = subject->tally;
    guint count = 0;
    const char *names[2] = {NULL, NULL};
    gboolean more_names = FALSE;
    for (guint i = tally->groups->len; i-- > 0;) {
        const Group *group = tally->groups->pdata[i];
        const gboolean waits = group_passes(group, (Filter){.standings = IN_STILL | IN_CARRYING});
        g_autoptr(RankSet) others = rankset_without(group->ranks, subject->suspects);
        const guint waiting = waits ? rankset_count(others) : 0;
        const char *name = waiting ? call_name(group) : NULL;
        count += waiting;
        if (!name || g_strcmp0(name, names[0]) == 0 || g_strcmp0(name, names[1]) == 0)
            continue;
        more_names = names[1] != NULL;
        if (!more_names)
            names[names[0] != NULL] = name;
    }
    if (!count || !rankset_count(subject->suspects))
        return;
    const gboolean all = count + subject->count >= tally->step->size;
    if (count == 1)
        g_string_append(text, all ? "; the other waits" : "; one other waits");
    else
        g_string_append_printf(text, all ? "; the other %u wait" : "; %u others wait", count);
    if (names[0])
        g_string_append_printf(text, " in %s", names[0]);
    if (names[1])
        g_string_append_printf(text, more_names ? ", %s and other calls" : " and %s", names[1]);
    if (tally->search && wait_search_count_waiters(tally->search, subject->suspects) == count)
        g_string_append(text, subject->count == 1 ? " for it" : " for them");
    else if (!names[0] && !tally->counts[STANDING_WORKING])
        g_string_append(text, " too");
}

static void append_guess(GString *text, const Subject *subject)
{
    words_ranks(g_string_append(text, "; "), subject->suspects);
    g_string_append(text, subject->count == 1 ? " is probably to blame" : " are probably to blame");
}

/* Where the largest group is, with a word for how large that is. */
static void append_commonest(GString *text, const Subject *subject)
{
    const Group *largest = tally_largest(subject->tally, (Filter){.standings = IN_VISIBLE});
    const guint count = rankset_count(largest->ranks);
    if (2 * count <= subject->count)
        append_ranks(g_string_append(text, ", "), largest->ranks, NULL);
    else if (count < subject->count)
        g_string_append(text, ", most");
    append_where(text, largest->first->look.stack);
}

static void append_word(GString *text, const char *word, const Subject *subject)
{
    const Look *look = subject->example ? &subject->example->look : &(Look){0};
    const char *bar = strchr(word, '|');
    if (bar && subject->count == 1)
        g_string_append_len(text, word, bar - word);
    else if (bar)
        g_string_append(text, bar + 1);
    else if (g_str_equal(word, "who"))
        append_who(text, subject);
    else if (g_str_equal(word, "where"))
        append_where(text, look->stack);
    else if (g_str_equal(word, "commonest"))
        append_commonest(text, subject);
    else if (g_str_equal(word, "others"))
        append_others(text, subject);
    else if (g_str_equal(word, "guess") && !rankset_count(subject->suspects))
        g_string_append(text, "; probably no single rank is to blame");
    else if (g_str_equal(word, "guess"))
        append_guess(text, subject);
    else if (g_str_equal(word, "for") && look->wait_detail)
        g_string_append_printf(text, ", waiting for %s", look->wait_detail);
}

/* Groups come with the most telling first. */
static const Rank *example_of(const Tally *tally, const RankSet *suspects)
{
    if (!rankset_count(suspects)) {
        const Group *largest = tally_largest(tally, (Filter){.standings = IN_VISIBLE});
        return largest ? largest->first : NULL;
    }
    for (guint i = 0; i < tally->groups->len; i++) {
        const Rank *first = ((const Group *)tally->groups->pdata[i])->first;
        if (first && rankset_contains(suspects, first->number))
            return first;
    }
    return step_rank(tally->step, rankset_first(suspects));
}

Verdict *wording_verdict(const Tally *tally, VerdictKind kind, const char *cause, RankSet *suspects,
                         const char *pattern)
{
    suspects = suspects ? suspects : rankset_new();
    const guint named = rankset_count(suspects);
    const Subject subject = {tally, suspects, example_of(tally, suspects),
                             named ? named : tally_count(tally, IN_VISIBLE)};
    g_autoptr(GString) text = g_string_new(NULL);
    g_auto(GStrv) parts = g_strsplit_set(pattern, "{}", -1);
    for (guint i = 0; parts[i]; i++) {
        if (i % 2)
            append_word(text, parts[i], &subject);
        else
            g_string_append(text, parts[i]);
    }
    Verdict *verdict = verdict_new(kind, cause, text->str);
    rankset_free(verdict->suspects);
    verdict->suspects = suspects;
    verdict->settled = TRUE;
    if (strstr(pattern, "guess}")) {
        g_free(verdict->basis);
        verdict->basis = g_strdup("inferred");
    }
    return verdict;
}

Verdict *wording_of_long_wait(const Tally *tally, double lasted, const char *cause, RankSet *suspects,
                              const char *pattern)
{
    const gboolean hung = lasted >= tally->hung_for;
    g_autofree char *whole =
        g_strconcat(pattern, hung ? "{guess}" : "; a long kernel would look the same", NULL);
    return wording_verdict(tally, hung ? VERDICT_HUNG : VERDICT_SLOW, cause, suspects, whole);
}

char *wording_literal(const char *text)
{
    return g_strdelimit(g_strdup(text), "{}", '?');
}

static void append_signs(GString *text, guint signs)
{
    static const char *const names[] = {
        [SIGN_STACK] = "stack and registers",
        [SIGN_DATA] = "data",
        [SIGN_IO] = "file I/O",
        [SIGN_TRAFFIC] = "messages",
        [SIGN_THREADS] = "threads",
        [SIGN_CHILDREN] = "child processes",
        [SIGN_OUTPUT] = "output",
        [SIGN_HOLDER] = "the process that it waits for",
    };
    const char *lead = ", as seen in ";
    for (guint sign = 0; sign < G_N_ELEMENTS(names); sign++) {
        if (signs & 1U << sign) {
            g_string_append_printf(text, "%s%s", lead, names[sign]);
            lead = ", ";
        }
    }
}

static void append_remarks(GString *text, const Group *group)
{
    static const struct {
        Filter filter;
        const char *remark;
    } remarks[] = {
        {{.marks = MARK_POLLING}, "polls for messages in a loop"},
        {{.marks = MARK_CALLBACK}, "in the program's own code, which that call has called"},
        {{.marks = MARK_FROZEN}, "held by a debugger or a frozen control group"},
        {{.marks = MARK_UNANSWERED}, "what it sends over TCP gets no answer"},
        {{.marks = MARK_ORPHAN}, "its launcher is gone"},
        {{.marks = MARK_TICKING}, "another of its threads wakes now and then"},
        {{.marks = MARK_OUTSIDE}, "something outside the job could end that wait"},
        {{.marks = MARK_FAINT}, "something small still changes"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(remarks); i++)
        if (group_passes(group, remarks[i].filter))
            g_string_append_printf(text, "; %s", remarks[i].remark);
}

static void append_position(GString *text, const Group *group)
{
    const Look *look = &group->first->look;
    append_where(text, look->stack);
    if (group->wait != WAIT_NONE)
        g_string_append_printf(text, " (%s)", wait_label(group->wait));
    if (!look->wait_detail || (group->standing == STANDING_CALLING && !(group->marks & MARK_DELEGATED)))
        return;
    if (rankset_count(group->ranks) == 1)
        g_string_append_printf(text, "; waits for %s", look->wait_detail);
    else
        g_string_append_printf(text, "; rank %u waits for %s", group->first->number, look->wait_detail);
}

static char *describe_group(const Group *group)
{
    static const char *const labels[STANDING_COUNT] = {
        [STANDING_CRASHED] = "crashed",      [STANDING_STOPPED] = "stopped",
        [STANDING_BLOCKED] = "blocked",      [STANDING_LOOPING] = "looping with no change",
        [STANDING_PEER] = "waiting",         [STANDING_GPU] = "waiting",
        [STANDING_CALLING] = "waiting",      [STANDING_WORKING] = "moving",
        [STANDING_CARRYING] = "moving",      [STANDING_SLEEPING] = "asleep",
        [STANDING_DUMPING] = "dumping core", [STANDING_PENDING] = "not watched for long enough",
        [STANDING_BLIND] = "not readable",   [STANDING_UNSEEN] = "out of reach",
        [STANDING_ABSENT] = "ended",
    };
    GString *text = g_string_new(NULL);
    const Rank *first = group->first;
    append_ranks(text, group->ranks, first);
    if (first && rankset_count(group->ranks) == 1)
        g_string_append_printf(text, " (pid %d)", first->pid);
    g_string_append_printf(text, ": %s",
                           !first && group->standing == STANDING_ABSENT ? "on none of the job's nodes"
                                                                        : labels[group->standing]);
    if (group_passes(group, (Filter){.standings = IN_STILL | IN_SLEEPING}))
        append_position(text, group);
    else if (group->standing == STANDING_BLIND && first)
        g_string_append_printf(text, "; %s",
                               first->look.obstacle ? first->look.obstacle : "no turn on a processor");
    if (group->standing == STANDING_PENDING && group->signs)
        g_string_append(text, " to tell, though it has moved");
    else
        append_signs(text, group->signs);
    append_remarks(text, group);
    return g_string_free(text, FALSE);
}

/* Ranks that move are told of by their signs alone, so two such groups may read alike. */
static gboolean read_alike(const Group *a, const Group *b)
{
    return a->standing == STANDING_WORKING && b->standing == STANDING_WORKING && a->signs == b->signs &&
           !((a->marks ^ b->marks) & ~MARK_IN_CALL);
}

/* NULL if an earlier group's line has these ranks. */
static char *describe_with_alike(const GPtrArray *groups, guint index)
{
    Group whole = *(const Group *)groups->pdata[index];
    g_autoptr(RankSet) ranks = rankset_new();
    rankset_add_all(ranks, whole.ranks);
    for (guint i = 0; whole.standing == STANDING_WORKING && i < groups->len; i++) {
        if (i == index || !read_alike(&whole, groups->pdata[i]))
            continue;
        if (i < index)
            return NULL;
        rankset_add_all(ranks, ((const Group *)groups->pdata[i])->ranks);
    }
    whole.ranks = ranks;
    return describe_group(&whole);
}

static void add_groups(const Tally *tally, GPtrArray *evidence)
{
    guint shown[STANDING_COUNT] = {0};
    guint left_out = 0;
    for (guint i = 0; i < tally->groups->len; i++) {
        const Group *group = tally->groups->pdata[i];
        const gboolean largest = i + 1 == tally->groups->len ||
                                 ((Group *)tally->groups->pdata[i + 1])->standing != group->standing;
        const gboolean listed = ++shown[group->standing] < LINES_OF_A_KIND || largest;
        char *line = listed ? describe_with_alike(tally->groups, i) : NULL;
        if (line)
            g_ptr_array_add(evidence, line);
        left_out += listed ? 0 : rankset_count(group->ranks);
    }
    if (left_out)
        g_ptr_array_add(evidence, g_strdup_printf("not listed: %u rank%s", left_out, text_plural(left_out)));
}

static void add_edges(const Tally *tally, GPtrArray *evidence)
{
    gboolean excused = FALSE;
    for (guint rank = 0, shown = 0; tally->graph && rank < tally->step->size && shown < LINES_OF_A_KIND;
         rank++) {
        const Rank *holder = tally_holder(tally, rank);
        const MpiState *state =
            !excused && wait_graph_hides(tally->graph, rank) ? wait_graph_state(tally->graph, rank) : NULL;
        if (holder)
            g_ptr_array_add(evidence, g_strdup_printf("rank %u waits for pid %d, which is rank %u", rank,
                                                      holder->pid, holder->number));
        else if (state && state->obstacle)
            g_ptr_array_add(evidence, g_strdup_printf("MPI did not say what rank %u waits for: %s", rank,
                                                      state->obstacle));
        shown += holder != NULL;
        excused |= state && state->obstacle;
    }
}

static void add_silent_hosts(const Job *job, GPtrArray *evidence)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    const char *reason = NULL;
    for (guint i = 0; i < job->hosts->len; i++) {
        Host *host = job->hosts->pdata[i];
        if (host->contact == CONTACT_LIVE)
            continue;
        g_ptr_array_add(names, host->name);
        reason = reason ? reason : host->reason;
    }
    if (!names->len)
        return;
    g_autofree char *list = hostlist_fold(names);
    g_ptr_array_add(evidence,
                    g_strdup_printf("no answer from %s%s%s", list, reason ? ": " : "", reason ? reason : ""));
}

static void add_launch_faults(const Step *step, GPtrArray *evidence)
{
    for (guint i = 0; i < MIN(step->duplicates->len, LINES_OF_A_KIND); i++) {
        const Rank *second = step->duplicates->pdata[i];
        const Rank *first = step_rank(step, second->number);
        if (first && !rank_state_ended(second->look.state))
            g_ptr_array_add(evidence, g_strdup_printf("rank %u exists twice: pid %d on %s and pid %d on %s",
                                                      first->number, first->pid, first->host->name,
                                                      second->pid, second->host->name));
    }
    for (guint i = 0; i < MIN(step->disagreements->len, LINES_OF_A_KIND); i++)
        g_ptr_array_add(evidence, g_strdup(step->disagreements->pdata[i]));
    if (step->launcher_gone)
        g_ptr_array_add(evidence, g_strdup("the launcher has ended"));
}

static void add_orphans(const Tally *tally, const Verdict *verdict)
{
    g_autoptr(GString) text = g_string_new(NULL);
    guint shown = 0;
    for (guint number = 0; number < tally->step->size && shown <= 4 * LINES_OF_A_KIND; number++) {
        const Rank *rank = step_rank(tally->step, number);
        if (!rank || !rankset_contains(verdict->suspects, number))
            continue;
        if (shown++ < 4 * LINES_OF_A_KIND)
            g_string_append_printf(text, "%s pid %d on %s", text->len ? "," : "orphans:", rank->pid,
                                   rank->host->name);
        else
            g_string_append(text, ", ...");
    }
    g_ptr_array_add(verdict->evidence, g_strdup(text->str));
}

void wording_add_evidence(const Tally *tally, Verdict *verdict)
{
    add_groups(tally, verdict->evidence);
    add_edges(tally, verdict->evidence);
    if (tally->counts[STANDING_UNSEEN])
        add_silent_hosts(tally->step->job, verdict->evidence);
    add_launch_faults(tally->step, verdict->evidence);
    if (g_str_equal(verdict->cause, "orphans"))
        add_orphans(tally, verdict);
    if (verdict->kind != VERDICT_HUNG || g_str_equal(verdict->cause, CAUSE_HELD_UP))
        return;
    g_autofree char *time = text_duration(tally->still_for);
    g_ptr_array_add(
        verdict->evidence,
        g_strdup_printf("for %s, no progress in stacks, data, I/O, messages, threads or children", time));
}
