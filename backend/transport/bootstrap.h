/* The commands that start an agent on a node. Where `agent` is NULL, the agent travels: the command says
 * BOOTSTRAP_WANTS, reads a parcel from its input into a file that has no name, and runs that. */
#pragma once

#include <glib.h>

/* Lines that a command may print instead of the agent's greeting. */
#define BOOTSTRAP_WANTS "ranktop-wants "   /* then the node's processor type */
#define BOOTSTRAP_FAILED "ranktop-failed " /* then why */

/* For the user's login shell: sh, bash, zsh, tcsh or fish. The caller frees. */
char *bootstrap_shell_command(const char *agent);

/* Appends the words (owned char *) that follow a launcher's own. */
void bootstrap_add_step_words(GPtrArray *argv, const char *agent);

/* The program at `path`, as a travelling agent's command reads it. Blocks. */
GBytes *bootstrap_parcel(const char *path, GError **error);
