/* What the agent and a replica say to each other, over the replica's descriptor 0. Each Order gets one
 * ReplicaReport. */
#pragma once

#include <stdint.h>

/* Addresses that Linux gives to no ordinary process. backend/CMakeLists.txt links the replica at the start.
 * The arena is zeros, for all that is allocated in the copy. */
#define REPLICA_START UINT64_C(0x3d0000000000)
#define REPLICA_ARENA (REPLICA_START + (UINT64_C(1) << 32))
#define REPLICA_WINDOW (REPLICA_ARENA + (UINT64_C(1) << 32))
#define REPLICA_END (REPLICA_WINDOW + sizeof(ReplicaWindow))
#define REPLICA_RETURN (REPLICA_WINDOW - REPLICA_PAGE_SIZE) /* a called function returns to here */

enum {
    REPLICA_PAGE_SIZE = 4096,
    REPLICA_PAGE_LIMIT = 8192,
    REPLICA_REGISTER_COUNT = 17,
    REPLICA_VECTORS_SIZE = 416,    /* the registers in an FXSAVE area */
    REPLICA_WINDOW_DESCRIPTOR = 1, /* it starts with these two as well, and closes them */
    REPLICA_PROGRAM_DESCRIPTOR = 2,
};

/* All the memory that the job's code can have. It is shared with the agent alone, which fills it. The replica
 * maps a page at its address when it first needs it. */
typedef struct {
    uint8_t pages[REPLICA_PAGE_LIMIT][REPLICA_PAGE_SIZE];
    uint64_t addresses[REPLICA_PAGE_LIMIT]; /* 0 after the last */
    uint8_t used[REPLICA_PAGE_LIMIT];       /* set by the replica */
} ReplicaWindow;

typedef struct {
    uint64_t registers[REPLICA_REGISTER_COUNT]; /* by their DWARF numbers */
    uint64_t flags;
    uint64_t arena_top;
} ReplicaContext;

typedef enum {
    ORDER_SEAL,   /* the first: become `user`, and give up all system calls */
    ORDER_THREAD, /* take on a thread's id, thread pointer and vector registers */
    ORDER_RUN,
    ORDER_FILLED, /* the two answers to REPLICA_FAULT */
    ORDER_REFUSED,
} OrderKind;

typedef struct {
    uint64_t kind;
    union {
        struct {
            uint32_t user;
            uint32_t group;
            int32_t pid; /* of the original */
        } seal;
        struct {
            int32_t tid;
            int32_t has_vectors;
            uint64_t pointer;
            uint8_t vectors[REPLICA_VECTORS_SIZE];
        } thread;
        struct {
            ReplicaContext context;
            uint64_t microseconds; /* of processor time, counted afresh at each fault */
        } run;
    };
} Order;

typedef enum {
    REPLICA_DONE,   /* with an order other than ORDER_RUN */
    REPLICA_FAILED, /* `value` is the errno */
    REPLICA_FAULT,  /* the page at `value` is not in the window */
    REPLICA_TRAPPED,
    REPLICA_RETURNED,
    REPLICA_EXPIRED,
    REPLICA_BLOCKED,
    REPLICA_CRASHED,
} ReplicaEvent;

typedef struct {
    uint64_t event;
    uint64_t value;
    ReplicaContext context;
} ReplicaReport;
