/* A node's GPUs at one reading, and the processes on them. */
#pragma once

#include <glib.h>

enum {
    GPU_LIMIT = 256,       /* on a node */
    GPU_USER_LIMIT = 8192, /* likewise */
    GPU_IDLE_PERCENT = 5,  /* use below this is none */
    GPU_PATIENCE = 5,      /* seconds, after which a reading counts as unanswered */
    GPU_UNKNOWN = -1,
};

typedef struct {
    char *name;     /* "NVIDIA H100 80GB HBM3" */
    guint index;    /* as the maker's tool counts */
    gint32 percent; /* of the time that it ran anyone's kernels; or GPU_UNKNOWN, as are the next two */
    gint32 used_mb; /* by anyone */
    gint32 total_mb;
    double idle_for; /* seconds from the first to the last of the readings in a row that found it idle */
} Gpu;

typedef struct {
    gint32 pid;
    gint32 parent;
    guint device;     /* a place in `devices` */
    gint32 memory_mb; /* or GPU_UNKNOWN */
} GpuUser;

/* Owns its members. */
typedef struct {
    GArray *devices;   /* Gpu */
    GArray *users;     /* GpuUser: anyone's processes, one row for each GPU that they hold */
    GArray *given;     /* gint32: the pids of ranks whose environment gives them a GPU */
    char *lost;        /* the driver's words about a GPU that it cannot reach, or NULL */
    double silent_for; /* seconds, once a reading is overdue; the rest is then from the one before */
    gboolean pending;  /* the first reading is under way, and not yet overdue */
} Gpus;

Gpus *gpus_new(void);
void gpus_free(Gpus *gpus);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Gpus, gpus_free)

/* Carries the idle times on from `before`, which was read `seconds` earlier. */
void gpus_follow(Gpus *gpus, const Gpus *before, double seconds);

/* What is wrong with them, or NULL. `gpus` may be NULL. The caller frees. */
char *gpus_fault(const Gpus *gpus);

/* What a process and its children hold. */
typedef struct {
    const Gpu *main;  /* the one on which they hold the most memory; NULL if they hold none */
    guint count;      /* of GPUs */
    gint64 memory_mb; /* on all of them, or GPU_UNKNOWN */
} GpuShare;

/* `gpus` may be NULL. */
GpuShare gpus_share_of(const Gpus *gpus, gint32 pid);

/* "0" or "3,0", with the main one first; NULL for none. The caller frees. */
char *gpus_indexes_of(const Gpus *gpus, gint32 pid);
