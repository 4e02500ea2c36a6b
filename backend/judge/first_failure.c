#include "backend/judge/first_failure.h"

#include "backend/judge/output_text.h"
#include "rmgr/base/rankset.h"
#include "rmgr/base/signals.h"
#include "rmgr/base/words.h"

#include <signal.h>

enum {
    NOTICE_LIMIT = 100000, /* of one form that are weighed */
};

#define NODE "(?<node>[\\w.-]{1,255})"
#define RANK "(?<ranks>\\d{1,7})"
#define CODE "(?<code>-?\\d{1,9})"
#define SIGNAL "(?<signal>\\d{1,2})"
#define LINES(count) "(?:.{0,200}\\n){0," #count "}?"
#define SRUN_TASKS "srun: error: " NODE ": tasks? (?<ranks>\\d[\\d,-]{0,200}): "

/* With any of these about, srun's tasks are their daemons and not the ranks. */
#define INNER_LAUNCHERS                                                                                      \
    "\\] HYDT?_|BAD TERMINATION "                                                                            \
    "OF|\\b(ORTE|PRTE|orted|prted|prterun)\\b|ChildFailedError|flux-(broker|shell)"
/* After these, a KILL is Slurm's own. */
#define STEP_STOPPED "\\*\\*\\* (JOB|STEP) \\S+ ON \\S+ CANCELLED|srun: Job step aborted"
/* After this, all is the result of ending the job. */
#define JOB_STOPPED                                                                                          \
    "\\*\\*\\* JOB \\S+ ON \\S+ CANCELLED|\\*\\*\\* STEP \\S+ ON \\S+ CANCELLED AT \\S+ DUE TO"

typedef enum {
    FORM_PLAIN,
    FORM_ABORT,
    FORM_SRUN,
    FORM_POLLED, /* the launcher looks now and then, and takes the lowest rank that has ended */
} FormKind;

typedef struct {
    const char *pattern;
    FormKind kind;
} Form;

/* The groups are named after the members of FirstFailure; `words` is a signal as strsignal puts it. */
static const Form forms[] = {
    {SRUN_TASKS "(?:Exited with exit code " CODE "|(?<words>[A-Z][A-Za-z /]{1,40}[a-z]))", FORM_SRUN},
    /* Open MPI */
    {"noticed that process rank " RANK " with PID \\d+ on node " NODE " exited on\\s+signal " SIGNAL},
    {"The first process to do so was:\\s+Process name: \\[\\S{1,300}," RANK "\\]\\s+Exit code:\\s+" CODE},
    {"has exited due to process rank " RANK " with PID \\d+ on\\s+node " NODE " exiting"},
    {"MPI_ABORT was invoked on rank " RANK " in .*\\n" LINES(2) " *(?:with errorcode|Errorcode:) " CODE,
     FORM_ABORT},
    /* MPICH and Intel MPI. Hydra names a process that it killed itself as readily as the one that failed. */
    {"application called MPI_Abort\\([^,\\n]{1,80}, " CODE "\\) - process " RANK, FORM_ABORT},
    {"=   RANK " RANK " PID \\d+ RUNNING AT " NODE "\\n=   (?:KILLED BY SIGNAL: (?!9 )" SIGNAL
     "|EXIT STATUS: " CODE ")"},
    {"=   PID \\d+ RUNNING AT " NODE "(?:\\n" LINES(30) "YOUR APPLICATION TERMINATED .{0,80}\\(signal " SIGNAL
                                                        "\\))?"},
    /* torchrun, whose exit code is minus the signal */
    {"Root Cause \\(first observed failure\\):\\n" LINES(3) " +host +: " NODE "\\n +rank +: " RANK
                                                            " .*\\n +exitcode +: (?:-" SIGNAL "|" CODE ")",
     FORM_POLLED},
    /* PALS */
    {"^" NODE ": rank " RANK " (?:died from signal " SIGNAL "|exited with code " CODE ")"},
    /* Flux */
    {"rank " RANK " on host " NODE " (?:exited|failed)"},
    {"task " RANK " \\(host " NODE "\\): start failed"},
};

/* A rank's own last words, for when its launcher says nothing that can be trusted. */
static const Form handler = {"^\\[" NODE ":\\d+\\] Signal: [A-Za-z ]{1,40} \\(" SIGNAL "\\)"};

void first_failure_clear(FirstFailure *failure)
{
    g_free(failure->ranks);
    g_free(failure->node);
    *failure = (FirstFailure){0};
}

/* NULL if the group took no part. */
static char *group(const GMatchInfo *match, const char *name)
{
    g_autofree char *text = g_match_info_fetch_named(match, name);
    return text && *text ? g_steal_pointer(&text) : NULL;
}

