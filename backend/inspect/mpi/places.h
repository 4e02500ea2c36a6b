/* Where the frames of one blocked call keep its arguments: in which registers, slots, and objects that those
 * point to. A place counts only while it has held the argument in every replay that came as far as its frame.
 */
#pragma once

#include "backend/inspect/mpi/signature.h"

typedef struct Places Places;

Places *places_new(void);
void places_free(Places *places);

/* From a replay with these arguments, which stands in these frames, like the first of the `real` ones. */
void places_learn(Places *places, const MpiLibrary *library, const CallFrames *frames, const CallFrames *real,
                  const Arguments *arguments);

/* Whether a value of the argument could be right. It may change it into the one that it stands for. */
typedef gboolean ValueCheck(gint64 *value, gpointer data);

/* Votes for values, by how far their places can be trusted. Starts as zeros. */
typedef struct {
    gint64 values[8];
    guint weights[8];
    guint total;
    gboolean firm; /* a place that cannot be a leftover has voted, for `firm_value` */
    gint64 firm_value;
    gboolean disputed; /* two such places differ */
} Ballot;

/* Adds what the places in the first `depth` of these frames hold. */
void places_vote(const Places *places, const MpiLibrary *library, const CallFrames *frames, guint depth,
                 Argument argument, ValueCheck *check, gpointer data, Ballot *ballot);

/* The value with more than two thirds of the votes, or ARGUMENT_NONE. */
gint64 ballot_winner(const Ballot *ballot);
