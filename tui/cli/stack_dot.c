/* The tree as STAT draws it: a box for each frame, and on each edge the ranks that take it. */
#include "tui/cli/stack_formats.h"

#include "backend/judge/tree.h"
#include "tui/cli/output.h"

enum {
    LABEL_LIMIT = 200, /* characters */
    COLOUR_COUNT = 12, /* in Graphviz's scheme set312 */
};

typedef struct {
    GString *out;
    guint nodes;
    guint colours;
} Drawing;

static guint add_node(Drawing *drawing, const char *name, const char *place, guint colour, const char *extra)
{
    g_string_append_printf(drawing->out, "  n%u [label=\"", drawing->nodes);
    output_dot_text(drawing->out, name, LABEL_LIMIT);
    g_string_append(drawing->out, *place ? "\\n" : "");
    output_dot_text(drawing->out, place, LABEL_LIMIT);
    g_string_append_printf(drawing->out, "\", fillcolor=%u%s];\n", colour % COLOUR_COUNT + 1, extra);
    return drawing->nodes++;
}

static void add_edge(Drawing *drawing, guint from, guint to, const Branch *branch)
{
    g_autofree char *ranks = rankset_format_brief(branch->ranks, RANKSET_BRIEF);
    g_string_append_printf(drawing->out, "  n%u -> n%u [label=\" %u:[%s]\"%s];\n", from, to,
                           rankset_count(branch->ranks), ranks, branch->cut ? ", style=dashed" : "");
}

/* The colour changes where the ranks part. */
static void add_children(Drawing *drawing, const Branch *branch, guint node, guint colour)
{
    for (guint i = 0; i < branch->children->len; i++) {
        const Branch *child = branch->children->pdata[i];
        g_autofree char *place = frame_place(child->frame);
        const guint own_colour = rankset_equal(child->ranks, branch->ranks) ? colour : ++drawing->colours;
        const guint own = add_node(drawing, child->frame->function, place, own_colour,
                                   child->crashed ? ", penwidth=3" : "");
        add_edge(drawing, node, own, child);
        add_children(drawing, child, own, own_colour);
    }
}

void stack_print_dot(const StackScope *scope, GString *out)
{
    g_string_append(out, "digraph stacks {\n"
                         "  node [shape=box, style=filled, colorscheme=set312, fontname=\"sans-serif\"];\n"
                         "  edge [fontname=\"sans-serif\"];\n");
    Drawing drawing = {.out = out};
    for (guint i = 0; i < scope->steps->len; i++) {
        const Step *step = scope->steps->pdata[i];
        g_autoptr(GPtrArray) classes = classes_of(step, &scope->options);
        g_autoptr(Branch) tree = tree_build(classes, scope->options.full);
        g_autofree char *label = step_label(step);
        add_children(&drawing, tree,
                     add_node(&drawing, label, step->name ? step->name : "", 0, ", shape=ellipse"), 0);
    }
    g_string_append(out, "}\n");
}
