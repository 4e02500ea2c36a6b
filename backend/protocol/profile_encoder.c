#include "backend/protocol/profile_encoder.h"

#include "backend/protocol/encoder.h"
#include "backend/protocol/series.h"

/* A stack is whether it is cut, its depth, how many frames it shares with the one before, and the others. */
static void encode_stacks(JsonWriter *json, const GPtrArray *stacks)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new((GHashFunc)frame_hash, (GEqualFunc)frame_equal);
    g_autoptr(GString) text = g_string_new(NULL);
    Series head[3] = {0};
    Series frames = {0};
    json_array_begin(json, "frames");
    for (guint i = 0; i < stacks->len; i++) {
        const Stack *stack = stacks->pdata[i];
        const Stack *before = i ? stacks->pdata[i - 1] : NULL;
        guint shared = 0;
        while (before && shared < MIN(stack->depth, before->depth) &&
               frame_equal(&stack->frames[shared], &before->frames[shared]))
            shared++;
        series_write(text, head, (const guint64[]){stack->cut != FALSE, stack->depth, shared},
                     G_N_ELEMENTS(head));
        for (const Frame *frame = stack->frames + shared; frame < stack->frames + stack->depth; frame++) {
            gpointer number = GUINT_TO_POINTER(g_hash_table_size(numbers));
            if (!g_hash_table_lookup_extended(numbers, frame, NULL, &number)) {
                number = GUINT_TO_POINTER(g_hash_table_size(numbers));
                g_hash_table_insert(numbers, (gpointer)frame, number);
                encode_frame(json, frame);
            }
            series_write(text, &frames, (const guint64[]){GPOINTER_TO_UINT(number)}, 1);
        }
    }
    json_array_end(json);
    json_string(json, "paths", text->str);
}

static void encode_table(JsonWriter *json, const char *key, const GArray *rows, guint width)
{
    g_autoptr(GString) text = g_string_new(NULL);
    Series columns[RANK_PROFILE_WIDTH] = {0};
    const guint32 *cell = (const guint32 *)(gconstpointer)rows->data;
    for (guint row = 0; row < rows->len; row++) {
        guint64 numbers[RANK_PROFILE_WIDTH];
        for (guint i = 0; i < width; i++)
            numbers[i] = *cell++;
        series_write(text, columns, numbers, width);
    }
    json_string(json, key, text->str);
}

void encode_node_profile(JsonWriter *json, const NodeProfile *node)
{
    json_string(json, "key", node->key);
    json_string(json, "note", node->note);
    encode_stacks(json, node->stacks);
    encode_table(json, "ranks", node->ranks, RANK_PROFILE_WIDTH);
    encode_table(json, "times", node->times, STACK_TIME_WIDTH);
}
