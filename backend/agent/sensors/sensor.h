/* What every sensor gets. A sensor reads one source and sets facts; it holds no threshold of the verdict. */
#pragma once

#include "backend/agent/capture/capture.h"
#include "backend/judge/position.h"
#include "backend/model/look.h"
#include "backend/model/observation.h"

/* A thread's wait, as the kernel has it. */
typedef struct {
    WaitKind kind;
    int fd;                    /* the descriptor that it waits on, or -1 */
    guint64 path_address;      /* of the file's name, for a call that takes one; else 0 */
    guint64 remainder_address; /* where the kernel writes what is left of the time-out, or 0 */
    pid_t target;              /* the child or thread that it waits for, or the mutex's owner; 0 if unknown */
    gboolean timed;            /* it ends by itself, or may */
    double seconds;            /* at most this far from now; negative if unknown */
    gboolean shared;           /* a futex in memory that other processes share */
    gboolean frozen;
} KernelWait;

/* One process or thread. */
typedef struct SensorInput SensorInput;
struct SensorInput {
    pid_t pid;
    pid_t tid;        /* 0 for a process */
    GHashTable *kept; /* Fact -> a GArray of one item; see sensor_state */

    /* These last for one look. */
    Observation *observation;
    SensorInput *parent;         /* a thread's process, or a child's parent; NULL for a rank */
    const Capture *capture;      /* NULL for a child that is only listed */
    Target *target;              /* likewise */
    const ThreadCapture *thread; /* of a process: the one in focus */
    Position position;           /* that thread's */
    KernelWait wait;
};

#define FACT(id, name, type, scope, sensor) void sensor(SensorInput *input);
#include "backend/model/facts.def"
#undef FACT

/* Memory that a sensor keeps from look to look, under one of its facts. It starts as zeros, and `clear`,
 * which may be NULL, runs before it is freed. A process's lasts only while closer looks are wanted. */
gpointer sensor_state(SensorInput *input, Fact key, gsize size, GDestroyNotify clear);

/* Sets a thread's `wait`. */
void sensor_read_wait(SensorInput *input);

/* What that wait is on: "/x/y", "pipe:[77]" or the like; NULL if it has no descriptor or name. The caller
 * frees. */
char *sensor_wait_object(const SensorInput *input);

/* A copy of a captured thread's stack, from that address outwards. The caller frees. */
GByteArray *sensor_live_stack(const SensorInput *input, guint64 from);

static inline guint64 hash_mix(guint64 hash, guint64 value)
{
    hash = (hash ^ value) * G_GUINT64_CONSTANT(0x9e3779b97f4a7c15);
    return hash ^ hash >> 31;
}
