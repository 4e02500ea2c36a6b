#include "backend/protocol/decoder.h"

#include "backend/protocol/protocol.h"

Decoder *decoder_new(guint stack_limit)
{
    Decoder *decoder = g_new0(Decoder, 1);
    decoder->stacks = g_ptr_array_new_with_free_func((GDestroyNotify)stack_unref);
    decoder->stack_limit = stack_limit;
    return decoder;
}

void decoder_free(Decoder *decoder)
{
    if (!decoder)
        return;
    g_ptr_array_unref(decoder->stacks);
    g_free(decoder);
}

cJSON *decode_document(const char *text, gsize length)
{
    g_autoptr(cJSON) document = cJSON_ParseWithLengthOpts(text, length + 1, NULL, TRUE);
    return cJSON_IsObject(document) ? g_steal_pointer(&document) : NULL;
}

const cJSON *json_member(const cJSON *object, const char *key)
{
    return cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : NULL;
}

const cJSON *json_next(const cJSON **cursor)
{
    const cJSON *item = *cursor;
    *cursor = item ? item->next : NULL;
    return item;
}

static gboolean expect(Decoder *decoder, gboolean condition)
{
    decoder->faulty |= !condition;
    return condition;
}

const cJSON *decode_row(Decoder *decoder, const cJSON *array)
{
    return array && expect(decoder, cJSON_IsArray(array)) ? array->child : NULL;
}

double decode_number(Decoder *decoder, const cJSON *item, double most)
{
    const double number = item && cJSON_IsNumber(item) ? item->valuedouble : -1;
    return expect(decoder, number >= 0 && number <= most) ? number : 0;
}

guint decode_count(Decoder *decoder, const cJSON *item, guint most)
{
    return (guint)decode_number(decoder, item, most);
}

const char *decode_text(Decoder *decoder, const cJSON *item)
{
    const char *text = cJSON_GetStringValue(item);
    return expect(decoder, text != NULL) ? text : "";
}

const char *decode_optional_text(Decoder *decoder, const cJSON *item)
{
    return !item || cJSON_IsNull(item) ? NULL : decode_text(decoder, item);
}

GStrv decode_texts(Decoder *decoder, const cJSON *array)
{
    g_autoptr(GStrvBuilder) texts = g_strv_builder_new();
    for (const cJSON *item = decode_row(decoder, array); item; item = item->next)
        g_strv_builder_add(texts, decode_text(decoder, item));
    return g_strv_builder_end(texts);
}

GArray *decode_frames(Decoder *decoder, const cJSON *array)
{
    GArray *frames = g_array_new(FALSE, FALSE, sizeof(Frame));
    for (const cJSON *row = decode_row(decoder, array); row; row = row->next) {
        const cJSON *at = decode_row(decoder, row);
        Frame frame = {.function = decode_text(decoder, json_next(&at))};
        frame.file = decode_optional_text(decoder, json_next(&at));
        frame.module = decode_optional_text(decoder, json_next(&at));
        frame.line = decode_count(decoder, json_next(&at), G_MAXUINT);
        frame.flags = decode_count(decoder, json_next(&at), G_MAXUINT8);
        g_array_append_val(frames, frame);
    }
    return frames;
}

static void decode_stack(Decoder *decoder, const cJSON *field)
{
    const guint number = decode_count(decoder, json_next(&field), decoder->stack_limit);
    const gboolean cut = (gboolean)decode_count(decoder, json_next(&field), TRUE);
    g_autoptr(GArray) frames = decode_frames(decoder, json_next(&field));
    /* Python frames are woven in after the native ones have reached their limit. */
    if (!expect(decoder, number > 0 && frames->len <= 2 * STACK_DEPTH_LIMIT) || decoder->faulty)
        return;
    if (number >= decoder->stacks->len)
        g_ptr_array_set_size(decoder->stacks, (gint)number + 1);
    stack_unref(decoder->stacks->pdata[number]);
    decoder->stacks->pdata[number] = stack_intern_handling(
        (const Frame *)(gconstpointer)frames->data, frames->len, cut, decode_optional_text(decoder, field));
}

void decode_stacks(Decoder *decoder, const cJSON *object)
{
    for (const cJSON *row = decode_row(decoder, json_member(object, "stacks")); row; row = row->next)
        decode_stack(decoder, decode_row(decoder, row));
}

static Stack *decode_stack_number(Decoder *decoder, const cJSON *item)
{
    const guint number = decode_count(decoder, item, decoder->stack_limit);
    Stack *stack = number < decoder->stacks->len ? decoder->stacks->pdata[number] : NULL;
    expect(decoder, stack || number == 0);
    return stack_ref(stack);
}

