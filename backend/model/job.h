/* Jobs, steps and ranks. The model owns them and frees none while it lives, so a pointer is an identity.
 * All text is raw: pass it through text_printable on its way to a terminal. */
#pragma once

#include "backend/model/end_report.h"
#include "backend/model/gpus.h"
#include "backend/model/look.h"
#include "backend/model/nccl.h"
#include "backend/model/usage.h"
#include "backend/model/variable.h"
#include "backend/model/verdict.h"
#include "rmgr/base/listing.h"

enum {
    CPU_HISTORY_LENGTH = 8,
};

typedef struct Universe Universe;
typedef struct Job Job;
typedef struct Step Step;
typedef struct Profile Profile;

typedef enum {
    CONTACT_NONE, /* no agent is wanted there */
    CONTACT_CONNECTING,
    CONTACT_LIVE,
    CONTACT_LOST,
} Contact;

/* A machine as ranktop reaches it, shared by all universes. */
typedef struct {
    char *name;
    Contact contact;
    char *reason;         /* why contact is lost */
    const char *way;      /* "local", "libssh2", "ssh", "srun"; NULL before the first contact */
    double heard_at;      /* model clock; 0 is never */
    char *cores;          /* the CPUs of each core, "0,8 1,9"; interned GRefString or NULL */
    gboolean perf_known;  /* its agent has said whether perf events are allowed */
    char *perf_refusal;   /* why they are not; interned GRefString or NULL */
    NodeLoad load;        /* while an interest asks for usage */
    GArray *launch_loads; /* LaunchLoad, as of then; or NULL */
    Gpus *gpus;           /* NULL unless it has ranks, and a driver for GPUs */
    char *addresses;      /* " 10.0.0.1 ::1 ", once asked for; interned GRefString or NULL */
} Host;

/* What is fetched for one rank on request. Owns its members; none is NULL. */
typedef struct {
    GStrv command;
    GStrv environment; /* "NAME=value", masked unless `revealed` */
    gboolean revealed;
    GStrv files;      /* "3 /path" */
    GStrv file_notes; /* "3 writing at byte 4096", "4 TCP to 10.0.0.2:5000": for some files, in their order */
    GStrv children;   /* "78 python" */
    GStrv status;     /* "VmSize: 2048 kB", as the node's /proc has them */
    char *directory;
} RankDetail;

typedef struct {
    Step *step;
    Host *host;
    char *program;            /* interned GRefString */
    char *cpus;               /* its binding, "0-3"; interned GRefString or NULL */
    GArray *threads;          /* Thread, the main one first; NULL until asked for */
    RankDetail *detail;       /* NULL until asked for */
    RankVariables *variables; /* likewise */
    guint64 start_time : 48;  /* in the node's clock ticks; with host and pid, the process's identity */
    guint64 slot : 16;        /* what its node's agent calls it */
    guint32 number;
    gint32 pid;
    guint32 rss_kb;
    guint16 cpu_percent;
    guint16 thread_count;
    guint8 cpu_history[CPU_HISTORY_LENGTH]; /* percent up to 100, oldest first */
    Look look;                              /* the latest; stale while the host is not live */
    Life life;
} Rank;

struct Step {
    Job *job;
    char *id;       /* "0" */
    char *launcher; /* NULL while only the scheduler has told of it */
    char *key;      /* see Launch; NULL likewise */
    char *name;
    guint size;                     /* ranks that it should have; at least ranks->len */
    GPtrArray *ranks;               /* Rank by number; NULL where none was seen */
    GPtrArray *duplicates;          /* Rank whose number another process holds too */
    GPtrArray *spare;               /* Rank that a batch script has had, the next number last */
    GPtrArray *disagreements;       /* char *: "MASTER_ADDR is a on n01 but b on n02" */
    guint counts[RANK_STATE_COUNT]; /* of the ranks seen, by state */
    gboolean launcher_gone;         /* the mpirun that started it was seen to end */
    gboolean from_cores;            /* it has only the ranks that left a core file, and misses no other */
    gboolean from_dumps;            /* its ranks have groups, from flight recorders, and nothing else */
    NcclStatus *nccl;               /* NULL unless its verdict wants it */
    Verdict *verdict;               /* NULL unless it is being judged */
    guint64 revision;               /* rises with every change to it or its ranks */

