/* What an agent sees in one look at a rank, and what a run of looks adds up to. */
#pragma once

#include "rmgr/model/stack.h"
#include "rmgr/model/state.h"

/* The ways in which a rank can show that it is alive. */
typedef enum {
    SIGN_STACK,    /* the fingerprint of its stack and registers */
    SIGN_DATA,     /* the program's own data */
    SIGN_IO,       /* files read or written */
    SIGN_TRAFFIC,  /* messages sent or received */
    SIGN_THREADS,  /* its other threads */
    SIGN_CHILDREN, /* the processes that it started */
    SIGN_OUTPUT,   /* what it prints */
    SIGN_COUNT,
} Sign;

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
    WAIT_OTHER,
    WAIT_COUNT,
} WaitKind;

typedef enum {
    MARK_DUMPING_CORE = 1 << 0,
    MARK_CRASHED = 1 << 1,    /* in the handler of a fatal signal */
    MARK_ORPHAN = 1 << 2,     /* its launcher is gone */
    MARK_LONG_SLEEP = 1 << 3, /* in a timed sleep that outlasts a look */
    MARK_THOROUGH = 1 << 4,   /* every sign was compared with the look before */
} LookMarks;

/* Owns its stack and its strings, which are interned GRefStrings or NULL, so they compare by pointer. */
typedef struct {
    Stack *stack;      /* of the main thread; NULL if none was asked for, or see `obstacle` */
    char *obstacle;    /* why the stack is absent or less than whole, with the cure */
    char *wait_detail; /* the wait followed to its end: "the lock on /x/y, held by pid 77 (flock)" */
    gint32 holder_pid; /* the process on the same node that the wait ends at, or 0 */
    guint16 moved;     /* a bit per Sign that changed since the look before */
    guint16 marks;     /* LookMarks */
    guint8 state;      /* RankState */
    guint8 wait;       /* WaitKind */
} Look;

/* Times are on the model's clock; 0 is never. */
typedef struct {
    float first_look;
    float last_look;
    float moved_at[SIGN_COUNT];
    guint32 looks;
} Life;

typedef struct {
    gint32 tid;
    char name[16];
    char state; /* the kernel's letter */
    gboolean holds_gil;
    Stack *stack; /* owned; may be NULL */
} Thread;

void look_clear(Look *look);
void look_assign(Look *look, const Look *from);
gboolean look_equal(const Look *a, const Look *b);

void life_record(Life *life, const Look *look, double now);

/* "futex wait", "sleep"; "" for WAIT_NONE. */
const char *wait_label(WaitKind wait);

/* An array of Thread that releases their stacks. */
GArray *threads_new(void);

/* Replaces an interned GRefString. NULL and "" both store NULL. */
void interned_set(char **slot, const char *text);
