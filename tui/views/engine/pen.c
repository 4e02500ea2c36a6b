#include "tui/views/engine/pen.h"

#include "rmgr/base/text.h"

#include <curses.h>
#include <langinfo.h>
#include <wchar.h>

enum {
    DEFAULT = -1,
    STYLE_FLAGS = STYLE_BOLD | STYLE_REVERSE,
};

/* Text keeps the terminal's own background and avoids yellow and white, so dark and light themes both work.
 */
static const struct {
    short of_8, of_256, background;
    attr_t coloured, colourless;
} looks[STYLE_COUNT] = {
    [TONE_PLAIN] = {DEFAULT, DEFAULT, DEFAULT},
    [TONE_FAINT] = {DEFAULT, 244, DEFAULT},
    [TONE_STRONG] = {DEFAULT, DEFAULT, DEFAULT, A_BOLD, A_BOLD},
    [TONE_GOOD] = {COLOR_GREEN, COLOR_GREEN, DEFAULT},
    [TONE_WARNING] = {COLOR_MAGENTA, 172, DEFAULT},
    [TONE_BAD] = {COLOR_RED, COLOR_RED, DEFAULT, A_BOLD, A_BOLD},
    [TONE_CALL] = {COLOR_CYAN, 32, DEFAULT},
    [STYLE_TITLE] = {COLOR_WHITE, 231, COLOR_BLUE, A_NORMAL, A_REVERSE},
    [STYLE_HEADER] = {COLOR_BLACK, 16, COLOR_GREEN, A_NORMAL, A_BOLD | A_UNDERLINE},
    [STYLE_CURSOR] = {COLOR_BLACK, 16, COLOR_CYAN, A_NORMAL, A_REVERSE},
    [STYLE_ALARM] = {COLOR_WHITE, 231, COLOR_RED, A_BOLD, A_BOLD | A_REVERSE},
    [STYLE_NOTICE] = {COLOR_BLACK, 16, COLOR_YELLOW, A_NORMAL, A_REVERSE},
    [STYLE_SERIES] = {COLOR_CYAN, 32, DEFAULT},
    {COLOR_GREEN, 34, DEFAULT},
    {COLOR_MAGENTA, 172, DEFAULT},
    {COLOR_BLUE, 134, DEFAULT},
    {COLOR_RED, 168, DEFAULT},
    {DEFAULT, 37, DEFAULT},
};

/* Themes differ too much in their eight colours for these to be legible under fixed text. */
static const short backgrounds_of_256[] = {
    [COLOR_RED] = 160, [COLOR_GREEN] = 108, [COLOR_YELLOW] = 221, [COLOR_BLUE] = 24, [COLOR_CYAN] = 116};

static const Glyphs ascii_glyphs = {FALSE, "-", "|", "+-", "`-", "+", "-", "^", "v", "~"};
static const Glyphs unicode_glyphs = {TRUE, "─", "│", "├─", "└─", "▸", "▾", "▴", "▾", "…"};

static const Glyphs *chosen = &ascii_glyphs;
static attr_t attributes[STYLE_COUNT];

void pen_set_up(void)
{
    chosen = strcmp(nl_langinfo(CODESET), "UTF-8") == 0 ? &unicode_glyphs : &ascii_glyphs;
    const char *refusal = g_getenv("NO_COLOR");
    const gboolean colour =
        !(refusal && *refusal) && has_colors() && start_color() == OK && use_default_colors() == OK;
    const gboolean rich = COLORS == 256;
    for (int style = 1; style < STYLE_COUNT; style++) {
        const short background = looks[style].background;
        attributes[style] = colour ? COLOR_PAIR(style) | looks[style].coloured : looks[style].colourless;
        if (colour && rich)
            init_pair((short)style, looks[style].of_256,
                      (short)(background == DEFAULT ? DEFAULT : backgrounds_of_256[background]));
        else if (colour)
            init_pair((short)style, looks[style].of_8, background);
    }
}

const Glyphs *glyphs(void)
{
    return chosen;
}

Area area_take(Area *area, int count)
{
    Area taken = *area;
    taken.height = CLAMP(count, 0, area->height);
    area->y += taken.height;
    area->height -= taken.height;
    return taken;
}

Area area_take_bottom(Area *area, int count)
{
    Area taken = *area;
    *area = area_take(&taken, area->height - count);
    return taken;
}

