/* Asks the status service (RAS) that NCCL runs inside each of its processes. */
#pragma once

#include <glib.h>

typedef struct {
    const GArray *ranks; /* ProcessId: the job's, on this node. Only they are asked */
    guint seconds;
    gboolean incomplete; /* some of the job's ranks are gone, and the rest may be healthy */
} NcclQuestion;

/* Its report, JSON or text, without indentation; or NULL with an error. It blocks. The caller frees. */
char *nccl_status_ask(const NcclQuestion *question, GError **error);
