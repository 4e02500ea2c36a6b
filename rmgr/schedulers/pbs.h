/* Shared by the files that make up PBS's entry in the table. */
#pragma once

#include "rmgr/schedulers/fields.h"

/* The attributes of one job or node, in the order printed. The strings belong to the output. */
typedef struct {
    const char *name;
    const char *value;
} PbsAttribute;

typedef struct {
    const char *id;
    GArray *attributes; /* PbsAttribute */
} PbsRecord;

typedef void (*PbsRecordFound)(const PbsRecord *record, Listing *listing);

/* Reads, in place, records such as `qstat -f` and `pbsnodes -a` print. Each starts with `lead` and its id. */
void pbs_read_text(char *text, const char *lead, PbsRecordFound found, Listing *listing);

/* Reads, in place, the jobs of Torque's `qstat -x`. */
void pbs_read_xml(char *text, PbsRecordFound found, Listing *listing);

/* The first value of that name, or NULL. */
const char *pbs_value(const PbsRecord *record, const char *name);

void pbs_add_job(const PbsRecord *record, Listing *listing);
void pbs_add_node(const PbsRecord *record, Listing *listing);

/* What an exit status says, or NULL for 0. The caller frees. */
char *pbs_ending(const char *status, gboolean torque);

/* The hosts (char *) of an exec_host or exec_vnode, with repeats. */
GPtrArray *pbs_hosts(const char *chunks);

/* As Scheduler.submit_command. */
GPtrArray *pbs_submit_command(const Submission *submission, gboolean torque);

/* As Scheduler.follow, over the daily files in `folder`. */
gboolean pbs_follow(Io *io, const char *folder, LogCursor *cursor, GArray *records, GError **error);
