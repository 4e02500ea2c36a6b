/* What has been learnt about each way, and so which one a host should try next. Pure. */
#pragma once

#include "backend/transport/link.h"

/* In the order in which `auto` tries them. */
typedef enum {
    WAY_LOCAL,
    WAY_LIBSSH2,
    WAY_SSH_CLIENT,
    WAY_LAUNCHER,
    WAY_COUNT,
    WAY_NONE = WAY_COUNT,
} WayId;

#define WAY_BIT(way) (1U << (way))

typedef struct {
    gint64 worked_at; /* 0 if it never has */
    guint faults;
    guint refusals;
    gint64 shunned_until; /* so many nodes refused that no more are asked for now */
    char *refusal;        /* the latest one's reason */
} Record;

/* Starts zeroed. Times are monotonic. */
typedef struct {
    Record ways[WAY_COUNT];
} Lore;

/* One host's prospects, as sets of WAY_BIT. */
typedef struct {
    guint left;    /* not tried yet */
    guint put_off; /* worth trying only when the others have failed */
} Prospects;

void lore_clear(Lore *lore);

/* These two return whether hosts that wait for a way should choose again. */
gboolean lore_note_success(Lore *lore, WayId way, gint64 now);
gboolean lore_note_fault(Lore *lore, WayId way, Fault fault, const char *reason, gint64 now);

/* Whether it has neither worked nor been found wanting. */
gboolean lore_is_untested(const Lore *lore, WayId way);

/* Narrows a host's prospects after `way` failed there. */
void lore_narrow(const Lore *lore, Prospects *prospects, WayId way, Fault fault);

/* WAY_NONE if nothing is left. `last_resort` tells that the way is not expected to work. */
WayId lore_choose(const Lore *lore, const Prospects *prospects, gint64 now, gboolean *last_resort);
