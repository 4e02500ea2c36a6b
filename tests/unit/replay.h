/* An Io that replays captured output, and ways to compare what a scheduler made of it. */
#pragma once

#include "rmgr/schedulers/fields.h"

typedef struct {
    Io io;
    GHashTable *answers;   /* the start of a command line -> CommandResult; the longest match wins */
    GHashTable *files;     /* path -> GString; folders are implied */
    GHashTable *links;     /* path -> target */
    GHashTable *variables; /* name -> value */
    GString *commands;     /* those that were run, a line each */
    GString *settings;     /* "PROGRAM NAME=value" for each variable that they were given */
    GMutex lock;
} Replay;

Replay *replay_new(void);
void replay_free(Replay *replay);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Replay, replay_free)

/* This also installs the program. "@MARK@" in `out` becomes the marker that the command was given. */
void replay_answer(Replay *replay, const char *command, int status, const char *out, const char *err);

/* Answers with tests/samples/NAME: as output if `status` is 0, else as errors. */
void replay_sample(Replay *replay, const char *command, int status, const char *name);

/* Answers with a public sample. FALSE, and the test is skipped, where those are absent. */
gboolean replay_public_sample(Replay *replay, const char *command, const char *name);

/* The file's bytes, which may be changed; it is made if it is not there. */
GString *replay_file(Replay *replay, const char *path);

/* Sets variables from lines of "NAME=value". */
void replay_variables(Replay *replay, const char *lines);

/* The listing, which must succeed. */
Listing *replay_list(Replay *replay, const char *scheduler, Query query);

/* The listing must fail with a message that holds `words`. */
void assert_list_fails(Replay *replay, const char *scheduler, const char *words);

/* The action must succeed, by running just `command`. */
void assert_acts(Replay *replay, const char *scheduler, const char *job, JobAction action,
                 const char *command);

/* The job that the scheduler makes of the replay's variables; "" for none. */
void assert_job_of(Replay *replay, const char *scheduler, const char *expected);

/* The job with that id or alias, which must be there. */
const JobInfo *listed_job(const Listing *listing, const char *id);

/* `expected` is "STATE|NODES|SIZE|REASON". */
void assert_job(const Listing *listing, const char *id, const char *expected);

/* `expected` has "NAME STATE USED/SLOTS PROPERTIES;" for each NodeInfo. */
void assert_nodes(const GArray *nodes, const char *expected);
