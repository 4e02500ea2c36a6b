/* The writing half of mpi_json.h and group_json.h. The reading half needs cJSON, which the agent lacks. */
#include "backend/protocol/group_json.h"

/* Blocks of one length at even distances are one run, so that every other rank of a million is four numbers.
 */
void encode_members(JsonWriter *json, const RankSet *members)
{
    guint count = 0;
    const RankRange *ranges = members ? rankset_ranges(members, &count) : NULL;
    GString *text = g_string_new(NULL);
    for (guint i = 0, end = 1; i < count; i = end++) {
        const guint span = ranges[i].last - ranges[i].first;
        const guint stride = end < count ? ranges[end].first - ranges[i].first : span + 1;
        while (end < count && ranges[end].last - ranges[end].first == span &&
               ranges[end].first - ranges[end - 1].first == stride)
            end++;
        g_string_append_printf(text, "%s%u %u %u %u", i ? " " : "", ranges[i].first, span + 1, stride,
                               end - i);
    }
    json_string_take(json, NULL, g_string_free(text, members == NULL));
}

void encode_mpi_state(JsonWriter *json, const char *key, const MpiState *state)
{
    if (!state)
        return;
    json_object_begin(json, key);
    json_string(json, "call", state->call);
    json_integer(json, "communicator", state->communicator);
    json_integer(json, "root", state->root);
    if (state->partner != VALUE_UNKNOWN)
        json_integer(json, "partner", state->partner);
    json_integer(json, "bytes", state->bytes);
    json_boolean(json, "any", state->any);
    json_boolean(json, "partial", state->partial);
    json_boolean(json, "queue_read", state->queue_read);
    json_string(json, "obstacle", state->obstacle);
    json_array_begin(json, "communicators");
    for (gint32 i = 0; i < (gint32)state->communicators->len; i++) {
        const Communicator *communicator = mpi_state_communicator(state, i);
        json_array_begin(json, NULL);
        json_string(json, NULL, communicator->name);
        json_integer(json, NULL, communicator->context);
        encode_members(json, communicator->members);
        encode_members(json, communicator->remote);
        json_array_end(json);
    }
    json_array_end(json);
    json_array_begin(json, "messages");
    for (guint i = 0; i < state->messages->len; i++) {
        const Envelope *message = &g_array_index(state->messages, Envelope, i);
        const gint64 fields[] = {message->kind,         message->awaited != FALSE,
                                 message->communicator, message->peer,
                                 message->tag,          message->bytes};
        json_array_begin(json, NULL);
        for (guint j = 0; j < G_N_ELEMENTS(fields); j++)
            json_integer(json, NULL, fields[j]);
        json_array_end(json);
    }
    json_array_end(json);
    json_object_end(json);
}

static void encode_collective(JsonWriter *json, const Collective *collective)
{
    json_array_begin(json, NULL);
    json_integer(json, NULL, collective->number);
    json_string(json, NULL, collective->operation);
    json_string(json, NULL, collective->type);
    json_string(json, NULL, collective->shape);
    json_integer(json, NULL, collective->elements);
    json_boolean(json, NULL, collective->finished);
    json_array_end(json);
}

void encode_group_state(JsonWriter *json, const char *key, const GroupState *state)
{
    if (!state)
        return;
    json_array_begin(json, key);
    json_integer(json, NULL, state->rank);
    for (guint i = 0; i < state->groups->len; i++) {
        const ProcessGroup *group = group_state_at(state, i);
        json_array_begin(json, NULL);
        json_string(json, NULL, group->communicator.name);
        encode_members(json, group->communicator.members);
        json_boolean(json, NULL, group->on_device);
        json_integer(json, NULL, group->count);
        for (guint j = 0; j < group->recent->len; j++)
            encode_collective(json, &g_array_index(group->recent, Collective, j));
        json_array_end(json);
    }
    json_array_end(json);
}
