/* The keys and columns of the view below, from the tables that define them. */
#include "tui/views/engine/table.h"

enum {
    NAME_WIDTH = 12,
};

static View *view_below(const View *view)
{
    const GPtrArray *views = view->dashboard->views;
    return views->pdata[views->len - 2];
}

static void add_entry(Page *page, const char *name, const char *help)
{
    page_add(page, TONE_STRONG, "  %-*s ", NAME_WIDTH, name);
    page_hang(page);
    page_line(page, TONE_PLAIN, "%s", help);
}

static void paint(View *view, Area area)
{
    const ViewType *type = view_below(view)->type;
    g_autoptr(Page) page = page_new();
    page_set_filter(page, view->filter->str);
    page_heading(page, "Keys");
    for (const Binding *binding = bindings; binding->verb; binding++)
        if (binding->name && binding_holds(binding, type->name))
            add_entry(page, binding->name, binding->help);
    if (type->table) {
        page_heading(page, "Columns of %s", type->name);
        for (const Column *column = type->table->columns; column->name; column++)
            add_entry(page, column_label(column), column->help);
    }
    page_heading(page, "Signs");
    add_entry(page, "a b c", "a rank's class: ranks with one letter have the same stack; a is the largest");
    add_entry(page, "B  !", "a suspect");
    add_entry(page, "?  -", "a rank that has no stack, and one that has ended");
    add_entry(page, "*", "a marked row");
    add_entry(page, "=", "a second process with the same rank number");
    page_heading(page, "ranktop " RANKTOP_VERSION);
    page_line(page, TONE_PLAIN, "  'ranktop --help' lists the commands; 'man ranktop' has the rest.");
    page_paint(page, &view->scroll, area);
}

/* Reading the help must not disturb what is being watched. */
static void want(View *view, Interest *interest)
{
    View *below = view_below(view);
    if (below->type->want)
        below->type->want(below, interest);
}

const ViewType help_view = {.name = "help", .level = LEVEL_ASIDE, .paint = paint, .want = want};
