/* The distinct stacks of a node's profile. A place is one of them with a TimeKind, as in StackTime. */
#pragma once

#include "backend/model/profile.h"

typedef guint32 Place;

#define PLACE_NONE G_MAXUINT32

typedef struct PlaceTable PlaceTable;

PlaceTable *place_table_new(void);
void place_table_free(PlaceTable *places);

/* Keeps of the stack what a profile shows: no start-up, interpreter or insides of a communication call, and
 * only the line of the program's innermost frame. Past a limit, new stacks are cut down to that frame. */
Place place_table_find(PlaceTable *places, Stack *stack, TimeKind kind);

/* A stack that is met again is then not worked out again. */
void place_table_keep(PlaceTable *places, Stack *stack);

/* For time in the kernel between these two, either of which may be PLACE_NONE: in the callers that they
 * share.
 */
Place place_table_between(PlaceTable *places, Place before, Place after, TimeKind kind);

Stack *place_table_stack(const PlaceTable *places, Place place);

static inline TimeKind place_kind(Place place)
{
    return place % TIME_KIND_COUNT;
}
