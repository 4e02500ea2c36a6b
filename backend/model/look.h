/* What an agent sees in one look at a rank, and what a run of looks adds up to. Snapshots hold the numbers of
 * these enums, so add only at the end. */
#pragma once

#include "backend/model/group_state.h"
#include "backend/model/stack.h"
#include "rmgr/base/state.h"

/* The ways in which a rank can show that it is alive. */
typedef enum {
    SIGN_STACK,    /* the fingerprint of its stack and registers */
    SIGN_DATA,     /* the program's own data */
    SIGN_IO,       /* files read or written */
    SIGN_TRAFFIC,  /* messages sent or received */
    SIGN_THREADS,  /* its other threads */
    SIGN_CHILDREN, /* the processes that it started */
    SIGN_OUTPUT,   /* what it prints */
    SIGN_HOLDER,   /* the process that it waits for is busy, which means nothing if that is a rank */
    SIGN_COUNT,
} Sign;

enum {
    SIGNS_OF_PROGRESS = (1 << SIGN_HOLDER) - 1,
};

/* What the kernel says the rank waits for. */
typedef enum {
    WAIT_NONE,
    WAIT_SLEEP,
    WAIT_FUTEX,
    WAIT_THREAD,
    WAIT_CHILD,
    WAIT_PIPE,
    WAIT_SOCKET,
    WAIT_POLL,
    WAIT_FILE_LOCK,
    WAIT_DISK,
    WAIT_SIGNAL,
    WAIT_GPU,
    WAIT_TERMINAL,
    WAIT_OTHER,
    WAIT_STEP, /* for the scheduler to start a step; the launcher shows that, not the kernel */
    WAIT_COUNT,
} WaitKind;

typedef enum {
    MARK_DUMPING_CORE = 1 << 0,
    MARK_CRASHED = 1 << 1,    /* in the handler of a fatal signal */
    MARK_ORPHAN = 1 << 2,     /* its launcher is gone */
    MARK_LONG_SLEEP = 1 << 3, /* in a timed sleep that outlasts a look */
    MARK_THOROUGH = 1 << 4,   /* every sign was compared with the look before */
    MARK_POLLING = 1 << 5,    /* in a loop of its own round a call such as MPI_Test */
    MARK_DELEGATED = 1 << 6,  /* it waits for one of its threads, which is in a communication call */
    MARK_OPEN_WAIT = 1 << 7,  /* any of its threads could end its wait */
    MARK_SHARED = 1 << 8,     /* it waits on memory that it shares with other processes */
    MARK_UNANSWERED = 1 << 9, /* the other end of one of its connections has stopped answering */
    MARK_CALLBACK = 1 << 10,  /* the communication call has called the program's own code */
    MARK_FROZEN = 1 << 11,    /* held by a debugger or by its control group */
    MARK_TICKING = 1 << 12,   /* one of its own threads wakes now and then, as a heartbeat does */
    MARK_FAINT = 1 << 13,     /* something moves that may be work, or only a heartbeat or a count of tries */
    MARK_OUTSIDE = 1 << 14,   /* it waits for something that the world outside the job can bring about */
    MARK_IN_CALL = 1 << 15,   /* it waits in a communication call */
} LookMarks;

/* Owns its stack, its states and its strings, which are interned GRefStrings or NULL, so they compare by
 * pointer. */
typedef struct {
    Stack *stack;          /* of the main thread; NULL if none was asked for, or see `obstacle` */
    char *obstacle;        /* why the stack is absent or less than whole, with the cure */
    char *wait_detail;     /* the wait followed to its end: "the lock on /x/y, held by pid 77 (flock)" */
    MpiState *mpi;         /* NULL unless it was asked for */
    GroupState *groups;    /* NULL unless it has some that can be read */
    guint holder_pid : 24; /* the process on the same node that the wait ends at, or 0 */
    guint state : 4;       /* RankState */
    guint wait : 4;        /* WaitKind */
    guint16 moved;         /* a bit per Sign that changed since the look before */
    guint16 marks;         /* LookMarks */
} Look;

G_STATIC_ASSERT(RANK_STATE_COUNT <= 16 && WAIT_COUNT <= 16);

/* Times are on the model's clock; 0 is never. */
typedef struct {
    float first_look;
    float last_look;
    guint16 freshness[SIGN_COUNT]; /* of each sign's last movement; see life_signs_since */
    float still_since;             /* its last sign of progress, else its first look */
    float still_until;             /* the last thorough look since then */
    float pause;                   /* seconds: the longest stillness from which it has moved on */
    float gap;                     /* seconds between the last two looks */
    guint32 looks;
    guint32
        time_kinds[2]; /* the low and high bit of the TimeKind of each of the last looks, the latest lowest */
    guint8 timed_looks; /* how many those are */
    guint8 still_looks; /* thorough ones since still_since; like `moves`, it stops at 255 */
    guint8 moves;       /* looks with a sign of progress */
    guint8 asking;      /* set before a look in which NCCL may have gathered an answer for ranktop */
} Life;

typedef struct {
    gint32 tid;
    char name[16];
    char state; /* the kernel's letter */
    gboolean holds_gil;
    Stack *stack;      /* owned; may be NULL */
    GArray *variables; /* Variable; owned. NULL except in RankVariables */
} Thread;

void look_clear(Look *look);
void look_assign(Look *look, const Look *from);
gboolean look_equal(const Look *a, const Look *b);

/* Whether it waits in a communication call: by itself, by way of a thread, or in a loop of tests. */
gboolean look_waits_in_call(const Look *look);

/* Whether that call is, or may be, MPI's, and after start-up. */
gboolean look_waits_in_mpi(const Look *look);

void life_record(Life *life, const Look *look, double now);

/* A bit per Sign that has moved since then, to within 1/16 s, and in the hour before the last look. */
guint16 life_signs_since(const Life *life, double time);

/* The share of the last `timed_looks` that found the main thread so; 0 if there were none. */
double life_share(const Life *life, TimeKind kind);

/* That share for communication and idleness together: all that is neither work nor I/O. */
double life_waiting(const Life *life);

enum {
    WAITING_LOOKS_NEEDED = 4, /* before such a share is worth showing */
};

/* For a thread with that stack, which waits for that. */
TimeKind time_kind_at(const Stack *stack, WaitKind wait);

/* "futex wait", "sleep"; "" for WAIT_NONE. */
const char *wait_label(WaitKind wait);

/* As in recordings: "futex", "file-lock". An unknown name is WAIT_OTHER, and NULL is WAIT_NONE. */
const char *wait_name(WaitKind wait);
WaitKind wait_named(const char *name);

/* An array of Thread that releases their stacks. */
GArray *threads_new(void);

/* Replaces an interned GRefString. NULL and "" both store NULL. */
void interned_set(char **slot, const char *text);

/* The same from one that is interned already, which spares the look-up. */
void interned_share(char **slot, char *interned);
