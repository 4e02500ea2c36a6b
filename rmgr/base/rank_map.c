#include "rmgr/base/rank_map.h"

#include "rmgr/base/error.h"
#include "rmgr/base/hostlist.h"
#include "rmgr/base/rankset.h"
#include "rmgr/base/text.h"

static const NodeInfo *node_at(const GArray *nodes, guint index)
{
    return &g_array_index(nodes, NodeInfo, index);
}

const NodeInfo *rank_map_node(const GArray *map, const GArray *nodes, guint rank)
{
    return node_at(nodes, g_array_index(map, guint, rank));
}

/* How many ranks a node takes in the nth pass over all slots. */
static guint room_in_pass(const NodeInfo *node, guint pass)
{
    const guint64 taken = (guint64)pass * node->slots;
    return node->max_slots ? (guint)MIN(node->slots, node->max_slots - MIN(taken, node->max_slots))
                           : node->slots;
}

/* Gives out the slots of the nodes in `indices` once, or as many as are still needed. Full nodes leave
 * `indices`. */
static void deal(GArray *map, const MapRoom *room, GArray *indices, MapPolicy policy, guint size, guint pass)
{
    guint left = 0;
    for (guint i = 0; i < indices->len; i++)
        if (room_in_pass(node_at(room->nodes, g_array_index(indices, guint, i)), pass))
            g_array_index(indices, guint, left++) = g_array_index(indices, guint, i);
    g_autoptr(GArray) open = g_array_copy(g_array_set_size(indices, left));
    for (guint round = 1; open->len && map->len < size; round++) {
        guint kept = 0;
        for (guint i = 0; i < open->len && map->len < size; i++) {
            const guint index = g_array_index(open, guint, i);
            const guint slots = room_in_pass(node_at(room->nodes, index), pass);
            for (guint slot = 0; slot < (policy == MAP_BY_SLOT ? slots : 1) && map->len < size; slot++)
                g_array_append_val(map, index);
            if (policy == MAP_BY_NODE && slots > round)
                g_array_index(open, guint, kept++) = index;
        }
        g_array_set_size(open, kept);
    }
}

GArray *rank_map_make(const MapRoom *room, MapPolicy policy, GError **error)
{
    guint64 slots = 0;
    for (guint i = 0; i < room->nodes->len; i++)
        slots += node_at(room->nodes, i)->slots;
    const guint size = room->size ? room->size : (guint)MIN(slots, RANK_LIMIT);
    if (slots == 0 || (size > slots && !room->oversubscribe)) {
        fail(error, RANKTOP_ERROR_USAGE,
             "%u rank%s do not fit in %" G_GUINT64_FORMAT
             " slot%s: ask for fewer, give more (--hosts n01:4), or add --oversubscribe",
             size, text_plural(size), slots, text_plural(slots));
        return NULL;
    }
    g_autoptr(GArray) map = g_array_sized_new(FALSE, FALSE, sizeof(guint), size);
    g_autoptr(GArray) indices = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint index = 0; index < room->nodes->len; index++)
        g_array_append_val(indices, index);
    for (guint pass = 0; map->len < size && indices->len; pass++)
        deal(map, room, indices, policy, size, pass);
    if (map->len == size)
        return g_steal_pointer(&map);
    fail(error, RANKTOP_ERROR_USAGE,
         "%u ranks do not fit, as the hosts' max_slots allow %u: ask for fewer, or raise those", size,
         map->len);
    return NULL;
}

typedef struct {
    const MapRoom *room;
    GRegex *shape;
    GHashTable *indices; /* host_key -> index + 1 */
    GArray *map;
    GArray *lines; /* guint by rank: the line that placed it, or 0 */
    guint *used;   /* by node */
} MapReader;

static char *node_names(const GArray *nodes)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < nodes->len; i++)
        g_ptr_array_add(names, node_at(nodes, i)->name);
    return hostlist_fold(names);
}

static gboolean place(MapReader *reader, const RankSet *ranks, guint index, guint line, GError **error)
{
    guint count = 0;
    const RankRange *ranges = rankset_ranges(ranks, &count);
    const guint size = reader->room->size;
    if (size && ranges[count - 1].last >= size)
        return fail(error, RANKTOP_ERROR_USAGE, "there is no rank %u: the job has ranks 0-%u",
                    ranges[count - 1].last, size - 1);
    g_array_set_size(reader->map, MAX(reader->map->len, ranges[count - 1].last + 1));
    g_array_set_size(reader->lines, reader->map->len);
    for (guint i = 0; i < count; i++) {
        for (guint rank = ranges[i].first; rank <= ranges[i].last; rank++) {
            guint *placed_in = &g_array_index(reader->lines, guint, rank);
            if (*placed_in)
                return fail(error, RANKTOP_ERROR_USAGE,
                            "rank %u is placed twice, here and in line %u: remove one", rank, *placed_in);
            *placed_in = line;
            g_array_index(reader->map, guint, rank) = index;
        }
    }
    const NodeInfo *node = node_at(reader->room->nodes, index);
    reader->used[index] += rankset_count(ranks);
    if (node->max_slots && reader->used[index] > node->max_slots)
        return fail(error, RANKTOP_ERROR_USAGE, "%s has max_slots=%u for %u ranks: move some", node->name,
                    node->max_slots, reader->used[index]);
    return reader->used[index] <= node->slots || reader->room->oversubscribe ||
           fail(error, RANKTOP_ERROR_USAGE,
                "%s has %u slot%s for %u ranks: move some, or add --oversubscribe", node->name, node->slots,
                text_plural(node->slots), reader->used[index]);
}

