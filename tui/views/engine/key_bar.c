#include "tui/views/engine/key_bar.h"

#include "tui/views/engine/panel.h"

enum {
    KEY_GAP = 2,
    TALL_HEIGHT = 20, /* a screen this tall and not yet wide has two lines of keys */
};

static int cells_in_bar(const Binding *binding)
{
    return (int)(strlen(binding->name) + 1 + strlen(binding->label)) + KEY_GAP;
}

/* A key in the bar. */
typedef struct {
    const Binding *binding;
    int x;
    int line;
} Slot;

static int bar_lines(Area screen)
{
    return screen.height < 2 ? 0 : screen.height >= TALL_HEIGHT && screen.width < WIDE_WIDTH ? 2 : 1;
}

/* Returns how many lines they take. */
static int place_slots(GArray *slots, int width)
{
    int x = 1;
    int line = 0;
    for (guint i = 0; i < slots->len; i++) {
        Slot *slot = &g_array_index(slots, Slot, i);
        if (i && x + cells_in_bar(slot->binding) - KEY_GAP > width) {
            x = 1;
            line++;
        }
        *slot = (Slot){slot->binding, x, line};
        x += cells_in_bar(slot->binding);
    }
    return line + 1;
}

/* The most important keys that fit, in the table's order and on the last lines of the screen. */
static GArray *bar_slots(const char *view, Area screen)
{
    GArray *slots = g_array_new(FALSE, FALSE, sizeof(Slot));
    for (const Binding *binding = bindings; binding->verb; binding++)
        if (binding_in_bar(binding, view))
            g_array_append_vals(slots, &(Slot){binding}, 1);
    while (place_slots(slots, screen.width) > bar_lines(screen) && slots->len) {
        const Slot *all = (const Slot *)slots->data;
        guint least = 0;
        for (guint i = 1; i < slots->len; i++)
            least = all[i].binding->priority >= all[least].binding->priority ? i : least;
        g_array_remove_index(slots, least);
    }
    const int first = screen.height - place_slots(slots, screen.width);
    for (guint i = 0; i < slots->len; i++)
        g_array_index(slots, Slot, i).line += first;
    return slots;
}

static void put_key(Pen *pen, const char *key, const char *label)
{
    pen_put(pen, TONE_CALL | STYLE_BOLD, key);
    pen_print(pen, TONE_PLAIN, " %s", label);
    pen->x += KEY_GAP;
}

static void put_hint(Pen *pen, const char *hint)
{
    g_auto(GStrv) parts = g_strsplit(hint, "|", -1);
    for (char **part = parts; part[0] && part[1]; part += 2)
        put_key(pen, part[0], part[1]);
}

void key_bar_paint(const Dashboard *dashboard, Area *area)
{
    const Area screen = *area;
    if (area_take_bottom(area, MIN(bar_lines(screen), panel_is_shown(dashboard) ? 1 : 2)).height == 0)
        return;
    const View *view = view_top(dashboard);
    Pen pen = pen_at(screen, screen.height - 1);
    pen.x++;
    if (panel_is_shown(dashboard)) {
        put_hint(&pen, dashboard->panel->hint);
    } else if (dashboard->typing) {
        pen_print(&pen, TONE_CALL | STYLE_BOLD, "%s: ", binding_find('/', view->type->name)->label);
        pen_put(&pen, TONE_PLAIN, view->filter->str);
        pen_put(&pen, STYLE_REVERSE, " ");
        pen_put_last(&pen, TONE_FAINT, "Enter keeps it, Esc clears it ");
    } else {
        g_autoptr(GArray) slots = bar_slots(view->type->name, screen);
        for (guint i = 0; i < slots->len; i++) {
            const Slot *slot = &g_array_index(slots, Slot, i);
            pen = pen_at(screen, slot->line);
            pen.x = slot->x;
            put_key(&pen, slot->binding->name, slot->binding->label);
        }
    }
}

const Binding *key_bar_binding_at(const Dashboard *dashboard, Area screen, int x, int y)
{
    g_autoptr(GArray) slots = bar_slots(view_top(dashboard)->type->name, screen);
    for (guint i = 0; i < slots->len; i++) {
        const Slot *slot = &g_array_index(slots, Slot, i);
        if (y == slot->line && x < slot->x + cells_in_bar(slot->binding) - 1)
            return slot->binding;
    }
    return NULL;
}
