/* The process that starts the demo's job and clears it away. Being apart from ranktop, it does so however
 * ranktop ends. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* What the keeper sends, once. */
typedef struct {
    pid_t launcher;    /* 0 if no job could be started */
    char problem[400]; /* the last thing that went wrong, or "" */
} KeeperReport;

/* Turns a fresh fork into the keeper. It reports on the socket `lifeline`, and ends when that is closed. */
G_NORETURN void keeper_run(const char *scenario, gboolean try_mpi, int lifeline);
