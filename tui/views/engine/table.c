#include "tui/views/engine/table.h"

#include "tui/views/engine/layout.h"
#include "tui/views/engine/names.h"
#include "tui/views/engine/order.h"

enum {
    GUTTER = 3,                         /* the cursor, the mark and the flag */
    WIDTH_HOLD_US = 5 * G_USEC_PER_SEC, /* columns narrow late, so that they do not jitter */
};

struct Table {
    View *view;
    const TableType *type;
    GPtrArray *rows;
    guint unfiltered;
    Pace pace;
    const Column *sort; /* NULL for the natural order */
    gboolean descending;
    GHashTable *toggled; /* rows whose mark differs from `all_marked` */
    gboolean all_marked;
    int liked[COLUMN_LIMIT];
    gint64 liked_at[COLUMN_LIMIT];
    int widths[COLUMN_LIMIT];
    int gap;
};

Table *table_new(View *view)
{
    Table *table = g_new0(Table, 1);
    table->view = view;
    table->type = view->type->table;
    table->rows = g_ptr_array_new();
    table->toggled = g_hash_table_new(NULL, NULL);
    view->scroll.has_cursor = TRUE;
    return table;
}

void table_free(Table *table)
{
    if (!table)
        return;
    g_ptr_array_unref(table->rows);
    g_hash_table_unref(table->toggled);
    g_free(table);
}

GPtrArray *table_rows(const Table *table)
{
    return table->rows;
}

gpointer table_current(const Table *table)
{
    const guint cursor = table->view->scroll.cursor;
    return cursor < table->rows->len ? table->rows->pdata[cursor] : NULL;
}

void table_invalidate(Table *table)
{
    pace_force(&table->pace);
}

static void follow(Table *table, gconstpointer row)
{
    Scroll *scroll = &table->view->scroll;
    const guint offset = scroll->cursor - MIN(scroll->top, scroll->cursor);
    if (row && row != table_current(table) && g_ptr_array_find(table->rows, row, &scroll->cursor) &&
        scroll->top)
        scroll->top = scroll->cursor - MIN(offset, scroll->cursor);
    scroll_fit(scroll, table->rows->len, scroll->area);
}

void table_update(Table *table)
{
    View *view = table->view;
    const TableType *type = table->type;
    const gboolean values = table->sort || view->filter->len;
    if (!pace_due(&table->pace, type->revision ? type->revision(view, values) : view->model->revision))
        return;
    gconstpointer current = view->touched || !type->arrive_unordered ? table_current(table) : NULL;
    GPtrArray *rows = g_ptr_array_sized_new(table->unfiltered);
    type->collect(view, rows);
    table->unfiltered = rows->len;
    const ColumnContext context = view_column_context(view);
    order_filter(rows, type->columns, &context, view->filter->str);
    if (table->sort)
        order_sort(rows, table->sort, &context, table->descending);
    if (type->arrange)
        type->arrange(view, rows);
    g_ptr_array_unref(table->rows);
    table->rows = rows;
    follow(table, current);
    pace_done(&table->pace);
}

gboolean table_is_marked(const Table *table, gconstpointer row)
{
    return g_hash_table_contains(table->toggled, row) != table->all_marked;
}

static void set_all_marks(Table *table, gboolean marked)
{
    g_hash_table_remove_all(table->toggled);
    table->all_marked = marked;
}

void table_mark_all(Table *table)
{
    set_all_marks(table, TRUE);
}

guint table_mark_count(const Table *table)
{
    const guint toggled = g_hash_table_size(table->toggled);
    return table->all_marked ? table->unfiltered - toggled : toggled;
}

GPtrArray *table_marked(const Table *table)
{
    GPtrArray *marked = g_ptr_array_new();
    if (table_mark_count(table) == 0)
        return marked;
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    table->type->collect(table->view, all);
    for (guint i = 0; i < all->len; i++)
        if (table_is_marked(table, all->pdata[i]))
            g_ptr_array_add(marked, all->pdata[i]);
    return marked;
}

static void toggle_mark(Table *table)
{
    gpointer row = table_current(table);
    if (row && !g_hash_table_remove(table->toggled, row))
        g_hash_table_add(table->toggled, row);
    scroll_move(&table->view->scroll, VERB_DOWN);
}

static void sort_by(Table *table, const Column *column)
{
    table->descending = column && (column == table->sort ? !table->descending : column->descending);
    table->sort = column;
    table_invalidate(table);
}

/* Goes through the columns that are shown, and through the natural order between the last and the first. */
static void step_sort(Table *table, int direction)
{
    const Column *columns = table->type->columns;
    int index = table->sort ? (int)(table->sort - columns) : direction > 0 ? -1 : COLUMN_LIMIT;
    do
        index += direction;
    while (index >= 0 && index < COLUMN_LIMIT && !table->widths[index]);
    sort_by(table, index >= 0 && index < COLUMN_LIMIT ? &columns[index] : NULL);
}

