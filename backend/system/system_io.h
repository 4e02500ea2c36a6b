/* The real commands, files and variables behind a resource manager's Io. */
#pragma once

#include "rmgr/io.h"

/* A command that runs for more than `timeout` seconds is killed, as is one still running when ranktop
 * exits. Safe from any thread. Free with g_free. */
Io *system_io_new(double timeout);
