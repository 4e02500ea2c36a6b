/* How many collectives a rank has begun on each of its groups, as PyTorch or NCCL counts them. All members
 * begin a group's collectives in one order, so a member with a lower count holds up the others. A state does
 * not change once it has been handed on. */
#pragma once

#include "backend/model/mpi_state.h"

enum {
    RECENT_COLLECTIVES = 32,
};

#define DEFAULT_GROUP "default"
#define NCCL_GROUP "NCCL communicator " /* starts the name of one that NCCL's status service counts */

/* One that a flight recorder has kept. Owns its strings. */
typedef struct {
    gint64 number;   /* the count that it brought its group to */
    char *operation; /* "all_reduce" */
    char *type;      /* of its first input, "Float"; NULL if it has none, like the next */
    char *shape;     /* "[4,3]" */
    gint64 elements;
    gboolean finished;
    char *place; /* "train.py:9", or NULL */
} Collective;

/* Owns its members. Its name, its members and `on_device` tell it from others. */
typedef struct {
    Communicator communicator;
    gboolean on_device; /* its collectives run on GPUs, while the rank goes on */
    gint64 count;
    GArray *recent; /* Collective, by rising number; empty without a flight recorder */
} ProcessGroup;

typedef struct {
    gint32 rank;    /* its own, as members are numbered; VALUE_UNKNOWN if those are the step's numbers */
    GArray *groups; /* ProcessGroup */
} GroupState;

/* Counted references. The last two accept NULL. */
GroupState *group_state_new(void);
GroupState *group_state_ref(GroupState *state);
void group_state_unref(GroupState *state);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GroupState, group_state_unref)

/* Takes `members`. The result is valid until the next group is added. */
ProcessGroup *group_state_add(GroupState *state, const char *name, RankSet *members, gboolean on_device,
                              gint64 count);

ProcessGroup *group_state_at(const GroupState *state, guint index);

/* Either may be NULL. */
gboolean group_state_equal(const GroupState *a, const GroupState *b);

/* The sum of its counts, which grows with each collective; 0 for NULL. */
guint64 group_state_total(const GroupState *state);

/* Whether two ranks mean the same one. */
gboolean process_group_is(const ProcessGroup *a, const ProcessGroup *b);

/* Copies it. It replaces those of the same number or higher, and the oldest beyond RECENT_COLLECTIVES. */
void process_group_note(ProcessGroup *group, const Collective *collective);

/* NULL if that one was not kept. */
const Collective *process_group_collective(const ProcessGroup *group, gint64 number);

/* Appends "the default group" or "group 1". */
void group_append_name(GString *text, const Communicator *group);
