#include "tui/views/parts/wait_rows.h"

#include "backend/judge/mpi_words.h"
#include "backend/judge/wait_list.h"

enum {
    ROWS_SHOWN = 200,
    WIDEST_COLUMN = 20,
};

/* The list borrows from looks that change, so each row keeps its own text. */
typedef struct {
    RankSet *ranks;
    char *waiters;
    char *targets;
    char *how;
} Row;

typedef struct WaitListing {
    Pace pace;
    const Step *step; /* only compared */
    GArray *rows;
    guint left_out;
} WaitListing;

static void row_clear(gpointer data)
{
    Row *row = data;
    rankset_free(row->ranks);
    g_free(row->waiters);
    g_free(row->targets);
    g_free(row->how);
}

void wait_rows_clear(WaitRows *rows)
{
    g_clear_pointer(&rows->rows, g_array_unref);
    rows->cursor = 0;
}

void wait_rows_forget(Dashboard *dashboard)
{
    if (dashboard->waits)
        g_array_unref(dashboard->waits->rows);
    g_clear_pointer(&dashboard->waits, g_free);
}

static void list_rows(WaitListing *listing, const Step *step)
{
    g_autoptr(WaitGraph) graph = wait_graph_new(step);
    g_autoptr(GPtrArray) waits = wait_list_seen(graph);
    g_clear_pointer(&listing->rows, g_array_unref);
    listing->rows = g_array_new(FALSE, FALSE, sizeof(Row));
    g_array_set_clear_func(listing->rows, row_clear);
    for (guint i = 0; i < MIN(waits->len, ROWS_SHOWN); i++) {
        const RankWait *wait = waits->pdata[i];
        GString *targets = g_string_new(NULL);
        g_autofree char *ranks = ranks_phrase(wait->ranks);
        GString *how = g_string_new(NULL);
        rank_wait_append_target(targets, wait);
        rank_wait_append_how(how, wait);
        const Row row = {rankset_copy(wait->ranks), g_strconcat(wait->offset ? "each of " : "", ranks, NULL),
                         g_string_free(targets, FALSE), g_string_free(how, FALSE)};
        g_array_append_val(listing->rows, row);
    }
    listing->left_out = waits->len - listing->rows->len;
}

static const WaitListing *listing_of(Dashboard *dashboard, const Step *step)
{
    if (!dashboard->waits)
        dashboard->waits = g_new0(WaitListing, 1);
    WaitListing *listing = dashboard->waits;
    if (step != listing->step)
        pace_force(&listing->pace);
    listing->step = step;
    if (pace_due(&listing->pace, step->revision + dashboard->model->revision)) {
        list_rows(listing, step);
        pace_done(&listing->pace);
    }
    return listing;
}

void wait_rows_add(WaitRows *rows, Page *page, int width, Dashboard *dashboard, const Step *step)
{
    const WaitListing *listing = listing_of(dashboard, step);
    g_clear_pointer(&rows->rows, g_array_unref);
    rows->rows = g_array_ref(listing->rows);
    rows->step = step;
    rows->cursor = MIN(rows->cursor, rows->rows->len);
    int widths[2] = {0, 0};
    for (guint i = 0; i < rows->rows->len; i++) {
        const Row *row = &g_array_index(rows->rows, Row, i);
        widths[0] = MAX(widths[0], MIN((int)strlen(row->waiters), WIDEST_COLUMN));
        widths[1] = MAX(widths[1], MIN((int)strlen(row->targets), WIDEST_COLUMN));
    }
    if (rows->rows->len)
        page_heading(page, "Who waits for whom");
    const RankSet *suspects = step_suspects(step);
    for (guint i = 0; i < rows->rows->len; i++) {
        const Row *row = &g_array_index(rows->rows, Row, i);
        const gboolean current = i + 1 == rows->cursor;
        const Style style = suspects && rankset_contains(suspects, rankset_first(row->ranks))
                                ? verdict_tone(step->verdict->kind)
                                : TONE_PLAIN;
        if (current)
            rows->line = page_height(page, width);
        page_add(page, current ? style | STYLE_BOLD : style, "%c %-*s", current ? '>' : ' ', widths[0],
                 row->waiters);
        page_add(page, TONE_FAINT, " %s ", glyphs()->unicode ? "──▶" : "-->");
        page_add(page, current ? TONE_STRONG : TONE_PLAIN, "%-*s  ", widths[1], row->targets);
        page_hang(page);
        page_line(page, TONE_PLAIN, "%s", row->how);
    }
    if (listing->left_out)
        page_line(page, TONE_FAINT, "  and %u more; 'ranktop why --json' lists all", listing->left_out);
}

gboolean wait_rows_move(WaitRows *rows, int direction)
{
    if (!rows->rows || rows->cursor == (direction > 0 ? rows->rows->len : 0))
        return FALSE;
    rows->cursor += direction;
    return TRUE;
}

const RankSet *wait_rows_current(const WaitRows *rows)
{
    return rows->cursor ? g_array_index(rows->rows, Row, rows->cursor - 1).ranks : NULL;
}
