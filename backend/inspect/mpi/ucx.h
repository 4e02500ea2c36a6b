/* Open MPI's requests over UCX. Each is the tail of one of UCX's, which alone says what it is and whether it
 * is in use. */
#pragma once

#include "backend/inspect/mpi/library.h"

/* Sets the library's `ucx` and the bounds of its requests, from a receive that was just posted. FALSE if that
 * is not from a pool of UCX's. */
gboolean ucx_learn(MpiLibrary *library, guint64 receive);

/* REQUEST_SEND, REQUEST_RECEIVE or REQUEST_FINISHED. */
RequestState ucx_request_state(const MpiLibrary *library, guint64 object);

/* As Family.list_requests. */
gboolean ucx_list_requests(const MpiLibrary *library, const CallFrames *frames, GArray *requests);
