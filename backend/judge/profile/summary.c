#include "backend/judge/profile/summary.h"

enum {
    NOTE_LIMIT = 3,
    BINS = 1000, /* of a share over the ranks */
};

/* A function or a line while it is being added up. */
typedef struct Code Code;
struct Code {
    const Frame *frame;
    const Frame *place;
    double kinds[TIME_KIND_COUNT];
    double share;
    const Code *busiest_line; /* of a function */
    double own;               /* share of the rank in hand */
    guint32 *bins;            /* how many ranks have each share above 0; NULL unless it is listed */
};

typedef struct {
    StackShare sum;
    Code *function, *line;
} Entry;

typedef struct {
    ProfileScope scope;
    GHashTable *entries;           /* Stack -> Entry */
    GHashTable *functions, *lines; /* sets of Code */
    GPtrArray *touched;            /* Code of the rank in hand */
    ProfileSummary *summary;
} Merge;

const Frame *profile_frame_of(const Stack *stack)
{
    return stack->call ? stack->call : profile_place_of(stack);
}

const Frame *profile_place_of(const Stack *stack)
{
    return stack->user ? stack->user : stack->call ? stack->call : &stack->frames[stack->depth - 1];
}

gboolean frame_same_function(const Frame *a, const Frame *b)
{
    return strcmp(a->function, b->function) == 0 &&
           g_strcmp0(a->module ? a->module : a->file, b->module ? b->module : b->file) == 0;
}

static guint function_hash(gconstpointer code)
{
    return g_str_hash(((const Code *)code)->frame->function);
}

static gboolean function_equal(gconstpointer a, gconstpointer b)
{
    return frame_same_function(((const Code *)a)->frame, ((const Code *)b)->frame);
}

static guint line_hash(gconstpointer code)
{
    return function_hash(code) * 31 + ((const Code *)code)->place->line;
}

static gboolean line_equal(gconstpointer first, gconstpointer second)
{
    const Frame *a = ((const Code *)first)->place;
    const Frame *b = ((const Code *)second)->place;
    return function_equal(first, second) && a->line == b->line && g_strcmp0(a->file, b->file) == 0;
}

static void code_free(gpointer code)
{
    g_free(((Code *)code)->bins);
    g_free(code);
}

static Code *code_of(GHashTable *codes, const Stack *stack)
{
    const Code wanted = {profile_frame_of(stack), profile_place_of(stack)};
    Code *code = g_hash_table_lookup(codes, &wanted);
    if (!code)
        g_hash_table_add(codes, code = g_memdup2(&wanted, sizeof wanted));
    return code;
}

/* The Entry of each of the node's stacks. */
static Entry **entries_of(const Merge *merge, const NodeProfile *node)
{
    Entry **entries = g_new(Entry *, node->stacks->len);
    for (guint i = 0; i < node->stacks->len; i++) {
        Stack *stack = node->stacks->pdata[i];
        entries[i] = g_hash_table_lookup(merge->entries, stack);
        if (entries[i])
            continue;
        const Entry entry = {{stack}, code_of(merge->functions, stack), code_of(merge->lines, stack)};
        g_hash_table_insert(merge->entries, stack, entries[i] = g_memdup2(&entry, sizeof entry));
    }
    return entries;
}

/* One rank's part of a node's profile. */
typedef struct {
    const NodeProfile *node;
    Entry *const *entries;
    const RankProfile *rank;
    const StackTime *times;
    double milliseconds;
} RankSlice;

static void each_rank(const Merge *merge, const GPtrArray *parts,
                      void (*take)(const Merge *merge, const RankSlice *slice))
{
    for (guint i = 0; i < parts->len; i++) {
        const NodeProfile *node = parts->pdata[i];
        g_autofree Entry **entries = entries_of(merge, node);
        for (guint j = 0, first = 0; j < node->ranks->len; j++) {
            RankSlice slice = {node, entries, &g_array_index(node->ranks, RankProfile, j)};
            slice.times = slice.rank->time_count ? &g_array_index(node->times, StackTime, first) : NULL;
            first += slice.rank->time_count;
            for (guint k = 0; k < slice.rank->time_count; k++)
                slice.milliseconds += slice.times[k].milliseconds;
            if (slice.milliseconds > 0 &&
                (!merge->scope.ranks || rankset_contains(merge->scope.ranks, slice.rank->number)))
                take(merge, &slice);
        }
    }
}

static void touch(const Merge *merge, Code *code, double share)
{
    if (code->own == 0 && share > 0)
        g_ptr_array_add(merge->touched, code);
    code->own += share;
}

