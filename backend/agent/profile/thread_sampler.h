/* Samples one thread without ever stopping it: through a perf event while it runs, and as it lies while it
 * sleeps. */
#pragma once

#include "backend/agent/capture/capture_target.h"
#include "backend/agent/profile/kernel_time.h"
#include "backend/agent/profile/thread_times.h"

enum {
    LAZY_TICK_PERIODS = 4, /* of samples, which a roomy ring holds with time to spare */
};

/* What all the threads of a node's profile share. */
typedef struct {
    PlaceTable *places;
    Unwinder *unwinder; /* NULL where perf events are refused */
    double period;      /* seconds between samples */
    int wakeups;        /* an epoll descriptor; each event's pointer is the ThreadSampler that has a sample */
    guint timers;       /* that are open */
    double tick;        /* seconds between ticks; at least the period */
    gboolean needs_ticks; /* set when a tick sees what no timer could: a sleep, or time in the kernel */
} Sampling;

typedef struct {
    ThreadTimes times;
    pid_t tid;
    gboolean gone;

    /* Its own. */
    Sampling *sampling;
    LiveTarget *live;
    int schedule_fd, syscall_fd, timer_fd;
    struct perf_event_mmap_page *ring; /* NULL without a timer */
    double period;                     /* of the timer */
    double counted;                    /* by the timer, in seconds, as far as that has been placed */
    double sampled_at;
    double starved_for; /* seconds in which it has lately been ready, and has had hardly any CPU */
    gboolean overflowed;
    gboolean asleep;
    Place asleep_at;
    KernelTime kernel;
} ThreadSampler;

/* Both arguments must outlive it. */
ThreadSampler *thread_sampler_new(Sampling *sampling, LiveTarget *live, pid_t tid);
void thread_sampler_free(ThreadSampler *thread);

/* Reads the kernel's totals, and returns the seconds since the time before. */
double thread_sampler_count(ThreadSampler *thread);

/* Call it about once in `tick` seconds. */
void thread_sampler_tick(ThreadSampler *thread);

/* Takes in what its timer has sampled. */
void thread_sampler_drain(ThreadSampler *thread);

/* For a thread that was found with this stack, asleep in that call. */
Place place_of_sleeper(PlaceTable *places, pid_t pid, Stack *stack, glong call, guint64 first_argument);

/* Seconds on the monotonic clock. */
double sampling_now(void);
