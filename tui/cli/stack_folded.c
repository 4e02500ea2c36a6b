/* A line a class, "main (heat.c:90);MPI_Barrier 7", as flame graph tools take it. */
#include "tui/cli/stack_formats.h"

#include "backend/judge/tree.h"
#include "rmgr/base/text.h"

/* The format has no quoting: a semicolon ends a frame, and a number after a space ends the line. */
void folded_append_name(GString *out, const char *name)
{
    g_autofree char *text = g_strdelimit(text_printable(name), ";", ':');
    char *space = strrchr(text, ' ');
    if (space && space[1 + strspn(space + 1, "0123456789.")] == '\0')
        *space = '_';
    g_string_append_printf(out, "%s;", text);
}

static void append_frame(GString *out, const Frame *frame)
{
    g_autofree char *place = frame_place(frame);
    g_autofree char *name =
        *place ? g_strdup_printf("%s (%s)", frame->function, place) : g_strdup(frame->function);
    folded_append_name(out, name);
}

static void append_classes(const GPtrArray *classes, gboolean unfolded, const char *root, GString *out)
{
    for (guint i = 0; i < classes->len; i++) {
        const Class *class = classes->pdata[i];
        const Stack *stack = class->stack;
        if (root)
            folded_append_name(out, root);
        if (stack->cut || stack->depth == 0)
            folded_append_name(out, "(cut)");
        for (const Frame *frame = stack->frames; frame < stack->frames + stack->depth; frame++)
            if (unfolded || !frame_is_folded(stack, frame))
                append_frame(out, frame);
        g_string_truncate(out, out->len - 1);
        g_string_append_printf(out, " %u\n", class->threads);
    }
}

void stack_print_folded(const StackScope *scope, GString *out)
{
    for (guint i = 0; i < scope->steps->len; i++) {
        g_autoptr(GPtrArray) classes = classes_of(scope->steps->pdata[i], &scope->options);
        g_autofree char *label = scope->steps->len > 1 ? step_label(scope->steps->pdata[i]) : NULL;
        append_classes(classes, scope->options.full, label, out);
    }
}
