/* Posts sends and receives with known values in the replica, to learn their forms. */
#pragma once

#include "backend/inspect/mpi/form.h"
#include "backend/model/mpi_state.h"

enum {
    SAMPLE_SMALL_COUNT = 11,
    SAMPLE_LARGE_COUNT = 100003,
};

/* Completes and posts the `number`th sample, given its communicator, peer, wildcards and a count. FALSE if
 * the request fails or finishes at once; else the caller frees its specimen. */
gboolean sample_post(MpiLibrary *library, EnvelopeKind kind, RequestSample *sample, guint number);

/* An array of Form. The replica must be saved, and is restored. */
GBytes *samples_learn_forms(MpiLibrary *library, EnvelopeKind kind);
