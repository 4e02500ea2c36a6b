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
} WayHistory;

/* One host's prospects, as sets of WAY_BIT. */
typedef struct {
    guint left;    /* not tried yet */
    guint put_off; /* worth trying only when the others have failed */
} Prospects;

void way_history_clear(WayHistory *history);

/* These two return whether hosts that wait for a way should choose again. */
gboolean way_history_note_success(WayHistory *history, WayId way, gint64 now);
gboolean way_history_note_fault(WayHistory *history, WayId way, Fault fault, const char *reason, gint64 now);

/* Whether it has neither worked nor been found wanting. */
gboolean way_history_is_untested(const WayHistory *history, WayId way);

/* Narrows a host's prospects after `way` failed there. */
void way_history_narrow(const WayHistory *history, Prospects *prospects, WayId way, Fault fault);

/* WAY_NONE if nothing is left. `last_resort` tells that the way is not expected to work. */
WayId way_history_choose(const WayHistory *history, const Prospects *prospects, gint64 now,
                         gboolean *last_resort);
