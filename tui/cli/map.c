#include "backend/judge/layout.h"
#include "rmgr/base/text.h"
#include "tui/cli/output.h"
#include "tui/cli/session.h"

static void write_rank(JsonWriter *json, const NodeLayout *node, const Rank *rank)
{
    json_object_begin(json, NULL);
    json_integer(json, "rank", rank->number);
    json_string(json, "step", rank->step->id);
    json_string(json, "node", node->host->name);
    json_integer(json, "pid", rank->pid);
    json_string(json, "cpus", rank->cpus);
    json_boolean(json, "shares_core", g_hash_table_contains(node->sharing, rank));
    json_object_end(json);
    output_flush_if_full(json->out);
}

static void write_json(const Session *session, const GPtrArray *nodes, GString *out)
{
    JsonWriter json = {.out = out};
    output_json_begin(&json);
    json_string(&json, "job", session->job->info.id);
    json_array_begin(&json, "nodes");
    for (guint i = 0; i < nodes->len; i++) {
        const NodeLayout *node = nodes->pdata[i];
        json_object_begin(&json, NULL);
        json_string(&json, "name", node->host->name);
        json_integer(&json, "slots", node->slots);
        json_integer(&json, "count", node->ranks->len);
        json_boolean(&json, "oversubscribed", layout_is_oversubscribed(node));
        json_object_end(&json);
    }
    json_array_end(&json);
    json_array_begin(&json, "map");
    for (guint i = 0; i < nodes->len; i++) {
        const NodeLayout *node = nodes->pdata[i];
        for (guint j = 0; j < node->ranks->len; j++)
            write_rank(&json, node, node->ranks->pdata[j]);
    }
    json_array_end(&json);
    output_json_end(&json, session->model);
}

/* Neighbours with the same binding share a line. */
static void append_node(GString *out, const NodeLayout *node, gboolean several_steps)
{
    g_autofree char *name = text_printable(node->host->name);
    g_string_append_printf(out, "%s: %u rank%s on %u slot%s%s\n", name, node->ranks->len,
                           text_plural(node->ranks->len), node->slots, text_plural(node->slots),
                           layout_is_oversubscribed(node) ? "  ! oversubscribed: more ranks than slots" : "");
    Rank *const *ranks = (Rank *const *)node->ranks->pdata;
    for (guint i = 0; i < node->ranks->len;) {
        const Rank *first = ranks[i];
        g_autoptr(RankSet) alike = rankset_new();
        for (; i < node->ranks->len && ranks[i]->step == first->step && ranks[i]->cpus == first->cpus; i++)
            rankset_add(alike, ranks[i]->number);
        g_autofree char *numbers = rankset_format(alike);
        g_autofree char *raw = g_strdup_printf(
            "  %s%s%s%-5s %-11s CPUs %s%s", several_steps ? "step " : "",
            several_steps ? first->step->id : "", several_steps ? " " : "",
            rankset_count(alike) == 1 ? "rank" : "ranks", numbers, first->cpus ? first->cpus : "unknown",
            g_hash_table_contains(node->sharing, first) ? "  ! sharing a core" : "");
        g_autofree char *line = text_printable(raw);
        g_string_append_printf(out, "%s\n", line);
    }
    output_flush_if_full(out);
}

static gboolean cores_known(gpointer data)
{
    const GPtrArray *hosts = data;
    for (guint i = hosts->len; i-- > 0;) {
        const Host *host = hosts->pdata[i];
        if (host->contact == CONTACT_LIVE && !host->cores)
            return FALSE;
    }
    return TRUE;
}

static int run(const Invocation *invocation, GError **error)
{
    const Interest interest = {.depth = DEPTH_RANKS, .nodes = TRUE};
    g_autoptr(Session) session = session_open(invocation, &interest, NULL, error);
    if (!session || !session_focus(session, invocation->arguments[0], interest, error))
        return EXIT_FAILED;
    g_autoptr(GPtrArray) steps = session_steps(session, error);
    if (!steps)
        return EXIT_FAILED;
    monitor_fetch_cores(session->monitor);
    session_wait(cores_known, session->job->hosts, invocation->settings->timeout);
    g_autoptr(GPtrArray) nodes = layout_of(steps);
    g_autoptr(GString) out = g_string_new(NULL);
    if (invocation->json)
        write_json(session, nodes, out);
    for (guint i = 0; i < nodes->len && !invocation->json; i++)
        append_node(out, nodes->pdata[i], steps->len > 1);
    output_flush(out);
    output_problems(session->model);
    return session_is_partial(session) ? EXIT_PARTIAL : EXIT_DONE;
}

const Command map_command = {
    .name = "map",
    .usage = "[JOB]",
    .summary = "Show which ranks are on which node and CPUs",
    .description = "Prints each node's ranks with their CPU binding. It flags a node that has more ranks "
                   "than slots, and ranks that must share a core.",
    .most_arguments = 1,
    .run = run,
};
