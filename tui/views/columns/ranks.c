#include "tui/views/columns.h"

#include "backend/judge/group_table.h"
#include "rmgr/base/text.h"

#include <math.h>

TEXT_COLUMN(node, Rank, host->name)
TEXT_COLUMN(program, Rank, program)
TEXT_COLUMN(cpus, Rank, cpus)

/* Defines key_NAME from a member of the rank. Shared strings and stacks are told apart by address. */
#define RANK_KEY(name, member)                                                                               \
    static guint64 key_##name(gconstpointer row)                                                             \
    {                                                                                                        \
        return (guintptr)((const Rank *)row)->member;                                                        \
    }

RANK_KEY(rank, number)
RANK_KEY(step, step)
RANK_KEY(node, host)
RANK_KEY(pid, pid)
RANK_KEY(program, program)
RANK_KEY(state, look.state)
RANK_KEY(cpu, cpu_percent)
RANK_KEY(rss, rss_kb)
RANK_KEY(threads, thread_count)
RANK_KEY(cpus, cpus)
RANK_KEY(stack, look.stack)

static gboolean has_ended(gconstpointer row)
{
    return rank_state_ended(rank_state(row));
}

static gboolean is_stale(gconstpointer row)
{
    return ((const Rank *)row)->host->contact == CONTACT_LOST && !has_ended(row);
}

static Tone tone_measure(gconstpointer row)
{
    return is_stale(row) ? TONE_FAINT : TONE_PLAIN;
}

static void format_rank(gconstpointer row, G_GNUC_UNUSED const ColumnContext *context, GString *out)
{
    g_string_append_printf(out, "%u", ((const Rank *)row)->number);
}

static void format_step(gconstpointer row, const ColumnContext *context, GString *out)
{
    if (context->several_steps)
        g_string_append(out, ((const Rank *)row)->step->id);
}

static void format_pid(gconstpointer row, G_GNUC_UNUSED const ColumnContext *context, GString *out)
{
    g_string_append_printf(out, "%d", ((const Rank *)row)->pid);
}

static void format_state(gconstpointer row, G_GNUC_UNUSED const ColumnContext *context, GString *out)
{
    g_string_append(out, rank_state_name(rank_state(row)));
}

static Tone tone_state(gconstpointer row)
{
    return rank_state_tone(rank_state(row));
}

static guint64 key_age(gconstpointer row)
{
    return is_stale(row) ? G_MAXUINT32 - (guint32)((const Rank *)row)->host->heard_at : 0;
}

static void format_age(gconstpointer row, const ColumnContext *context, GString *out)
{
    if (is_stale(row))
        column_append_age(out, context->model, ((const Rank *)row)->host->heard_at);
}

static Tone tone_age(G_GNUC_UNUSED gconstpointer row)
{
    return TONE_BAD;
}

static void format_cpu(gconstpointer row, G_GNUC_UNUSED const ColumnContext *context, GString *out)
{
    if (!has_ended(row))
        g_string_append_printf(out, "%u", ((const Rank *)row)->cpu_percent);
}

/* One more than the percentage; 0 while that is not known. */
static guint64 key_wait(gconstpointer row)
{
    const Life *life = &((const Rank *)row)->life;
    return life->timed_looks < WAITING_LOOKS_NEEDED || has_ended(row)
               ? 0
               : (guint64)lround(100 * life_waiting(life)) + 1;
}

static void format_wait(gconstpointer row, G_GNUC_UNUSED const ColumnContext *context, GString *out)
{
    if (key_wait(row))
        g_string_append_printf(out, "%u", (guint)key_wait(row) - 1);
}

static guint64 key_history(gconstpointer row)
{
    guint sum = 0;
    for (guint i = 0; i < CPU_HISTORY_LENGTH; i++)
        sum += ((const Rank *)row)->cpu_history[i];
    return sum;
}

static void format_history(gconstpointer row, const ColumnContext *context, GString *out)
{
    static const char *const bars[][8] = {{"_", ".", ".", "-", "-", "=", "=", "#"},
                                          {"▁", "▂", "▃", "▃", "▄", "▅", "▆", "▆"}};
    for (guint i = 0; i < CPU_HISTORY_LENGTH && !has_ended(row); i++)
        g_string_append(
            out, bars[context->unicode != FALSE][MIN((((const Rank *)row)->cpu_history[i] + 10) / 14, 7)]);
}

static Tone tone_history(gconstpointer row)
{
    return is_stale(row) ? TONE_FAINT : TONE_GOOD;
}

static void format_rss(gconstpointer row, G_GNUC_UNUSED const ColumnContext *context, GString *out)
{
    g_autofree char *text = has_ended(row) ? NULL : text_kilobytes(key_rss(row));
    column_append(out, text);
}

