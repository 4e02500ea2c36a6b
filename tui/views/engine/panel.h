/* The panel below the view: a menu, a prompt or an outcome. While one is shown, it gets the keys first. */
#pragma once

#include "tui/views/engine/view.h"

typedef struct {
    gsize state_size;
    /* FALSE passes the press on to the view. It may close or replace the panel. */
    gboolean (*press)(Panel *panel, const Press *press);
    void (*update)(Panel *panel); /* before each paint; may be NULL, and may close or replace the panel */
    void (*close)(Panel *panel);  /* may be NULL */
} PanelType;

struct Panel {
    const PanelType *type;
    Dashboard *dashboard;
    char *title;
    Style style;
    const char *hint; /* stands in for the key bar: keys and their meanings, all separated by '|' */
    Page *page;
    Scroll scroll;
    gboolean hidden; /* it waits for an answer out of sight */
    gboolean typing; /* pasted text is welcome */
    gboolean urgent; /* it waits for a verdict */
    gpointer state;  /* state_size zeroed bytes */
};

/* Replaces the dashboard's panel. */
Panel *panel_open(Dashboard *dashboard, const PanelType *type);
void panel_close(Dashboard *dashboard);
gboolean panel_is_shown(const Dashboard *dashboard);

/* Starts its content anew. */
void panel_reset(Panel *panel, Style style, const char *hint, const char *format, ...) G_GNUC_PRINTF(4, 5);

/* Opens a panel that any key closes, for the caller to fill. */
Panel *panel_open_message(Dashboard *dashboard, Style style, const char *title);

/* Moves in the panel if the press is a key for that and there is anywhere to go. */
gboolean panel_scroll(Panel *panel, const Press *press);

/* Closes the panel as a message does. Returns whether the press is used up. */
gboolean panel_dismiss(Panel *panel, const Press *press);

/* Whether the press is a `y` that cannot have been pasted. */
gboolean press_confirms(const Press *press);

/* Takes its room off the bottom of `area`. */
void panel_paint(Panel *panel, Area *area);
