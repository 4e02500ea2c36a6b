#include "tui/cli/launch_print.h"

#include "rmgr/base/text.h"
#include "tui/cli/output.h"

#include <unistd.h>

static char *ranks_of(const Staging *staging, const Program *program)
{
    const guint count = program->count ? program->count : staging->map ? staging->map->len : 0;
    if (count == 0)
        return NULL;
    return count == 1 ? g_strdup_printf("%u", program->first)
                      : g_strdup_printf("%u-%u", program->first, program->first + count - 1);
}

static void write_placement(JsonWriter *json, const Staging *staging)
{
    json_string(json, "source", staging->source);
    json_array_begin(json, "nodes");
    for (guint i = 0; i < staging->nodes->len; i++) {
        json_object_begin(json, NULL);
        json_string(json, "name", g_array_index(staging->nodes, NodeInfo, i).name);
        json_integer(json, "slots", g_array_index(staging->nodes, NodeInfo, i).slots);
        json_object_end(json);
    }
    json_array_end(json);
    if (!staging->map)
        return;
    json_array_begin(json, "map");
    for (guint rank = 0; rank < staging->map->len; rank++) {
        json_object_begin(json, NULL);
        json_integer(json, "rank", rank);
        json_string(json, "node", rank_map_node(staging->map, staging->nodes, rank)->name);
        json_object_end(json);
        output_flush_if_full(json->out);
    }
    json_array_end(json);
}

static void write_json(const Staging *staging, const char *command, GString *out)
{
    JsonWriter json = {.out = out};
    output_json_begin(&json);
    json_string(&json, "directory", staging->directory);
    json_array_begin(&json, "programs");
    for (guint i = 0; i < staging->programs->len; i++) {
        const Program *program = &g_array_index(staging->programs, Program, i);
        json_object_begin(&json, NULL);
        json_string(&json, "program", program->argv[0]);
        json_strings(&json, "arguments", (const char *const *)program->argv + 1);
        json_string_take(&json, "ranks", ranks_of(staging, program));
        json_object_end(&json);
    }
    json_array_end(&json);
    if (staging->nodes)
        write_placement(&json, staging);
    if (command)
        json_string(&json, "command", command);
    output_json_end(&json, NULL);
}

static void append_setup(const Staging *staging, GString *out)
{
    g_string_append_printf(out, "working directory: %s\n", staging->directory);
    for (guint i = 0; i < staging->programs->len; i++) {
        const Program *program = &g_array_index(staging->programs, Program, i);
        g_autofree char *ranks = ranks_of(staging, program);
        g_string_append_printf(out, "ranks %s:", ranks ? ranks : "0 to the last slot");
        for (char **word = program->argv; *word; word++)
            append_shell_word(out, *word);
        g_string_append_c(out, '\n');
    }
}

/* In the form of a host file. */
static void append_nodes(const Staging *staging, GString *out)
{
    g_string_append_printf(out, "# %u node%s, from %s\n", staging->nodes->len,
                           text_plural(staging->nodes->len), staging->source);
    for (guint i = 0; i < staging->nodes->len; i++) {
        const NodeInfo *node = &g_array_index(staging->nodes, NodeInfo, i);
        g_string_append_printf(out, "%s slots=%u\n", node->name, node->slots);
    }
}

/* Exact for a pipe, which may lead to a shell; harmless for a terminal. */
static void flush_lines(GString *out)
{
    g_auto(GStrv) lines = isatty(STDOUT_FILENO) ? g_strsplit(out->str, "\n", -1) : NULL;
    if (lines)
        g_string_truncate(out, 0);
    for (char **line = lines; line && *line && line[1]; line++) {
        g_autofree char *printable = text_printable(*line);
        g_string_append_printf(out, "%s\n", printable);
    }
    output_flush(out);
}

void launch_print(const Staging *staging, const char *command, gboolean json)
{
    g_autoptr(GString) out = g_string_new(NULL);
    g_autofree char *map =
        staging->map && !json && !command ? rank_map_format(staging->map, staging->nodes) : NULL;
    if (json)
        write_json(staging, command, out);
    else if (command || map)
        g_string_append(out, command ? command : map);
    else
        (staging->nodes ? append_nodes : append_setup)(staging, out);
    flush_lines(out);
}

void launch_print_batch(const BatchJob *job, const char *id, gboolean json)
{
    g_autoptr(GString) out = g_string_new(NULL);
    for (char **word = (char **)job->argv->pdata; *word; word++)
        append_shell_word(out, *word);
    if (json) {
        g_autofree char *command = g_strdup(out->str);
        JsonWriter writer = {.out = g_string_truncate(out, 0)};
        output_json_begin(&writer);
        json_string(&writer, "job", id);
        json_string(&writer, "command", command);
        json_string(&writer, "script", job->script->str);
        output_json_end(&writer, NULL);
    } else if (id) {
        g_string_printf(out, "%s\n", id);
    } else {
        g_autofree char *fence = g_strdup_printf("END_OF_SCRIPT_%08x", g_str_hash(job->script->str));
        g_string_append_printf(out, " <<'%s'\n%s%s\n", fence, job->script->str, fence);
    }
    flush_lines(out);
}
