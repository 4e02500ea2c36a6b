/* A subcommand is one file that defines a Command, and one line in commands.def. */
#pragma once

#include "backend/system/settings.h"

typedef enum {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
    EXIT_PARTIAL = 3,
    EXIT_HUNG = 10,
    EXIT_SLOW = 11,
    EXIT_UNKNOWN = 12,
} ExitCode;

typedef struct {
    Settings *settings;
    gboolean json;
    char **arguments; /* what is left after the flags, NULL-terminated */
    guint argument_count;
    gboolean last_look; /* the job ends with this command, so there is no next step to advise */
} Invocation;

typedef enum {
    PARSE_ANYWHERE,   /* flags and arguments mix */
    PARSE_UNTIL_WORD, /* the first argument starts another program's command line */
    PARSE_NOTHING,    /* the command reads all its words itself */
} ParseMode;

typedef struct {
    const char *name;
    const char *usage;           /* what follows the name: "[JOB] [-r RANKS]" */
    const char *summary;         /* one line */
    const char *description;     /* paragraphs for --help and the man page; may be NULL */
    const GOptionEntry *options; /* its own flags; may be NULL */
    guint most_arguments;
    ParseMode parse;
    gboolean ignores_settings; /* so a wrong file of them cannot stop it */
    /* Returns the exit code. If it sets `error`, that is printed and decides the code instead. */
    int (*run)(const Invocation *invocation, GError **error);
} Command;

/* Every subcommand, NULL-terminated. The first is the one that runs when none is named. */
const Command *const *commands_all(void);

/* NULL if there is none. */
const Command *command_find(const char *name);

/* Runs a whole command line, argv[0] included, and returns its exit code. */
int command_line_run(char **argv);
