/* Asks the schedulers that this site has, sparingly and off the main loop. */
#pragma once

#include "backend/monitor/context.h"
#include "rmgr/schedulers/scheduler.h"

typedef struct Pollers Pollers;

/* `answered` runs when the schedulers have been found, and whenever one has answered or failed to. */
Pollers *pollers_new(const MonitorContext *context, void (*answered)(gpointer data), gpointer data);
void pollers_free(Pollers *pollers);

/* Looks for the schedulers, and then asks each. */
void pollers_start(Pollers *pollers);

/* Starts the queries that are due. */
void pollers_tick(Pollers *pollers);

/* Asks as soon as the floor allows. `universe` is NULL for all. */
void pollers_hurry(Pollers *pollers, const Universe *universe);

/* Ranktop has changed a job: asks once, shortly, when the scheduler has had time to see it too. */
void pollers_follow_action(Pollers *pollers, const Universe *universe);

/* A job seems about to change by itself: likewise, as far as the mean rate of queries allows. */
void pollers_expect_change(Pollers *pollers, const Universe *universe);

/* Whether each has answered all that the interest asks of it, or has failed to. */
gboolean pollers_answered(const Pollers *pollers);

/* Whether a scheduler is up, and the site's floor lets a command wait for another listing. */
gboolean pollers_can_ask_soon(const Pollers *pollers);

guint pollers_count(const Pollers *pollers);
double pollers_heard_at(const Pollers *pollers);

/* NULL for a universe that is no scheduler's. */
const Scheduler *pollers_scheduler(const Pollers *pollers, const Universe *universe);

/* The job of a process with these variables, first seen at `seen_at`. Where there is none, `pending` says
 * whether a listing that is yet to come may have it. */
Job *pollers_job_of(Pollers *pollers, GHashTable *variables, double seen_at, gboolean *pending);

/* The job that ranktop's own variables name, or NULL. */
Job *pollers_enclosing_job(const Pollers *pollers);

/* As ask_action and ask_permission, to the scheduler of the job's universe, which must have one. */
void pollers_act(const Pollers *pollers, const Job *job, JobAction action,
                 void (*done)(const GError *error, gpointer data), gpointer data);
void pollers_ask_permission(const Pollers *pollers, const Job *job, JobAction action,
                            void (*done)(const GError *error, gpointer data), gpointer data);
