/* The commands that start an agent on a node. Where `agent` is NULL, the agent travels: the command says
 * BOOTSTRAP_WANTS, reads a parcel from its input into a file that has no name, and runs that.
 *
 * A process that waits for a stalled file system may be beyond KILL, and if it is in a job's step the
 * scheduler drains the node. So inside a job an agent is run only from the node's own disks, unless one
 * `insists`. */
#pragma once

#include <glib.h>

/* Lines that a command prints before the agent's greeting, or instead of it. */
#define BOOTSTRAP_STARTS                                                                                     \
    "ranktop-starts " /* first of all; then the scheduler's name for the node, and its own */
#define BOOTSTRAP_WANTS "ranktop-wants "                              /* then the node's processor type */
#define BOOTSTRAP_FAILED "ranktop-failed "                            /* then why */
#define BOOTSTRAP_NOT_LOCAL "the agent is not on a local file system" /* one such reason */

/* For the user's login shell: sh, bash, zsh, tcsh or fish. The caller frees. */
char *bootstrap_shell_command(const char *agent, gboolean insists);

/* Appends the words (owned char *) that follow a launcher's own. */
void bootstrap_add_step_words(GPtrArray *argv, const char *agent, gboolean insists);

/* The program at `path`, as a travelling agent's command reads it. Blocks. */
GBytes *bootstrap_parcel(const char *path, GError **error);
