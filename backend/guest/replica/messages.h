/* What the agent and a replica say to each other, over the replica's descriptor 0. Each Order gets one
 * ReplicaReport. */
#pragma once

#include <stdint.h>

/* Addresses that Linux gives to no ordinary process. backend/CMakeLists.txt links the replica at the first.
 */
#define REPLICA_START UINT64_C(0x3d0000000000)
#define REPLICA_ARENA                                                                                        \
    (REPLICA_START + (UINT64_C(1) << 32)) /* zeros, for all that is allocated in the copy                    \
                                           */
#define REPLICA_END (REPLICA_ARENA + (UINT64_C(1) << 32))
#define REPLICA_RETURN (REPLICA_END - REPLICA_PAGE_SIZE) /* a called function returns to here */

enum {
    REPLICA_PAGE_SIZE = 4096,
    REPLICA_REGISTER_COUNT = 17,
    REPLICA_VECTORS_SIZE = 416, /* the registers in an FXSAVE area */
};

typedef struct {
    uint64_t registers[REPLICA_REGISTER_COUNT]; /* by their DWARF numbers */
    uint64_t flags;
    uint64_t arena_top;
} ReplicaContext;

typedef enum {
    ORDER_SEAL,   /* the first: become `user`, and give up all system calls */
    ORDER_THREAD, /* take on a thread's id, thread pointer and vector registers */
    ORDER_MAP,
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
        uint64_t page;
        struct {
            ReplicaContext context;
            uint64_t microseconds; /* of processor time, counted afresh at each fault */
        } run;
    };
} Order;

typedef enum {
    REPLICA_DONE,   /* with an order other than ORDER_RUN */
    REPLICA_FAILED, /* `value` is the errno */
    REPLICA_FAULT,  /* the page at `value` is now mapped, for the agent to fill */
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
