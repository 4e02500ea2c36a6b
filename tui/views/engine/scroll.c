#include "tui/views/engine/scroll.h"

enum {
    WHEEL_ROWS = 3,
};

static guint height_of(const Scroll *scroll)
{
    return (guint)MAX(scroll->area.height, 1);
}

static guint last_top(const Scroll *scroll)
{
    return scroll->count - MIN(scroll->count, height_of(scroll));
}

guint scroll_fit(Scroll *scroll, guint count, Area area)
{
    scroll->count = count;
    scroll->area = area;
    scroll->cursor = MIN(scroll->cursor, MAX(count, 1) - 1);
    if (scroll->has_cursor && scroll->cursor < scroll->top)
        scroll->top = scroll->cursor;
    if (scroll->has_cursor && scroll->cursor >= scroll->top + height_of(scroll))
        scroll->top = scroll->cursor - height_of(scroll) + 1;
    scroll->top = MIN(scroll->top, last_top(scroll));
    return MIN(count, scroll->top + (guint)MAX(area.height, 0));
}

static gint64 distance_of(const Scroll *scroll, Verb verb)
{
    const gint64 page = MAX(height_of(scroll) - 1, 1);
    const gint64 distances[] = {
        [VERB_UP] = -1,
        [VERB_DOWN] = 1,
        [VERB_PAGE_UP] = -page,
        [VERB_PAGE_DOWN] = page,
        [VERB_FIRST] = G_MININT,
        [VERB_LAST] = G_MAXINT,
        [VERB_WHEEL_UP] = -WHEEL_ROWS,
        [VERB_WHEEL_DOWN] = WHEEL_ROWS,
    };
    return verb < G_N_ELEMENTS(distances) ? distances[verb] : 0;
}

gboolean scroll_move(Scroll *scroll, Verb verb)
{
    const gint64 distance = distance_of(scroll, verb);
    if (!scroll->has_cursor || ABS(distance) > 1)
        scroll->top = (guint)CLAMP(scroll->top + distance, 0, last_top(scroll));
    scroll->cursor = (guint)CLAMP(scroll->cursor + distance, 0, MAX(scroll->count, 1) - 1);
    return distance != 0;
}

Pen scroll_pen(const Scroll *scroll, guint row)
{
    Pen pen = pen_at(scroll->area, (int)(row - scroll->top));
    const gboolean current = scroll->has_cursor && row == scroll->cursor;
    if (current)
        pen_bar(&pen, STYLE_CURSOR);
    pen_put(&pen, TONE_PLAIN, current ? ">" : " ");
    return pen;
}

int scroll_row_at(const Scroll *scroll, int x, int y)
{
    const Area area = scroll->area;
    const int row = (int)scroll->top + y - area.y;
    const gboolean inside = y >= area.y && y < area.y + area.height && x >= area.x && x < area.x + area.width;
    return inside && row < (int)scroll->count ? row : -1;
}

gboolean scroll_at_end(const Scroll *scroll)
{
    return scroll->top >= last_top(scroll);
}
