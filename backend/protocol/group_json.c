#include "backend/protocol/group_json.h"

static const double LARGEST_NUMBER = 9e18;

static void decode_collective(Decoder *decoder, const cJSON *field, ProcessGroup *group)
{
    Collective collective = {.number = (gint64)decode_number(decoder, json_next(&field), LARGEST_NUMBER)};
    collective.operation = (char *)decode_text(decoder, json_next(&field));
    collective.type = (char *)decode_optional_text(decoder, json_next(&field));
    collective.shape = (char *)decode_optional_text(decoder, json_next(&field));
    collective.elements = (gint64)decode_number(decoder, json_next(&field), LARGEST_NUMBER);
    collective.finished = cJSON_IsTrue(field);
    process_group_note(group, &collective);
}

static void decode_group(Decoder *decoder, const cJSON *field, GroupState *state)
{
    const char *name = decode_text(decoder, json_next(&field));
    RankSet *members = decode_members(decoder, decode_text(decoder, json_next(&field)));
    const gboolean on_device = cJSON_IsTrue(json_next(&field));
    const gint64 count = (gint64)decode_number(decoder, json_next(&field), LARGEST_NUMBER);
    ProcessGroup *group = group_state_add(state, name, members, on_device, count);
    for (; field; field = field->next)
        decode_collective(decoder, decode_row(decoder, field), group);
}

GroupState *decode_group_state(Decoder *decoder, const cJSON *array)
{
    if (!array)
        return NULL;
    GroupState *state = group_state_new();
    const cJSON *field = decode_row(decoder, array);
    const cJSON *rank = json_next(&field);
    if (!cJSON_IsNumber(rank) || rank->valueint != VALUE_UNKNOWN)
        state->rank = (gint32)decode_count(decoder, rank, RANK_LIMIT - 1);
    for (; field; field = field->next)
        decode_group(decoder, decode_row(decoder, field), state);
    return state;
}
