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

/* A distinct text, spelt so that plain comparison gives the order that people expect. */
typedef struct {
    const char *spelling;
    guint32 index;
} Word;

static gint compare_words(gconstpointer a, gconstpointer b)
{
    return strcmp(((const Word *)a)->spelling, ((const Word *)b)->spelling);
}

/* Lower case, with each number's length before it. */
static void respell(const char *text, GString *spelling)
{
    g_string_truncate(spelling, 0);
    while (*text) {
        while (*text == '0' && g_ascii_isdigit(text[1]))
            text++;
        const gsize digits = g_ascii_isdigit(*text) ? strspn(text, "0123456789") : 0;
        if (digits)
            g_string_append_len(g_string_append_c(spelling, (char)('0' + MIN(digits, 'z' - '0'))), text,
                                (gssize)digits);
        else
            g_string_append_c(spelling, g_ascii_tolower(*text));
        text += MAX(digits, 1);
    }
}

/* Returns the Words, and sets each row's weight to the index of its own. */
static GArray *gather_words(Item *items, const GPtrArray *rows, const Column *column,
                            const ColumnContext *context, GStringChunk *spellings)
{
    g_autoptr(GHashTable) values = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GString) spelling = g_string_new(NULL);
    Memo memo = {values};
    GArray *words = g_array_new(FALSE, FALSE, sizeof(Word));
    for (guint i = 0; i < rows->len; i++) {
        const guint64 key = column->key ? column->key(rows->pdata[i]) : 0;
        if (column->key && memo_get(&memo, key, &items[i].weight))
            continue;
        items[i].weight = words->len;
        if (column->key)
            memo_put(&memo, key, words->len);
        column->format(rows->pdata[i], context, g_string_truncate(text, 0));
        respell(text->str, spelling);
        g_array_append_vals(words, &(Word){g_string_chunk_insert(spellings, spelling->str), words->len}, 1);
    }
    return words;
}

/* Weighs each row by the place of its text among the distinct ones. */
static void weigh_by_text(Item *items, const GPtrArray *rows, const Column *column,
                          const ColumnContext *context)
{
    g_autoptr(GStringChunk) spellings = g_string_chunk_new(4096);
    g_autoptr(GArray) words = gather_words(items, rows, column, context, spellings);
    g_array_sort(words, compare_words);
    const Word *sorted = (const Word *)words->data;
    g_autofree guint32 *places = g_new0(guint32, words->len);
    for (guint i = 1; i < words->len; i++)
        places[sorted[i].index] =
            places[sorted[i - 1].index] + (compare_words(&sorted[i - 1], &sorted[i]) != 0);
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

void order_sort(GPtrArray *rows, const Column *column, const ColumnContext *context, gboolean descending)
{
    const guint count = rows->len;
    if (count < 2)
        return;
    g_autofree Item *space = g_new0(Item, 2 * (gsize)count);
    Item *items = space;
    for (guint i = 0; i < count; i++) {
        const guint64 key = column->by_text ? 0 : column->key(rows->pdata[i]);
        items[i] = (Item){(guint32)MIN(key, G_MAXUINT32), i};
    }
    if (column->by_text)
        weigh_by_text(items, rows, column, context);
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
