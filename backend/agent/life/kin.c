#include "backend/agent/life/kin.h"

#include "backend/agent/life/holder.h"
#include "backend/agent/life/pose.h"
#include "backend/system/proc.h"

#include <unistd.h>

enum {
    CLOSE_CHILDREN = 16,
    CLOSE_GENERATIONS = 3,
    FAMILY_LIMIT = 1024,
    BUSY_PERCENT = 3,
    BUSY_BYTES = 16 * 1024,
};

static const double capture_seconds = 0.3;

/* Of a process and its descendants. */
typedef struct {
    guint64 ticks;
    gint64 bytes;
    gint64 time; /* 0 before the first reading */
} Effort;

typedef struct {
    pid_t pid;
    guint64 start_time;
    Effort effort;
    LifeProbe *probe; /* with the tracee, NULL unless it is looked at closely */
    Tracee *tracee;
    Look look;
    char *place;
} Child;

struct Kin {
    pid_t pid;
    guint generation;
    GPtrArray *children; /* NULL before the first look */
    pid_t holder;
    Effort holder_effort;
};

static void child_free(gpointer data)
{
    Child *child = data;
    if (!child)
        return;
    g_clear_pointer(&child->probe, life_probe_free);
    tracee_free(child->tracee);
    look_clear(&child->look);
    g_free(child->place);
    g_free(child);
}

Kin *kin_new(pid_t pid, guint generation)
{
    return g_memdup2(&(Kin){.pid = pid, .generation = generation}, sizeof(Kin));
}

void kin_free(Kin *kin)
{
    g_clear_pointer(&kin->children, g_ptr_array_unref);
    g_free(kin);
}

static Effort effort_of(pid_t pid)
{
    Effort effort = {.time = g_get_monotonic_time()};
    g_autoptr(GArray) family = g_array_append_val(g_array_new(FALSE, FALSE, sizeof(pid_t)), pid);
    for (guint i = 0; i < MIN(family->len, FAMILY_LIMIT); i++) {
        const pid_t member = g_array_index(family, pid_t, i);
        ProcStat stat;
        if (!proc_stat(member, 0, &stat))
            continue;
        g_autofree char *io = proc_read(member, 0, "io", NULL);
        g_autoptr(GArray) children = proc_children(member);
        effort.ticks += stat.cpu + stat.child_cpu;
        effort.bytes += proc_number(io, "wchar", 0) + proc_number(io, "read_bytes", 0);
        g_array_append_vals(family, children->data, children->len);
    }
    return effort;
}

/* A single tick may be charged to a process that only woke. */
static gboolean is_busy(Effort *effort, pid_t pid)
{
    const Effort before = *effort;
    *effort = effort_of(pid);
    const double ticks = (double)(effort->time - before.time) / G_USEC_PER_SEC * (double)sysconf(_SC_CLK_TCK);
    const double used = (double)effort->ticks - (double)before.ticks;
    return before.time &&
           (used > MAX(1, ticks * BUSY_PERCENT / 100) || effort->bytes - before.bytes >= BUSY_BYTES);
}

gboolean kin_holder_is_busy(Kin *kin, pid_t holder)
{
    if (holder != kin->holder)
        kin->holder_effort = (Effort){0};
    kin->holder = holder;
    return holder && is_busy(&kin->holder_effort, holder);
}

static Child *take_child(GPtrArray *children, pid_t pid, guint64 start_time)
{
    for (guint i = 0; children && i < children->len; i++) {
        const Child *child = children->pdata[i];
        if (child->pid == pid && child->start_time == start_time)
            return g_ptr_array_steal_index_fast(children, i);
    }
    return NULL;
}

