#include "rmgr/base/rankset.h"

#include "rmgr/base/error.h"
#include "rmgr/base/text.h"

struct RankSet {
    GArray *ranges; /* RankRange: rising, neither overlapping nor touching */
    guint count;
    guint sharers; /* owners beside the first */
};

static RankRange *range_at(const RankSet *set, guint index)
{
    return &g_array_index(set->ranges, RankRange, index);
}

RankSet *rankset_new(void)
{
    RankSet *set = g_new0(RankSet, 1);
    set->ranges = g_array_new(FALSE, FALSE, sizeof(RankRange));
    return set;
}

RankSet *rankset_copy(const RankSet *set)
{
    RankSet *copy = g_new0(RankSet, 1);
    *copy = (RankSet){.ranges = g_array_copy(set->ranges), .count = set->count};
    return copy;
}

RankSet *rankset_share(RankSet *set)
{
    if (set)
        set->sharers++;
    return set;
}

void rankset_free(RankSet *set)
{
    if (!set || set->sharers-- > 0)
        return;
    g_array_unref(set->ranges);
    g_free(set);
}

/* The index of the first range that ends at or after `rank`. */
static guint seek(const RankSet *set, guint rank)
{
    guint low = 0;
    guint high = set->ranges->len;
    while (low < high) {
        const guint middle = low + (high - low) / 2;
        if (range_at(set, middle)->last < rank)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void rankset_add_range(RankSet *set, guint first, guint last)
{
    RankRange *tail = set->ranges->len ? range_at(set, set->ranges->len - 1) : NULL;
    if (tail && first == tail->last + 1) {
        tail->last = last;
        set->count += last - first + 1;
        return;
    }
    RankRange merged = {first, last};
    if (!tail || first > tail->last) {
        g_array_append_val(set->ranges, merged);
        set->count += last - first + 1;
        return;
    }
    const guint start = seek(set, first ? first - 1 : 0);
    guint end = start;
    for (; end < set->ranges->len && range_at(set, end)->first <= last + 1; end++) {
        const RankRange *swallowed = range_at(set, end);
        merged = (RankRange){MIN(merged.first, swallowed->first), MAX(merged.last, swallowed->last)};
        set->count -= swallowed->last - swallowed->first + 1;
    }
    if (end > start)
        g_array_remove_range(set->ranges, start, end - start);
    g_array_insert_val(set->ranges, start, merged);
    set->count += merged.last - merged.first + 1;
}

void rankset_add(RankSet *set, guint rank)
{
    rankset_add_range(set, rank, rank);
}

static gint compare_ranges(gconstpointer a, gconstpointer b)
{
    const guint first = ((const RankRange *)a)->first;
    const guint second = ((const RankRange *)b)->first;
    return (first > second) - (first < second);
}

/* Sorting first keeps the cost near linear, whatever the order. */
void rankset_add_ranges(RankSet *set, GArray *ranges)
{
    g_array_append_vals(ranges, set->ranges->data, set->ranges->len);
    guint sorted = 1;
    while (sorted < ranges->len && g_array_index(ranges, RankRange, sorted - 1).first <=
                                       g_array_index(ranges, RankRange, sorted).first)
        sorted++;
    if (sorted < ranges->len)
        g_array_sort(ranges, compare_ranges);
    g_array_set_size(g_array_set_size(set->ranges, ranges->len), 0);
    set->count = 0;
    for (guint i = 0; i < ranges->len; i++) {
        const RankRange *range = &g_array_index(ranges, RankRange, i);
        rankset_add_range(set, range->first, range->last);
    }
}

void rankset_add_all(RankSet *set, const RankSet *other)
{
    enum {
        FEW_RANGES = 16
    };
    if (other->ranges->len <= FEW_RANGES) {
        for (guint i = 0; i < other->ranges->len; i++)
            rankset_add_range(set, range_at(other, i)->first, range_at(other, i)->last);
        return;
    }
    g_autoptr(GArray) ranges = g_array_copy(other->ranges);
    rankset_add_ranges(set, ranges);
}

void rankset_add_sets(RankSet *set, const GPtrArray *others)
{
    g_autoptr(GArray) ranges = g_array_new(FALSE, FALSE, sizeof(RankRange));
    for (guint i = 0; i < others->len; i++) {
        const RankSet *other = others->pdata[i];
        g_array_append_vals(ranges, other->ranges->data, other->ranges->len);
    }
    rankset_add_ranges(set, ranges);
}

/* Not GLib's parser: agents' reports hold millions of these. */
static gboolean read_rank(const char *text, guint *rank)
{
    while (g_ascii_isspace(*text))
        text++;
    const gboolean has_digit = g_ascii_isdigit(*text);
    for (*rank = 0; g_ascii_isdigit(*text) && *rank < RANK_LIMIT; text++)
        *rank = *rank * 10 + (guint)(*text - '0');
    while (g_ascii_isspace(*text))
        text++;
    return has_digit && !*text && *rank < RANK_LIMIT;
}

static gboolean read_range(char *item, RankRange *range)
{
    char *dash = strchr(item, '-');
    if (dash)
        *dash = '\0';
    return read_rank(item, &range->first) && read_rank(dash ? dash + 1 : item, &range->last) &&
           range->first <= range->last;
}

RankSet *rankset_parse(const char *typed, GError **error)
{
    g_autofree char *copy = g_strstrip(g_strdup(typed));
    char *rest = copy;
    if (copy[0] == '[' && g_str_has_suffix(copy, "]")) {
        copy[strlen(copy) - 1] = '\0';
        rest++;
    }
    g_autoptr(GArray) ranges = g_array_sized_new(FALSE, FALSE, sizeof(RankRange), (guint)strlen(copy) / 4);
    gboolean valid = TRUE;
    while (valid && rest) {
        char *item = g_strstrip(strsep(&rest, ","));
        RankRange range = {0};
        if (*item && (valid = read_range(item, &range)))
            g_array_append_val(ranges, range);
    }
    if (!valid || ranges->len == 0) {
        fail(error, RANKTOP_ERROR_USAGE,
             "'%.60s' is not a set of ranks: write 3 or 0-7,12, low to high, below %d", typed, RANK_LIMIT);
        return NULL;
    }
    RankSet *set = rankset_new();
    rankset_add_ranges(set, ranges);
    return set;
}

char *rankset_format_brief(const RankSet *set, guint most)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < MIN(set->ranges->len, most); i++) {
        const RankRange *range = range_at(set, i);
        text_append_number(i ? g_string_append_c(text, ',') : text, range->first);
        if (range->last > range->first)
            text_append_number(g_string_append_c(text, '-'), range->last);
    }
    if (set->ranges->len > most)
        g_string_append(text, ",...");
    return g_string_free(text, FALSE);
}