Area area_take_side(Area *area, int width)
{
    area->width -= width + 1;
    const Area rule = {area->x + area->width, area->y, 1, area->height};
    for (int line = 0; line < rule.height; line++) {
        Pen pen = pen_at(rule, line);
        pen_put(&pen, TONE_FAINT, chosen->upright);
    }
    return (Area){rule.x + 1, area->y, width, area->height};
}

Pen pen_at(Area area, int line)
{
    const gboolean inside = line >= 0 && line < area.height;
    return (Pen){.x = area.x, .y = area.y + line, .end = inside ? area.x + area.width : area.x};
}

static attr_t attribute_of(const Pen *pen, Style style)
{
    const int own = style & ~STYLE_FLAGS;
    const gboolean has_background = own >= STYLE_TITLE && own < STYLE_SERIES;
    return attributes[pen->bar && !has_background ? pen->bar : own] | (style & STYLE_BOLD ? A_BOLD : 0) |
           (style & STYLE_REVERSE ? A_REVERSE : 0);
}

void pen_bar(Pen *pen, Style style)
{
    pen->bar = style;
    attrset(A_NORMAL);
    if (pen->x < pen->end)
        mvhline(pen->y, pen->x, ' ' | attributes[style], pen->end - pen->x);
}

static gunichar drawable(gunichar character)
{
    return character < 0x80 || (chosen->unicode && wcwidth((wchar_t)character) >= 0) ? character : '?';
}

int character_cells(gunichar character)
{
    return drawable(character) < 0x80 ? 1 : wcwidth((wchar_t)character);
}

static int printable_cells(const char *text)
{
    int cells = 0;
    for (; *text; text = g_utf8_next_char(text))
        cells += character_cells(g_utf8_get_char(text));
    return cells;
}

int text_cells(const char *text)
{
    if (text_is_plain(text))
        return (int)strlen(text);
    g_autofree char *printable = text_printable(text);
    return printable_cells(printable);
}

static void draw_wide(Pen *pen, const char *printable, int end)
{
    for (const char *at = printable; *at; at = g_utf8_next_char(at)) {
        const wchar_t character = (wchar_t)drawable(g_utf8_get_char(at));
        const int cells = character_cells((gunichar)character);
        if (pen->x + cells > end)
            return;
        if (cells || at != printable)
            addnwstr(&character, 1);
        pen->x += cells;
    }
}

void pen_put(Pen *pen, Style style, const char *text)
{
    if (!text || pen->x >= pen->end || move(pen->y, pen->x) == ERR)
        return;
    g_autofree char *printable = text_is_plain(text) ? NULL : text_printable(text);
    const int cells = printable ? printable_cells(printable) : (int)strlen(text);
    const gboolean cut = pen->x + cells > pen->end;
    const int end = cut ? pen->end - 1 : pen->x + cells;
    attrset(attribute_of(pen, style));
    if (printable) {
        draw_wide(pen, printable, end);
    } else if (end > pen->x) {
        addnstr(text, end - pen->x);
        pen->x = end;
    }
    if (cut) {
        draw_wide(pen, chosen->more, pen->end);
        pen->x = pen->end;
    }
}

void pen_print(Pen *pen, Style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    pen_put(pen, style, text);
}

void pen_field(Pen *pen, Style style, const char *text, int width, gboolean right)
{
    Pen field = *pen;
    field.end = MIN(pen->end, pen->x + width);
    if (right)
        field.x += MAX(width - text_cells(text), 0);
    pen_put(&field, style, text);
    pen->x += width;
}

void pen_put_last(Pen *pen, Style style, const char *text)
{
    Pen last = *pen;
    last.x = pen->end - text_cells(text);
    if (last.x <= pen->x)
        return;
    pen->end = last.x - 1;
    pen_put(&last, style, text);
}

void pen_rule(Pen *pen, Style style, const char *title)
{
    if (title) {
        pen_put(pen, TONE_FAINT, chosen->rule);
        pen_print(pen, style, " %s ", title);
    }
    attrset(attribute_of(pen, TONE_FAINT));
    if (pen->x < pen->end && move(pen->y, pen->x) != ERR)
        while (pen->x < pen->end)
            draw_wide(pen, chosen->rule, pen->end);
}
