#include "tui/views/engine/page.h"

#include "rmgr/base/text.h"
#include "tui/views/engine/filter.h"

enum {
    HANG_MARK = '\t',
    MARGINS = 2,
    LABEL_WIDTH = 11,
    MESSAGE_WIDTH = 72,
};

typedef struct {
    guint start; /* in bytes */
    guint end;
    int indent;
} Row;

struct Page {
    GString *text;      /* printable, but for line ends and hang marks */
    GByteArray *styles; /* one for each byte of it */
    guint line_start;
    Filter *filter;
    GArray *rows;
    int width; /* that the rows were wrapped for; 0 if they are out of date */
};

Page *page_new(void)
{
    Page *page = g_new0(Page, 1);
    page->text = g_string_new(NULL);
    page->styles = g_byte_array_new();
    page->rows = g_array_new(FALSE, FALSE, sizeof(Row));
    return page;
}

void page_free(Page *page)
{
    if (!page)
        return;
    g_string_free(page->text, TRUE);
    g_byte_array_unref(page->styles);
    g_array_unref(page->rows);
    filter_free(page->filter);
    g_free(page);
}

static void truncate_to(Page *page, guint length)
{
    g_string_truncate(page->text, length);
    g_byte_array_set_size(page->styles, length);
    page->line_start = length;
    page->width = 0;
}

void page_clear(Page *page)
{
    truncate_to(page, 0);
}

void page_set_filter(Page *page, const char *typed)
{
    filter_free(page->filter);
    page->filter = filter_new(typed);
}

static void append(Page *page, Style style, const char *text)
{
    const guint start = page->styles->len;
    g_string_append(page->text, text);
    g_byte_array_set_size(page->styles, (guint)page->text->len);
    for (guint i = start; i < page->styles->len; i++)
        page->styles->data[i] = style;
    page->width = 0;
}

G_GNUC_PRINTF(3, 0)
static void append_formatted(Page *page, Style style, const char *format, va_list arguments)
{
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    g_autofree char *printable = text_is_plain(raw) ? NULL : text_printable(raw);
    append(page, style, printable ? printable : raw);
}

static void break_line(Page *page)
{
    append(page, TONE_PLAIN, "\n");
    page->line_start = (guint)page->text->len;
}

void page_add(Page *page, Style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    append_formatted(page, style, format, arguments);
    va_end(arguments);
}

void page_hang(Page *page)
{
    append(page, TONE_PLAIN, (const char[]){HANG_MARK, '\0'});
}

void page_end(Page *page)
{
    if (filter_accepts_text(page->filter, page->text->str + page->line_start))
        break_line(page);
    else
        truncate_to(page, page->line_start);
}

void page_line(Page *page, Style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    append_formatted(page, style, format, arguments);
    va_end(arguments);
    page_end(page);
}

void page_heading(Page *page, const char *format, ...)
{
    if (page->text->len)
        break_line(page);
    va_list arguments;
    va_start(arguments, format);
    append_formatted(page, TONE_CALL | STYLE_BOLD, format, arguments);
    va_end(arguments);
    break_line(page);
}

void page_fact(Page *page, const char *label, Style style, const char *value)
{
    if (!value)
        return;
    page_add(page, TONE_FAINT, "  %-*s ", LABEL_WIDTH, label);
    page_hang(page);
    page_line(page, style, "%s", value);
}

/* Adds the row that begins at `start`, and returns where the next does. `hang` lasts for a line. */
static guint wrap_row(Page *page, guint start, int room, int *hang)
{
    const char *text = page->text->str;
    Row row = {.start = start, .indent = *hang};
    int used = row.indent;
    guint gap = 0;
    guint at = start;
    for (; text[at] && text[at] != '\n'; at = (guint)(g_utf8_next_char(text + at) - text)) {
        if (text[at] == HANG_MARK) {
            *hang = MIN(used, room / 2);
            gap = 0;
            continue;
        }
        gap = text[at] == ' ' && used > room / 3 ? at : gap;
        used += character_cells(g_utf8_get_char(text + at));
        if (used > room && at > start)
            break;
    }
    const gboolean whole = !text[at] || text[at] == '\n';
    row.end = whole || !gap ? at : gap;
    g_array_append_val(page->rows, row);
    *hang = whole ? 0 : *hang;
    return row.end + (whole || gap);
}

int page_height(Page *page, int width)
{
    if (page->width != width || width == 0) {
        g_array_set_size(page->rows, 0);
        int hang = 0;
        for (guint at = 0; at < page->text->len;)
            at = wrap_row(page, at, MAX(width - MARGINS, 2), &hang);
        page->width = width;
    }
    return (int)page->rows->len;
}

static void paint_row(const Page *page, const Row *row, Pen *pen)
{
    const char *text = page->text->str;
    const Style *styles = page->styles->data;
    pen->x += row->indent;
    for (guint start = row->start, end = start; start < row->end; start = end) {
        start += text[start] == HANG_MARK;
        for (end = start; end < row->end && styles[end] == styles[start] && text[end] != HANG_MARK;)
            end++;
        g_autofree char *span = g_strndup(text + start, end - start);
        if (end > start)
            pen_put(pen, styles[start], span);
    }
}

void page_paint(Page *page, Scroll *scroll, Area area)
{
    Scroll fixed = {0};
    scroll = scroll ? scroll : &fixed;
    const guint end = scroll_fit(scroll, (guint)page_height(page, area.width), area);
    for (guint i = scroll->top; i < end; i++) {
        Pen pen = scroll_pen(scroll, i);
        paint_row(page, &g_array_index(page->rows, Row, i), &pen);
        if (scroll == &fixed && i + 1 == end && end < scroll->count)
            pen_put(&pen, TONE_FAINT, glyphs()->more);
    }
}

void page_paint_top(Page *page, Area *area, int most)
{
    const int height = page_height(page, area->width);
    page_paint(page, NULL, area_take(area, MIN(height, most)));
}

void paint_message(Area area, Style style, const char *message, const char *advice)
{
    g_autoptr(Page) page = page_new();
    page_line(page, style, "%s", message);
    if (advice) {
        page_end(page);
        page_line(page, TONE_FAINT, "%s", advice);
    }
    const int longest = MAX(text_cells(message), advice ? text_cells(advice) : 0) + MARGINS;
    const int width = MIN(MIN(longest, MESSAGE_WIDTH), area.width);
    area.x += (area.width - width) / 2;
    area.width = width;
    area_take(&area, (area.height - page_height(page, width)) / 3);
    page_paint(page, NULL, area);
}
