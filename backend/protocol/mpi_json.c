#include "backend/protocol/mpi_json.h"

enum {
    SHARED_RANGES = 1 << 24, /* kept for sharing, over all sets */
};

static const double LARGEST_NUMBER = 9e18;

/* From `least`, which is VALUE_ANY or VALUE_UNKNOWN, to `most`. */
static gint64 decode_value(Decoder *decoder, const cJSON *item, gint64 least, double most)
{
    const gboolean valid =
        cJSON_IsNumber(item) && item->valuedouble >= (double)least && item->valuedouble <= most;
    decoder->faulty |= !valid;
    return valid ? (gint64)item->valuedouble : VALUE_UNKNOWN;
}

/* NULL unless the runs rise, and stay below RANK_LIMIT. */
static RankSet *parse_members(const char *text)
{
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    g_autoptr(RankSet) members = rankset_new();
    guint64 lowest = 0;
    for (char **word = words; *word;) {
        guint64 run[4] = {0}; /* first, length, stride, count */
        for (guint i = 0; i < G_N_ELEMENTS(run); i++, word++)
            if (!*word || !g_ascii_string_to_unsigned(*word, 10, i ? 1 : lowest, RANK_LIMIT, &run[i], NULL))
                return NULL;
        lowest = run[0] + run[2] * (run[3] - 1) + run[1];
        if (run[2] < run[1] || lowest > RANK_LIMIT)
            return NULL;
        for (guint64 first = run[0]; first < lowest; first += run[2])
            rankset_add_range(members, (guint)first, (guint)(first + run[1] - 1));
    }
    return g_steal_pointer(&members);
}

/* Every rank of a communicator lists it, so without sharing the memory would grow with the square of the job.
 */
RankSet *decode_members(Decoder *decoder, const char *text)
{
    static GHashTable *shared; /* text -> RankSet */
    static guint ranges_kept;
    if (!shared)
        shared = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)rankset_free);
    RankSet *members = g_hash_table_lookup(shared, text);
    if (members)
        return rankset_share(members);
    members = decoder->faulty ? NULL : parse_members(text);
    guint count = 0;
    if (members)
        rankset_ranges(members, &count);
    decoder->faulty |= !members || (decoder->member_ranges += count) > SHARED_RANGES;
    if (!members)
        return rankset_new();
    if ((ranges_kept += count + 1) > SHARED_RANGES) {
        g_hash_table_remove_all(shared);
        ranges_kept = 0;
    }
    g_hash_table_insert(shared, g_strdup(text), members);
    return rankset_share(members);
}

static void decode_communicator(Decoder *decoder, const cJSON *field, MpiState *state)
{
    Communicator communicator = {.name = g_strdup(decode_optional_text(decoder, json_next(&field)))};
    communicator.context = decode_value(decoder, json_next(&field), VALUE_UNKNOWN, LARGEST_NUMBER);
    communicator.members = decode_members(decoder, decode_text(decoder, json_next(&field)));
    const char *remote = decode_optional_text(decoder, field);
    communicator.remote = remote ? decode_members(decoder, remote) : NULL;
    g_array_append_val(state->communicators, communicator);
}

static void decode_envelope(Decoder *decoder, const cJSON *field, MpiState *state)
{
    Envelope message = {.kind = decode_count(decoder, json_next(&field), ENVELOPE_KIND_COUNT - 1)};
    message.awaited = (gboolean)decode_count(decoder, json_next(&field), TRUE);
    message.communicator =
        (gint32)decode_value(decoder, json_next(&field), VALUE_UNKNOWN, state->communicators->len - 1.0);
    message.peer = (gint32)decode_value(decoder, json_next(&field), VALUE_ANY, RANK_LIMIT - 1);
    message.tag = (gint32)decode_value(decoder, json_next(&field), VALUE_ANY, G_MAXINT32);
    message.bytes = decode_value(decoder, field, VALUE_UNKNOWN, LARGEST_NUMBER);
    g_array_append_val(state->messages, message);
}

/* All nodes in one collective call report the same. Takes `state`. */
static MpiState *share_with_last(MpiState *state)
{
    static MpiState *last;
    const gboolean same = mpi_state_equal(state, last);
    mpi_state_unref(same ? state : last);
    last = same ? last : state;
    return mpi_state_ref(last);
}

MpiState *decode_mpi_state(Decoder *decoder, const cJSON *object)
{
    if (!object)
        return NULL;
    MpiState *state = mpi_state_new();
    for (const cJSON *row = decode_row(decoder, json_member(object, "communicators")); row; row = row->next)
        decode_communicator(decoder, decode_row(decoder, row), state);
    for (const cJSON *row = decode_row(decoder, json_member(object, "messages")); row; row = row->next)
        decode_envelope(decoder, decode_row(decoder, row), state);
    state->call = g_strdup(decode_optional_text(decoder, json_member(object, "call")));
    state->obstacle = g_strdup(decode_optional_text(decoder, json_member(object, "obstacle")));
    state->communicator = (gint32)decode_value(decoder, json_member(object, "communicator"), VALUE_UNKNOWN,
                                               state->communicators->len - 1.0);
    state->root = (gint32)decode_value(decoder, json_member(object, "root"), VALUE_ANY, RANK_LIMIT - 1);
    if (json_member(object, "partner"))
        state->partner = (gint32)decode_value(decoder, json_member(object, "partner"), 0, RANK_LIMIT - 1);
    state->bytes = decode_value(decoder, json_member(object, "bytes"), VALUE_UNKNOWN, LARGEST_NUMBER);
    state->any = cJSON_IsTrue(json_member(object, "any"));
    state->partial = !cJSON_IsFalse(json_member(object, "partial"));
    state->queue_read = cJSON_IsTrue(json_member(object, "queue_read"));
    return share_with_last(state);
}
