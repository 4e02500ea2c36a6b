/* A set of rank numbers, kept as sorted ranges. Adding in rising order costs O(1). */
#pragma once

#include <glib.h>

enum {
    RANK_LIMIT = 1 << 22, /* every rank number is below this */
    RANKSET_BRIEF = 12,   /* ranges that fit a line meant for people */
};

typedef struct RankSet RankSet;

typedef struct {
    guint first;
    guint last; /* inclusive */
} RankRange;

RankSet *rankset_new(void);
RankSet *rankset_copy(const RankSet *set);
/* The same set with one more owner, after which nobody may change it. Accepts NULL; not thread-safe. */
RankSet *rankset_share(RankSet *set);
void rankset_free(RankSet *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RankSet, rankset_free)

/* Reads "3", "0-7,12" or "[0, 2-3]". */
RankSet *rankset_parse(const char *typed, GError **error);

/* "0-4,6-7"; "" when empty. The brief form ends in ",..." after `most` ranges. The caller frees. */
char *rankset_format(const RankSet *set);
char *rankset_format_brief(const RankSet *set, guint most);

void rankset_add(RankSet *set, guint rank);
void rankset_add_range(RankSet *set, guint first, guint last);
void rankset_add_all(RankSet *set, const RankSet *other);
/* Adds RankRanges in any order, at the cost of one sort. It uses `ranges` as scratch space. */
void rankset_add_ranges(RankSet *set, GArray *ranges);
/* Adds many (RankSet *) at the cost of one sort. */
void rankset_add_sets(RankSet *set, const GPtrArray *others);

/* The caller frees. */
RankSet *rankset_without(const RankSet *set, const RankSet *other);

gboolean rankset_contains(const RankSet *set, guint rank);
gboolean rankset_equal(const RankSet *a, const RankSet *b);
guint rankset_count(const RankSet *set);

/* The lowest rank, or G_MAXUINT when empty. */
guint rankset_first(const RankSet *set);

/* The lowest rank above this one, or G_MAXUINT. */
guint rankset_next(const RankSet *set, guint rank);

#define RANKSET_FOREACH(rank, set)                                                                           \
    for (guint rank = rankset_first(set); (rank) != G_MAXUINT; (rank) = rankset_next(set, rank))

/* The ranges in rising order, valid until the set changes. */
const RankRange *rankset_ranges(const RankSet *set, guint *count);
