#include "backend/protocol/encoder.h"

#include "backend/protocol/protocol.h"

struct Encoder {
    GHashTable *numbers; /* Stack -> its index in `stacks`, plus 1 */
    GPtrArray *stacks;
    guint written;
};

Encoder *encoder_new(void)
{
    Encoder *encoder = g_new0(Encoder, 1);
    encoder->numbers = g_hash_table_new(NULL, NULL);
    encoder->stacks = g_ptr_array_new_with_free_func((GDestroyNotify)stack_unref);
    return encoder;
}

void encoder_free(Encoder *encoder)
{
    if (!encoder)
        return;
    g_hash_table_unref(encoder->numbers);
    g_ptr_array_unref(encoder->stacks);
    g_free(encoder);
}

gboolean encoder_trim(Encoder *encoder, guint most)
{
    if (encoder->stacks->len <= most)
        return FALSE;
    g_hash_table_remove_all(encoder->numbers);
    g_ptr_array_set_size(encoder->stacks, 0);
    encoder->written = 0;
    return TRUE;
}

/* 0 stands for no stack. */
static guint stack_number(Encoder *encoder, Stack *stack)
{
    if (stack && !g_hash_table_contains(encoder->numbers, stack)) {
        g_ptr_array_add(encoder->stacks, stack_ref(stack));
        g_hash_table_insert(encoder->numbers, stack, GUINT_TO_POINTER(encoder->stacks->len));
    }
    return GPOINTER_TO_UINT(g_hash_table_lookup(encoder->numbers, stack));
}

void encode_frame(JsonWriter *json, const Frame *frame)
{
    json_array_begin(json, NULL);
    json_string(json, NULL, frame->function);
    json_string(json, NULL, frame->file);
    json_string(json, NULL, frame->module);
    json_integer(json, NULL, frame->line);
    json_integer(json, NULL, frame->flags);
    json_array_end(json);
}

static void encode_stack(JsonWriter *json, guint number, const Stack *stack)
{
    json_array_begin(json, NULL);
    json_integer(json, NULL, number);
    json_integer(json, NULL, stack->cut);
    json_array_begin(json, NULL);
    for (const Frame *frame = stack->frames; frame < stack->frames + stack->depth; frame++)
        encode_frame(json, frame);
    json_array_end(json);
    if (stack->exception)
        json_string(json, NULL, stack->exception);
    json_array_end(json);
}

void encode_new_stacks(Encoder *encoder, JsonWriter *json)
{
    if (encoder->written == encoder->stacks->len)
        return;
    json_array_begin(json, "stacks");
    for (; encoder->written < encoder->stacks->len; encoder->written++)
        encode_stack(json, encoder->written + 1, encoder->stacks->pdata[encoder->written]);
    json_array_end(json);
}

void encode_look(Encoder *encoder, JsonWriter *json, const Look *look)
{
    json_integer(json, NULL, look->state);
    json_integer(json, NULL, stack_number(encoder, look->stack));
    json_integer(json, NULL, look->wait);
    json_integer(json, NULL, look->moved);
    json_integer(json, NULL, look->marks);
    json_integer(json, NULL, look->holder_pid);
    json_string(json, NULL, look->wait_detail);
    json_string(json, NULL, look->obstacle);
}

void encode_threads(Encoder *encoder, JsonWriter *json, const char *key, const GArray *threads)
{
    json_array_begin(json, key);
    for (guint i = 0; threads && i < MIN(threads->len, PROTOCOL_THREAD_LIMIT); i++) {
        const Thread *thread = &g_array_index(threads, Thread, i);
        json_array_begin(json, NULL);
        json_integer(json, NULL, thread->tid);
        json_string_take(json, NULL, g_strndup(thread->name, sizeof thread->name));
        json_string(json, NULL, (const char[]){thread->state, '\0'});
        json_integer(json, NULL, thread->holds_gil != FALSE);
        json_integer(json, NULL, stack_number(encoder, thread->stack));
        json_array_end(json);
    }
    json_array_end(json);
}

void encode_detail(JsonWriter *json, const RankDetail *detail)
{
    json_strings(json, "command", (const char *const *)detail->command);
    json_strings(json, "environment", (const char *const *)detail->environment);
    json_boolean(json, "revealed", detail->revealed);
    json_strings(json, "files", (const char *const *)detail->files);
    if (detail->file_notes)
        json_strings(json, "file_notes", (const char *const *)detail->file_notes);
    json_strings(json, "children", (const char *const *)detail->children);
    if (detail->status)
        json_strings(json, "status", (const char *const *)detail->status);
    json_string(json, "directory", detail->directory);
}

static void encode_observations(Encoder *encoder, JsonWriter *json, const char *key, const GPtrArray *all)
{
    if (all->len == 0)
        return;
    json_array_begin(json, key);
    for (guint i = 0; i < all->len; i++)
        encode_observation(encoder, json, NULL, all->pdata[i]);
    json_array_end(json);
}

void encode_observation(Encoder *encoder, JsonWriter *json, const char *key, const Observation *observation)
{
    json_object_begin(json, key);
    for (Fact fact = 0; fact < FACT_COUNT; fact++) {
        if (observation->known[fact] && fact_table[fact].type == TYPE_TEXT)
            json_string(json, fact_table[fact].name, observation->values[fact].text);
        else if (observation->known[fact])
            json_integer(json, fact_table[fact].name, observation->values[fact].number);
    }
    if (observation->stack)
        json_integer(json, "stack", stack_number(encoder, observation->stack));
    encode_observations(encoder, json, "threads", observation->threads);
    encode_observations(encoder, json, "children", observation->children);
    json_object_end(json);
}
