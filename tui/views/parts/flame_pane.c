#include "tui/views/parts/flame_pane.h"

#include "tui/views/engine/names.h"

static const double LEAST_SHARE = 1e-4;

Style time_kind_style(TimeKind kind)
{
    static const Style styles[TIME_KIND_COUNT] = {STYLE_SERIES + 1, STYLE_SERIES, STYLE_SERIES + 2,
                                                  TONE_FAINT};
    return styles[kind];
}

void flame_pane_clear(FlamePane *pane)
{
    g_clear_pointer(&pane->boxes, g_array_unref);
    g_clear_pointer(&pane->cells, g_array_unref);
    *pane = (FlamePane){0};
}

static const FlameBox *box_at(const FlamePane *pane, guint index)
{
    return &g_array_index(pane->boxes, FlameBox, index);
}

const FlameBox *flame_pane_current(const FlamePane *pane)
{
    return box_at(pane, pane->cursor);
}

static guint find_path(const FlamePane *pane, guint path)
{
    for (guint i = 0; i < pane->boxes->len; i++)
        if (box_at(pane, i)->path == path)
            return i;
    return 0;
}

void flame_pane_set(FlamePane *pane, const ProfileSummary *summary)
{
    const guint root = pane->boxes ? box_at(pane, pane->root)->path : 0;
    const guint cursor = pane->boxes ? flame_pane_current(pane)->path : 0;
    g_clear_pointer(&pane->boxes, g_array_unref);
    pane->boxes = flame_boxes(summary, LEAST_SHARE);
    pane->root = find_path(pane, root);
    pane->cursor = find_path(pane, cursor);
    flame_pane_fit(pane, pane->area.width);
}

static const FlameCell *current_cell(const FlamePane *pane)
{
    for (guint i = 0; i < pane->cells->len; i++)
        if (g_array_index(pane->cells, FlameCell, i).box == pane->cursor)
            return &g_array_index(pane->cells, FlameCell, i);
    return NULL;
}

int flame_pane_fit(FlamePane *pane, int width)
{
    pane->cursor = pane->moved ? pane->cursor : flame_trunk_end(pane->boxes);
    g_clear_pointer(&pane->cells, g_array_unref);
    pane->cells = flame_cells(pane->boxes, pane->root, MAX(width, 1));
    pane->cursor = current_cell(pane) ? pane->cursor : pane->root;
    return flame_rows(pane->cells);
}

void flame_pane_paint(FlamePane *pane, Area area, gboolean focused)
{
    const FlameCell *current = current_cell(pane);
    pane->area = area;
    pane->top = MIN(pane->moved ? pane->top : G_MAXINT, MAX(flame_rows(pane->cells) - area.height, 0));
    pane->top = current && area.height > 0
                    ? CLAMP(pane->top, MAX(current->row - area.height + 1, 0), current->row)
                    : 0;
    for (guint i = 0; i < pane->cells->len; i++) {
        const FlameCell *cell = &g_array_index(pane->cells, FlameCell, i);
        const FlameBox *box = box_at(pane, cell->box);
        const gboolean chosen = focused && cell == current;
        const Style style = chosen ? STYLE_NOTICE | STYLE_BOLD : time_kind_style(box->kind) | STYLE_REVERSE;
        Pen pen = pen_at((Area){area.x + cell->x, area.y, cell->width, area.height}, cell->row - pane->top);
        const int room = cell->width - (cell->width > 1) - chosen;
        if (chosen)
            pen_put(&pen, style, ">");
        if (room > 0)
            pen_name(&pen, style, room > 2 ? box->frame->function : "", room);
    }
}

/* The widest one that it calls, or the next on its row. */
static const FlameCell *neighbour(const FlamePane *pane, const FlameCell *from, Verb verb)
{
    const FlameCell *best = NULL;
    for (guint i = 0; i < pane->cells->len; i++) {
        const FlameCell *cell = &g_array_index(pane->cells, FlameCell, i);
        const gboolean beside = cell->row == from->row;
        if (verb == VERB_DOWN ? cell->row == from->row + 1 && box_at(pane, cell->box)->parent == from->box &&
                                    (!best || cell->width > best->width)
            : verb == VERB_UP   ? cell->box == box_at(pane, from->box)->parent
            : verb == VERB_LEFT ? beside && cell->x < from->x
                                : beside && cell->x > from->x && !best)
            best = cell;
    }
    return best ? best : from;
}

gboolean flame_pane_act(FlamePane *pane, Verb verb)
{
    const FlameCell *current = pane->cells ? current_cell(pane) : NULL;
    if (current && verb >= VERB_UP && verb <= VERB_RIGHT) {
        pane->moved = TRUE;
        pane->cursor = neighbour(pane, current, verb)->box;
    } else if (current && (verb == VERB_ENTER || (verb == VERB_BACK && pane->root))) {
        pane->moved = TRUE;
        pane->root = verb == VERB_ENTER ? pane->cursor : 0;
        flame_pane_fit(pane, pane->area.width);
    } else {
        return FALSE;
    }
    return TRUE;
}

gboolean flame_pane_click(FlamePane *pane, int x, int y)
{
    const Area area = pane->area;
    for (guint i = 0; pane->cells && y >= area.y && y < area.y + area.height && i < pane->cells->len; i++) {
        const FlameCell *cell = &g_array_index(pane->cells, FlameCell, i);
        if (cell->row - pane->top != y - area.y || x - area.x < cell->x ||
            x - area.x >= cell->x + cell->width)
            continue;
        pane->cursor = cell->box;
        pane->moved = TRUE;
        return TRUE;
    }
    return FALSE;
}
