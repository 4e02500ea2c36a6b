/* Takes the terminal over, and gives it back on every exit, crash and suspension. There is only one. */
#pragma once

#include "tui/views/engine/input.h"
#include "tui/views/engine/pen.h"

typedef struct {
    void (*pressed)(const Press *press, gpointer data);
    void (*paint)(gpointer data);  /* after each run of presses, a resize and a return from suspension */
    void (*closed)(gpointer data); /* the terminal is gone, or a signal asks ranktop to end */
    gpointer data;
} TerminalEvents;

gboolean terminal_open(const TerminalEvents *events, GError **error);
void terminal_close(void);

/* Puts an open terminal back as it was, just before the process ends. Safe in a signal handler and any
 * thread. */
void terminal_abandon(void);

/* Starts a picture and returns the whole screen; terminal_show sends what changed. */
Area terminal_clear(void);
void terminal_show(void);

/* Makes the next picture be sent whole. */
void terminal_forget(void);

/* What Ctrl-Z does. */
void terminal_suspend(void);
