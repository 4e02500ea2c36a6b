/* Draws text. Whatever a pen is given is made printable and cut by cell width, so outside text is safe. */
#pragma once

#include "tui/views/columns.h"

/* A Tone or one of these, with any of the flags. It fits a byte. */
typedef guint8 Style;
enum {
    STYLE_TITLE = TONE_COUNT, /* this and the next four have a background */
    STYLE_HEADER,
    STYLE_CURSOR,
    STYLE_ALARM,
    STYLE_NOTICE,
    STYLE_SERIES, /* the first of SERIES_LENGTH colours that tell things apart */
    SERIES_LENGTH = 6,
    STYLE_COUNT = STYLE_SERIES + SERIES_LENGTH,
    STYLE_BOLD = 1 << 6,
    STYLE_REVERSE = 1 << 7,
};

enum {
    WIDE_WIDTH = 110, /* from here on there is room for more words */
};

typedef struct {
    int x;
    int y;
    int width;
    int height;
} Area;

typedef struct {
    int x;
    int y;
    int end;   /* the first cell that it may not touch */
    Style bar; /* if not 0, the background that all its text is drawn on */
} Pen;

typedef struct {
    gboolean unicode;
    const char *rule, *upright, *fork, *last_fork, *closed, *open, *rising, *falling, *more;
} Glyphs;

/* Chooses colours and glyphs for the terminal that curses has just opened. */
void pen_set_up(void);
const Glyphs *glyphs(void);

/* Takes the top or bottom `lines` off `area`, or as many as it has. */
Area area_take(Area *area, int count);
Area area_take_bottom(Area *area, int count);

/* Takes the right `width` cells off `area`, and draws a line between the two. */
Area area_take_side(Area *area, int width);

/* A pen for one line of `area`; outside it, one that draws nothing. */
Pen pen_at(Area area, int line);

/* Fills the rest of the line with a background, on which the pen then draws. */
void pen_bar(Pen *pen, Style style);

/* Text that does not fit ends in a mark. NULL draws nothing. */
void pen_put(Pen *pen, Style style, const char *text);
void pen_print(Pen *pen, Style style, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Draws in exactly `width` cells. */
void pen_field(Pen *pen, Style style, const char *text, int width, gboolean right);

/* Draws at the end of the line if all of it fits, and keeps later text clear of it. */
void pen_put_last(Pen *pen, Style style, const char *text);

/* A line to the end, with an optional title in it. */
void pen_rule(Pen *pen, Style style, const char *title);

/* The cells that a character or a text takes once it is printable. */
int character_cells(gunichar character);
int text_cells(const char *text);
