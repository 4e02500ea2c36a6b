/* Signal names, as typed and as shown. */
#pragma once

#include <glib.h>

/* Reads "TERM", "sigterm" or "15". Returns 0 with an error that names the choices. */
int signal_parse(const char *typed, GError **error);

/* "TERM", or the number for a signal with no name. Never freed. */
const char *signal_name(int number);

/* The signal that a shell's exit code stands for, such as SEGV for 139; or 0. */
guint signal_of_exit_code(guint exit_code);
