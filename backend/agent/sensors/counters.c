/* The kernel's counters of a process or thread. */
#include "backend/agent/sensors/sensor.h"
#include "backend/system/proc.h"

#include <unistd.h>

enum {
    FAMILY_LIMIT = 1024,
};

void sense_process(SensorInput *input)
{
    ProcStat stat;
    if (!proc_stat(input->pid, 0, &stat))
        return;
    observation_set_text(input->observation, FACT_NAME, stat.name);
    observation_set_number(input->observation, FACT_START_TIME, (gint64)stat.start_time);
    observation_set_number(input->observation, FACT_THREAD_COUNT, stat.thread_count);
    observation_set_number(input->observation, FACT_FAULTS, (gint64)stat.faults);
    observation_set_number(input->observation, FACT_PAGES, (gint64)stat.rss_pages);
}

static void read_status_number(const SensorInput *input, const char *name, Fact fact)
{
    g_autofree char *status = proc_read(input->pid, input->tid, "status", NULL);
    if (status)
        observation_set_number(input->observation, fact, proc_number(status, name, 0));
}

void sense_core_dump(SensorInput *input)
{
    read_status_number(input, "CoreDumping", FACT_DUMPING_CORE);
}

void sense_sleeps(SensorInput *input)
{
    read_status_number(input, "voluntary_ctxt_switches", FACT_SLEEPS);
}

void sense_schedule(SensorInput *input)
{
    const ProcSchedule schedule = proc_schedule(input->pid, input->tid);
    if (!schedule.turns)
        return;
    observation_set_number(input->observation, FACT_CPU, schedule.cpu);
    observation_set_number(input->observation, FACT_TURNS, schedule.turns);
}

void sense_turns_again(SensorInput *input)
{
    observation_set_number(input->observation, FACT_TURNS_LATER, proc_schedule(input->pid, input->tid).turns);
}

void sense_io(SensorInput *input)
{
    g_autofree char *text = proc_read(input->pid, input->tid, "io", NULL);
    if (!text)
        return;
    observation_set_number(input->observation, FACT_BYTES_READ, proc_number(text, "rchar", 0));
    observation_set_number(input->observation, FACT_BYTES_WRITTEN, proc_number(text, "wchar", 0));
    observation_set_number(input->observation, FACT_READS, proc_number(text, "syscr", 0));
    observation_set_number(input->observation, FACT_WRITES, proc_number(text, "syscw", 0));
    observation_set_number(input->observation, FACT_DISK_BYTES,
                           proc_number(text, "read_bytes", 0) + proc_number(text, "write_bytes", 0));
}

/* Of a process and its descendants. */
static void read_family(Observation *observation, pid_t pid, Fact cpu_fact, Fact bytes_fact)
{
    gint64 ticks = 0;
    gint64 bytes = 0;
    g_autoptr(GArray) family = g_array_append_val(g_array_new(FALSE, FALSE, sizeof(pid_t)), pid);
    for (guint i = 0; i < MIN(family->len, FAMILY_LIMIT); i++) {
        const pid_t member = g_array_index(family, pid_t, i);
        ProcStat stat;
        if (!proc_stat(member, 0, &stat))
            continue;
        g_autofree char *io = proc_read(member, 0, "io", NULL);
        g_autoptr(GArray) children = proc_children(member);
        ticks += (gint64)(stat.cpu + stat.child_cpu);
        bytes += proc_number(io, "wchar", 0) + proc_number(io, "read_bytes", 0);
        g_array_append_vals(family, children->data, children->len);
    }
    observation_set_number(observation, cpu_fact, ticks * 1000 / sysconf(_SC_CLK_TCK));
    observation_set_number(observation, bytes_fact, bytes);
}

void sense_family(SensorInput *input)
{
    read_family(input->observation, input->pid, FACT_FAMILY_CPU, FACT_FAMILY_BYTES);
}

void sense_holder_family(SensorInput *input)
{
    const pid_t holder = (pid_t)observation_number(input->observation, FACT_HOLDER);
    if (holder)
        read_family(input->observation, holder, FACT_HOLDER_CPU, FACT_HOLDER_BYTES);
}
