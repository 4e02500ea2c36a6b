#include "tui/views/engine/order.h"

#include "tui/views/engine/filter.h"

enum {
    DIGIT_BITS = 11,
    DIGITS = 1 << DIGIT_BITS,
};

/* Remembers a number for each key. Neighbouring rows mostly share theirs, so the last is kept at hand. */
typedef struct {
    GHashTable *values; /* key -> value + 1 */
    guint64 last_key;
    guint last; /* value + 1, or 0 */
} Memo;

static gboolean memo_get(Memo *memo, guint64 key, guint *value)
{
    if (!memo->last || key != memo->last_key) {
        memo->last = GPOINTER_TO_UINT(g_hash_table_lookup(memo->values, GSIZE_TO_POINTER(key)));
        memo->last_key = key;
    }
    *value = memo->last - 1;
    return memo->last != 0;
}

static void memo_put(Memo *memo, guint64 key, guint value)
{
    g_hash_table_insert(memo->values, GSIZE_TO_POINTER(key), GUINT_TO_POINTER(value + 1));
}

typedef struct {
    const Column *column;
    Memo memo;
} Searched;

static void searched_clear(gpointer searched)
{
    g_hash_table_unref(((Searched *)searched)->memo.values);
}

static guint find_in_cell(Searched *searched, gconstpointer row, const Filter *filter,
                          const ColumnContext *context, GString *text)
{
    const Column *column = searched->column;
    const guint64 key = column->key ? column->key(row) : 0;
    guint found = 0;
    if (column->key && memo_get(&searched->memo, key, &found))
        return found;
    g_string_truncate(text, 0);
    column->format(row, context, text);
    found = filter_find(filter, text->str);
    if (column->key)
        memo_put(&searched->memo, key, found);
    return found;
}

void order_filter(GPtrArray *rows, const Column *columns, const ColumnContext *context, const char *typed)
{
    g_autoptr(Filter) filter = filter_new(typed);
    if (!filter)
        return;
    const gboolean ranks = columns == rank_columns;
    if (ranks)
        filter_use_numbers(filter);
    g_autoptr(GArray) searched = g_array_new(FALSE, FALSE, sizeof(Searched));
    g_array_set_clear_func(searched, searched_clear);
    for (const Column *column = columns; column->name && filter_has_text(filter); column++)
        if (column->searched)
            g_array_append_vals(searched, &(Searched){column, {g_hash_table_new(NULL, NULL)}}, 1);

    g_autoptr(GString) text = g_string_new(NULL);
    guint kept = 0;
    for (guint i = 0; i < rows->len; i++) {
        const Rank *rank = ranks ? rows->pdata[i] : NULL;
        guint found = rank ? filter_find_numbers(filter, rank->number, (guint)rank->pid) : 0;
        for (guint j = 0; j < searched->len; j++)
            found |=
                find_in_cell(&g_array_index(searched, Searched, j), rows->pdata[i], filter, context, text);
        if (filter_accepts(filter, found))
            rows->pdata[kept++] = rows->pdata[i];
    }
    g_ptr_array_set_size(rows, (gint)kept);
}

typedef struct {
    guint32 weight;
    guint32 index;
} Item;

typedef struct {
    const Column *column;
    gconstpointer *rows;
} Comparison;

static gint compare_items(gconstpointer a, gconstpointer b, gpointer data)
{
    const Comparison *comparison = data;
    return comparison->column->compare(comparison->rows[((const Item *)a)->index],
                                       comparison->rows[((const Item *)b)->index]);
}

/* Weighs each row by the place of its value among the distinct ones. */
static void weigh_by_comparing(Item *items, const GPtrArray *rows, const Column *column)
{
    g_autoptr(GHashTable) values = g_hash_table_new(NULL, NULL);
    Memo memo = {values};
    g_autoptr(GArray) distinct = g_array_new(FALSE, FALSE, sizeof(Item));
    for (guint i = 0; i < rows->len; i++) {
        const guint64 key = column->key ? column->key(rows->pdata[i]) : 0;
        if (column->key && memo_get(&memo, key, &items[i].weight))
            continue;
        items[i].weight = distinct->len;
        if (column->key)
            memo_put(&memo, key, distinct->len);
        g_array_append_val(distinct, items[i]);
    }
    Comparison comparison = {column, (gconstpointer *)rows->pdata};
    g_array_sort_with_data(distinct, compare_items, &comparison);
    const Item *sorted = (const Item *)distinct->data;
    g_autofree guint32 *places = g_new0(guint32, distinct->len);
    for (guint i = 1; i < distinct->len; i++)
        places[sorted[i].weight] =
            places[sorted[i - 1].weight] + (compare_items(&sorted[i - 1], &sorted[i], &comparison) != 0);
    for (guint i = 0; i < rows->len; i++)
        items[i].weight = places[items[i].weight];
}

/* One pass of a radix sort. FALSE, with `to` untouched, if all items have the same digit. */
static gboolean sort_by_digit(const Item *from, Item *to, guint count, guint shift)
{
    guint starts[DIGITS + 1] = {0};
    for (guint i = 0; i < count; i++)
        starts[(from[i].weight >> shift) % DIGITS + 1]++;
    if (starts[(from[0].weight >> shift) % DIGITS + 1] == count)
        return FALSE;
    for (guint digit = 1; digit < DIGITS; digit++)
        starts[digit] += starts[digit - 1];
    for (guint i = 0; i < count; i++)
        to[starts[(from[i].weight >> shift) % DIGITS]++] = from[i];
    return TRUE;
}

void order_sort(GPtrArray *rows, const Column *column, gboolean descending)
{
    const guint count = rows->len;
    if (count < 2)
        return;
    g_autofree Item *space = g_new0(Item, 2 * (gsize)count);
    Item *items = space;
    for (guint i = 0; i < count; i++) {
        const guint64 key = column->compare ? 0 : column->key(rows->pdata[i]);
        items[i] = (Item){(guint32)MIN(key, G_MAXUINT32), i};
    }
    if (column->compare)
        weigh_by_comparing(items, rows, column);
    for (guint i = 0; descending && i < count; i++)
        items[i].weight = ~items[i].weight;
    for (guint shift = 0; shift < 32; shift += DIGIT_BITS) {
        Item *other = items == space ? space + count : space;
        items = sort_by_digit(items, other, count, shift) ? other : items;
    }
    g_autofree gpointer *unsorted = g_memdup2(rows->pdata, count * sizeof(gpointer));
    for (guint i = 0; i < count; i++)
        rows->pdata[i] = unsorted[items[i].index];
}
