/* The key bindings: one table that drives the keys, the key bar and the help. */
#pragma once

#include "tui/views/engine/input.h"

typedef enum {
    VERB_NONE,
    VERB_UP,
    VERB_DOWN,
    VERB_LEFT,
    VERB_RIGHT,
    VERB_PAGE_UP,
    VERB_PAGE_DOWN,
    VERB_FIRST,
    VERB_LAST,
    VERB_WHEEL_UP,
    VERB_WHEEL_DOWN,
    VERB_ENTER,
    VERB_BACK,
    VERB_SHOW, /* the view that the binding names */
    VERB_FILTER,
    VERB_SORT_LEFT,
    VERB_SORT_RIGHT,
    VERB_SORT_REVERSE,
    VERB_MARK,
    VERB_UNMARK,
    VERB_NEXT,
    VERB_PREVIOUS,
    VERB_CYCLE,
    VERB_CYCLE_BACK,
    VERB_UNFOLD,
    VERB_TOGGLE, /* the view's own switch */
    VERB_SIGNAL,
    VERB_KILL,
    VERB_REFRESH,
    VERB_PAUSE,
    VERB_REDRAW,
    VERB_SUSPEND,
    VERB_QUIT,
} Verb;

typedef struct {
    gunichar keys[3];
    const char *name; /* the keys as people read them; NULL to leave the row out of the help */
    Verb verb;
    const char *views; /* where it holds, separated by spaces; NULL for everywhere */
    const char *help;
    const char *label; /* in the key bar; NULL if it is not there */
    guint priority;    /* a short key bar leaves the highest numbers out first */
    const char *shows; /* for VERB_SHOW */
    const char *bar;   /* the views whose key bar has it, if not all in which it holds */
} Binding;

/* Ends with VERB_NONE. */
extern const Binding bindings[];

gboolean binding_holds(const Binding *binding, const char *view);
gboolean binding_in_bar(const Binding *binding, const char *view);

/* The first binding of that key that holds in the view, or NULL. */
const Binding *binding_find(gunichar key, const char *view);
