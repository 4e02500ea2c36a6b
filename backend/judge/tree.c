#include "backend/judge/tree.h"

#include "rmgr/base/text.h"

static Branch *branch_new(Stack *stack, const Frame *frame)
{
    Branch *branch = g_new0(Branch, 1);
    branch->frame = frame;
    branch->stack = stack_ref(stack);
    branch->ranks = rankset_new();
    branch->children = g_ptr_array_new_with_free_func((GDestroyNotify)tree_free);
    return branch;
}

void tree_free(Branch *root)
{
    if (!root)
        return;
    g_ptr_array_unref(root->children);
    g_clear_pointer(&root->variables, g_array_unref);
    rankset_free(root->ranks);
    stack_unref(root->stack);
    g_free(root);
}

gboolean frame_is_folded(const Stack *stack, const Frame *frame)
{
    if (frame->role == ROLE_INSIDE_CALL)
        return TRUE;
    /* A stack of nothing but such frames must not vanish. */
    return (frame->role == ROLE_STARTUP || frame->role == ROLE_INTERPRETER) &&
           frame != &stack->frames[stack->depth - 1];
}

/* A class on its way down the tree. */
typedef struct {
    const Class *class;
    guint next;
} Walker;

static const Frame *walk(Walker *walker, gboolean unfolded)
{
    const Stack *stack = walker->class->stack;
    while (walker->next < stack->depth) {
        const Frame *frame = &stack->frames[walker->next++];
        if (unfolded || !frame_is_folded(stack, frame))
            return frame;
    }
    return NULL;
}

static gint odd_first(gconstpointer first, gconstpointer second)
{
    const Branch *a = *(Branch *const *)first;
    const Branch *b = *(Branch *const *)second;
    if (a->crashed != b->crashed)
        return b->crashed - a->crashed;
    const gint by_kind =
        MAX(g_bit_nth_lsf(a->names.kinds, -1), 0) - MAX(g_bit_nth_lsf(b->names.kinds, -1), 0);
    if (by_kind)
        return by_kind;
    const gint by_count = (gint)rankset_count(a->ranks) - (gint)rankset_count(b->ranks);
    return by_count ? by_count : (gint)rankset_first(a->ranks) - (gint)rankset_first(b->ranks);
}

static void gather_ranks(Branch *branch, const GArray *walkers)
{
    g_autoptr(GPtrArray) sets = g_ptr_array_sized_new(walkers->len);
    for (guint i = 0; i < walkers->len; i++) {
        const Class *class = g_array_index(walkers, Walker, i).class;
        g_ptr_array_add(sets, class->ranks);
        branch->crashed |= class->crashed;
        thread_names_merge(&branch->names, &class->names);
    }
    rankset_add_sets(branch->ranks, sets);
}

static void gather_variables(Branch *branch, const GArray *walkers)
{
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(FrameVariables));
    for (guint i = 0; branch->frame && i < walkers->len; i++) {
        const Walker *walker = &g_array_index(walkers, Walker, i);
        class_add_variables(walker->class, &walker->class->stack->frames[walker->next - 1], frames);
    }
    branch->variables = frames->len ? variables_merge(frames) : NULL;
}

/* Recursion is bounded by the limit on a stack's depth. */
static void grow(Branch *branch, const GArray *walkers, gboolean unfolded)
{
    gather_ranks(branch, walkers);
    gather_variables(branch, walkers);
    g_autoptr(GHashTable) by_frame = g_hash_table_new_full((GHashFunc)frame_hash, (GEqualFunc)frame_equal,
                                                           NULL, (GDestroyNotify)g_array_unref);
    for (guint i = 0; i < walkers->len; i++) {
        Walker walker = g_array_index(walkers, Walker, i);
        const Frame *frame = walk(&walker, unfolded);
        GArray *onward = frame ? g_hash_table_lookup(by_frame, frame) : NULL;
        if (frame && !onward) {
            onward = g_array_new(FALSE, FALSE, sizeof(Walker));
            g_hash_table_insert(by_frame, (gpointer)frame, onward);
            Branch *child = branch_new(walker.class->stack, frame);
            child->cut = !branch->frame && walker.class->stack->cut;
            g_ptr_array_add(branch->children, child);
        }
        if (onward)
            g_array_append_val(onward, walker);
    }
    for (guint i = 0; i < branch->children->len; i++) {
        Branch *child = branch->children->pdata[i];
        grow(child, g_hash_table_lookup(by_frame, child->frame), unfolded);
    }
    g_ptr_array_sort(branch->children, odd_first);
}

Branch *tree_build(const GPtrArray *classes, gboolean unfolded)
{
    g_autoptr(GArray) walkers = g_array_new(FALSE, FALSE, sizeof(Walker));
    for (guint i = 0; i < classes->len; i++) {
        const Walker walker = {.class = classes->pdata[i]};
        g_array_append_val(walkers, walker);
    }
    Branch *root = branch_new(NULL, NULL);
    grow(root, walkers, unfolded);
    return root;
}

char *tree_thread_label(const Branch *parent, const Branch *child)
{
    if (parent->names.kinds == child->names.kinds && parent->names.count == child->names.count)
        return NULL;
    g_autofree char *label = thread_names_format(&child->names);
    const gboolean several =
        child->names.threads > rankset_count(child->ranks) && !(child->names.kinds & 1U << THREAD_MAIN);
    g_autofree char *counted = several ? g_strdup_printf("%u %s", child->names.threads, label) : NULL;
    return text_printable(counted ? counted : label);
}

static void format_frame(const Frame *frame, int indent, GString *out)
{
    g_autofree char *place = frame_place(frame);
    g_autofree char *raw = g_strdup_printf("%s%s%s%s", frame->function, *place ? "  " : "", place,
                                           frame->flags & FRAME_INLINED ? " (inlined)" : "");
    g_autofree char *line = text_printable(raw);
    g_string_append_printf(out, "%*s%s\n", indent, "", line);
}

static void format_variables(const GArray *variables, int indent, GString *out)
{
    for (guint i = 0; variables && i < variables->len; i++) {
        const MergedVariable *variable = &g_array_index(variables, MergedVariable, i);
        g_autofree char *values = merged_variable_format(variable);
        g_autofree char *raw = g_strconcat(variable->name, " = ", values, NULL);
        g_autofree char *line = text_printable(raw);
        g_string_append_printf(out, "%*s%s\n", indent, "", line);
    }
}

/* Frames that the same ranks share stand in one column; the tree indents only where ranks part. */
static void format_children(const Branch *branch, int indent, GString *out)
{
    for (guint i = 0; i < branch->children->len; i++) {
        const Branch *child = branch->children->pdata[i];
        const guint count = rankset_count(child->ranks);
        g_autofree char *threads = tree_thread_label(branch, child);
        const gboolean parts =
            threads || !branch->frame || branch->children->len > 1 || count != rankset_count(branch->ranks);
        if (parts) {
            g_autofree char *ranks = rankset_format_brief(child->ranks, RANKSET_BRIEF);
            g_string_append_printf(out, "%*s[%s] %u rank%s%s%s\n", indent, "", ranks, count,
                                   text_plural(count), threads ? ", " : "", threads ? threads : "");
        }
        const int inner = indent + (parts ? 2 : 0);
        if (child->cut)
            g_string_append_printf(out, "%*s... (cut: outer frames are missing)\n", inner, "");
        format_frame(child->frame, inner, out);
        format_variables(child->variables, inner + 4, out);
        format_children(child, inner, out);
    }
}

void tree_format(const Branch *root, GString *out)
{
    format_children(root, 0, out);
}
