/* Why a job ended, as data. backend/judge makes it. */
#pragma once

#include "rmgr/base/listing.h"

/* Owns its members. Its text is raw. */
typedef struct {
    JobEnd end;          /* the scheduler's, sharpened by the output; `signal` is the first failure's */
    char *ranks;         /* the first to fail, "3" or "2-3"; NULL if not known */
    char *node;          /* where, or the node that failed; NULL if not known */
    char *summary;       /* one plain sentence */
    GPtrArray *evidence; /* char * */
    GPtrArray *lines;    /* char *: those of the output that matter */
    gint64 made_at;      /* seconds since the epoch */
} EndReport;

EndReport *end_report_new(void);
void end_report_free(EndReport *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EndReport, end_report_free)
