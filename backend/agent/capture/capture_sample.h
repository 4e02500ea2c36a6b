/* A copy of one thread's registers and stack, and two of the three ways to take it; see capture_perf.h. */
#pragma once

#include "backend/inspect/python/python.h"
#include "backend/inspect/replica/moment.h"
#include "backend/inspect/unwind/processor.h"
#include "backend/inspect/variables/memory_copy.h"

#include <signal.h>

#define TURN_TRACER_NAME "ranktop-turn"

enum {
    TRACER_WAKE_SIGNAL = SIGURG, /* otherwise ignored, as by default */
};

typedef enum {
    SAMPLE_AGAIN,   /* not taken yet: the thread moved, or another agent held it */
    SAMPLE_RUNNING, /* to be taken in another way than as it lies */
    SAMPLE_TAKEN,
    SAMPLE_IN_KERNEL, /* it runs, but in no code of its own that a perf event could catch */
    SAMPLE_SPARED,    /* only a stop would do, and that could cost it data */
    SAMPLE_GONE,
    SAMPLE_REFUSED, /* see `error` */
} SampleResult;

typedef enum {
    TAKEN_ASLEEP,  /* with few registers */
    TAKEN_RUNNING, /* with the general ones */
    TAKEN_HELD,    /* with the floating-point ones too */
} SampleWay;

typedef struct {
    pid_t pid;
    pid_t tid;
    Target *target;       /* its mappings bound the copy; they may be out of date */
    Python *python;       /* its interpreter, or NULL */
    gboolean only_asleep; /* it may not be stopped once it has woken */
    Moment *moment;       /* to fill in while it is stopped, or NULL */
    gboolean wants_memory;
    GHashTable *pages; /* that `memory` is to hold; may be NULL */
    SampleResult result;
    int error;

    char name[16];
    char state;
    pid_t tracer;
    guint64 code_size; /* of the process; it changes when a library is loaded */

    guint64 turns; /* counted before the status is read */
    glong syscall;
    guint64 args[SYSCALL_ARGUMENT_COUNT];
    SampleWay way;
    Registers registers;
    guint64 vector_hash;
    guint64 copy_address;
    GBytes *copy;
    PythonThread *python_frames;
    MemoryCopy *memory; /* what is known to be of the same instant as the registers */
} Sample;

/* Reads the name, state, tracer and code size. FALSE, with the result set, if the thread has ended. */
gboolean sample_read_status(Sample *sample);

/* How often it has been on a processor, or 0 if that is unknown just now. */
guint64 sample_count_turns(const Sample *sample);

/* Takes a thread that is off the processor without touching it, if it has had no turn since `turns`. */
void sample_take_asleep(Sample *sample);

/* Whether that system call resumes exactly after an interrupt. A negative number stands for none. */
gboolean syscall_is_resumable(glong number);

/* Whether, right now, an interrupt would go unnoticed: the thread runs, or is in a call that resumes exactly.
 * Without a target, it trusts the addresses that the call was given. */
gboolean sample_may_interrupt(const Sample *sample);

/* Copies the stack that `registers` point to, and the Python frames. */
void sample_copy_stack(Sample *sample);

/* After sample_copy_stack of a thread that runs on: puts in what lay from its stack pointer up when the
 * registers were taken. */
void sample_overlay_stack(Sample *sample, const void *bytes, gsize size);

/* Interrupts these Samples' threads all at once, and releases each as soon as it is copied. One that has not
 * stopped by `deadline`, on the monotonic clock, is released and keeps its result. */
void samples_take_held(GPtrArray *samples, gint64 deadline);

/* Whether this tracer is none, has gone, or is an agent in samples_take_held. */
gboolean tracer_is_brief(pid_t tracer);

/* The same, or an agent that follows one turn of a loop. */
gboolean tracer_is_agent(pid_t tracer);

/* Names the calling thread, and lets only TRACER_WAKE_SIGNAL reach it, to end its waits. */
void tracer_prepare_thread(const char *name);