static void add_rank(const Merge *merge, const RankSlice *slice)
{
    RankShares rank = {slice->node->step, slice->node->host, *slice->rank};
    for (guint i = 0; i < slice->rank->time_count; i++) {
        Entry *entry = slice->entries[slice->times[i].place / TIME_KIND_COUNT];
        const double share = slice->times[i].milliseconds / slice->milliseconds;
        rank.shares[slice->times[i].place % TIME_KIND_COUNT] += share;
        entry->sum.shares[slice->times[i].place % TIME_KIND_COUNT] += share;
        touch(merge, entry->function, share);
    }
    double most = 0;
    for (guint i = 0; i < merge->touched->len; i++) {
        Code *code = merge->touched->pdata[i];
        rank.busiest = code->own > most ? code->frame : rank.busiest;
        most = MAX(most, code->own);
        code->own = 0;
    }
    g_ptr_array_set_size(merge->touched, 0);
    ProfileSummary *summary = merge->summary;
    const double whole = slice->milliseconds + rank.counts.lacking + rank.counts.unseen;
    summary->seconds = MAX(summary->seconds, rank.counts.elapsed / 1000.0);
    summary->samples += rank.counts.samples;
    summary->lacking += rank.counts.lacking / whole;
    summary->unseen += rank.counts.unseen / whole;
    g_array_append_val(summary->ranks, rank);
}

static void bin_rank(const Merge *merge, const RankSlice *slice)
{
    for (guint i = 0; i < slice->rank->time_count; i++) {
        const Entry *entry = slice->entries[slice->times[i].place / TIME_KIND_COUNT];
        touch(merge, entry->function, slice->times[i].milliseconds / slice->milliseconds);
        touch(merge, entry->line, slice->times[i].milliseconds / slice->milliseconds);
    }
    for (guint i = 0; i < merge->touched->len; i++) {
        Code *code = merge->touched->pdata[i];
        if (code->bins)
            code->bins[MIN((guint)(code->own * BINS + 0.5), BINS)]++;
        code->own = 0;
    }
    g_ptr_array_set_size(merge->touched, 0);
}

static void add_stacks(const Merge *merge)
{
    ProfileSummary *summary = merge->summary;
    GHashTableIter all;
    Entry *entry = NULL;
    for (g_hash_table_iter_init(&all, merge->entries);
         g_hash_table_iter_next(&all, NULL, (gpointer *)&entry);) {
        double share = 0;
        for (TimeKind kind = 0; kind < TIME_KIND_COUNT; kind++) {
            const double part = entry->sum.shares[kind] /= MAX(summary->ranks->len, 1);
            summary->shares[kind] += part;
            entry->function->kinds[kind] += part;
            entry->line->kinds[kind] += part;
            share += part;
        }
        entry->function->share += share;
        entry->line->share += share;
        const Code *busiest = entry->function->busiest_line;
        entry->function->busiest_line =
            busiest && busiest->share >= entry->line->share ? busiest : entry->line;
        g_ptr_array_add(summary->kept, stack_ref(entry->sum.stack));
        if (share > 0)
            g_array_append_val(summary->stacks, entry->sum);
    }
}

static int compare_codes(gconstpointer first, gconstpointer second)
{
    const Code *a = *(const Code *const *)first;
    const Code *b = *(const Code *const *)second;
    const int by_name = strcmp(a->frame->function, b->frame->function);
    return a->share != b->share ? (a->share < b->share) - (a->share > b->share)
           : by_name            ? by_name
                                : (int)(a->place->line - b->place->line);
}

static GPtrArray *choose_listed(GHashTable *codes)
{
    GPtrArray *listed = g_ptr_array_new();
    GHashTableIter all;
    gpointer code = NULL;
    for (g_hash_table_iter_init(&all, codes); g_hash_table_iter_next(&all, &code, NULL);)
        if (((const Code *)code)->share > 0)
            g_ptr_array_add(listed, code);
    g_ptr_array_sort(listed, compare_codes);
    g_ptr_array_set_size(listed, (gint)MIN(listed->len, SUMMARY_ROWS));
    for (guint i = 0; i < listed->len; i++)
        ((Code *)listed->pdata[i])->bins = g_new0(guint32, BINS + 1);
    return listed;
}

/* The share of the rank that has so many above it. */
static double share_below(const Code *code, guint above)
{
    guint bin = BINS;
    for (guint passed = code->bins[bin]; bin > 0 && passed <= above; passed += code->bins[bin])
        bin--;
    return (double)bin / BINS;
}