static void format_threads(gconstpointer row, G_GNUC_UNUSED const ColumnContext *context, GString *out)
{
    if (key_threads(row) && !has_ended(row))
        g_string_append_printf(out, "%u", (guint)key_threads(row));
}

static GpuShare share_of(gconstpointer row)
{
    const Rank *rank = row;
    return gpus_share_of(has_ended(row) ? NULL : rank->host->gpus, rank->pid);
}

static guint64 key_gpu(gconstpointer row)
{
    const Gpu *gpu = share_of(row).main;
    return gpu ? gpu->index + 1ULL : 0;
}

static void format_gpu(gconstpointer row, G_GNUC_UNUSED const ColumnContext *context, GString *out)
{
    const Rank *rank = row;
    g_autofree char *indexes = has_ended(row) ? NULL : gpus_indexes_of(rank->host->gpus, rank->pid);
    column_append(out, indexes);
}

/* One more than the figure, so that 0 is none. */
static guint64 key_gpu_use(gconstpointer row)
{
    const Gpu *gpu = share_of(row).main;
    return gpu ? (guint64)(gpu->percent - GPU_UNKNOWN) : 0;
}

static void format_gpu_use(gconstpointer row, G_GNUC_UNUSED const ColumnContext *context, GString *out)
{
    if (key_gpu_use(row))
        g_string_append_printf(out, "%d", share_of(row).main->percent);
}

static guint64 key_gpu_memory(gconstpointer row)
{
    const gint64 megabytes = share_of(row).memory_mb;
    return megabytes > 0 ? (guint64)megabytes * 1024 : 0;
}

static void format_gpu_memory(gconstpointer row, G_GNUC_UNUSED const ColumnContext *context, GString *out)
{
    g_autofree char *text = key_gpu_memory(row) ? text_kilobytes(key_gpu_memory(row)) : NULL;
    column_append(out, text);
}

/* A static or shared string, so that its address is a key. */
static const char *where_of(const Rank *rank)
{
    const Look *look = &rank->look;
    if (look->marks & (MARK_DUMPING_CORE | MARK_CRASHED))
        return look->marks & MARK_DUMPING_CORE ? "dumping core" : "crashed";
    if (look->stack && look->stack->call)
        return look->stack->class->call->function;
    if (look->wait != WAIT_NONE)
        return wait_label(look->wait);
    if (look->stack)
        return look->state == RANK_STOPPED || has_ended(rank) ? "" : "computing";
    return look->obstacle ? "no stack" : "";
}

static guint64 key_where(gconstpointer row)
{
    return (guintptr)where_of(row);
}

static void format_where(gconstpointer row, G_GNUC_UNUSED const ColumnContext *context, GString *out)
{
    g_string_append(out, where_of(row));
}

static Tone tone_where(gconstpointer row)
{
    const Look *look = &((const Rank *)row)->look;
    if (look->marks & (MARK_DUMPING_CORE | MARK_CRASHED))
        return TONE_BAD;
    if (is_stale(row) || has_ended(row))
        return TONE_FAINT;
    return look->stack && look->stack->call ? TONE_CALL : look->wait != WAIT_NONE ? TONE_WARNING : TONE_PLAIN;
}

static const RankSet *absentees_of(const Rank *rank)
{
    const GArray *all = rank->step->verdict ? rank->step->verdict->absences : NULL;
    for (guint i = 0; all && i < all->len; i++)
        if (rankset_contains(g_array_index(all, Absence, i).waiting, rank->number))
            return g_array_index(all, Absence, i).absent;
    return NULL;
}

static void format_waits_for(gconstpointer row, G_GNUC_UNUSED const ColumnContext *context, GString *out)
{
    const MpiState *state = is_stale(row) ? NULL : ((const Rank *)row)->look.mpi;
    if (!state && (is_stale(row) || !group_state_of(row)))
        return;
    g_autoptr(RankSet) peers = rankset_new();
    gboolean any = FALSE;
    for (guint i = 0; state && i < state->messages->len; i++) {
        const Envelope *message = &g_array_index(state->messages, Envelope, i);
        any |= message->awaited && message->peer == VALUE_ANY;
        if (message->awaited && message->peer >= 0)
            rankset_add(peers, (guint)message->peer);
    }
    const RankSet *absent = absentees_of(row);
    g_autofree char *numbers = rankset_format_brief(absent ? absent : peers, RANKSET_BRIEF);
    g_string_append_printf(out, "%s%s%s", numbers, any && *numbers ? "," : "", any ? "any" : "");
}

static guint64 key_waits_for(gconstpointer row)
{
    const MpiState *state = is_stale(row) ? NULL : ((const Rank *)row)->look.mpi;
    return !is_stale(row) && absentees_of(row) ? (guintptr)absentees_of(row) : (guintptr)state;
}

