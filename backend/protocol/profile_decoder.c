#include "backend/protocol/profile_decoder.h"

#include "backend/protocol/profile_encoder.h"
#include "backend/protocol/protocol.h"
#include "backend/protocol/series.h"

static void decode_paths(Decoder *decoder, const cJSON *object, GPtrArray *stacks)
{
    g_autoptr(GArray) known = decode_frames(decoder, json_member(object, "frames"));
    Frame frames[PROTOCOL_PROFILE_DEPTH];
    Series head[3] = {0};
    Series number = {0};
    guint64 depth = 0;
    for (const char *at = decode_text(decoder, json_member(object, "paths")); *at && !decoder->faulty;) {
        at = series_read(at, head, G_N_ELEMENTS(head));
        const gboolean fits = head[1].last > 0 && head[1].last <= G_N_ELEMENTS(frames) &&
                              head[2].last <= MIN(depth, head[1].last) && stacks->len < PROTOCOL_STACK_LIMIT;
        at = fits ? at : NULL;
        for (depth = head[2].last; at && depth < head[1].last; depth++) {
            at = series_read(at, &number, 1);
            at = number.last < known->len ? at : NULL;
            frames[depth] = at ? g_array_index(known, Frame, number.last) : (Frame){0};
        }
        if (!at) {
            decoder->faulty = TRUE;
            return;
        }
        g_ptr_array_add(stacks, stack_intern(frames, (guint)depth, head[0].last != 0));
    }
}

static void decode_table(Decoder *decoder, const cJSON *item, GArray *rows, guint width)
{
    Series columns[RANK_PROFILE_WIDTH] = {0};
    for (const char *at = decode_text(decoder, item); *at && !decoder->faulty;) {
        guint32 row[RANK_PROFILE_WIDTH];
        at = series_read(at, columns, width);
        for (guint i = 0; i < width; i++) {
            row[i] = (guint32)columns[i].last;
            decoder->faulty |= columns[i].last > G_MAXUINT32;
        }
        if (!at) {
            decoder->faulty = TRUE;
            return;
        }
        g_array_append_vals(rows, row, 1);
    }
}

NodeProfile *decode_node_profile(Decoder *decoder, const cJSON *object)
{
    NodeProfile *node = node_profile_new(decode_optional_text(decoder, json_member(object, "key")));
    node->note = g_strdup(decode_optional_text(decoder, json_member(object, "note")));
    decode_paths(decoder, object, node->stacks);
    decode_table(decoder, json_member(object, "ranks"), node->ranks, RANK_PROFILE_WIDTH);
    decode_table(decoder, json_member(object, "times"), node->times, STACK_TIME_WIDTH);
    guint64 count = 0;
    for (guint i = 0; i < node->ranks->len; i++) {
        const RankProfile *rank = &g_array_index(node->ranks, RankProfile, i);
        count += rank->time_count;
        decoder->faulty |= rank->number >= RANK_LIMIT;
    }
    decoder->faulty |= count != node->times->len || node->ranks->len > PROTOCOL_SLOT_LIMIT;
    for (guint i = 0; i < node->times->len; i++)
        decoder->faulty |=
            g_array_index(node->times, StackTime, i).place / TIME_KIND_COUNT >= node->stacks->len;
    return node;
}
