/* A node's processes as launchers see them. The agent fills this view from /proc; tests replay it. */
#pragma once

#include <glib.h>

typedef struct Process Process;

/* What costs too much to read for every process. */
typedef struct {
    const char *host; /* this node's name */
    /* Whether it has a communication library mapped. */
    gboolean (*communicates)(const Process *process);
    /* A file as the process would find it; NULL if it cannot be read just now. The view owns the text.
     * `length` may be NULL. */
    const char *(*read_file)(const Process *process, const char *path, gsize *length);
    /* The output of a quick command on this node, likewise. */
    const char *(*run)(const Process *process, const char *const *command);
    /* The process with that pid, or NULL. The callback may be NULL. */
    const Process *(*find)(const Process *process, gint32 pid);
    /* Whether it has lately done nothing but wait, with no time-out, for children that are all in view. */
    gboolean (*only_waits)(const Process *process);
    /* The name of the unnamed pipe that it has open as `fd`, or NULL. The caller frees. */
    char *(*pipe_at)(const Process *process, int fd);
    /* For a child of Python's multiprocessing: whether torch.multiprocessing has started it, or what it was
     * forked from, as worker `index` of `count`. The callback may be NULL. */
    gboolean (*spawned_as)(const Process *process, guint *index, guint *count);
} ProcessSource;

/* Owns its strings and containers, of which none is NULL, but not its relatives. */
struct Process {
    const ProcessSource *node;
    gint32 pid;
    guint32 uid;
    Process *parent;     /* the first one seen, even if it has gone since; NULL if that was not visible */
    GPtrArray *children; /* Process */
    char *executable;    /* a base name */
    GStrv arguments;
    GHashTable *environment; /* as at its exec; for a hidden one, empty or inferred */
    double age;              /* seconds */
    guint64 cpu;             /* time used, in any one unit */
    gboolean forked;         /* still runs its parent's program */
    gboolean hidden;         /* its environment cannot be read */
    gboolean foreign;        /* another user's: only a link in the ancestry */
    gboolean zombie;         /* has ended, and its parent has yet to hear of it */
    gboolean gone;           /* has ended, and is kept as the ancestor of some that have not */
};

void process_init(Process *process, const ProcessSource *node, gint32 pid);
void process_clear(Process *process);

/* Replaces the environment with `assignments`, "NAME=value". */
void process_set_environment(Process *process, char *const *assignments);

void process_set_variable(Process *process, const char *name, const char *value);
void process_copy_environment(Process *process, const Process *from);

/* NULL if it is unset or empty. */
const char *process_variable(const Process *process, const char *name);

/* The first that is set of `names`, which are separated by spaces. */
const char *process_first_variable(const Process *process, const char *names);

/* The first of `names` that is set, as a whole number. On FALSE, `number` is unchanged. */
gboolean process_number(const Process *process, const char *names, guint *number);

/* The word after `option` in its arguments, without quotes, also inside a command for a remote shell.
 * An `option` that ends in = is the start of that word. NULL if there is none. The caller frees. */
char *process_option(const Process *process, const char *option);

/* Whether it runs one of `programs`, separated by spaces. A final * matches any ending. */
gboolean process_runs(const Process *process, const char *programs);

/* The nearest ancestor that runs one of `programs`, or NULL. */
const Process *process_ancestor(const Process *process, const char *programs);

/* A child that has the variable with a value that it did not inherit, or NULL. */
const Process *process_child_given(const Process *process, const char *name);

/* What people call it: the base name of its script, else of its program. The caller frees. */
char *process_program(const Process *process);

/* What follows the last slash. */
const char *path_tail(const char *path);

/* Whether `word` is among `patterns`, as for process_runs. */
gboolean word_listed(const char *word, const char *patterns);
