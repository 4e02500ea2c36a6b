/* The table of a view: its rows in order, the cursor that follows one of them, and the marks. */
#pragma once

#include "tui/views/engine/view.h"

struct TableType {
    const Column *columns;
    /* Appends the rows in their natural order. Rows must live as long as the view. */
    void (*collect)(View *view, GPtrArray *rows);
    void (*paint_empty)(View *view, Area area);
    /* The rest may be NULL. */
    /* Changes when the rows do, or with `values` also when what they hold does. Else the model's is used. */
    guint64 (*revision)(View *view, gboolean values);
    void (*arrange)(View *view, GPtrArray *rows);                /* after filtering and sorting */
    const char *(*flag)(View *view, gpointer row, Style *style); /* one cell before the first column */
    /* The first row to come is nobody's choice, so the cursor follows none until the user has moved it. */
    gboolean arrive_unordered;
};

Table *table_new(View *view);
void table_free(Table *table);

/* Brings the rows up to date, as far as their pace allows. Painting does it too. */
void table_update(Table *table);
void table_invalidate(Table *table);

void table_paint(Table *table, Area area);
gboolean table_act(Table *table, Verb verb);
void table_click_title(Table *table, int x, int y);

/* The rows as listed. The array never changes: an update makes another. */
GPtrArray *table_rows(const Table *table);

/* The row under the cursor, or NULL. */
gpointer table_current(const Table *table);

void table_mark_all(Table *table);
gboolean table_is_marked(const Table *table, gconstpointer row);
guint table_mark_count(const Table *table);

/* Also those that the filter hides, in their natural order. The caller frees the array. */
GPtrArray *table_marked(const Table *table);
