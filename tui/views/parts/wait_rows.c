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
}

static void list_rows(WaitRows *rows, const Step *step)
{
    g_autoptr(WaitGraph) graph = wait_graph_new(step);
    g_autoptr(GPtrArray) waits = wait_list_seen(graph);
    wait_rows_clear(rows);
    rows->rows = g_array_new(FALSE, FALSE, sizeof(Row));
    g_array_set_clear_func(rows->rows, row_clear);
    for (guint i = 0; i < MIN(waits->len, ROWS_SHOWN); i++) {
        const RankWait *wait = waits->pdata[i];
        GString *targets = g_string_new(NULL);
        g_autofree char *ranks = ranks_phrase(wait->ranks);
        GString *how = g_string_new(NULL);
        rank_wait_append_target(targets, wait);
        rank_wait_append_how(how, wait);
        const Row row = {rankset_copy(wait->ranks), g_strconcat(wait->offset ? "each of " : "", ranks, NULL),
                         g_string_free(targets, FALSE), g_string_free(how, FALSE)};
        g_array_append_val(rows->rows, row);
    }
    rows->left_out = waits->len - rows->rows->len;
    rows->cursor = MIN(rows->cursor, rows->rows->len);
}

void wait_rows_add(WaitRows *rows, Page *page, int width, const Step *step)
{
    if (step != rows->step)
        pace_force(&rows->pace);
    rows->step = step;
    if (pace_due(&rows->pace, step->revision)) {
        list_rows(rows, step);
        pace_done(&rows->pace);
    }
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
    if (rows->left_out)
        page_line(page, TONE_FAINT, "  and %u more; 'ranktop why --json' lists all", rows->left_out);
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
