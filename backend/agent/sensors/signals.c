/* Signals that a process is handling, or expects. */
#include "backend/agent/sensors/sensor.h"
#include "backend/inspect/unwind/processor.h"
#include "backend/system/proc.h"

#include <signal.h>

static guint64 bit_of(int signal)
{
    return G_GUINT64_CONSTANT(1) << (signal - 1);
}

static guint64 read_signals(const SensorInput *input, const char *field)
{
    g_autofree char *status = proc_read(input->pid, input->tid, "status", NULL);
    g_autofree char *set = proc_field(status, field);
    return set ? g_ascii_strtoull(set, NULL, 16) : 0;
}

/* The kernel blocks a signal while its handler runs, along with any others that the handler's mask names. */
static gboolean handles_fatal_signal(const SignalFrame *frame, const SensorInput *input)
{
    const guint64 fatal =
        bit_of(SIGSEGV) | bit_of(SIGBUS) | bit_of(SIGFPE) | bit_of(SIGILL) | bit_of(SIGABRT);
    if (frame->number)
        return (bit_of(frame->number) & fatal) != 0;
    const guint64 added = read_signals(input, "SigBlk") & ~frame->blocked;
    return added & fatal && (frame->faulted || !(added & ~fatal));
}

void sense_fatal_signal(SensorInput *input)
{
    const Trace *trace = input->position.kind == POSITION_UNREAD ? NULL : input->thread->trace;
    gboolean aborted = FALSE;
    gboolean handling = FALSE;
    for (guint i = 0; trace && i < trace->stack->depth; i++) {
        const Frame *frame = &trace->stack->frames[i];
        aborted |= g_str_has_suffix(frame->function, "abort") && frame->role != ROLE_USER;
        if (!(frame->flags & FRAME_SIGNAL))
            continue;
        const SignalFrame saved = processor_read_signal_frame(trace, trace->sites[i].sp);
        handling |= aborted || handles_fatal_signal(&saved, input);
    }
    if (trace)
        observation_set_number(input->observation, FACT_FATAL_SIGNAL, handling);
}

/* A program that catches SIGALRM probably has an alarm set, which /proc does not show. */
void sense_alarm(SensorInput *input)
{
    g_autofree char *timers = proc_read(input->pid, 0, "timers", NULL);
    observation_set_number(input->observation, FACT_ALARM,
                           (timers && *timers) || read_signals(input, "SigCgt") & bit_of(SIGALRM));
}
