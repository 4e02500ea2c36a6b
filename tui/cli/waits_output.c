#include "tui/cli/waits_output.h"

#include "backend/judge/mpi_words.h"
#include "backend/judge/wait_list.h"
#include "tui/cli/output.h"

enum {
    DRAWN_WAITS = 500, /* Graphviz takes minutes over more */
    TITLE_LIMIT = 600, /* characters */
    LABEL_LIMIT = 200,
};

/* A wildcard is null, like what is not known. */
static void write_value(JsonWriter *json, const char *key, gint64 value)
{
    if (value < 0)
        json_string(json, key, NULL);
    else
        json_integer(json, key, value);
}

static void write_communicator(JsonWriter *json, const Communicator *communicator)
{
    json_string(json, "name", communicator ? communicator->name : NULL);
    json_string_take(json, "members", communicator ? rankset_format(communicator->members) : NULL);
    write_value(json, "context", communicator ? communicator->context : VALUE_UNKNOWN);
}

static void write_wait(JsonWriter *json, const RankWait *wait)
{
    static const char *const kinds[] = {[EDGE_RECEIVE] = "receive",
                                        [EDGE_SEND] = "send",
                                        [EDGE_COLLECTIVE] = "collective",
                                        [EDGE_PROCESS] = "kernel",
                                        [EDGE_UNKNOWN] = "unknown"};
    json_object_begin(json, NULL);
    json_string_take(json, "ranks", rankset_format(wait->ranks));
    json_string(json, "kind", kinds[wait->kind]);
    json_string(json, "call", wait->call);
    g_autofree char *targets =
        wait->targets && rankset_count(wait->targets) ? rankset_format(wait->targets) : NULL;
    json_string(json, "for", wait->unsure ? NULL : targets);
    json_string(json, "among", wait->unsure ? targets : NULL);
    json_string(json, "mode", wait->any ? "any" : "all");
    write_value(json, "tag", wait->tag);
    write_value(json, "root", wait->root);
    write_value(json, "bytes", wait->bytes);
    if (wait->communicator) {
        json_object_begin(json, "communicator");
        write_communicator(json, wait->communicator);
        json_object_end(json);
    } else {
        json_string(json, "communicator", NULL);
    }
    json_string(json, "object", wait->object);
    json_object_end(json);
}

static void write_group(JsonWriter *json, const GroupCounts *counts)
{
    json_object_begin(json, NULL);
    json_string(json, "name", counts->group->communicator.name);
    json_string_take(json, "members", rankset_format(counts->group->communicator.members));
    json_boolean(json, "gpu", counts->group->on_device);
    json_array_begin(json, "counts");
    for (guint i = counts->counts->len; i-- > 0;) {
        const CountedRanks *counted = &g_array_index(counts->counts, CountedRanks, i);
        json_object_begin(json, NULL);
        json_string_take(json, "ranks", rankset_format(counted->ranks));
        json_integer(json, "count", counted->count);
        json_object_end(json);
    }
    json_array_end(json);
    json_object_end(json);
}

void groups_write_json(JsonWriter *json, const Step *step)
{
    g_autoptr(GroupTable) table = step ? group_table_new(step) : NULL;
    json_array_begin(json, "groups");
    for (guint i = 0; table && i < table->groups->len; i++) {
        write_group(json, table->groups->pdata[i]);
        output_flush_if_full(json->out);
    }
    json_array_end(json);
}

void waits_write_json(JsonWriter *json, const Step *step)
{
    g_autoptr(WaitGraph) graph = step ? wait_graph_new(step) : NULL;
    g_autoptr(GPtrArray) waits = graph ? wait_list(graph, FALSE) : g_ptr_array_new();
    json_array_begin(json, "waits");
    for (guint i = 0; i < waits->len; i++) {
        write_wait(json, waits->pdata[i]);
        output_flush_if_full(json->out);
    }
    json_array_end(json);
}

static void write_messages(JsonWriter *json, const MpiState *state, gint32 communicator, EnvelopeKind kind)
{
    static const char *const keys[ENVELOPE_KIND_COUNT] = {"receives", "sends", "unexpected"};
    json_array_begin(json, keys[kind]);
    for (guint i = 0; i < state->messages->len; i++) {
        const Envelope *message = &g_array_index(state->messages, Envelope, i);
        if (message->communicator != communicator || message->kind != kind)
            continue;
        json_object_begin(json, NULL);
        write_value(json, "peer", message->peer);
        write_value(json, "tag", message->tag);
        write_value(json, "bytes", message->bytes);
        json_boolean(json, "awaited", message->awaited);
        json_object_end(json);
    }
    json_array_end(json);
}

