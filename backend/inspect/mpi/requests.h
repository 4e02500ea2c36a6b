/* Says what a pending send or receive is for, by comparing it with requests that it posts in the replica. */
#pragma once

#include "backend/inspect/mpi/library.h"
#include "backend/model/mpi_state.h"

/* For one rank. They are learnt when they are first needed, or taken from a rank before. */
typedef struct RequestForms RequestForms;

typedef enum {
    ORIGIN_UNKNOWN, /* too little could be read to tell */
    ORIGIN_PROGRAM,
    ORIGIN_LIBRARY, /* it is a part of a collective */
} Origin;

RequestForms *request_forms_new(void);
void request_forms_free(RequestForms *forms); /* accepts NULL */

/* For a REQUEST_SEND or REQUEST_RECEIVE. The replica must be saved, with no unexpected message left in it. */
Origin request_describe(RequestForms *forms, MpiLibrary *library, LibraryRequest request, Envelope *envelope);

/* The communicator of a REQUEST_OTHER, if it is for a collective and names one; else NULL. */
const Comm *request_collective_comm(MpiLibrary *library, LibraryRequest request, gboolean *collective);
