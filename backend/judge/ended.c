#include "backend/judge/ended.h"

#include "backend/judge/error_lines.h"
#include "backend/judge/first_failure.h"
#include "backend/judge/output_text.h"
#include "rmgr/base/signals.h"
#include "rmgr/base/text.h"

#include <signal.h>

enum {
    CANNOT_EXECUTE = 126,
    NOT_FOUND = 127,
};

/* What schedulers write in the output as they end a job or a step. */
static const struct {
    const char *pattern;
    EndKind kind;
} notices[] = {
    {"Detected \\d+ oom.kill event|: Out Of Memory$|Exceeded (job|step) memory limit|PBS: job killed: v?mem",
     END_OUT_OF_MEMORY},
    {"CANCELLED AT \\S+ DUE TO TIME LIMIT|PBS: job killed: (walltime|cput)", END_OUT_OF_TIME},
    {"Node failure on \\S+|CANCELLED AT \\S+ DUE TO NODE FAILURE", END_NODE_FAILED},
    {"CANCELLED AT \\S+ DUE TO PREEMPTION", END_PREEMPTED},
    {"\\*\\*\\* JOB \\S+ ON \\S+ CANCELLED AT \\S+ \\*", END_CANCELLED},
};

#define ALLOCATION_FAILED                                                                                    \
    "bad_alloc|MemoryError|[Oo]ut of memory|Cannot allocate memory|insufficient virtual memory"

/* What is known so far. */
typedef struct {
    const JobInfo *job;
    EndReport *report;
    FirstFailure failure;
} Inquiry;

static gboolean is_stopped(EndKind kind)
{
    return kind == END_CANCELLED || kind == END_OUT_OF_TIME || kind == END_NODE_FAILED ||
           kind == END_PREEMPTED;
}

static void append_signal(GString *out, guint signal)
{
    static const char *const meanings[NSIG] = {
        [SIGSEGV] = "a bad memory access, or a full stack",
        [SIGBUS] = "a bad memory access, or a full /dev/shm",
        [SIGABRT] = "an abort, a failed assertion or an uncaught exception",
        [SIGFPE] = "an arithmetic error",
        [SIGILL] = "an instruction that this processor lacks",
        [SIGKILL] = "from a person, a launcher, or the kernel when memory runs out",
        [SIGTERM] = "a request to end, as when a job is cancelled",
        [SIGINT] = "an interrupt",
        [SIGHUP] = "its terminal went away",
        [SIGPIPE] = "a write to a closed pipe",
        [SIGXCPU] = "over its limit of CPU time",
        [SIGXFSZ] = "over its limit of file size"};
    g_string_append_printf(out, "signal %s", signal_name((int)signal));
    if (signal < NSIG && meanings[signal])
        g_string_append_printf(out, " (%s)", meanings[signal]);
}

static void append_status(GString *out, guint exit_code, guint signal)
{
    if (signal) {
        append_signal(out, signal);
        return;
    }
    g_string_append_printf(out, "exit code %u", exit_code);
    if (signal_of_exit_code(exit_code))
        append_signal(g_string_append(out, ", which stands for "), signal_of_exit_code(exit_code));
    else if (exit_code == NOT_FOUND || exit_code == CANNOT_EXECUTE)
        g_string_append(out, exit_code == NOT_FOUND ? " (a command or library was not found)"
                                                    : " (a command could not be executed)");
}

static void append_failure(GString *out, const Inquiry *inquiry)
{
    const FirstFailure *failure = &inquiry->failure;
    const char *ranks = failure->ranks;
    g_string_append(out, !ranks ? "a rank" : strpbrk(ranks, ",-") ? "ranks " : "rank ");
    g_string_append_printf(out, "%s%s%s failed first", ranks ? ranks : "", failure->node ? " on " : "",
                           failure->node ? failure->node : "");
    if (failure->aborted)
        g_string_append_printf(out, ", by calling MPI_Abort with code %u", failure->exit_code);
    else if (failure->signal || failure->exit_code)
        append_status(g_string_append(out, ", with "), failure->exit_code, failure->signal);
}

