/* A step's groups, each with the counts of all its members. It borrows from the ranks' looks. */
#pragma once

#include "backend/model/job.h"

typedef struct {
    gint64 count;
    RankSet *ranks;
} CountedRanks;

typedef struct {
    const ProcessGroup *group; /* as its first rank has it */
    GArray *counts;            /* CountedRanks, the lowest first; never empty */
} GroupCounts;

typedef struct {
    GPtrArray *groups; /* GroupCounts, in the order in which the ranks list them */
    GHashTable *known; /* ProcessGroup -> GroupCounts */
} GroupTable;

/* NULL if no rank has counts. */
GroupTable *group_table_new(const Step *step);
void group_table_free(GroupTable *table); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GroupTable, group_table_free)

/* NULL if the rank's were not read, are stale, or do not number the ranks as the step does. */
const GroupState *group_state_of(const Rank *rank);

/* The rank's own record of that group, or NULL. */
const ProcessGroup *group_of_rank(const Rank *rank, const GroupCounts *counts);

const CountedRanks *group_counts_lowest(const GroupCounts *counts);
const CountedRanks *group_counts_highest(const GroupCounts *counts);

/* Appends "rank 1 has begun 137 collectives on the default group, and the others 138". */
void group_counts_describe(GString *text, const GroupCounts *counts);
