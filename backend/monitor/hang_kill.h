/* Ends a hang: checks the verdict again, keeps the evidence, sends TERM and then KILL, and sees what ended.
 */
#pragma once

#include "backend/monitor/actions.h"

typedef struct HangKill HangKill;

typedef struct {
    GArray *shown;      /* SignalTarget: the suspects as they were listed; no other is ever signalled */
    gboolean whole_job; /* end the job, and not only the suspects */
    gboolean chosen;    /* a person has confirmed this step or named it, so the job's others may be moving */
    gboolean reported;  /* the evidence has been kept already */
    double hung_for;    /* first watch until the hang has lasted this long */
} HangKillOptions;

typedef struct {
    const GError *error;   /* why it was refused or failed; NULL if the signals went out */
    const char *report;    /* the report's path, or NULL */
    const char *snapshot;  /* the snapshot's path, or NULL */
    const GArray *targets; /* SignalTarget; empty if nothing was sent */
    guint survivors;       /* targets that were not seen to end */
    guint left_running;    /* other ranks that still live: offer to end the job */
} HangKillResult;

typedef struct {
    void (*progress)(const char *message, gpointer data); /* raw text */
    void (*done)(const HangKillResult *result, gpointer data);
    gpointer data;
} HangKillListener;

/* Whether the step's verdict allows it now; else the reason, fit to show. `step` may be NULL.
 * The code is RANKTOP_ERROR_GONE where only ending the whole job would do. */
gboolean hang_kill_possible(const Monitor *monitor, const Step *step, gboolean whole_job, GError **error);

/* The same by the verdict alone, as for a dry run. */
gboolean hang_kill_advisable(const Step *step, gboolean whole_job, GError **error);

/* The living suspects of the step's verdict, if it has one, as SignalTarget. The caller frees. */
GArray *hang_kill_targets(const Step *step);

/* Whether all other running steps of its job are hung too; else the reason, fit to show. A step that is still
 * beside one that moves may be a server with nothing to do. */
gboolean hang_kill_others_hang(const Step *step, GError **error);

/* The step's job must stay in focus at DEPTH_LIFE. It refuses if the suspects are no longer the very
 * processes that were shown. `done` runs once, from the main loop, and may free it. */
HangKill *hang_kill_start(Monitor *monitor, Step *step, const HangKillOptions *options,
                          const HangKillListener *listener);

/* Abandons it if it is not done. Call before the monitor is freed. */
void hang_kill_free(HangKill *kill);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HangKill, hang_kill_free)
