/* What subcommands share: a monitor that is run until it knows enough. */
#pragma once

#include "backend/monitor/monitor.h"
#include "tui/cli/command.h"

typedef struct {
    Monitor *monitor;
    Model *model;
    Job *job;      /* set by session_focus */
    char *step_id; /* the step that the user named, or NULL */
    GArray *cores; /* CoreRecord; NULL unless it was opened on core files */
} Session;

/* Returns once the list of jobs is known. `snapshot` is a file to read instead, or NULL. */
Session *session_open(const Invocation *invocation, const Interest *interest, const char *snapshot,
                      GError **error);

/* A frozen session, focused on the job that core files or folders of them make. `program` may be NULL. */
Session *session_open_cores(const Invocation *invocation, char *const *paths, const char *program,
                            gboolean with_variables, GError **error);

void session_free(Session *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Session, session_free)

/* Finds JOB (NULL for the default), also among other users' jobs. */
gboolean session_find(Session *session, const char *typed, GError **error);

/* Finds JOB and turns the monitor to it, without waiting. */
gboolean session_select(Session *session, const char *typed, Interest interest, GError **error);

/* Returns once every node in play has answered or is lost. */
void session_settle(const Session *session);

/* For a job selected at DEPTH_LIFE: returns once its verdicts are settled, or none can be had. */
void session_await_verdicts(const Session *session);

/* Reads the length of a profile. */
gboolean session_parse_profile_time(const char *typed, double *seconds, GError **error);

/* For the job in focus: returns once it has its profile, or cannot get one. It shows a bar on a terminal, and
 * Ctrl-C ends it early. `interest` is what else to keep fresh. */
void session_profile(const Session *session, Interest interest, double seconds);

/* FALSE, with the cure, if the settings forbid it. */
gboolean session_may_read_queues(const Settings *settings, GError **error);

/* For a job in focus with QUEUES_OF_ALL: returns once those of the step's ranks (NULL for all) have told
 * their queues, or will not. Notes on stderr the ranks that told nothing, and returns whether all were read.
 */
gboolean session_await_queues(const Session *session, const Step *step, const RankSet *only);

/* Finds JOB (NULL for the default) and returns once its nodes have answered `interest` or are lost. */
gboolean session_focus(Session *session, const char *typed, Interest interest, GError **error);

/* The steps that the user means: the named one, else the current ones. Fails, saying why, if there is none;
 * but is empty where silent nodes may hide some.
 * The caller frees the array. */
GPtrArray *session_steps(const Session *session, GError **error);

/* Whether some node of the job has not answered. */
gboolean session_is_partial(const Session *session);

/* Reads RANKS, which needs exactly one step and must lie within it. */
RankSet *session_parse_ranks(const GPtrArray *steps, const char *typed, GError **error);

/* Runs the main loop until `done` says so, or for `seconds` if that is above 0. Returns what `done` says. */
gboolean session_wait(gboolean (*done)(gpointer data), gpointer data, double seconds);

/* For session_wait: whether the gboolean at `flag` is set. */
gboolean session_flag_is_set(gpointer flag);

/* For an action's answer: give session_action_done and a zeroed ActionWait as its callback, and then await
 * it. */
typedef struct {
    gboolean done;
    GError *error;
} ActionWait;

void session_action_done(const GError *error, gpointer wait);
gboolean session_await_action(ActionWait *wait, GError **error);