gboolean table_act(Table *table, Verb verb)
{
    if (verb == VERB_SORT_REVERSE && !table->sort)
        step_sort(table, 1);
    if (verb == VERB_SORT_LEFT || verb == VERB_SORT_RIGHT)
        step_sort(table, verb == VERB_SORT_RIGHT ? 1 : -1);
    else if (verb == VERB_SORT_REVERSE)
        sort_by(table, table->sort);
    else if (verb == VERB_MARK)
        toggle_mark(table);
    else if (verb == VERB_UNMARK)
        set_all_marks(table, FALSE);
    else
        return FALSE;
    return TRUE;
}

void table_click_title(Table *table, int x, int y)
{
    const Area rows = table->view->scroll.area;
    int end = rows.x + GUTTER;
    for (guint i = 0; y == rows.y - 1 && i < COLUMN_LIMIT; i++) {
        end += table->widths[i] ? table->widths[i] + table->gap : 0;
        if (table->widths[i] && x < end) {
            sort_by(table, &table->type->columns[i]);
            return;
        }
    }
}

/* The text of the rows on screen, COLUMN_LIMIT cells to a row. */
typedef struct {
    GStringChunk *texts;
    const char **cells;
} Sheet;

static void measure(Table *table, const Sheet *sheet, guint first, guint end)
{
    const ColumnContext context = view_column_context(table->view);
    const gint64 now = g_get_monotonic_time();
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; table->type->columns[i].name; i++) {
        const Column *column = &table->type->columns[i];
        int liked = 0;
        for (guint row = first; row < end; row++) {
            column_text(column, table->rows->pdata[row], &context, text);
            sheet->cells[(row - first) * COLUMN_LIMIT + i] = g_string_chunk_insert(sheet->texts, text->str);
            const int cells = text_cells(text->str);
            liked = MAX(liked, cells);
        }
        liked = liked || column == table->sort ? MAX(liked, (int)strlen(column_label(column))) : 0;
        if (liked >= table->liked[i] || now - table->liked_at[i] > WIDTH_HOLD_US) {
            table->liked[i] = liked;
            table->liked_at[i] = now;
        }
    }
}

static void paint_titles(const Table *table, Pen pen)
{
    pen_bar(&pen, STYLE_HEADER);
    pen.x += GUTTER;
    for (const Column *column = table->type->columns; column->name; column++) {
        const int width = table->widths[column - table->type->columns];
        if (!width)
            continue;
        const Style style = column == table->sort ? STYLE_CURSOR : TONE_PLAIN;
        Pen arrow = pen;
        arrow.x += column->right ? width : (int)strlen(column_label(column));
        pen_field(&pen, style, column_label(column), width, column->right);
        if (column == table->sort)
            pen_put(&arrow, style, table->descending ? glyphs()->falling : glyphs()->rising);
        pen.x += table->gap;
    }
}

static void paint_row(const Table *table, gpointer row, const char *const *cells, Pen pen)
{
    const gboolean marked = table_is_marked(table, row);
    Style first = TONE_PLAIN;
    const char *flag = table->type->flag ? table->type->flag(table->view, row, &first) : NULL;
    pen_put(&pen, TONE_WARNING | STYLE_BOLD, marked ? "*" : " ");
    pen_put(&pen, first, flag ? flag : " ");
    for (guint i = 0; table->type->columns[i].name; i++) {
        const Column *column = &table->type->columns[i];
        if (!table->widths[i])
            continue;
        const Style style = (column->tone ? column->tone(row) : first) | (marked ? STYLE_BOLD : 0);
        if (column->function)
            pen_name(&pen, style, cells[i], table->widths[i]);
        else
            pen_field(&pen, style, cells[i], table->widths[i], column->right);
        pen.x += table->gap;
    }
}

static void paint_nothing(Table *table, Area area)
{
    g_autofree char *message = g_strdup_printf("Nothing matches '%s'.", table->view->filter->str);
    if (table->unfiltered)
        paint_message(area, TONE_STRONG, message, "Esc clears the filter.");
    else
        table->type->paint_empty(table->view, area);
}

void table_paint(Table *table, Area area)
{
    table_update(table);
    if (table->rows->len == 0) {
        paint_nothing(table, area);
        return;
    }
    Scroll *scroll = &table->view->scroll;
    const Area titles = area_take(&area, area.height > 1);
    const guint end = scroll_fit(scroll, table->rows->len, area);
    const Sheet sheet = {g_string_chunk_new(4096),
                         g_new0(const char *, (gsize)(end - scroll->top) * COLUMN_LIMIT)};
    measure(table, &sheet, scroll->top, end);
    table->gap =
        layout_columns(table->type->columns, table->liked, table->sort, area.width - GUTTER, table->widths);
    paint_titles(table, pen_at(titles, 0));
    for (guint row = scroll->top; row < end; row++)
        paint_row(table, table->rows->pdata[row], sheet.cells + (gsize)(row - scroll->top) * COLUMN_LIMIT,
                  scroll_pen(scroll, row));
    g_string_chunk_free(sheet.texts);
    g_free(sheet.cells);
}
