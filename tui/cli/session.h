/* What subcommands share: a monitor that is run until it knows enough. */
#pragma once

#include "backend/monitor/monitor.h"
#include "tui/cli/command.h"

typedef struct {
    Monitor *monitor;
    Model *model;
    Job *job;      /* set by session_focus */
    char *step_id; /* the step that the user named, or NULL */
} Session;

/* Returns once the list of jobs is known. `snapshot` is a file to read instead, or NULL. */
Session *session_open(const Invocation *invocation, const Interest *interest, const char *snapshot,
                      GError **error);
void session_free(Session *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Session, session_free)

/* Finds JOB (NULL for the default) and returns once its nodes have answered `interest` or are lost. */
gboolean session_focus(Session *session, const char *typed, Interest interest, GError **error);

/* The steps that the user means: the named one, else the current ones. Fails, saying why, if there is none.
 * The caller frees the array. */
GPtrArray *session_steps(const Session *session, GError **error);

/* Reads RANKS, which needs exactly one step and must lie within it. */
RankSet *session_parse_ranks(const GPtrArray *steps, const char *typed, GError **error);

/* Runs the main loop until `done` says so, or for `seconds` if that is above 0. Returns what `done` says. */
gboolean session_wait(gboolean (*done)(gpointer data), gpointer data, double seconds);
