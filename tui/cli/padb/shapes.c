#include "tui/cli/padb/shapes.h"

#include "backend/judge/tree.h"
#include "rmgr/base/text.h"

#include <stdio.h>

#define TREE_RULE "-----------------"
#define BLOCK_RULE "----------------"

/* "5" or "[0-4,6-7]" */
static char *format_ranks(const RankSet *ranks)
{
    g_autofree char *ranges = rankset_format(ranks);
    return rankset_count(ranks) > 1 ? g_strconcat("[", ranges, "]", NULL) : g_steal_pointer(&ranges);
}

static void append_block(GString *out, const RankSet *ranks, const char *text)
{
    g_autofree char *label = format_ranks(ranks);
    g_string_append_printf(out, BLOCK_RULE "\n%s\n" BLOCK_RULE "\n%s", label, text);
}

static void format_compressed(const GPtrArray *texts, GString *out)
{
    g_autoptr(GHashTable) by_text =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)rankset_free);
    g_autoptr(GPtrArray) distinct = g_ptr_array_new();
    for (guint rank = 0; rank < texts->len; rank++) {
        char *text = texts->pdata[rank];
        if (text && !g_hash_table_contains(by_text, text)) {
            g_hash_table_insert(by_text, text, rankset_new());
            g_ptr_array_add(distinct, text);
        }
        if (text)
            rankset_add(g_hash_table_lookup(by_text, text), rank);
    }
    for (guint i = 0; i < distinct->len; i++)
        append_block(out, g_hash_table_lookup(by_text, distinct->pdata[i]), distinct->pdata[i]);
}

void padb_format_texts(const GPtrArray *texts, PadbShape shape, GString *out)
{
    if (shape == SHAPE_COMPRESS) {
        format_compressed(texts, out);
        return;
    }
    for (guint rank = 0; rank < texts->len; rank++) {
        const char *text = texts->pdata[rank];
        if (text && shape == SHAPE_COMPRESS_LONG)
            g_string_append_printf(out, BLOCK_RULE "\n%u\n" BLOCK_RULE "\n%s", rank, text);
        for (const char *end; text && shape != SHAPE_COMPRESS_LONG && (end = strchr(text, '\n'));
             text = end + 1)
            g_string_append_printf(out, "%u:%.*s\n", rank, (int)(end - text), text);
    }
}

/* "residual() at heat.c:61", or "MPI_Barrier() at ?:?" */
static void append_frame(GString *out, const Frame *frame, int indent)
{
    g_autofree char *place = frame->file && frame->line ? frame_place(frame) : g_strdup("?:?");
    g_autofree char *line =
        g_strconcat(frame->function, strchr(frame->function, '(') ? "" : "()", " at ", place, NULL);
    g_autofree char *printable = text_printable(line);
    g_string_append_printf(out, "%*s%s\n", indent, "", printable);
}

/* The first frame from `from` on whose function is among `names`; the depth if there is none. */
static guint find_frame(const Stack *stack, guint from, const char *names)
{
    g_auto(GStrv) functions = g_strsplit_set(names ? names : "", ", ", -1);
    while (from < stack->depth &&
           !g_strv_contains((const char *const *)functions, stack->frames[from].function))
        from++;
    return from;
}

static Stack *strip(const Stack *stack, const PadbOptions *options)
{
    guint first = options->strip_below_main ? find_frame(stack, 0, options->strip_below) : 0;
    if (first == stack->depth)
        for (first = 0; first + 1 < stack->depth && stack->frames[first].role == ROLE_STARTUP;)
            first++;
    const guint wait =
        options->strip_above_wait ? find_frame(stack, first, options->strip_above) : stack->depth;
    return stack_intern(stack->frames + first, MIN(wait + 1, stack->depth) - first, stack->cut && first == 0);
}

static gint lowest_rank_first(gconstpointer a, gconstpointer b)
{
    return (gint)rankset_first((*(Branch *const *)a)->ranks) -
           (gint)rankset_first((*(Branch *const *)b)->ranks);
}

/* A banner stands wherever the ranks differ from those of the frame before. */
static void format_branch(Branch *parent, int indent, GString *out)
{
    g_ptr_array_sort(parent->children, lowest_rank_first);
    for (guint i = 0; i < parent->children->len; i++) {
        Branch *branch = parent->children->pdata[i];
        if (!parent->frame || !rankset_equal(branch->ranks, parent->ranks)) {
            g_autofree char *label = format_ranks(branch->ranks);
            g_string_append_printf(out, "%*s" TREE_RULE "\n%*s%s (%u processes)\n%*s" TREE_RULE "\n", indent,
                                   "", indent, "", label, rankset_count(branch->ranks), indent, "");
        }
        append_frame(out, branch->frame, indent);
        format_branch(branch, indent + 2, out);
    }
}

static void format_by_rank(const GPtrArray *classes, guint size, PadbShape shape, GString *out)
{
    g_autoptr(GStringChunk) store = g_string_chunk_new(BUFSIZ);
    g_autoptr(GPtrArray) texts = g_ptr_array_new();
    g_ptr_array_set_size(texts, (gint)size);
    for (guint i = 0; i < classes->len; i++) {
        const Class *class = classes->pdata[i];
        g_autoptr(GString) lines = g_string_new(NULL);
        for (guint depth = 0; depth < class->stack->depth; depth++)
            append_frame(lines, &class->stack->frames[depth], 0);
        char *text = g_string_chunk_insert(store, lines->str);
        guint count = 0;
        const RankRange *ranges = rankset_ranges(class->ranks, &count);
        for (guint range = 0; range < count; range++)
            for (guint rank = ranges[range].first; rank <= ranges[range].last; rank++)
                texts->pdata[rank] = text;
    }
    padb_format_texts(texts, shape, out);
}

void padb_format_stacks(const Step *step, const RankSet *only, const PadbOptions *options, GString *out)
{
    g_autoptr(GPtrArray) classes =
        classes_of(step, &(ClassOptions){.ranks = only, .full = !options->strip_above_wait});
    for (guint i = 0; i < classes->len; i++) {
        Class *class = classes->pdata[i];
        g_autoptr(Stack) whole = class->stack;
        class->stack = strip(whole, options);
    }
    if (options->shape != SHAPE_TREE) {
        format_by_rank(classes, step->ranks->len, options->shape, out);
        return;
    }
    g_autoptr(Branch) root = tree_build(classes, TRUE);
    format_branch(root, 0, out);
}
