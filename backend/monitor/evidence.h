/* Keeps what a job looks like now, before anything is done to it. */
#pragma once

#include "backend/monitor/monitor.h"

/* `log` is the end of the job's output, or NULL if that cannot be read. It is valid only during the call. */
typedef void (*LogTailDone)(const GString *log, gpointer data);

/* `done` runs once, within seconds, and never after the monitor is freed; likewise below. */
void evidence_fetch_log(Monitor *monitor, Job *job, LogTailDone done, gpointer data);

typedef struct {
    const char *report;   /* NULL if no folder would take it; see `trouble` */
    const char *snapshot; /* may be NULL likewise */
    const char *trouble;  /* why the first choice of folder failed, or NULL */
} SavedEvidence;

typedef void (*EvidenceDone)(const SavedEvidence *saved, gpointer data);

/* Writes a hang report and a snapshot: in the report folder, else at home, else among temporary files.
 * Each folder gets the timeout. */
void evidence_save(Monitor *monitor, Step *step, EvidenceDone done, gpointer data);
