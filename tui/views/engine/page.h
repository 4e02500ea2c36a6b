/* Styled text that wraps to the width it is painted in. What is added is made printable. */
#pragma once

#include "tui/views/engine/scroll.h"

typedef struct Page Page;

Page *page_new(void);
void page_free(Page *page);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Page, page_free)

void page_clear(Page *page);

/* From now on, lines that the filter does not accept are dropped as they end. Headings stay. */
void page_set_filter(Page *page, const char *typed);

void page_add(Page *page, Style style, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* If this line wraps, its later rows start under this place. */
void page_hang(Page *page);
void page_end(Page *page);

/* Whole lines: text, a heading after a gap, and a label with its value (nothing if that is NULL). */
void page_line(Page *page, Style style, const char *format, ...) G_GNUC_PRINTF(3, 4);
void page_heading(Page *page, const char *format, ...) G_GNUC_PRINTF(2, 3);
void page_fact(Page *page, const char *label, Style style, const char *value);

/* How many rows it takes in an area of that width. */
int page_height(Page *page, int width);

/* `scroll` may be NULL, to show its start. */
void page_paint(Page *page, Scroll *scroll, Area area);

/* Takes as much off the top of `area` as the page needs, but at most `most` lines, and paints it there. */
void page_paint_top(Page *page, Area *area, int most);

/* Says why a screen is empty, and what to do. `advice` may be NULL. */
void paint_message(Area area, Style style, const char *message, const char *advice);