char *rankset_format(const RankSet *set)
{
    return rankset_format_brief(set, G_MAXUINT);
}

RankSet *rankset_without(const RankSet *set, const RankSet *other)
{
    RankSet *rest = rankset_new();
    for (guint i = 0; i < set->ranges->len; i++) {
        RankRange left = *range_at(set, i);
        for (guint j = seek(other, left.first); j < other->ranges->len; j++) {
            const RankRange *gap = range_at(other, j);
            if (gap->first > left.last)
                break;
            if (gap->first > left.first)
                rankset_add_range(rest, left.first, gap->first - 1);
            left.first = gap->last + 1;
        }
        if (left.first <= left.last)
            rankset_add_range(rest, left.first, left.last);
    }
    return rest;
}

guint rankset_next(const RankSet *set, guint rank)
{
    const guint index = seek(set, rank + 1);
    return index < set->ranges->len ? MAX(range_at(set, index)->first, rank + 1) : G_MAXUINT;
}

gboolean rankset_contains(const RankSet *set, guint rank)
{
    const guint index = seek(set, rank);
    return index < set->ranges->len && range_at(set, index)->first <= rank;
}

gboolean rankset_equal(const RankSet *a, const RankSet *b)
{
    const guint length = a->ranges->len;
    return length == b->ranges->len &&
           (length == 0 || a == b ||
            memcmp(a->ranges->data, b->ranges->data, length * sizeof(RankRange)) == 0);
}

guint rankset_count(const RankSet *set)
{
    return set->count;
}

guint rankset_first(const RankSet *set)
{
    return set->ranges->len ? range_at(set, 0)->first : G_MAXUINT;
}

const RankRange *rankset_ranges(const RankSet *set, guint *count)
{
    *count = set->ranges->len;
    return (const RankRange *)(gconstpointer)set->ranges->data;
}
