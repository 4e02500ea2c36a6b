/* Lists a rank's pending sends and receives, and marks those that its call waits for. */
#pragma once

#include "backend/inspect/mpi/polling.h"
#include "backend/inspect/mpi/requests.h"
#include "backend/inspect/mpi/signature.h"

enum {
    PENDING_LIMIT = 1000, /* that are listed, in one rank */
};

typedef struct Pending Pending;

/* The replica must be saved, with no unexpected message left in it. All four must outlive it. */
Pending *pending_new(MpiLibrary *library, RequestForms *forms, const BlockedCall *call, MpiState *state);

/* Each sets the state's wait. */
void pending_await_call(Pending *pending, const Arguments *arguments);
void pending_await_loop(Pending *pending, const PollingLoop *loop);

/* Adds them to the state, and frees `pending`. */
void pending_finish(Pending *pending);
