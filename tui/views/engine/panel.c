#include "tui/views/engine/panel.h"

enum {
    VIEW_LINES_KEPT = 3,
};

Panel *panel_open(Dashboard *dashboard, const PanelType *type)
{
    panel_close(dashboard);
    Panel *panel = g_new0(Panel, 1);
    *panel = (Panel){.type = type, .dashboard = dashboard, .page = page_new(), .hint = ""};
    panel->state = g_malloc0(type->state_size);
    dashboard->panel = panel;
    return panel;
}

void panel_close(Dashboard *dashboard)
{
    Panel *panel = g_steal_pointer(&dashboard->panel);
    if (!panel)
        return;
    if (panel->type->close)
        panel->type->close(panel);
    page_free(panel->page);
    g_free(panel->title);
    g_free(panel->state);
    g_free(panel);
}

gboolean panel_is_shown(const Dashboard *dashboard)
{
    return dashboard->panel && !dashboard->panel->hidden;
}

void panel_reset(Panel *panel, Style style, const char *hint, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_free(panel->title);
    panel->title = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    panel->style = style;
    panel->hint = hint;
    page_clear(panel->page);
}

Panel *panel_open_message(Dashboard *dashboard, Style style, const char *title)
{
    static const PanelType message = {.press = panel_dismiss};
    Panel *panel = panel_open(dashboard, &message);
    panel_reset(panel, style, "Esc|close", "%s", title);
    return panel;
}

gboolean panel_scroll(Panel *panel, const Press *press)
{
    const Binding *binding = binding_find(press->key, "panel");
    Scroll *scroll = &panel->scroll;
    return binding && (scroll->has_cursor || (int)scroll->count > scroll->area.height) &&
           scroll_move(scroll, binding->verb);
}

gboolean panel_dismiss(Panel *panel, const Press *press)
{
    /* A second y must not wipe out what the first led to. */
    if (press->key == 'y' || panel_scroll(panel, press))
        return TRUE;
    panel_close(panel->dashboard);
    return press->key == PRESS_ESCAPE || press->key == PRESS_ENTER || press->key == PRESS_CLICK;
}

gboolean press_confirms(const Press *press)
{
    return press->key == 'y' && press->origin == ORIGIN_DELIBERATE;
}

void panel_paint(Panel *panel, Area *area)
{
    const int liked = page_height(panel->page, area->width) + 1;
    const int most = area->height - (area->height > 4 * VIEW_LINES_KEPT ? VIEW_LINES_KEPT : 0);
    Area own = area_take_bottom(area, MIN(liked, most));
    Pen pen = pen_at(area_take(&own, 1), 0);
    page_paint(panel->page, &panel->scroll, own);
    pen_bar(&pen, panel->style);
    const guint below = panel->scroll.count - MIN(panel->scroll.count, panel->scroll.top + (guint)own.height);
    g_autofree char *more = g_strdup_printf("%s %u more lines ", glyphs()->falling, below);
    if (below)
        pen_put_last(&pen, TONE_PLAIN, more);
    pen_print(&pen, STYLE_BOLD, " %s", panel->title);
}
