#include "tui/views/parts/map_layout.h"

enum {
    TILE_GAP = 2,
    WIDEST_CELL = 3,
};

void map_order_clear(MapOrder *order)
{
    g_clear_pointer(&order->numbers, g_free);
    g_clear_pointer(&order->starts, g_array_unref);
}

/* Gives each rank the index of its node, and counts each node's ranks in the place after its own. */
static void count_by_node(MapOrder *order, const Step *step, guint32 *nodes)
{
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
    const Host *last = NULL;
    guint place = 0;
    for (guint number = 0; number < order->size; number++) {
        const Rank *rank = step_rank(step, number);
        Host *host = rank ? rank->host : NULL;
        if (!place || host != last)
            place = GPOINTER_TO_UINT(g_hash_table_lookup(places, host));
        if (!place) {
            place = order->starts->len;
            g_array_set_size(order->starts, place + 1);
            g_hash_table_insert(places, host, GUINT_TO_POINTER(place));
        }
        last = host;
        nodes[number] = place - 1;
        g_array_index(order->starts, guint, place)++;
    }
}

void map_order_make(MapOrder *order, const Step *step)
{
    map_order_clear(order);
    *order = (MapOrder){g_new(guint32, step->size), g_array_new(FALSE, TRUE, sizeof(guint)), step->size};
    g_array_set_size(order->starts, 1);
    g_autofree guint32 *nodes = g_new0(guint32, order->size);
    count_by_node(order, step, nodes);
    guint *starts = (guint *)order->starts->data;
    for (guint i = 1; i < order->starts->len; i++)
        starts[i] += starts[i - 1];
    g_autofree guint *next = g_memdup2(starts, order->starts->len * sizeof(guint));
    for (guint number = 0; number < order->size; number++)
        order->numbers[next[nodes[number]]++] = number;
}

void map_layout_clear(MapLayout *layout)
{
    g_clear_pointer(&layout->cells, g_array_unref);
}

static guint divide_up(guint amount, guint parts)
{
    return (amount + parts - 1) / parts;
}

/* Tiles are a label and `span` cells. They fill the first column from the top, then the next. */
typedef struct {
    const guint *starts;
    guint runs;
    guint share;
    int cell_width;
    guint span;
    int tile_width;
    guint rows;
} Tiling;

static gboolean fit_tiles(Tiling *tiling, int label_width, int width, int height)
{
    guint longest = 1;
    for (guint i = 0; i < tiling->runs; i++)
        longest = MAX(longest, divide_up(tiling->starts[i + 1] - tiling->starts[i], tiling->share));
    tiling->span = MIN(longest, (guint)MAX((width - label_width) / tiling->cell_width, 1));
    tiling->tile_width = label_width + (int)tiling->span * tiling->cell_width + TILE_GAP;
    guint tiles = 0;
    for (guint i = 0; i < tiling->runs; i++)
        tiles += divide_up(tiling->starts[i + 1] - tiling->starts[i], tiling->share * tiling->span);
    const guint columns = (guint)MAX((width + TILE_GAP) / tiling->tile_width, 1);
    tiling->rows = MAX(divide_up(tiles, MAX(divide_up(tiles, (guint)height), 1)), 1);
    return tiles <= columns * (guint)height;
}

static void place_cells(MapLayout *layout, const Tiling *tiling)
{
    guint tile = 0;
    for (guint run = 0; run < tiling->runs; run++) {
        const guint end = tiling->starts[run + 1];
        guint index = 0;
        for (guint first = tiling->starts[run]; first < end; first += tiling->share, index++) {
            const guint own = tile + index / tiling->span;
            const int x = (int)(own / tiling->rows) * tiling->tile_width + layout->label_width;
            const MapCell cell = {first, MIN(tiling->share, end - first),
                                  x + (int)(index % tiling->span) * tiling->cell_width,
                                  (int)(own % tiling->rows), index % tiling->span == 0};
            g_array_append_val(layout->cells, cell);
        }
        tile += divide_up(index, tiling->span);
    }
}

static gboolean fit_by_node(Tiling *tiling, int label_width, int width, int height)
{
    for (tiling->cell_width = WIDEST_CELL; tiling->cell_width > 1; tiling->cell_width--)
        if (fit_tiles(tiling, label_width, width, height))
            return TRUE;
    return fit_tiles(tiling, label_width, width, height);
}

void map_layout_make(MapLayout *layout, const MapOrder *order, int label_width, int width, int height)
{
    height = MAX(height, 1);
    Tiling tiling = {(const guint *)order->starts->data, order->starts->len - 1, 1};
    const guint whole[] = {0, order->size};
    if (!fit_by_node(&tiling, label_width, width, height)) {
        /* A share that divides a node's ranks keeps each cell on one node. */
        const guint least = MAX(divide_up(order->size, (guint)(MAX(width - label_width, 1) * height)), 1);
        const guint per_node = tiling.starts[1];
        tiling = (Tiling){whole, 1, least, 1};
        while (tiling.share < 2 * least && per_node % tiling.share && tiling.share % per_node)
            tiling.share++;
        tiling.share = tiling.share < 2 * least ? tiling.share : least;
        fit_tiles(&tiling, label_width, width, height);
    }
    map_layout_clear(layout);
    *layout = (MapLayout){g_array_new(FALSE, FALSE, sizeof(MapCell)), tiling.share, label_width,
                          tiling.cell_width, (int)tiling.rows};
    place_cells(layout, &tiling);
}