/* Returns whether a child has begun or ended. */
static gboolean list_children(Kin *kin)
{
    g_autoptr(GPtrArray) before = g_steal_pointer(&kin->children);
    g_autoptr(GArray) pids = proc_children(kin->pid);
    kin->children = g_ptr_array_new_with_free_func(child_free);
    gboolean begun = FALSE;
    for (guint i = 0; i < MIN(pids->len, FAMILY_LIMIT); i++) {
        const pid_t pid = g_array_index(pids, pid_t, i);
        ProcStat stat;
        if (!proc_stat(pid, 0, &stat) || stat.state == 'Z')
            continue;
        Child *child = take_child(before, pid, stat.start_time);
        begun |= !child;
        g_ptr_array_add(kin->children,
                        child ? child : g_memdup2(&(Child){pid, stat.start_time}, sizeof(Child)));
    }
    return before && (begun || before->len);
}

static void look_closely(const Kin *kin, Child *child, Capturer *capturer)
{
    if (!child->probe) {
        child->probe = life_probe_new_descendant(child->pid, kin->generation + 1);
        child->tracee = tracee_new(capturer, child->pid, child->start_time);
    }
    Capture capture = {.tracee = child->tracee};
    life_probe_prepare(child->probe, &capture);
    capture_run(capturer, &capture, 1, capture_seconds);
    look_clear(&child->look);
    life_probe_look(child->probe, &capture, DEPTH_LIFE, &child->look);
    g_clear_pointer(&child->place, g_free);
    if (capture.threads->len) {
        const ThreadCapture *thread = &g_array_index(capture.threads, ThreadCapture, 0);
        const Pose pose = pose_of(thread);
        child->place = pose_place(&pose);
        child->look.state = thread->state == 'T' ? RANK_STOPPED : RANK_RUNNING;
    }
    capture_clear(&capture);
}

KinChange kin_compare_children(Kin *kin, Capturer *capturer)
{
    const gboolean turnover = list_children(kin);
    KinChange change = {.moved = turnover && capturer, .thorough = TRUE};
    for (guint i = 0; i < kin->children->len && !change.moved; i++) {
        Child *child = kin->children->pdata[i];
        if (!capturer || i >= CLOSE_CHILDREN || kin->generation >= CLOSE_GENERATIONS) {
            change.moved = is_busy(&child->effort, child->pid);
            continue;
        }
        look_closely(kin, child, capturer);
        change.moved = child->look.moved != 0;
        change.thorough &= (child->look.marks & MARK_THOROUGH) != 0;
        change.marks |=
            child->look.state == RANK_STOPPED ? 0 : child->look.marks & (MARK_LONG_SLEEP | MARK_FAINT);
    }
    return change;
}

/* Idle workers listen for work; the one that does anything else is the likelier cause. */
static int likelihood(const Child *child, pid_t wanted)
{
    const WaitKind wait = child->look.wait;
    if (!child->place)
        return 0;
    if (child->pid == wanted || child->look.marks & MARK_LONG_SLEEP)
        return 4;
    return wait == WAIT_PIPE || wait == WAIT_POLL || wait == WAIT_SOCKET ? 1
           : child->look.marks & MARK_SHARED                             ? 2
                                                                         : 3;
}

char *kin_describe_child(const Kin *kin, pid_t wanted)
{
    const Child *best = NULL;
    for (guint i = 0; kin->children && i < kin->children->len; i++)
        if (likelihood(kin->children->pdata[i], wanted) > (best ? likelihood(best, wanted) : 0))
            best = kin->children->pdata[i];
    if (!best)
        return NULL;
    g_autofree char *label = process_label(best->pid);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "its child, %s", label);
    if (best->look.state == RANK_STOPPED)
        g_string_append(text, ", which is stopped");
    else if (*best->place)
        g_string_append_printf(text, ", which is%s", best->place);
    if (best->look.wait_detail)
        g_string_append_printf(text, ", waiting for %s", best->look.wait_detail);
    else if (best->look.wait != WAIT_NONE)
        g_string_append_printf(text, " (%s)", wait_label(best->look.wait));
    return g_string_free(text, FALSE);
}
