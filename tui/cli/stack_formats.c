#include "tui/cli/stack_formats.h"

#include "backend/judge/hang_report.h"
#include "backend/judge/tree.h"
#include "rmgr/base/text.h"
#include "tui/cli/output.h"

static void format_gil_holders(const GPtrArray *classes, GString *out)
{
    g_autoptr(GPtrArray) places = g_ptr_array_new();
    g_autoptr(GHashTable) holders =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)rankset_free);
    for (guint i = 0; i < classes->len; i++) {
        const Class *class = classes->pdata[i];
        const Stack *stack = class->stack;
        if (!class->gil || stack->depth == 0)
            continue;
        const Frame *frame = stack->user ? stack->user : &stack->frames[stack->depth - 1];
        g_autofree char *line = frame_place(frame);
        g_autofree char *place = g_strconcat(frame->function, "  ", line, NULL);
        if (!g_hash_table_contains(holders, place)) {
            g_ptr_array_add(places, g_strdup(place));
            g_hash_table_insert(holders, places->pdata[places->len - 1], rankset_new());
        }
        rankset_add_all(g_hash_table_lookup(holders, place), class->gil);
    }
    for (guint i = 0; i < places->len; i++) {
        g_autofree char *ranks =
            rankset_format_brief(g_hash_table_lookup(holders, places->pdata[i]), RANKSET_BRIEF);
        g_autofree char *place = text_printable(places->pdata[i]);
        g_string_append_printf(out, "[%s] the GIL is held by the thread in %s\n", ranks, place);
    }
}

static void format_exceptions(const GPtrArray *classes, GString *out)
{
    for (guint i = 0; i < classes->len; i++) {
        const Class *class = classes->pdata[i];
        if (!class->stack->exception)
            continue;
        g_autofree char *ranks = rankset_format_brief(class->ranks, RANKSET_BRIEF);
        g_autofree char *exception = text_printable(class->stack->exception);
        g_string_append_printf(out, "[%s] handling %s\n", ranks, exception);
    }
}

void stack_print_tree(const StackScope *scope, GString *out)
{
    for (guint i = 0; i < scope->steps->len; i++) {
        const Step *step = scope->steps->pdata[i];
        g_autofree char *label = step_label(step);
        const guint size =
            step->from_cores ? step->counts[RANK_ABORTED] + step->counts[RANK_RUNNING] : step->size;
        g_autofree char *raw = g_strdup_printf("job %s (%s), %u rank%s", label, step->name ? step->name : "?",
                                               size, text_plural(size));
        g_autofree char *title = text_printable(raw);
        g_string_append_printf(out, "%s%s\n", i ? "\n" : "", title);
        g_autoptr(GPtrArray) classes = classes_of(step, &scope->options);
        stack_format_cores(scope, step, out);
        g_autoptr(Branch) tree = tree_build(classes, scope->options.full);
        tree_format(tree, out);
        format_gil_holders(classes, out);
        format_exceptions(classes, out);
        missing_format(step, scope->options.ranks, out);
    }
}

static void write_variable(JsonWriter *json, const MergedVariable *variable)
{
    json_object_begin(json, NULL);
    json_string(json, "name", variable->name);
    json_string(json, "type", variable->type);
    json_boolean(json, "argument", variable->is_argument);
    json_array_begin(json, "values");
    for (guint i = 0; i < variable->values->len; i++) {
        const MergedValue *value = &g_array_index(variable->values, MergedValue, i);
        json_object_begin(json, NULL);
        json_string(json, "value", value->text);
        json_string_take(json, "ranks", rankset_format(value->ranks));
        json_object_end(json);
        output_flush_if_full(json->out);
    }
    json_array_end(json);
    json_object_end(json);
}

static void write_variables(JsonWriter *json, const Class *class, const Frame *frame)
{
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(FrameVariables));
    class_add_variables(class, frame, frames);
    g_autoptr(GArray) variables = variables_merge(frames);
    json_array_begin(json, "variables");
    for (guint i = 0; i < variables->len; i++)
        write_variable(json, &g_array_index(variables, MergedVariable, i));
    json_array_end(json);
}

static void write_frame(JsonWriter *json, const StackScope *scope, const Class *class, const Frame *frame)
{
    json_object_begin(json, NULL);
    json_string(json, "function", frame_symbol(frame));
    json_string(json, "offset", frame_offset(frame));
    json_string(json, "file", frame->file);
    if (frame->line)
        json_integer(json, "line", frame->line);
    else
        json_string(json, "line", NULL);
    json_string(json, "module", frame->module);
    json_boolean(json, "inlined", (frame->flags & FRAME_INLINED) != 0);
    json_boolean(json, "python", (frame->flags & FRAME_PYTHON) != 0);
    if (scope->options.variables)
        write_variables(json, class, frame);
    json_object_end(json);
}

static void write_class(JsonWriter *json, const StackScope *scope, const Step *step, const Class *class)
{
    json_object_begin(json, NULL);
    json_string(json, "step", step->id);
    json_string_take(json, "ranks", rankset_format(class->ranks));
    json_integer(json, "count", rankset_count(class->ranks));
    json_integer(json, "threads", class->threads);
    json_string_take(json, "gil", class->gil ? rankset_format(class->gil) : NULL);
    json_boolean(json, "cut", class->stack->cut);
    const Rank *first = step_rank(step, rankset_first(class->ranks));
    json_string(json, "note",
                first->variables && !first->look.obstacle ? first->variables->note : first->look.obstacle);
    json_string(json, "exception", class->stack->exception);
    json_array_begin(json, "frames");
    for (guint i = 0; i < class->stack->depth; i++)
        write_frame(json, scope, class, &class->stack->frames[i]);
    json_array_end(json);
    json_object_end(json);
    output_flush_if_full(json->out);
}

void stack_print_json(const StackScope *scope, GString *out)
{
    JsonWriter json = {.out = out};
    output_json_begin(&json);
    json_string(&json, "job", scope->session->job->info.id);
    json_array_begin(&json, "classes");
    for (guint i = 0; i < scope->steps->len; i++) {
        g_autoptr(GPtrArray) classes = classes_of(scope->steps->pdata[i], &scope->options);
        for (guint j = 0; j < classes->len; j++)
            write_class(&json, scope, scope->steps->pdata[i], classes->pdata[j]);
    }
    json_array_end(&json);
    stack_write_cores(scope, &json);
    output_json_missing(&json, scope->steps, scope->options.ranks);
    output_json_end(&json, scope->session->model);
}
