#include "tui/views/engine/names.h"

#include "rmgr/base/text.h"

/* "<module>", "Grid.<lambda>" and "operator<<" have none. A list that the name's limit has cut goes too. */
static char *without_template_arguments(const char *name)
{
    GString *text = g_string_new(NULL);
    guint depth = 0;
    for (const char *at = name; *at; at++) {
        const gboolean follows_name =
            at > name && (g_ascii_isalnum(at[-1]) || at[-1] == '_' || at[-1] == ']');
        if (*at == '<' && (depth || (follows_name && !g_str_has_suffix(text->str, "operator"))))
            depth++;
        else if (depth)
            depth -= *at == '>';
        else
            g_string_append_c(text, *at);
    }
    return g_string_free(text, FALSE);
}

/* A tilde would pass for a destructor's. */
static const char *gap(void)
{
    return glyphs()->unicode ? glyphs()->more : "*";
}

/* "libevent_core-2.1.so.7+0x25900" says more by its start, and needs its offset. NULL for another name. */
static char *shorten_module(const char *name, int cells)
{
    const char *offset = g_strrstr(name, "+0x");
    const int room = offset ? cells - (int)strlen(offset) - 1 : 0;
    return room > 0 && g_str_is_ascii(name) ? g_strdup_printf("%.*s%s%s", room, name, gap(), offset) : NULL;
}

char *name_shorten(const char *name, int cells)
{
    g_autofree char *whole = text_printable(name);
    if (text_cells(whole) <= cells)
        return g_steal_pointer(&whole);
    char *module = shorten_module(whole, cells);
    if (module)
        return module;
    g_autofree char *bare = without_template_arguments(whole);
    int left = text_cells(bare);
    if (left <= cells)
        return g_steal_pointer(&bare);
    const char *tail = bare;
    for (; *tail && left >= cells; tail = g_utf8_next_char(tail))
        left -= character_cells(g_utf8_get_char(tail));
    /* Part of a scope's name would only mislead. */
    const char *scope = tail - bare >= 2 ? strstr(tail - 2, "::") : strstr(tail, "::");
    return g_strconcat(gap(), scope && scope[2] ? scope + 2 : tail, NULL);
}

void pen_name(Pen *pen, Style style, const char *name, int width)
{
    g_autofree char *text = name_shorten(name, MIN(width, pen->end - pen->x));
    pen_field(pen, style, text, width, FALSE);
}
