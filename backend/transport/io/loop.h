/* Many small tasks behind one GLib source and one epoll descriptor, so that idle nodes cost nothing.
 * Tasks run in the order woken, for a few milliseconds a turn of the main loop. A reader that wakes the
 * consumer of its bytes before it wakes itself therefore never runs ahead of it. */
#pragma once

#include "backend/system/errand.h"

typedef struct Loop Loop;
typedef void (*TaskRun)(gpointer data);

/* Embedded in its owner. It may be run with nothing to do. */
typedef struct {
    Loop *loop;
    TaskRun run;
    gpointer data;
    GList in_queue;
    GSequenceIter *alarm;
    gint64 alarm_at;
} Task;

Loop *loop_new(void);

/* After its tasks are cleared. A task may call it. */
void loop_free(Loop *loop);

/* Whether the running task should give way to the rest of the program. */
gboolean loop_turn_is_over(const Loop *loop);

void task_init(Task *task, Loop *loop, TaskRun run, gpointer data);
void task_clear(Task *task);

void task_wake(Task *task);

/* Has an errand wake it. */
ErrandWaiter task_waiter(Task *task);

/* Runs it before all others: for a task that the end of a turn interrupted. */
void task_resume(Task *task);

/* Sets its one alarm, in monotonic time; G_MAXINT64 removes it. */
void task_wake_at(Task *task, gint64 time);

/* Wakes it whenever `fd` turns readable or writable: it must then go on until EAGAIN, or wake itself. */
void task_watch(Task *task, int fd);

/* Stops watching and closes `*fd`, unless it is -1, which it then becomes. */
void task_close(Task *task, int *fd);