void queues_write_json(JsonWriter *json, const Rank *rank)
{
    const MpiState *state = rank->look.mpi;
    gboolean has_strays = FALSE;
    for (guint i = 0; i < state->messages->len; i++)
        has_strays |= g_array_index(state->messages, Envelope, i).communicator == VALUE_UNKNOWN;
    json_object_begin(json, NULL);
    json_integer(json, "rank", rank->number);
    json_string(json, "step", rank->step->id);
    json_string(json, "call", state->call);
    json_string(json, "obstacle", state->obstacle);
    json_array_begin(json, "communicators");
    for (gint32 i = 0; i < (gint32)state->communicators->len + has_strays; i++) {
        const gint32 index = i < (gint32)state->communicators->len ? i : VALUE_UNKNOWN;
        json_object_begin(json, NULL);
        write_communicator(json, mpi_state_communicator(state, index));
        for (EnvelopeKind kind = 0; kind < ENVELOPE_KIND_COUNT; kind++)
            write_messages(json, state, index, kind);
        json_object_end(json);
    }
    json_array_end(json);
    json_object_end(json);
}

typedef struct {
    GString *out;
    GPtrArray *boxes; /* RankSet, each rank in one at most */
} Drawing;

/* Splits the boxes so that these ranks fill some of them exactly. */
static void part_boxes(const Drawing *drawing, const RankSet *ranks)
{
    RankSet *rest = rankset_copy(ranks);
    for (guint i = drawing->boxes->len; i-- > 0;) {
        RankSet *box = drawing->boxes->pdata[i];
        g_autoptr(RankSet) outside = rankset_without(box, ranks);
        if (rankset_count(outside) == rankset_count(box))
            continue;
        g_autoptr(RankSet) before = rest;
        rest = rankset_without(before, box);
        if (rankset_count(outside) == 0)
            continue;
        drawing->boxes->pdata[i] = rankset_without(box, outside);
        g_ptr_array_add(drawing->boxes, g_steal_pointer(&outside));
        rankset_free(box);
    }
    if (rankset_count(rest))
        g_ptr_array_add(drawing->boxes, rest);
    else
        rankset_free(rest);
}

static void draw_node(const Drawing *drawing, char letter, guint index, const char *label, const char *style)
{
    g_string_append_printf(drawing->out, "  %c%u [label=\"", letter, index);
    output_dot_text(drawing->out, label, LABEL_LIMIT);
    g_string_append_printf(drawing->out, "\"%s];\n", style);
}

/* A wait is a node of its own, between the boxes of those that wait and of those that are waited for. */
static void draw_wait(const Drawing *drawing, guint index, const RankWait *wait)
{
    g_autoptr(GString) label = g_string_new(wait->offset ? "each for " : wait->any ? "any one: " : NULL);
    if (wait->offset) {
        rank_wait_append_target(label, wait);
        g_string_append(label, ": ");
    }
    rank_wait_append_how(label, wait);
    draw_node(drawing, 'w', index, label->str, ", shape=plaintext, style=solid");
    for (guint i = 0; i < drawing->boxes->len; i++) {
        const guint rank = rankset_first(drawing->boxes->pdata[i]);
        if (rankset_contains(wait->ranks, rank))
            g_string_append_printf(drawing->out, "  r%u -> w%u [arrowhead=none];\n", i, index);
        if (wait->targets && rankset_contains(wait->targets, rank))
            g_string_append_printf(drawing->out, "  w%u -> r%u%s;\n", index, i,
                                   wait->any || wait->unsure ? " [style=dashed]" : "");
    }
}

void waits_write_dot(GString *out, const Step *step, const Verdict *verdict)
{
    g_autoptr(WaitGraph) graph = step ? wait_graph_new(step) : NULL;
    g_autoptr(GPtrArray) waits = graph ? wait_list(graph, TRUE) : g_ptr_array_new();
    g_autoptr(GPtrArray) boxes = g_ptr_array_new_with_free_func((GDestroyNotify)rankset_free);
    const Drawing drawing = {out, boxes};
    const guint drawn = MIN(waits->len, DRAWN_WAITS);
    part_boxes(&drawing, verdict->suspects);
    for (guint i = 0; i < drawn; i++) {
        const RankWait *wait = waits->pdata[i];
        part_boxes(&drawing, wait->ranks);
        if (wait->targets)
            part_boxes(&drawing, wait->targets);
    }
    g_string_append(out, "digraph waits {\n  node [shape=box, style=filled, fontname=\"sans-serif\"];\n"
                         "  graph [fontname=\"sans-serif\", labelloc=t, label=\"");
    g_auto(GStrv) clauses = g_strsplit(verdict->summary, "; ", -1);
    for (char **clause = clauses; *clause; clause++) {
        output_dot_text(out, *clause, TITLE_LIMIT);
        g_string_append(out, clause[1] ? ";\\n" : "");
    }
    if (drawn < waits->len)
        g_string_append_printf(out, "\\n(%u more waits are not drawn)", waits->len - drawn);
    g_string_append(out, "\"];\n");
    for (guint i = 0; i < boxes->len; i++) {
        g_autoptr(GString) label = g_string_new(NULL);
        words_ranks(label, boxes->pdata[i]);
        const gboolean suspect = rankset_contains(verdict->suspects, rankset_first(boxes->pdata[i]));
        draw_node(&drawing, 'r', i, label->str, suspect ? ", fillcolor=salmon, penwidth=3" : "");
    }
    for (guint i = 0; i < drawn; i++)
        draw_wait(&drawing, i, waits->pdata[i]);
    g_string_append(out, "}\n");
}