/* The user's own innermost frame; in a program with none, the innermost of all. */
static const Frame *frame_of(const Rank *rank)
{
    const Stack *stack = rank->look.stack;
    if (!stack || stack->user || stack->call || stack->depth == 0)
        return stack ? stack->user : NULL;
    return &stack->frames[stack->depth - 1];
}

static void format_function(gconstpointer row, G_GNUC_UNUSED const ColumnContext *context, GString *out)
{
    const Frame *frame = frame_of(row);
    column_append(out, frame ? frame->function : NULL);
}

static void format_line(gconstpointer row, G_GNUC_UNUSED const ColumnContext *context, GString *out)
{
    const Frame *frame = frame_of(row);
    g_autofree char *place = frame ? frame_place(frame) : NULL;
    column_append(out, place);
}

/* clang-format off */
const Column rank_columns[] = {
    {"step", "STEP", "its step, while the job has several",
     .format = format_step, .key = key_step, .by_text = TRUE},
    {"rank", "RANK", "its number, as MPI_Comm_rank gives it",
     .right = TRUE, .format = format_rank, .key = key_rank},
    {"node", "NODE", "where it runs",
     .width = 8, .searched = TRUE, .format = format_node, .key = key_node, .by_text = TRUE},
    {"pid", "PID", "its process on that node",
     .priority = 3, .right = TRUE, .format = format_pid, .key = key_pid},
    {"program", "PROGRAM", "the program that it runs",
     .width = 10, .priority = 6, .searched = TRUE, .format = format_program, .key = key_program,
     .by_text = TRUE},
    {"state", "STATE", "init, launched, running, stopped, finalized, terminated, aborted or unknown",
     .searched = TRUE, .format = format_state, .key = key_state, .tone = tone_state},
    {"age", "AGE", "how old the row is, once its node has stopped answering",
     .right = TRUE, .descending = TRUE, .format = format_age, .key = key_age, .tone = tone_age},
    {"cpu", "CPU%", "processor use; 100 is one core",
     .priority = 2, .right = TRUE, .descending = TRUE, .format = format_cpu, .key = key_cpu,
     .tone = tone_measure},
    {"wait", "WAIT%", "the share of the last 32 looks that found it waiting, whether it spun or slept",
     .priority = 2, .needs = DEPTH_LIFE, .right = TRUE, .live = TRUE, .descending = TRUE, .format = format_wait,
     .key = key_wait, .tone = tone_measure},
    {"history", "HISTORY", "processor use at the last eight looks",
     .priority = 5, .live = TRUE, .descending = TRUE, .format = format_history, .key = key_history,
     .tone = tone_history},
    {"rss", "RSS", "resident memory",
     .priority = 4, .right = TRUE, .descending = TRUE, .format = format_rss, .key = key_rss,
     .tone = tone_measure},
    {"gpu", "GPU", "the GPUs on which it has memory, the one with the most first",
     .width = 3, .priority = 3, .format = format_gpu, .key = key_gpu},
    {"gpu-use", "GPU%", "how busy that GPU is, with anyone's work; waiting for other GPUs counts as busy",
     .priority = 2, .right = TRUE, .descending = TRUE, .format = format_gpu_use, .key = key_gpu_use},
    {"gpu-memory", "GMEM", "its memory on GPUs",
     .priority = 4, .right = TRUE, .descending = TRUE, .format = format_gpu_memory, .key = key_gpu_memory},
    {"threads", "THR", "how many threads it has",
     .priority = 7, .right = TRUE, .descending = TRUE, .format = format_threads, .key = key_threads,
     .tone = tone_measure},
    {"cpus", "CPUS", "the processors that it is bound to",
     .width = 8, .priority = 8, .format = format_cpus, .key = key_cpus, .by_text = TRUE},
    {"where", "WHERE", "the communication call that it is in, or what it waits for",
     .width = 14, .needs = DEPTH_STACKS, .searched = TRUE, .format = format_where, .key = key_where,
     .by_text = TRUE, .function = TRUE, .tone = tone_where},
    {"waits-for", "WAITS FOR", "the ranks that its call waits for, while the job hangs",
     .width = 9, .priority = 1, .needs = DEPTH_LIFE, .format = format_waits_for, .key = key_waits_for,
     .by_text = TRUE, .tone = tone_measure},
    {"function", "FUNCTION", "the innermost function of the program's own code",
     .width = 16, .priority = 1, .needs = DEPTH_STACKS, .searched = TRUE, .format = format_function,
     .key = key_stack, .by_text = TRUE, .function = TRUE, .tone = tone_measure},
    {"line", "LINE", "that function's file and line, or its module",
     .width = 14, .priority = 1, .needs = DEPTH_STACKS, .searched = TRUE, .format = format_line,
     .key = key_stack, .by_text = TRUE, .tone = tone_measure},
    {NULL},
};
/* clang-format on */
