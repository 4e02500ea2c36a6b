#include "tui/cli/padb/shapes.h"

#include "backend/judge/tree.h"
#include "rmgr/base/text.h"

#include <stdio.h>

#define TREE_RULE "-----------------"
#define BLOCK_RULE "----------------"

enum {
    VALUE_LINES = 8,
};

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
        g_strconcat(frame_symbol(frame), strchr(frame_symbol(frame), '(') ? "" : "()", " at ", place, NULL);
    g_autofree char *printable = text_printable(line);
    g_string_append_printf(out, "%*s%s\n", indent, "", printable);
}

static void append_printable(GString *out, int indent, char *taken)
{
    g_autofree char *raw = taken;
    g_autofree char *line = text_printable(raw);
    g_string_append_printf(out, "%*s%s\n", indent, "", line);
}

/* "int n = '4' [0-3]", or with a line for each value. The ranks are left out where there is only one. */
static void append_variable(GString *out, const MergedVariable *variable, int indent, gboolean with_ranks)
{
    const guint count = variable->values->len;
    g_autofree char *head = g_strdup_printf("%s %s =", variable->type, variable->name);
    if (count > 1)
        append_printable(out, indent, g_strdup(head));
    for (guint i = 0; i < MIN(count, VALUE_LINES); i++) {
        const MergedValue *value = &g_array_index(variable->values, MergedValue, i);
        g_autofree char *ranks = rankset_format(value->ranks);
        append_printable(out, indent,
                         g_strconcat(count > 1 ? "   " : head, " '", value->text, "'",
                                     with_ranks ? " [" : NULL, ranks, "]", NULL));
    }
    if (count > VALUE_LINES)
        g_string_append_printf(out, "%*s    and %u more values\n", indent, "", count - VALUE_LINES);
}

static void append_variables(GString *out, const GArray *variables, const PadbOptions *options, int indent)
{
    for (gboolean arguments = TRUE; variables && arguments >= 0; arguments--) {
        if (!(arguments ? options->shows_params : options->shows_locals))
            continue;
        for (guint i = 0, shown = 0; i < variables->len; i++) {
            const MergedVariable *variable = &g_array_index(variables, MergedVariable, i);
            if (variable->is_argument != arguments)
                continue;
            if (shown++ == 0)
                g_string_append_printf(out, "%*s%s\n", indent + 6, "", arguments ? "params" : "locals");
            append_variable(out, variable, indent + 8, options->shape == SHAPE_TREE);
        }
    }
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

static void strip(Class *class, const PadbOptions *options)
{
    g_autoptr(Stack) stack = class->stack;
    guint first = options->strip_below_main ? find_frame(stack, 0, options->strip_below) : 0;
    if (first == stack->depth)
        for (first = 0; first + 1 < stack->depth && stack->frames[first].role == ROLE_STARTUP;)
            first++;
    const guint wait =
        options->strip_above_wait ? find_frame(stack, first, options->strip_above) : stack->depth;
    class->stack =
        stack_intern(stack->frames + first, MIN(wait + 1, stack->depth) - first, stack->cut && first == 0);
    for (guint i = 0; class->variables && i < class->variables->len; i++)
        g_array_index(class->variables, FrameVariables, i).frame = first;
}

static gint lowest_rank_first(gconstpointer a, gconstpointer b)
{
    return (gint)rankset_first((*(Branch *const *)a)->ranks) -
           (gint)rankset_first((*(Branch *const *)b)->ranks);
}

/* A banner stands wherever the ranks differ from those of the frame before. */
static void format_branch(Branch *parent, const PadbOptions *options, int indent, GString *out)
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
        append_variables(out, branch->variables, options, indent);
        format_branch(branch, options, indent + 2, out);
    }
}

/* `own` is one rank's variables, or NULL. */
static char *describe_stack(GStringChunk *store, const Stack *stack, const FrameVariables *own,
                            const PadbOptions *options)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    for (guint depth = 0; depth < stack->depth; depth++) {
        append_frame(lines, &stack->frames[depth], 0);
        if (!own)
            continue;
        g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(FrameVariables));
        g_array_append_vals(frames, &(FrameVariables){own->rank, own->variables, own->frame + depth}, 1);
        g_autoptr(GArray) variables = variables_merge(frames);
        append_variables(lines, variables, options, 0);
    }
    return g_string_chunk_insert_const(store, lines->str);
}

static void format_by_rank(const GPtrArray *classes, guint size, const PadbOptions *options, GString *out)
{
    g_autoptr(GStringChunk) store = g_string_chunk_new(BUFSIZ);
    g_autoptr(GPtrArray) texts = g_ptr_array_new();
    g_ptr_array_set_size(texts, (gint)size);
    for (guint i = 0; i < classes->len; i++) {
        const Class *class = classes->pdata[i];
        char *text = describe_stack(store, class->stack, NULL, options);
        guint count = 0;
        const RankRange *ranges = rankset_ranges(class->ranks, &count);
        for (guint range = 0; range < count; range++)
            for (guint rank = ranges[range].first; rank <= ranges[range].last; rank++)
                texts->pdata[rank] = text;
        for (guint j = 0; class->variables && j < class->variables->len; j++) {
            const FrameVariables *own = &g_array_index(class->variables, FrameVariables, j);
            texts->pdata[own->rank] = describe_stack(store, class->stack, own, options);
        }
    }
    padb_format_texts(texts, options->shape, out);
}

void padb_format_stacks(const Step *step, const RankSet *only, const PadbOptions *options, GString *out)
{
    g_autoptr(GPtrArray) classes =
        classes_of(step, &(ClassOptions){.ranks = only,
                                         .full = !options->strip_above_wait,
                                         .variables = options->shows_params || options->shows_locals});
    for (guint i = 0; i < classes->len; i++)
        strip(classes->pdata[i], options);
    if (options->shape != SHAPE_TREE) {
        format_by_rank(classes, step->ranks->len, options, out);
        return;
    }
    g_autoptr(Branch) root = tree_build(classes, TRUE);
    format_branch(root, options, 0, out);
}
