/* One rank's MPI library, as it lives in a replica; and what differs between the families of libraries. */
#pragma once

#include "backend/inspect/replica/replica.h"
#include "backend/inspect/unwind/unwinder.h"

/* The plan of the replica's scratch room, in bytes from its start. */
enum {
    SCRATCH_RESULT = 0,
    SCRATCH_STATUS = 64,
    SCRATCH_TEXT = 256,
    SCRATCH_REQUESTS = 4096,
};

enum {
    SAMPLE_PEERS = 6,
    CALL_DEPTH_LIMIT = 16,
};

typedef enum {
    CONSTANT_BYTE,
    CONSTANT_INT, /* these four are of 4, 8, 4 and 8 bytes */
    CONSTANT_DOUBLE,
    CONSTANT_FLOAT,
    CONSTANT_LONG,
    CONSTANT_SUM,
    CONSTANT_NO_REQUEST,
    CONSTANT_NO_INFO,
    CONSTANT_COUNT,
} Constant;

/* A communicator, as the library knows it. */
typedef struct {
    guint64 handle;
    guint64 object;
    gint32 context;      /* of what it receives */
    gint32 send_context; /* another only in an intercommunicator of MPICH's */
    gint32 rank;
    gint32 peer_count;
    gint32 *peers; /* the world's number for each; NULL if they are the same */
    gboolean inter;
    gint32 index; /* in the MpiState */
} Comm;

typedef enum {
    REQUEST_UNREADABLE,
    REQUEST_FINISHED, /* or null, or inactive */
    REQUEST_SEND,
    REQUEST_RECEIVE,

    REQUEST_OTHER,
} RequestState;

typedef struct {
    RequestState state;
    gint32 type; /* the library's own number for its kind */
    guint64 object;
} LibraryRequest;

/* The frames of a call into the library, outermost first. */
typedef struct {
    guint64 base; /* the caller's stack pointer */
    guint depth;
    FrameSite sites[CALL_DEPTH_LIMIT];
} CallFrames;

/* All zeros unless the library is Open MPI over UCX. */
typedef struct {
    guint64 pool;
    guint64 class;         /* of its requests */
    guint32 receive_flags; /* that no send has */
} UcxPool;

typedef struct Family Family;

typedef struct {
    const Family *family;
    Unwinder *unwinder;
    Target *original;
    Replica *replica;
    GHashTable *learnt; /* shared by the node's ranks: a key from library_key -> GBytes */
    GHashTable *calls;  /* likewise, the places of arguments */
    guint64 start;      /* of the library's first mapping */
    guint64 constants[CONSTANT_COUNT];
    GArray *comms; /* Comm, the world first */
    GArray *parts; /* Comm, with only handle and contexts: those that the library makes of a node's ranks, or
                      of one from each node */
    guint context_at;   /* where a communicator's object has its context; 0 if that is unknown */
    guint context_size; /* in bytes, where there are two */
    guint request_size;
    guint request_head; /* the bytes before a request's address that are part of it */
    UcxPool ucx;
} MpiLibrary;

struct Family {
    const char *symbol; /* that only its libraries define */
    gint32 any_source;
    gint32 any_tag;
    gint32 no_peer;  /* MPI_PROC_NULL */
    gint32 own_root; /* MPI_ROOT */
    gint32 shared_split;
    gint32 collective_type; /* of its requests for collectives; 0 if that differs between versions */
    guint handle_size;
    guint source_at;       /* in a status; the tag follows */
    gboolean own_contexts; /* its collectives send in contexts of their own, and not with negative tags */
    /* Makes the library fit to be called, whatever another thread was doing; with `own`, this one too. */
    void (*release)(MpiLibrary *library, gboolean own);
    /* Sets the constants, and adds to `comms` each that may be the program's, with its handle, object and
     * contexts. FALSE if they cannot be found. */
    gboolean (*survey)(MpiLibrary *library);
    /* Adds each unfinished LibraryRequest, those of the call in `frames` too. FALSE if there may be others.
     */
    gboolean (*list_requests)(MpiLibrary *library, const CallFrames *frames, GArray *requests);
    LibraryRequest (*find_request)(MpiLibrary *library, guint64 handle);
    gboolean (*is_datatype)(MpiLibrary *library, guint64 handle);
    /* For a library whose own translation takes quadratic time; or NULL. Gives the world's numbers for a
     * group's ranks. FALSE if it cannot. */
    gboolean (*translate)(MpiLibrary *library, guint64 group, guint64 world_group, gint32 size,
                          gint32 *ranks);
};

/* Calls PMPI_NAME in the replica. FALSE unless it returns MPI_SUCCESS. */
#define CALL_MPI(library, name, ...)                                                                         \
    library_call(library, name, (const guint64[]){__VA_ARGS__},                                              \
                 sizeof(const guint64[]){__VA_ARGS__} / sizeof(guint64))
gboolean library_call(MpiLibrary *library, const char *name, const guint64 *arguments, guint count);

const Mapping *library_mapping(const MpiLibrary *library);
gboolean library_contains(const MpiLibrary *library, guint64 address);

/* Whether a register or slot of these frames points into these bytes. */
gboolean library_frames_hold(const MpiLibrary *library, const CallFrames *frames, guint64 start,
                             guint64 size);

/* 0 if it is not defined. The second is for MPI's functions: "PMPI_" and "Recv". */
guint64 library_symbol(const MpiLibrary *library, const char *name);
guint64 library_function(const MpiLibrary *library, const char *prefix, const char *name);

/* Names what is learnt about `topic` in this build of the library. The caller frees. */
char *library_key(const MpiLibrary *library, const char *topic);

guint64 library_scratch(const MpiLibrary *library, guint offset);
guint64 library_read_handle(const MpiLibrary *library, guint64 address);

/* Begins a receive that nothing will match, and leaves its handle at `address`. */
gboolean library_post_receive(MpiLibrary *library, guint64 address);

/* The size of a datatype, or VALUE_UNKNOWN. */
gint64 library_type_size(MpiLibrary *library, guint64 datatype);

/* NULL if there is none. */
const Comm *library_comm(const MpiLibrary *library, guint index);
const Comm *library_comm_of_handle(const MpiLibrary *library, guint64 handle);
const Comm *library_comm_of_object(const MpiLibrary *library, guint64 object);

/* A peer or a tag as the library has it, in the terms of an MpiState. `comm` may be NULL. */
gint32 library_world_rank(const MpiLibrary *library, const Comm *comm, gint64 peer);
gint32 library_tag(const MpiLibrary *library, gint64 tag);

/* One of a communicator's peers. The first SAMPLE_PEERS differ, and include this rank, near ones and far
 * ones.
 */
gint32 comm_sample_peer(const Comm *comm, guint number);
