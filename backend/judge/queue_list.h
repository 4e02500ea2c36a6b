/* The queues of a step's ranks as text, in which ranks that read alike share an entry. */
#pragma once

#include "backend/model/job.h"

/* Owns its members. The text is raw. */
typedef struct {
    RankSet *ranks;
    char *heading; /* "in MPI_Recv", or why nothing was read */
    GStrv lines;   /* one for each communicator and, indented below it, for each of its messages */
    gboolean has_messages;
} QueueEntry;

/* QueueEntry for the live ranks among `only` (NULL for all) whose state was asked for. Those with messages
 * come first. */
GPtrArray *queue_list(const Step *step, const RankSet *only);

/* Whether a rank's state says nothing of its queues; it may be NULL. */
gboolean queues_are_unread(const MpiState *state);
