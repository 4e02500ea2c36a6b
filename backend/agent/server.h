/* The agent's main loop: requests in, messages out. */
#pragma once

#include <glib.h>

/* Greets, and serves until the input ends, the output is closed, TERM comes, or the other end has not
 * spoken, or not listened, for `patience` seconds. FALSE if a thread was left in the middle of its work. */
gboolean server_run(int input, int output, double patience);
