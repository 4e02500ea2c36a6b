/* Takes the stacks of live processes without harming them. */
#pragma once

#include "backend/agent/capture/capture_risk.h"
#include "backend/inspect/replica/moment.h"
#include "backend/inspect/unwind/unwinder.h"
#include "backend/inspect/variables/memory_copy.h"

#include <sys/types.h>

/* The caches that all of a node's ranks share. */
typedef struct Capturer Capturer;

/* One process, with what is kept between its captures. */
typedef struct Tracee Tracee;

typedef struct {
    pid_t tid;
    char name[16];
    char state;      /* the kernel's letter, before the capture */
    glong syscall;   /* the call that it was blocked in, or -1; a restarted call keeps its first number */
    guint64 args[6]; /* of that call */
    gboolean holds_gil;
    gboolean awake;     /* it was running at the instant of the capture, whatever its state before */
    gboolean spared;    /* it was not stopped, though that would have shown more, for it may be moving data */
    Trace *trace;       /* NULL if this thread could not be read */
    MemoryCopy *memory; /* of the same instant; NULL unless the capture has `pages` */
} ThreadCapture;

typedef struct {
    Tracee *tracee;       /* in */
    gboolean all_threads; /* in */
    gboolean
        by_name; /* in: the user asked for stacks, so without perf events any running thread is stopped */
    const GArray *whole; /* in: pid_t of threads to take with all registers, where harmless; or NULL */
    Moment *moment;      /* in and out: the only thread to take, as if it were in `whole`; or NULL */
    /* in: NULL, unless variables are to be read. Then tid -> the set of pages to copy with that thread, which
     * is also taken whole. */
    GHashTable *pages;
    GArray *threads; /* out: ThreadCapture, the main one first */
    char *obstacle;  /* out: why stacks are absent or less than whole, with the cure; or NULL */
} Capture;

Capturer *capturer_new(void);
void capturer_free(Capturer *capturer);

Tracee *tracee_new(Capturer *capturer, pid_t pid, guint64 start_time);
void tracee_free(Tracee *tracee);

/* Its memory and mappings. Owned by the tracee. */
Target *tracee_target(Tracee *tracee);

/* A capture keeps only the mappings of code up to date. Pointers to the old mappings end here. */
void tracee_refresh_mappings(Tracee *tracee);

/* As unwinder_function_at. */
const Frame *tracee_function_at(Tracee *tracee, guint64 address);

/* As risk_of_stop, for a thread that the latest capture found asleep. */
StopRisk tracee_risk_of_stop(Tracee *tracee, pid_t tid);

Capturer *tracee_capturer(const Tracee *tracee);

/* Captures all at once. Returns within `timeout` seconds plus the unwinding, even for a process in D state,
 * provided that /proc/PID/maps can be read without blocking. */
void capture_run(Capturer *capturer, Capture *captures, guint count, double timeout);

/* Frees the outputs. */
void capture_clear(Capture *capture);

Unwinder *capturer_unwinder(const Capturer *capturer);

/* As unwinder_last_file. */
const char *capturer_last_file(const Capturer *capturer);

/* Whether some frames so far have names but no lines, because their debug information is large. */
gboolean capturer_lines_pending(const Capturer *capturer);

/* Reads that debug information, however long it takes, so that the next capture has the lines. */
void capturer_load_lines(Capturer *capturer);