    GSList *blocks; /* the memory of its ranks */
    Rank *next_rank;
    guint spare_ranks;
};

typedef struct {
    double time; /* model clock */
    double kb;
} MemoryReading;

struct Job {
    Universe *universe;
    JobInfo info;
    gboolean listed;      /* FALSE for a job that had ended before ranktop started, or a replaced array row */
    GPtrArray *hosts;     /* Host on which its ranks are looked for; empty until they are */
    GHashTable *host_set; /* the same, for job_add_host */
    char *hosts_from;     /* the host list whose nodes are all among them, or NULL */
    GString *saved_log;   /* in a snapshot, the end of its output; else NULL */
    GPtrArray *steps;     /* Step, oldest first */
    JobUsage usage;      /* this and the findings are kept while it is in the focus of an interest in usage */
    GPtrArray *findings; /* Finding, the most pressing first */
    Profile *profile;    /* NULL unless an interest asks for one, or a snapshot holds one; see profile.h */
    GArray *memory_history; /* MemoryReading of usage.memory_kb, oldest first; or NULL */
    EndReport *end_report;  /* NULL until asked for, once it has ended */
    gboolean explaining;    /* its output is being read for that */
};

/* RANK_UNKNOWN for NULL. A live rank also turns unknown when its host is lost, and keeps its stale stack. */
RankState rank_state(const Rank *rank);
void rank_set_look(Rank *rank, const Look *look);
void rank_free(Rank *rank); /* only one that is in no step */
void rank_detail_free(RankDetail *detail);

/* NULL if that rank was not seen. */
Rank *step_rank(const Step *step, guint number);

/* Adds a rank in RANK_UNKNOWN; among the duplicates if a live one holds `number`. */
Rank *step_add_rank(Step *step, guint number, Host *host);

/* If that rank has ended and a living duplicate has its number, as when it was started again elsewhere before
 * its end was heard of, the two change places. */
void step_promote_duplicate(Step *step, guint number);

/* Whether its ranks are a batch script's own processes. Those come and go, so none is ever missing, and a
 * number's signs of life carry over from one process to the next. */
gboolean step_is_script(const Step *step);

/* For such a step: takes out the ranks that have ended and have no live one after them. */
void step_trim(Step *step);

/* How many of the ranks seen have not ended. A script has none while another step of its job has some. */
guint step_live_ranks(const Step *step);

/* "1234.0" while its job shows several steps, else the job's id. The caller frees. */
char *step_label(const Step *step);

Step *job_add_step(Job *job, const char *id);
void job_add_host(Job *job, Host *host);
void job_forget_hosts(Job *job);

/* The steps worth showing: those with live ranks or, if there are none, the last that had any.
 * The caller frees the array. */
GPtrArray *job_current_steps(const Job *job);

/* Ranks in its current steps, else the size that the scheduler gives. */
guint job_size(const Job *job);

/* Ranks of its current steps by state; those not seen count as unknown. */
void job_count_ranks(const Job *job, guint counts[RANK_STATE_COUNT]);

/* The current step with the worst verdict, and of those the largest; NULL if none is judged. */
Step *job_worst_step(const Job *job);

/* The same among these steps; `steps` may be NULL. */
Step *steps_worst(const GPtrArray *steps);

/* Whether it ended within a day before `now`, in seconds since the epoch. */
gboolean job_ended_lately(const Job *job, gint64 now);

Job *job_new(Universe *universe);
void job_free(Job *job);
