/* One run of rank numbers as an agent finds it on its node; the monitor joins the nodes' views into a step.
 */
#pragma once

#include <glib.h>

/* The launcher, and the step's id, of what a batch script runs without any launcher. */
#define LAUNCH_BATCH "batch"

/* The launcher of PyTorch's workers that torchrun has not started. */
#define LAUNCH_TORCH "torch"

/* Owns its members. Strings may be NULL unless marked. */
typedef struct {
    char *launcher; /* never NULL: "srun", "mpirun", "hydra", "local" */
    /* Names the run of ranks: the same on every node, and unique within a job.
     * NULL where the node holds only the launcher or one of its daemons. */
    char *key;
    /* Names the launcher instance, uniquely and the same on every node, which ties ranks that carry no
     * scheduler variable to their job. NULL for launchers that exist only inside a scheduler. */
    char *family;
    guint size;            /* ranks on all nodes; 0 if unknown */
    gint32 head_pid;       /* the launcher that the user started, if it runs on this node; else 0 */
    gint64 started_at;     /* seconds since the epoch */
    guint32 uid;           /* its owner */
    char *program;         /* a base name; for a batch script, its latest command in full */
    char *output_path;     /* the file that the launcher's or the ranks' output goes to */
    GStrv hosts;           /* other hosts that this node shows the launch to span, or NULL */
    GHashTable *variables; /* never NULL: name -> value, for those that the plan asks for */
} Launch;

Launch *launch_new(const char *launcher);
void launch_free(Launch *launch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Launch, launch_free)
