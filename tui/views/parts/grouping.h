/* A step's ranks in lettered groups: its classes, and those with no stack by the reason. The strip and the
 * map are drawn from it. It is kept between paints, and redone at its pace. */
#pragma once

#include "backend/judge/classes.h"
#include "tui/views/engine/view.h"

typedef struct {
    char letter;
    Style style;
    const RankSet *ranks;
    const Stack *stack; /* NULL for ranks that have none */
    const char *reason; /* why not */
} Group;

/* A rank's group, and whether it is a suspect. The higher, the odder; 0 is the largest group. */
typedef guint8 Oddity;

typedef struct {
    Pace pace;
    GPtrArray *classes;
    GPtrArray *missing;
    GArray *groups; /* Group, the largest first */
    RankSet *suspects;
    Oddity *oddities; /* by rank number */
    guint size;
    guint generation; /* rises each time that it is redone */
} Grouping;

const Grouping *grouping_of(Dashboard *dashboard, const Step *step);
void grouping_forget_others(Dashboard *dashboard, const Job *job);

/* The oddest of the ranks from `first` up to but not including `end`. */
Oddity grouping_oddest(const Grouping *grouping, guint first, guint end);

/* The letter that stands for it, in upper case and highlighted for a suspect. */
char grouping_letter(const Grouping *grouping, Oddity oddity, Style *style);

/* Whether `n` stops at this rank: at a suspect or, if there is none, at any outside the largest group. */
gboolean grouping_is_odd(const Grouping *grouping, guint number);