static void list_codes(const GPtrArray *listed, guint ranks, GArray *rows)
{
    for (guint i = 0; i < listed->len; i++) {
        const Code *code = listed->pdata[i];
        CodeShare row = {code->frame,
                         code->busiest_line ? code->busiest_line->place : code->place,
                         TIME_COMPUTE,
                         code->share,
                         share_below(code, ranks - 1),
                         (share_below(code, (ranks - 1) / 2) + share_below(code, ranks / 2)) / 2,
                         share_below(code, 0)};
        for (TimeKind kind = 0; kind < TIME_KIND_COUNT; kind++)
            row.kind = code->kinds[kind] > code->kinds[row.kind] ? kind : row.kind;
        g_array_append_val(rows, row);
    }
}

static int compare_ranks(gconstpointer first, gconstpointer second)
{
    const RankShares *a = first;
    const RankShares *b = second;
    if (a->step != b->step)
        return strverscmp(a->step->id, b->step->id);
    return (a->counts.number > b->counts.number) - (a->counts.number < b->counts.number);
}

static int compare_stacks(gconstpointer first, gconstpointer second)
{
    const Stack *a = ((const StackShare *)first)->stack;
    const Stack *b = ((const StackShare *)second)->stack;
    int order = a->cut - b->cut;
    for (guint i = 0; order == 0 && i < MIN(a->depth, b->depth); i++) {
        const Frame *one = &a->frames[i];
        const Frame *other = &b->frames[i];
        order = strcmp(one->function, other->function);
        order = order ? order
                      : g_strcmp0(one->module ? one->module : one->file,
                                  other->module ? other->module : other->file);
    }
    return order ? order : (int)b->depth - (int)a->depth;
}

static ProfileSummary *summary_new(const GPtrArray *parts)
{
    ProfileSummary *summary = g_new(ProfileSummary, 1);
    *summary = (ProfileSummary){.ranks = g_array_new(FALSE, FALSE, sizeof(RankShares)),
                                .functions = g_array_new(FALSE, FALSE, sizeof(CodeShare)),
                                .lines = g_array_new(FALSE, FALSE, sizeof(CodeShare)),
                                .stacks = g_array_new(FALSE, FALSE, sizeof(StackShare)),
                                .notes = g_ptr_array_new_with_free_func(g_free),
                                .kept = g_ptr_array_new_with_free_func((GDestroyNotify)stack_unref)};
    for (guint i = 0; i < parts->len && summary->notes->len < NOTE_LIMIT; i++) {
        const char *note = ((const NodeProfile *)parts->pdata[i])->note;
        if (note && !g_ptr_array_find_with_equal_func(summary->notes, note, g_str_equal, NULL))
            g_ptr_array_add(summary->notes, g_strdup(note));
    }
    return summary;
}

ProfileSummary *profile_summarize(const Profile *profile, ProfileScope scope)
{
    g_autoptr(GPtrArray) parts = profile_parts(profile, scope.step);
    g_autoptr(GHashTable) entries = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) functions = g_hash_table_new_full(function_hash, function_equal, code_free, NULL);
    g_autoptr(GHashTable) lines = g_hash_table_new_full(line_hash, line_equal, code_free, NULL);
    g_autoptr(GPtrArray) touched = g_ptr_array_new();
    ProfileSummary *summary = summary_new(parts);
    const Merge merge = {scope, entries, functions, lines, touched, summary};
    each_rank(&merge, parts, add_rank);
    add_stacks(&merge);
    g_autoptr(GPtrArray) top_functions = choose_listed(functions);
    g_autoptr(GPtrArray) top_lines = choose_listed(lines);
    each_rank(&merge, parts, bin_rank);
    list_codes(top_functions, summary->ranks->len, summary->functions);
    list_codes(top_lines, summary->ranks->len, summary->lines);
    summary->lacking /= MAX(summary->ranks->len, 1);
    summary->unseen /= MAX(summary->ranks->len, 1);
    g_array_sort(summary->ranks, compare_ranks);
    g_array_sort(summary->stacks, compare_stacks);
    return summary;
}

void profile_summary_free(ProfileSummary *summary)
{
    if (!summary)
        return;
    g_array_unref(summary->ranks);
    g_array_unref(summary->functions);
    g_array_unref(summary->lines);
    g_array_unref(summary->stacks);
    g_ptr_array_unref(summary->notes);
    g_ptr_array_unref(summary->kept);
    g_free(summary);
}
