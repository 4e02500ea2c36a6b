/* Keys and the mouse, and what tells them from pasted text. */
#pragma once

#include <glib.h>

#define CONTROL(letter) ((letter)&0x1f)

/* A key is a character or one of these. */
enum {
    PRESS_TAB = '\t',
    PRESS_ENTER = '\r',
    PRESS_ESCAPE = 0x1b,
    PRESS_UP = 0x110000,
    PRESS_DOWN,
    PRESS_LEFT,
    PRESS_RIGHT,
    PRESS_PAGE_UP,
    PRESS_PAGE_DOWN,
    PRESS_HOME,
    PRESS_END,
    PRESS_BACK_TAB,
    PRESS_BACKSPACE,
    PRESS_F1,
    PRESS_CLICK,
    PRESS_WHEEL_UP,
    PRESS_WHEEL_DOWN,
};

/* From the most trusted to the least. */
typedef enum {
    ORIGIN_DELIBERATE, /* the last of very few keys; only such a key may confirm anything */
    ORIGIN_TYPED,
    ORIGIN_BURST, /* more text at once than fingers make: a paste on a terminal that does not mark them */
    ORIGIN_PASTE,
} Origin;

typedef struct {
    gunichar key;
    Origin origin;
    int x; /* of a click */
    int y;
} Press;

void input_set_up(void);

/* The presses that wait now, as an array of Press. */
GArray *input_read(void);

/* Sets the origin of presses that arrived together, but for those already known to be pasted.
 * Returns whether they hold pasted text. */
gboolean input_judge(GArray *presses, gboolean just_after_paste);

gboolean press_is_text(const Press *press);

/* Applies a press to a line that is being typed; FALSE if it is no editing key. */
gboolean press_edit(const Press *press, GString *line);