static void append_outcome(GString *out, const Inquiry *inquiry)
{
    static const char *const phrases[END_KIND_COUNT] = {
        "it has ended",       "it completed",         "it failed",      "it was cancelled",
        "it ran out of time", "it ran out of memory", "it lost a node", "it was preempted"};
    const JobInfo *job = inquiry->job;
    const EndReport *report = inquiry->report;
    g_string_append(out, phrases[report->end.kind]);
    if (report->end.kind == END_NODE_FAILED && report->node)
        g_string_append_printf(out, ", %s,", report->node);
    if (job->nodes && job->started_at && job->ended_at >= job->started_at) {
        g_autofree char *time = text_duration((double)(job->ended_at - job->started_at));
        g_string_append_printf(out, " after %s", time);
    } else if (!job->nodes && report->end.kind != END_UNKNOWN) {
        g_string_append(out, " before it ran");
    }
    if (g_str_has_suffix(out->str, ","))
        g_string_truncate(out, out->len - 1);
}

static char *summarize(const Inquiry *inquiry)
{
    const JobInfo *job = inquiry->job;
    const EndKind kind = inquiry->report->end.kind;
    GString *out = g_string_new(NULL);
    append_outcome(out, inquiry);
    const gboolean tells_status = job->nodes && (job->end.exit_code || job->end.signal);
    if (inquiry->failure.at)
        append_failure(g_string_append(out, kind == END_COMPLETED ? ", but "
                                            : is_stopped(kind)    ? "; before that, "
                                                                  : ": "),
                       inquiry);
    else if (kind == END_FAILED && tells_status)
        append_status(g_string_append(out, ", with "), job->end.exit_code, job->end.signal);
    else if ((kind == END_FAILED || kind == END_UNKNOWN) && job->reason)
        g_string_append_printf(out, ": %s", job->reason);
    return g_string_free(out, FALSE);
}

static void add_record(const Inquiry *inquiry)
{
    const JobInfo *job = inquiry->job;
    GString *out = g_string_new("the scheduler says ");
    g_string_append(out, job->native_state ? job->native_state : job_state_name(job->state));
    if (job->reason)
        g_string_append_printf(out, " (%s)", job->reason);
    if (job->nodes)
        g_string_append_printf(out, ", on %s", job->nodes);
    g_autoptr(GDateTime) end = job->ended_at ? g_date_time_new_from_unix_local(job->ended_at) : NULL;
    g_autofree char *when = end ? g_date_time_format(end, ", at %Y-%m-%d %H:%M:%S") : NULL;
    g_ptr_array_add(inquiry->report->evidence, g_string_free(g_string_append(out, when ? when : ""), FALSE));
}

/* A step that a limit has ended leaves its job merely failed, or even completed. Returns the notice, or NULL.
 */
static const char *read_notices(EndReport *report, const char *output)
{
    const gboolean open = report->end.kind <= END_FAILED;
    for (gsize i = 0; i < G_N_ELEMENTS(notices); i++) {
        const char *at =
            open || notices[i].kind == report->end.kind ? output_find(output, notices[i].pattern) : NULL;
        if (at && report->end.kind != END_COMPLETED)
            report->end.kind = notices[i].kind;
        if (at)
            return at;
    }
    return NULL;
}

static char *failed_node_in(const char *text)
{
    const char *at = text ? output_find(text, "(?<=[Nn]ode failure on )[\\w.-]") : NULL;
    return at ? g_strndup(at, strcspn(at, " ,\n")) : NULL;
}

static void add_line_at(EndReport *report, const char *output, const char *at)
{
    char *line = output_copy_line(output_line_start(output, at));
    if (g_ptr_array_find_with_equal_func(report->lines, line, g_str_equal, NULL))
        g_free(line);
    else
        g_ptr_array_add(report->lines, line);
}

/* In newer PyTorch each line of a traceback names its rank, which the launcher's order of noticing cannot
 * outweigh. */
static void settle_doubt(Inquiry *inquiry, const char *exception)
{
    FirstFailure *failure = &inquiry->failure;
    g_ptr_array_add(inquiry->report->evidence,
                    g_strdup_printf("the launcher first tells of rank %s, but the order is in doubt: a rank "
                                    "had lost its peer by then",
                                    failure->ranks));
    const char *at = failure->at;
    const char *number =
        output_find(exception, OUTPUT_PEER_LOST) ? NULL : output_find(exception, "(?<=^\\[rank)\\d+\\]: ");
    first_failure_clear(failure);
    if (number)
        *failure = (FirstFailure){.ranks = g_strndup(number, strcspn(number, "]")), .at = at};
}