static gboolean read_line(MapReader *reader, char *text, guint line, GError **error)
{
    text[strcspn(text, "#")] = '\0';
    g_autoptr(GMatchInfo) match = NULL;
    if (!*g_strstrip(text))
        return TRUE;
    if (!g_regex_match(reader->shape, text, 0, &match))
        return fail(error, RANKTOP_ERROR_USAGE, "'%.60s' is not of the form RANKS NODE, such as '0-3,8 n01'",
                    text);
    g_autofree char *typed_ranks = g_match_info_fetch(match, 1);
    g_autofree char *name = g_match_info_fetch(match, 2);
    g_autofree char *key = host_key(name);
    g_autoptr(RankSet) ranks = rankset_parse(typed_ranks, error);
    const guint index = GPOINTER_TO_UINT(g_hash_table_lookup(reader->indices, key));
    if (ranks && !index) {
        g_autofree char *names = node_names(reader->room->nodes);
        return fail(error, RANKTOP_ERROR_USAGE, "no node '%.60s': there %s %.200s", name,
                    reader->room->nodes->len == 1 ? "is" : "are", names);
    }
    return ranks && place(reader, ranks, index - 1, line, error);
}

static gboolean check_whole(const MapReader *reader, GError **error)
{
    g_autoptr(RankSet) missing = rankset_new();
    for (guint rank = 0; rank < MAX(MAX(reader->room->size, reader->lines->len), 1); rank++)
        if (rank >= reader->lines->len || !g_array_index(reader->lines, guint, rank))
            rankset_add(missing, rank);
    g_autofree char *ranks = rankset_format_brief(missing, RANKSET_BRIEF);
    const gboolean one = rankset_count(missing) == 1;
    return !*ranks ||
           fail(error, RANKTOP_ERROR_USAGE, "the map ends, and %s %s %s missing: add a line such as '%s %s'",
                one ? "rank" : "ranks", ranks, one ? "is" : "are", ranks,
                node_at(reader->room->nodes, 0)->name);
}

GArray *rank_map_parse(const MapRoom *room, const char *text, const char *origin, GError **error)
{
    g_autoptr(GRegex) shape =
        g_regex_new("^([][0-9][][0-9,\\s-]*)[\\s,;:=]\\s*+([^\\s,;:=]++)[\\s,;]*+$", G_REGEX_RAW, 0, NULL);
    g_autoptr(GHashTable) indices = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < room->nodes->len; i++)
        g_hash_table_insert(indices, host_key(node_at(room->nodes, i)->name), GUINT_TO_POINTER(i + 1));
    g_autoptr(GArray) map = g_array_new(FALSE, TRUE, sizeof(guint));
    g_autoptr(GArray) placed = g_array_new(FALSE, TRUE, sizeof(guint));
    g_autofree guint *used = g_new0(guint, room->nodes->len);
    MapReader reader = {room, shape, indices, map, placed, used};

    g_autofree char *trimmed = g_strchomp(g_strdup(text));
    g_auto(GStrv) lines = text_lines(trimmed);
    guint line = 0;
    gboolean valid = TRUE;
    for (; valid && lines[line]; line++)
        valid = read_line(&reader, lines[line], line + 1, error);
    if (valid && check_whole(&reader, error))
        return g_steal_pointer(&map);
    g_prefix_error(error, "%s, line %u: ", origin, MAX(line, 1));
    return NULL;
}

static GPtrArray *rank_map_by_node(const GArray *map, const GArray *nodes)
{
    GPtrArray *sets = g_ptr_array_new_with_free_func((GDestroyNotify)rankset_free);
    for (guint i = 0; i < nodes->len; i++)
        g_ptr_array_add(sets, rankset_new());
    for (guint rank = 0; rank < map->len; rank++)
        rankset_add(sets->pdata[g_array_index(map, guint, rank)], rank);
    return sets;
}

char *rank_map_format(const GArray *map, const GArray *nodes)
{
    GString *text = g_string_new(NULL);
    g_string_printf(
        text,
        "# Each line is RANKS NODE. Place each of the ranks 0-%u once; a node may have several lines.\n",
        map->len - 1);
    g_autoptr(GPtrArray) sets = rank_map_by_node(map, nodes);
    for (guint i = 0; i < nodes->len; i++) {
        const NodeInfo *node = node_at(nodes, i);
        g_autofree char *ranks = rankset_format(sets->pdata[i]);
        g_string_append_printf(text, "# %s has %u slot%s\n", node->name, node->slots,
                               text_plural(node->slots));
        if (*ranks)
            g_string_append_printf(text, "%s %s\n", ranks, node->name);
    }
    return g_string_free(text, FALSE);
}
