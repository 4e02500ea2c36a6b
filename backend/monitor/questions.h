/* A scheduler's blocking callbacks, each run on a thread and answered on the main loop.
 * An answer is valid only during its callback, which never runs after the monitor is freed. */
#pragma once

#include "backend/monitor/context.h"
#include "rmgr/schedulers/scheduler.h"

typedef struct {
    Listing *listing; /* NULL on failure */
    const GError *error;
} ListAnswer;

typedef struct {
    const LogCursor *cursor; /* NULL, like the records, if the read never returned */
    const GArray *records;
    const GError *error;
} FollowAnswer;

/* `present` holds the Schedulers to use; it is NULL if looking for them never returned. */
void ask_presence(const MonitorContext *context, void (*done)(const GPtrArray *present, gpointer data),
                  gpointer data);

void ask_listing(const MonitorContext *context, const Scheduler *scheduler, const Query *query,
                 void (*done)(const ListAnswer *answer, gpointer data), gpointer data);

/* `nodes` holds the NodeInfo of the enclosing allocation, or is NULL. */
void ask_allocation(const MonitorContext *context, const Scheduler *scheduler,
                    void (*done)(GArray *nodes, gpointer data), gpointer data);

void ask_log(const MonitorContext *context, const Scheduler *scheduler, const LogCursor *cursor,
             void (*done)(const FollowAnswer *answer, gpointer data), gpointer data);

void ask_action(const MonitorContext *context, const Scheduler *scheduler, const Job *job, JobAction action,
                void (*done)(const GError *error, gpointer data), gpointer data);

void ask_permission(const MonitorContext *context, const Scheduler *scheduler, const Job *job,
                    JobAction action, void (*done)(const GError *error, gpointer data), gpointer data);

/* `path` is NULL if it could not be learnt. */
void ask_output_path(const MonitorContext *context, const Scheduler *scheduler, Job *job, JobStream stream,
                     void (*done)(Job *job, JobStream stream, const char *path, gpointer data),
                     gpointer data);

/* The job that ranktop's own variables name to that scheduler, or NULL. The caller frees. */
char *enclosing_job_id(const Scheduler *scheduler);