static guint signal_of_words(const char *words)
{
    for (int number = 1; number < SIGRTMIN; number++)
        if (g_strcmp0(words, g_strsignal(number)) == 0)
            return (guint)number;
    return g_strcmp0(words, "Out Of Memory") == 0 ? SIGKILL : 0;
}

static FirstFailure read_notice(const char *output, const Form *form, const GMatchInfo *match)
{
    g_autofree char *signal = group(match, "signal");
    g_autofree char *words = group(match, "words");
    g_autofree char *code = group(match, "code");
    const gboolean unordered = form->kind == FORM_SRUN || form->kind == FORM_POLLED;
    int start = 0;
    g_match_info_fetch_pos(match, 0, &start, NULL);
    return (FirstFailure){.ranks = group(match, "ranks"),
                          .node = group(match, "node"),
                          .signal = signal  ? field_count(signal)
                                    : words ? signal_of_words(words)
                                            : 0,
                          .exit_code = code ? (guint8)g_ascii_strtoll(code, NULL, 10) : 0,
                          .aborted = form->kind == FORM_ABORT,
                          .doubtful = unordered,
                          .at = output + start};
}

/* `kills_from` is where KILL stops being news; NULL if it never does. */
static gboolean was_ended_from_outside(const FirstFailure *notice, const char *kills_from)
{
    const guint signal =
        notice->signal || notice->aborted ? notice->signal : signal_of_exit_code(notice->exit_code);
    return signal == SIGTERM || signal == SIGINT || signal == SIGHUP ||
           (signal == SIGKILL && kills_from && notice->at >= kills_from);
}

/* Replaces `first` with an earlier notice of this form. */
static void search_form(const char *output, const Form *form, const char *kills_from, FirstFailure *first)
{
    g_autoptr(GRegex) regex = output_pattern(form->pattern);
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match(regex, output, 0, &match);
    for (guint i = 0; i < NOTICE_LIMIT && g_match_info_matches(match); i++, g_match_info_next(match, NULL)) {
        g_auto(FirstFailure) notice = read_notice(output, form, match);
        if (first->at && first->at < notice.at)
            return;
        const gboolean vague = form->kind == FORM_SRUN && !notice.signal && !notice.exit_code;
        if (!vague && !was_ended_from_outside(&notice, kills_from)) {
            first_failure_clear(first);
            *first = notice;
            notice = (FirstFailure){0};
            return;
        }
    }
}

/* srun tells of every task's end, and so where each was. */
static char *node_of_task(const char *output, guint rank)
{
    g_autoptr(GRegex) regex = output_pattern(SRUN_TASKS);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(regex, output, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *tasks = group(match, "ranks");
        g_autoptr(RankSet) ranks = rankset_parse(tasks, NULL);
        if (ranks && rankset_contains(ranks, rank))
            return group(match, "node");
    }
    return NULL;
}

/* srun may tell of an exit before it passes on what that task wrote last. */
static void prefer_abort(const char *output, FirstFailure *first)
{
    g_auto(FirstFailure) later = {0};
    for (gsize i = 0; first->at && i < G_N_ELEMENTS(forms); i++)
        if (forms[i].kind == FORM_ABORT)
            search_form(output, &forms[i], NULL, &later);
    if (later.at && first->ranks && g_strcmp0(later.ranks, first->ranks) == 0 && !first->signal) {
        first->aborted = TRUE;
        first->exit_code = later.exit_code;
    }
}

FirstFailure first_failure_find(const char *output, gboolean stopped)
{
    const gboolean tasks_are_ranks = !output_find(output, INNER_LAUNCHERS);
    const char *kills_from = stopped ? output : output_find(output, STEP_STOPPED);
    FirstFailure first = {0};
    for (gsize i = 0; i < G_N_ELEMENTS(forms); i++)
        if (tasks_are_ranks || forms[i].kind != FORM_SRUN)
            search_form(output, &forms[i], kills_from, &first);
    if (!first.at)
        search_form(output, &handler, kills_from, &first);
    prefer_abort(output, &first);
    const char *peer_lost = first.doubtful ? output_find(output, OUTPUT_PEER_LOST) : NULL;
    first.doubtful =
        !first.aborted && peer_lost && peer_lost < first.at && (!first.signal || first.signal == SIGABRT);
    const char *job_stopped = output_find(output, JOB_STOPPED);
    if (job_stopped && first.at > job_stopped)
        first_failure_clear(&first);
    if (first.ranks && !first.node && tasks_are_ranks)
        first.node = node_of_task(first.at, field_count(first.ranks));
    return first;
}
