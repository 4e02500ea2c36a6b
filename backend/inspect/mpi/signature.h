/* MPI's blocking functions: which arguments each has, and how to call it with chosen ones. */
#pragma once

#include "backend/inspect/mpi/resume.h"

/* A collective's share is given as its send. The members for a send and a receive are in the same order. */
typedef enum {
    ARGUMENT_COMM,
    ARGUMENT_COMM_OBJECT, /* not an argument, but what the handle stands for */
    ARGUMENT_ROOT,
    ARGUMENT_REQUESTS,
    ARGUMENT_REQUEST_COUNT,
    ARGUMENT_SEND_PEER,
    ARGUMENT_SEND_TAG,
    ARGUMENT_SEND_COUNT,
    ARGUMENT_SEND_TYPE,
    ARGUMENT_SEND_BYTES, /* nor this, but the count times the type's size */
    ARGUMENT_RECEIVE_PEER,
    ARGUMENT_RECEIVE_TAG,
    ARGUMENT_RECEIVE_COUNT,
    ARGUMENT_RECEIVE_TYPE,
    ARGUMENT_RECEIVE_BYTES,
    ARGUMENT_LIMIT,
    ARGUMENTS_OF_A_SIDE = ARGUMENT_RECEIVE_PEER - ARGUMENT_SEND_PEER,
} Argument;

#define ARGUMENT_NONE G_MININT64

/* As the library has them: a peer is a rank of the communicator. */
typedef struct {
    gint64 of[ARGUMENT_LIMIT];
} Arguments;

typedef struct Signature Signature;

/* For "MPI_Recv"; NULL for a function whose arguments are not read. */
const Signature *signature_find(const char *name);
gboolean signature_has(const Signature *signature, Argument argument);
gboolean signature_is_collective(const Signature *signature);

/* All ARGUMENT_NONE. */
Arguments arguments_none(void);

/* Makes the replica's next run this call, and returns the caller's stack pointer. A collective needs both
 * sides in `arguments`, of equal bytes. */
guint64 signature_prepare(MpiLibrary *library, const BlockedCall *call, const Arguments *arguments);
