/* What the schedulers' readers share: cutting output into fields, and giving the fields a meaning. */
#pragma once

#include "rmgr/base/words.h"
#include "rmgr/schedulers/scheduler.h"

enum {
    ALL_ACTIONS = (1 << ACTION_COUNT) - 1,
};

/* Ends each field of a command's output. It is drawn for each call, so no job's name can hold it. */
typedef struct {
    char text[sizeof "@123456789abc@"];
} Marker;

Marker marker_draw(void);

/* Rows of marked fields, a row to a line but for the newlines inside fields. */
typedef struct {
    char *at;
    const char *end;
    const char *marker;
} Rows;

/* The rows are cut out of `output` in place. */
Rows rows_open(GString *output, const Marker *marker);

/* Points `fields` at those of the next whole row. Lines without a marker before a row are skipped. */
gboolean rows_next(Rows *rows, char **fields, guint count);

/* After the last row: fails if `program` printed something else too, such as a part of a row. */
gboolean rows_close(const Rows *rows, const char *program, GError **error);

/* Cuts the line at `*at` from its text and moves past it; NULL at the end. */
char *next_line(char **at);

/* The words of `text` between any of `separators`, without empty ones. */
GStrv split_words(const char *text, const char *separators);

/* A copy, or NULL for NULL, "" and the schedulers' ways to write nothing: "-", "(null)", "None". */
char *field_text(const char *field);

/* Seconds since the epoch, from a local time as in "Dec 25 17:39:12 2026" or "Jan  7 09:59 L". Without a
 * year it is the latest that is not in the future. 0 if it is no time. */
gint64 field_local_time(const char *field);

/* From "1.50G", "2gb" or "900kb"; a plain number is bytes. 0 for NULL and for what is no size. */
guint64 field_kilobytes(const char *field);

/* A scheduler's word for a state. A table ends with a NULL word, whose state is that of all other words. */
typedef struct {
    const char *word;
    int state;
} StateWord;

int state_of_word(const StateWord *table, const char *word);

/* "exit code 3", "signal KILL", or NULL if both are 0. The caller frees. */
char *ending_text(int exit_code, int signal);

/* Gives a job one more alias, unless that is NULL or its id. */
void job_info_alias(JobInfo *job, const char *alias);

/* Sets a job's nodes from `hosts` (char *), each once and in order. */
void job_info_set_hosts(JobInfo *job, const GPtrArray *hosts);

/* Whether a job of the listing has that id or alias. */
gboolean listing_has(const Listing *listing, const char *id);

/* Seconds for which a scheduler's history may hold up its listing. */
double query_history_timeout(const Query *query);

/* Does the query ask for the jobs of `user`? */
gboolean query_wants(const Query *query, const char *user);

/* The job of that id in `listing`, which is added if it is new. `places` is the caller's table for finding
 * them again: it starts empty, hashes strings and frees nothing. */
JobInfo *listing_job(Listing *listing, GHashTable *places, const char *id);

/* Sets a job's nodes and size from its placements. */
void job_info_span_placements(JobInfo *job);

/* Fails unless `job` matches `pattern`, which keeps a flag or a wildcard from reaching a command. */
gboolean check_job_id(const char *job, const char *pattern, GError **error);

/* Runs a command only for its effect. */
gboolean run_action(Io *io, const char *const *argv, GError **error);
