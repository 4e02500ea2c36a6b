/* What a rank's MPI library says of itself: its communicators, its queues, and the call that it waits in.
 * Every rank number is the world's. A state does not change once it has been handed on. */
#pragma once

#include "rmgr/base/rankset.h"

/* In place of a peer, tag, root, size, context or communicator. */
enum {
    VALUE_UNKNOWN = -1, /* not read, failed its checks, or the call has none */
    VALUE_ANY = -2,     /* the program gave a wildcard */
};

typedef struct {
    char *name;        /* as the library gives it, "MPI_COMM_WORLD"; NULL if it has none */
    gint64 context;    /* the same in all its ranks; with `members`, it identifies the communicator */
    RankSet *members;  /* of an intercommunicator, both groups */
    RankSet *remote;   /* of an intercommunicator, the group that its peers are in; else NULL */
    gboolean is_group; /* PyTorch's or NCCL's, and not MPI's */
} Communicator;

typedef enum {
    ENVELOPE_RECEIVE,    /* posted or probed for, and not yet matched */
    ENVELOPE_SEND,       /* begun and not yet finished */
    ENVELOPE_UNEXPECTED, /* has arrived, and no receive matches it */
    ENVELOPE_KIND_COUNT,
} EnvelopeKind;

typedef struct {
    EnvelopeKind kind;
    gboolean awaited;    /* the call waits for it */
    gint32 communicator; /* an index into the state's */
    gint32 peer;
    gint32 tag;
    gint64 bytes;
} Envelope;

/* Owns its members. */
typedef struct {
    char *call;          /* "MPI_Recv"; NULL if the rank is in none */
    gint32 communicator; /* of a collective, or of a request for one that the call waits for: an index */
    gint32 root;
    gint32 partner; /* in a call that ranks can leave early, the one rank with which a transfer is pending */
    gint64 bytes;   /* what this rank gives to a collective */
    gboolean any;   /* one of the awaited messages is enough, as in MPI_Waitany */
    gboolean partial;      /* the call may also wait for something that is not listed */
    gboolean queue_read;   /* every unexpected message is listed */
    GArray *communicators; /* Communicator */
    GArray *messages;      /* Envelope */
    char *obstacle;        /* why less was read than was asked for, with the cure if there is one; or NULL */
} MpiState;

/* Counted references. A new one knows nothing, and so is `partial`. Both of the others accept NULL. */
MpiState *mpi_state_new(void);
MpiState *mpi_state_ref(MpiState *state);
void mpi_state_unref(MpiState *state);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MpiState, mpi_state_unref)

/* Whether a rank can leave this collective before all others have entered it. */
gboolean collective_lets_ranks_leave(const char *call);

/* NULL for VALUE_UNKNOWN. */
const Communicator *mpi_state_communicator(const MpiState *state, gint32 index);

/* Whether two ranks mean the same one. Where a context is unknown, the names and members decide. */
gboolean communicator_equal(const Communicator *a, const Communicator *b);

/* Either may be NULL. */
gboolean mpi_state_equal(const MpiState *a, const MpiState *b);

/* A new state without the communicators that neither the call nor a message refers to. */
MpiState *mpi_state_brief(const MpiState *state);
