/* The processes that a rank may depend on: its children, and whoever holds what it waits for. */
#pragma once

#include "backend/agent/life.h"

typedef struct Kin Kin;

typedef struct {
    gboolean moved;
    gboolean thorough;
    guint16 marks; /* MARK_LONG_SLEEP and MARK_FAINT, if any child has them */
} KinChange;

/* `generation` is 0 for a rank, 1 for its child. */
Kin *kin_new(pid_t pid, guint generation);
void kin_free(Kin *kin);

/* With a capturer, it looks at children as closely as at a rank; without, at their processor time alone. */
KinChange kin_compare_children(Kin *kin, Capturer *capturer);

/* "its child, pid 78 (python), which is in load, data.py:12", for the child that a wait most likely ends at:
 * `wanted`, if that is one. NULL if none was looked at closely. The caller frees. */
char *kin_describe_child(const Kin *kin, pid_t wanted);

/* Whether that process and its descendants have worked since the call before. */
gboolean kin_holder_is_busy(Kin *kin, pid_t holder);

/* As life_probe_new, for a descendant of a rank. */
LifeProbe *life_probe_new_descendant(pid_t pid, guint generation);
