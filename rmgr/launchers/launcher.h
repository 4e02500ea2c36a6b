/* The table of callbacks behind which each launcher lives. They only read the view that they are given. */
#pragma once

#include "rmgr/launchers/process.h"

/* What a process's variables say that it is. Its children say the same. Owns its strings. */
typedef struct {
    char *key;    /* as in Launch; also distinct from those of other jobs on the node */
    char *family; /* as in Launch */
    guint number;
    guint size;
    gboolean orphan;  /* the daemon that started it is gone */
    gboolean certain; /* this launcher started this very process, whatever else it inherited */
    gboolean forked;  /* the process is the rank though it is only a fork of its launcher */
} Claim;

typedef enum {
    PART_NONE,
    PART_DAEMON,
    PART_HEAD, /* what the user started */
} LauncherPart;

/* Any callback but `claim` may be NULL. */
typedef struct {
    const char *name;
    gboolean last_resort; /* others set its variables too, so it never counts as nested in them */

    /* Fills a zeroed claim if the process has a rank's variables. */
    gboolean (*claim)(const Process *process, Claim *claim);

    /* Whether the process is the launcher's own. Such a one is never a rank. */
    LauncherPart (*part)(const Process *process);

    /* For one of those: whether it still waits for the scheduler to start its step. */
    gboolean (*is_queued)(const Process *daemon);

    /* For a head or daemon: the family that its ranks claim, or NULL if that does not show. */
    char *(*family)(const Process *daemon);

    /* For a head or daemon: appends other hosts (char *, owned) that the launch spans. */
    void (*hosts)(const Process *daemon, GPtrArray *hosts);

    /* For a hidden child of one of its daemons: gives it the variables that it must have, if they can be
     * told. */
    gboolean (*infer)(Process *hidden);

    /* The shell of the batch job that the process comes from, if its variables tell; it may be that shell.
     * Such a shell has any rank's variables only from whoever submitted the job. */
    const Process *(*batch_shell)(const Process *process);

    /* The value of a scheduler's variable that the launcher has kept from the process, or NULL. */
    char *(*recover)(const Process *process, const char *name);

    /* For the shell of a batch script that one of its daemons runs: the key of that script's launch. */
    char *(*script_key)(const Process *process);
} Launcher;

/* The names of a rank's variables. */
typedef struct {
    const char *number, *size;
    const char *local_number, *local_size; /* on its node */
    /* Whether a node's ranks are known to be consecutive. May be NULL. */
    gboolean (*in_blocks)(const Process *rank);
} SiblingVariables;

/* Every launcher, NULL-terminated. Of two that first claim the same process, the earlier wins. */
const Launcher *const *launchers_all(void);

/* Their names, NULL-terminated. */
const char *const *launcher_names(void);

/* The rendezvous settings on which all nodes of a launch must agree, NULL-terminated. */
const char *const *launchers_agreed_variables(void);

/* As the first launcher to answer has it; NULL if none does. The caller frees. */
char *launchers_recover(const Process *process, const char *name);
char *launchers_script_key(const Process *process);

void claim_clear(Claim *claim);

/* A key for a launcher that names its launches only within a job: `name` after the enclosing job's id.
 * NULL outside a job. The caller frees. */
char *launcher_key_in_job(const Process *process, const char *name);

/* Sets the claim's key from `name` as above; outside a job, `name` is both its key and its family. */
void launcher_name_loosely(const Process *process, const char *name, Claim *claim);

/* The value of `option` for the daemon, or else for the daemons that it starts. The caller frees. */
char *launcher_daemon_option(const Process *daemon, const char *option);

/* Appends the hosts on which `daemon` runs, through ssh or rsh, a command that has `option`. */
void launcher_remote_hosts(const Process *daemon, const char *option, GPtrArray *hosts);

/* An `infer` for daemons that start their ranks in order. */
gboolean launcher_infer_from_siblings(Process *hidden, const SiblingVariables *names);
