#include "backend/agent/profile/kernel_time.h"

#include "backend/system/proc.h"

/* Seconds. The costs are generous, so that a counter which explains too little of a gap is surely not its
 * cause. */
static const double BYTE_COST = 2e-8;
static const double CALL_COST = 5e-6;
static const double FAULT_COST = 4e-6;
static const double MEMORY = 1;
static const double LONG_GAP = 0.025;

static void read_counters(KernelTime *kernel)
{
    g_autofree char *io = proc_read(kernel->pid, kernel->tid, "io", NULL);
    ProcStat stat = {0};
    proc_stat(kernel->pid, kernel->tid, &stat);
    kernel->bytes = proc_figure(io, "rchar:") + proc_figure(io, "wchar:");
    kernel->stored_bytes = proc_figure(io, "read_bytes:") + proc_figure(io, "write_bytes:");
    kernel->calls = proc_figure(io, "syscr:") + proc_figure(io, "syscw:");
    kernel->faults = (double)stat.faults;
}

void kernel_time_init(KernelTime *kernel, pid_t pid, pid_t tid)
{
    *kernel = (KernelTime){pid, tid, PLACE_NONE, PLACE_NONE, PLACE_NONE};
    read_counters(kernel);
}

static gboolean is_of_kind(Place place, TimeKind kind)
{
    return place != PLACE_NONE && place_kind(place) == kind;
}

void kernel_time_note(KernelTime *kernel, Place place, gboolean running, double now)
{
    const gboolean communicates = is_of_kind(place, TIME_COMMUNICATION);
    kernel->communicates |= communicates;
    kernel->last = running ? place : kernel->last;
    if (communicates || (running && is_of_kind(place, TIME_IDLE))) {
        kernel->entry = place;
        kernel->entry_at = now;
    } else if (is_of_kind(place, TIME_IO)) {
        kernel->io = place;
        kernel->io_at = now;
    }
}

/* Messages over TCP are reads and writes too. */
static gboolean was_on_files(const KernelTime *kernel, const KernelTime *before, double seconds, Place next)
{
    if ((kernel->stored_bytes - before->stored_bytes) * BYTE_COST >= seconds)
        return TRUE;
    const double explained =
        (kernel->bytes - before->bytes) * BYTE_COST + (kernel->calls - before->calls) * CALL_COST;
    const gboolean near_messages =
        is_of_kind(kernel->last, TIME_COMMUNICATION) || is_of_kind(next, TIME_COMMUNICATION);
    return explained >= seconds && (!kernel->communicates || (seconds >= LONG_GAP && !near_messages));
}

Place kernel_time_place(KernelTime *kernel, PlaceTable *places, double seconds, Place next, double now)
{
    const KernelTime before = *kernel;
    read_counters(kernel);
    if (was_on_files(kernel, &before, seconds, next))
        return kernel->io != PLACE_NONE && now - kernel->io_at < MEMORY
                   ? kernel->io
                   : place_table_between(places, kernel->last, next == PLACE_NONE ? kernel->last : next,
                                         TIME_IO);
    const gboolean faulted = (kernel->faults - before.faults) * FAULT_COST >= seconds;
    if (!faulted && kernel->entry != PLACE_NONE && now - kernel->entry_at < MEMORY)
        return kernel->entry;
    const Place near = next == PLACE_NONE ? kernel->last : next;
    return near != PLACE_NONE ? near : place_table_between(places, near, near, TIME_COMPUTE);
}