void decode_look(Decoder *decoder, const cJSON **cursor, Look *look)
{
    look->state = (guint8)decode_count(decoder, json_next(cursor), RANK_STATE_COUNT - 1);
    look->stack = decode_stack_number(decoder, json_next(cursor));
    look->wait = (guint8)decode_count(decoder, json_next(cursor), WAIT_COUNT - 1);
    look->moved = (guint16)decode_count(decoder, json_next(cursor), G_MAXUINT16);
    look->marks = (guint16)decode_count(decoder, json_next(cursor), G_MAXUINT16);
    look->holder_pid = decode_count(decoder, json_next(cursor), G_MAXINT32);
    interned_set(&look->wait_detail, decode_optional_text(decoder, json_next(cursor)));
    interned_set(&look->obstacle, decode_optional_text(decoder, json_next(cursor)));
}

GArray *decode_threads(Decoder *decoder, const cJSON *array)
{
    GArray *threads = threads_new();
    for (const cJSON *row = decode_row(decoder, array); row; row = row->next) {
        const cJSON *at = decode_row(decoder, row);
        Thread thread = {.tid = (gint32)decode_count(decoder, json_next(&at), G_MAXINT32)};
        g_strlcpy(thread.name, decode_text(decoder, json_next(&at)), sizeof thread.name);
        const char state = decode_text(decoder, json_next(&at))[0];
        thread.state = (char)(g_ascii_isalpha(state) ? state : '?');
        thread.holds_gil = (gboolean)decode_count(decoder, json_next(&at), TRUE);
        thread.stack = decode_stack_number(decoder, json_next(&at));
        g_array_append_val(threads, thread);
    }
    expect(decoder, threads->len <= PROTOCOL_THREAD_LIMIT);
    return threads;
}

RankDetail *decode_detail(Decoder *decoder, const cJSON *object)
{
    RankDetail *detail = g_new0(RankDetail, 1);
    detail->command = decode_texts(decoder, json_member(object, "command"));
    detail->environment = decode_texts(decoder, json_member(object, "environment"));
    detail->revealed = cJSON_IsTrue(json_member(object, "revealed"));
    detail->files = decode_texts(decoder, json_member(object, "files"));
    const cJSON *notes = json_member(object, "file_notes");
    detail->file_notes = notes ? decode_texts(decoder, notes) : g_new0(char *, 1);
    detail->children = decode_texts(decoder, json_member(object, "children"));
    const cJSON *status = json_member(object, "status");
    detail->status = status ? decode_texts(decoder, status) : g_new0(char *, 1);
    const char *directory = decode_optional_text(decoder, json_member(object, "directory"));
    detail->directory = g_strdup(directory ? directory : "");
    return detail;
}

static void decode_fact(Decoder *decoder, const cJSON *item, Observation *observation)
{
    const Fact fact = fact_named(item->string);
    if (fact == FACT_COUNT)
        return;
    if (fact_table[fact].type == TYPE_TEXT)
        observation_set_text(observation, fact, decode_text(decoder, item));
    else if (expect(decoder, cJSON_IsNumber(item) && ABS(item->valuedouble) < 1e18))
        observation_set_number(observation, fact, (gint64)item->valuedouble);
}

static Observation *decode_nested(Decoder *decoder, const cJSON *object, guint depth)
{
    enum {
        DEPTH_LIMIT = 8
    };
    Observation *observation = observation_new();
    if (!expect(decoder, cJSON_IsObject(object) && depth < DEPTH_LIMIT))
        return observation;
    for (const cJSON *item = object->child; item; item = item->next)
        decode_fact(decoder, item, observation);
    if (json_member(object, "stack"))
        observation->stack = decode_stack_number(decoder, json_member(object, "stack"));
    for (const cJSON *item = decode_row(decoder, json_member(object, "threads")); item && !decoder->faulty;
         item = item->next)
        g_ptr_array_add(observation->threads, decode_nested(decoder, item, depth + 1));
    for (const cJSON *item = decode_row(decoder, json_member(object, "children")); item && !decoder->faulty;
         item = item->next)
        g_ptr_array_add(observation->children, decode_nested(decoder, item, depth + 1));
    expect(decoder, observation->threads->len <= PROTOCOL_THREAD_LIMIT);
    return observation;
}

Observation *decode_observation(Decoder *decoder, const cJSON *object)
{
    return decode_nested(decoder, object, 0);
}
