/* The table of callbacks that turn a map into a launcher's own command line. */
#pragma once

#include "rmgr/io.h"

/* One of a job's programs, with the run of ranks that is its own. */
typedef struct {
    char *name; /* its base name, where `argv` may start with wrappers */
    GStrv argv;
    guint first;
    guint count;
} Program;

typedef enum {
    MPI_FAMILY_UNKNOWN,
    MPI_FAMILY_OPEN_MPI,
    MPI_FAMILY_MPICH, /* and what shares its ABI, such as Intel MPI */
} MpiFamily;

typedef struct {
    const GArray *programs;   /* Program */
    const char *const *hosts; /* by rank */
    MpiFamily family;
    gboolean oversubscribe;
    const char *const *options; /* the user's, for the launcher */
    const char *folder;         /* where the files will be written */
} StartOrder;

/* Owns its members. */
typedef struct {
    GPtrArray *argv;          /* char * */
    GPtrArray *variables;     /* "NAME=value" */
    const char *const *unset; /* static, as for environment_drop; or NULL */
    GPtrArray *paths;         /* files that must be written first */
    GPtrArray *contents;      /* of each */
} StartCommand;

typedef struct {
    const char *name;
    const char *const *aliases; /* what else --launcher takes */
    const char *rank_variable;  /* tells a process its rank */
    const char *scheduler;      /* it works only in, and is the default in, this one's allocations; or NULL */
    MpiFamily family;           /* the default for programs of this MPI */
    gboolean reads_arguments;   /* it may take some of a program's arguments for its own, or rewrite them */
    gboolean (*present)(Io *io);
    void (*command)(Io *io, const StartOrder *order, StartCommand *command);
} Starter;

/* `typed` is --launcher, or NULL to choose; `scheduler` names that of the enclosing allocation, or is NULL.
 */
const Starter *starter_choose(Io *io, const char *typed, const char *scheduler, MpiFamily family,
                              GError **error);

StartCommand *starter_command(const Starter *starter, Io *io, const StartOrder *order);
void start_command_free(StartCommand *command);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StartCommand, start_command_free)

/* For the starters: appends words, and adds a file with the host of each of some ranks, giving its path. */
void start_command_add(StartCommand *command, const char *const *words);
void start_command_add_count(StartCommand *command, guint count);
const char *start_command_add_hosts(StartCommand *command, const StartOrder *order, guint first, guint count);
