#include "backend/snapshot/nccl_record.h"

static void write_counter(JsonWriter *json, const NcclCounter *counter)
{
    json_array_begin(json, NULL);
    json_string(json, NULL, counter->communicator);
    json_string(json, NULL, counter->operation);
    for (guint i = 0; i < counter->counts->len; i++) {
        const NcclCount *count = &g_array_index(counter->counts, NcclCount, i);
        json_integer(json, NULL, (gint64)count->launched);
        json_integer(json, NULL, count->size);
        json_string_take(json, NULL, rankset_format(count->ranks));
    }
    json_array_end(json);
}

void nccl_record_write(JsonWriter *json, const NcclStatus *status)
{
    if (!status)
        return;
    json_object_begin(json, "nccl");
    json_integer(json, "state", status->state);
    json_string(json, "obstacle", status->obstacle);
    const NcclAnswer *answer = status->answer;
    if (answer) {
        json_array_begin(json, "counters");
        for (guint i = 0; i < answer->counters->len; i++)
            write_counter(json, answer->counters->pdata[i]);
        json_array_end(json);
        json_integer(json, "largest", answer->largest);
        json_string_take(json, "silent", rankset_format(answer->silent));
        json_boolean(json, "strangers", answer->strangers);
        json_string_take(json, "failed", rankset_format(answer->failed));
        json_string(json, "error", answer->error);
    }
    json_object_end(json);
}

static void read_ranks(Decoder *decoder, const cJSON *item, RankSet *ranks)
{
    const char *typed = decode_text(decoder, item);
    g_autoptr(RankSet) read = *typed ? rankset_parse(typed, NULL) : rankset_new();
    decoder->faulty |= !read;
    if (read)
        rankset_add_all(ranks, read);
}

static void read_counter(Decoder *decoder, const cJSON *field, NcclAnswer *answer)
{
    const char *communicator = decode_text(decoder, json_next(&field));
    NcclCounter *counter =
        nccl_answer_add_counter(answer, communicator, decode_text(decoder, json_next(&field)));
    do {
        NcclCount *count =
            nccl_counter_at(counter, (guint64)decode_number(decoder, json_next(&field), NCCL_LARGEST_COUNT));
        count->size = decode_count(decoder, json_next(&field), G_MAXUINT);
        read_ranks(decoder, json_next(&field), count->ranks);
        decoder->faulty |= counter->counts->len > NCCL_COUNT_LIMIT;
    } while (field && !decoder->faulty);
}

NcclStatus *nccl_record_read(Decoder *decoder, const cJSON *step)
{
    const cJSON *record = json_member(step, "nccl");
    if (!record)
        return NULL;
    NcclStatus *status = g_new0(NcclStatus, 1);
    status->state = decode_count(decoder, json_member(record, "state"), NCCL_FAILED);
    status->obstacle = g_strdup(decode_optional_text(decoder, json_member(record, "obstacle")));
    if (!json_member(record, "counters"))
        return status;
    NcclAnswer *answer = status->answer = nccl_answer_new();
    for (const cJSON *row = decode_row(decoder, json_member(record, "counters")); row; row = row->next)
        read_counter(decoder, decode_row(decoder, row), answer);
    answer->largest = decode_count(decoder, json_member(record, "largest"), RANK_LIMIT);
    read_ranks(decoder, json_member(record, "silent"), answer->silent);
    answer->strangers = cJSON_IsTrue(json_member(record, "strangers"));
    read_ranks(decoder, json_member(record, "failed"), answer->failed);
    answer->error = g_strdup(decode_optional_text(decoder, json_member(record, "error")));
    return status;
}
