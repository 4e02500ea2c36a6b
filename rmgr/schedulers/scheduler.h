/* The table of callbacks behind which each scheduler lives. Any callback but `present` and `list` may be
 * NULL. Those that take an Io run on worker threads and keep no state of their own. */
#pragma once

#include "rmgr/base/listing.h"
#include "rmgr/io.h"
#include "rmgr/schedulers/submission.h"

typedef struct {
    const char *user;      /* NULL for all users */
    gboolean steps;        /* also list steps */
    gboolean nodes;        /* also list nodes */
    gboolean name;         /* also name the universe */
    gboolean ended;        /* also ask the history for the user's jobs that ended lately */
    const char *held_file; /* for local-fd: the file whose holders are jobs */
    /* Jobs that had not ended when last seen, NULL-terminated; or NULL. A scheduler whose listing drops a
     * job as it ends looks up how those ended. */
    const char *const *expected;
    const char *sought; /* an id as the user typed it, which no listing had and may have ended; or NULL */
    double timeout;     /* seconds after which the scheduler counts as down */
} Query;

typedef enum {
    ACTION_CANCEL,
    ACTION_HOLD,
    ACTION_RELEASE,
    ACTION_REQUEUE,
    ACTION_COUNT,
} JobAction;

typedef enum {
    STREAM_OUTPUT,
    STREAM_ERROR,
} JobStream;

/* A job's state as the scheduler's log tells it between two listings. */
typedef struct {
    char *job;
    char *alias;              /* what job_of gives for it */
    JobState state;           /* JOB_UNKNOWN if the record changes none, as for a signal */
    gboolean ends_if_waiting; /* it aborts a job that has not started; one that runs goes on for now */
    char *native_state;
    char *user;  /* may be NULL */
    char *nodes; /* a host list; may be NULL */
    char *detail;
} LogRecord;

/* Where the reading of a scheduler's log stands. Starts zeroed; the caller frees `path`. */
typedef struct {
    char *path;
    goffset offset;
    char tail[64];    /* the text before `offset`, by which a rewritten file is known */
    gint64 stamp;     /* the time of the last line read, as a number that only orders */
    gboolean rereads; /* the file was cut, so lines from before `stamp` were read already */
} LogCursor;

/* How to start one process on each of some nodes inside a running job. The program's own words follow
 * `argv`. Its input reaches every process, and each line of output starts with "INDEX: ". */
typedef struct {
    GStrv argv;
    GStrv unset;     /* the user's variables to drop, as for environment_drop */
    gsize line_size; /* longer lines are cut into pieces of this many bytes */
} Fanout;

typedef struct {
    const char *name;    /* as --rmgr takes it */
    const char *summary; /* for help */
    gboolean on_request; /* used only when --rmgr names it */
    gboolean one_host;   /* it lists only what runs where ranktop does */

    /* Quick, and asks no server: are its commands or files here? */
    gboolean (*present)(Io *io);

    /* Lists jobs, with those that ended lately where that costs no further call. A server that is down is
     * an error, never an empty listing. */
    Listing *(*list)(Io *io, const Query *query, GError **error);

    /* The variables, NULL-terminated, that tie a process to its job and step. */
    const char *const *variables;
    /* From those variables, the id or an alias of the job, and the step's id; NULL if they give none. */
    char *(*job_of)(GHashTable *variables);
    char *(*step_of)(GHashTable *variables);
    /* Only where jobs hold jobs, and job_of gives a path from the outermost, "OUTER/INNER": such a path as
     * typed, in job_of's spelling; NULL if it is none. */
    char *(*typed_path)(const char *typed);

    /* The nodes (NodeInfo) of the allocation that ranktop itself runs in, in order, with their slots.
     * NULL without an error when it runs in none. */
    GArray *(*allocation)(Io *io, GError **error);

    /* Whether `id` is one of the waiting tasks that this record stands for. */
    gboolean (*stands_for)(const JobInfo *record, const char *id);

    guint actions;           /* a bit per JobAction that `act` takes */
    gboolean acts_on_arrays; /* to cancel, hold or release all of an array's tasks, `act` takes its id */
    gboolean (*act)(Io *io, const char *job, JobAction action, GError **error);
    /* Changes nothing. FALSE, with RANKTOP_ERROR_DENIED, if `act` is bound to be refused to that user. */
    gboolean (*may_act)(Io *io, const char *user, const char *job, JobAction action, GError **error);

    /* Where a job's output goes, for schedulers whose listing does not tell. */
    char *(*output_path)(Io *io, const char *job, JobStream stream, GError **error);

    /* Appends the records (LogRecord) written since the last call; the first call only finds the end.
     * An error means that the log cannot be followed just now. */
    gboolean (*follow)(Io *io, LogCursor *cursor, GArray *records, GError **error);

    /* `hosts` (char *) are some of the job's nodes. */
    Fanout *(*fanout)(const JobInfo *job, const GPtrArray *hosts);
    /* The words (char *) of the command that takes a script on its input and prints the new job's id. */
    GPtrArray *(*submit_command)(Io *io, const Submission *submission, GError **error);
} Scheduler;

/* Every scheduler, NULL-terminated. */
const Scheduler *const *schedulers_all(void);

/* In any letter case; NULL if there is none. */
const Scheduler *scheduler_find(const char *name);

/* "cancel", "hold" */
const char *job_action_name(JobAction action);

/* An array of LogRecord that owns them. */
GArray *log_records_new(void);

void fanout_free(Fanout *fanout);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Fanout, fanout_free)