static void read_output(Inquiry *inquiry, const char *output)
{
    EndReport *report = inquiry->report;
    const char *notice = read_notices(report, output);
    inquiry->failure = first_failure_find(output, is_stopped(report->end.kind));
    if (report->end.kind == END_NODE_FAILED) {
        report->node = failed_node_in(output);
        first_failure_clear(&inquiry->failure); /* ranks that fail for the loss of their peers */
    }
    const char *failed = inquiry->failure.at;
    if (report->end.kind == END_COMPLETED && !failed && !notice)
        return;
    const char *end = failed ? failed : notice ? notice : output + strlen(output);
    if (!error_lines_add(output, end, report->lines))
        error_lines_add_last(output, end, report->lines);
    const char *last = report->lines->len ? report->lines->pdata[report->lines->len - 1] : "";
    if (report->end.kind == END_FAILED && output_find(last, ALLOCATION_FAILED))
        report->end.kind = END_OUT_OF_MEMORY;
    if (inquiry->failure.doubtful)
        settle_doubt(inquiry, last);
    else if (failed)
        add_line_at(report, output, failed);
    if (notice)
        add_line_at(report, output, notice);
}

/* Without NUL, and with a progress bar's carriage returns as ends of lines. */
static char *plain_text(const GString *output)
{
    GString *text = g_string_sized_new(output->len);
    for (gsize i = 0; i < output->len; i++) {
        const char byte = output->str[i];
        if (byte && !(byte == '\r' && output->str[i + 1] == '\n'))
            g_string_append_c(text, byte == '\r' ? '\n' : byte);
    }
    return g_string_free(text, FALSE);
}

static void name_node(Inquiry *inquiry, const char *down)
{
    const JobInfo *job = inquiry->job;
    EndReport *report = inquiry->report;
    const gboolean alone = job->nodes && !strpbrk(job->nodes, ",[");
    if (inquiry->failure.at && !inquiry->failure.node && alone)
        inquiry->failure.node = g_strdup(job->nodes);
    if (report->end.kind != END_NODE_FAILED)
        report->node = g_strdup(inquiry->failure.node);
    else if (!report->node)
        report->node = alone ? g_strdup(job->nodes) : failed_node_in(job->reason);
    if (report->end.kind == END_NODE_FAILED && down)
        g_ptr_array_add(report->evidence, g_strdup_printf("of its nodes, these are down now: %s", down));
}

EndReport *ended_explain(const JobInfo *job, const GString *output, const char *down)
{
    Inquiry inquiry = {job, end_report_new()};
    EndReport *report = inquiry.report;
    report->end = job->end;
    if (job->end.kind == END_UNKNOWN && job->state == JOB_ABORTED)
        report->end.kind = END_FAILED;
    g_autofree char *text = output ? plain_text(output) : NULL;
    if (text)
        read_output(&inquiry, text);
    add_record(&inquiry);
    name_node(&inquiry, down);

    const FirstFailure *failure = &inquiry.failure;
    const guint signal =
        failure->signal || failure->aborted ? failure->signal : signal_of_exit_code(failure->exit_code);
    if (failure->ranks || signal)
        report->end.signal = signal;
    else if (report->end.kind != END_FAILED || failure->at)
        report->end.signal = 0; /* the scheduler's or the launcher's own */
    else if (!report->end.signal)
        report->end.signal = signal_of_exit_code(job->end.exit_code);
    report->ranks = g_strdup(failure->ranks);
    report->summary = summarize(&inquiry);
    first_failure_clear(&inquiry.failure);
    return report;
}

char *waiting_reason(const JobInfo *job)
{
    if (job->explanation && job->reason)
        return g_strdup_printf("%s (%s)", job->explanation, job->reason);
    return g_strdup(job->explanation ? job->explanation
                    : job->reason    ? job->reason
                                     : "the scheduler gives no reason yet");
}

char *waiting_forecast(const JobInfo *job, gint64 now)
{
    g_autoptr(GDateTime) start =
        job->expected_start ? g_date_time_new_from_unix_local(job->expected_start) : NULL;
    if (job->state == JOB_HELD)
        return g_strdup("it does not start while it is held");
    if (!start)
        return g_strdup("the scheduler gives no time for its start");
    if (job->expected_start <= now)
        return g_strdup("the scheduler expects it to start at any moment");
    g_autofree char *wait = text_duration((double)(job->expected_start - now));
    g_autofree char *when = g_date_time_format(start, "%Y-%m-%d %H:%M");
    return g_strdup_printf("the scheduler expects it to start in %s, at %s", wait, when);
}
