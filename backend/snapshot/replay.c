/* Runs a recording's observations through the same functions as the agents and the monitor do. */
#include "backend/judge/progress.h"
#include "backend/judge/script.h"
#include "backend/protocol/group_json.h"
#include "backend/snapshot/lines.h"
#include "backend/snapshot/recording.h"
#include "backend/snapshot/snapshot.h"
#include "rmgr/base/error.h"

#include <gio/gio.h>

enum {
    UNPACKED_LIMIT = 2 * RECORDING_LOOK_BYTES,
    CHUNK = 1 << 20,
};

typedef struct {
    ProcessHistory *history;
    RankState last_state; /* as the recording ended */
} ReplayedRank;

typedef struct {
    const Replay *replay;
    Decoder *decoder;
    Job *job;
    GHashTable *ranks; /* Rank -> ReplayedRank */
    const Rank *last;  /* whose look came last */
} Replayer;

static void replayed_rank_free(gpointer data)
{
    process_history_free(((ReplayedRank *)data)->history);
    g_free(data);
}

static gboolean is_process(const Rank *rank, const char *host, guint pid)
{
    return rank && (guint)rank->pid == pid && g_str_equal(rank->host->name, host);
}

/* NULL for a process that another has replaced since. */
static Rank *find_rank(const Replayer *replayer, const cJSON *line)
{
    Decoder *decoder = replayer->decoder;
    const char *id = decode_text(decoder, json_member(line, "step"));
    const char *host = decode_text(decoder, json_member(line, "host"));
    const guint number = decode_count(decoder, json_member(line, "rank"), RANK_LIMIT);
    const guint pid = decode_count(decoder, json_member(line, "pid"), G_MAXINT32);
    for (guint i = 0; i < replayer->job->steps->len; i++) {
        const Step *step = replayer->job->steps->pdata[i];
        if (!g_str_equal(step->id, id))
            continue;
        Rank *rank = step_rank(step, number);
        for (guint j = 0; !is_process(rank, host, pid) && j < step->duplicates->len; j++)
            rank = step->duplicates->pdata[j];
        return is_process(rank, host, pid) ? rank : NULL;
    }
    return NULL;
}

static void replay_look(Replayer *replayer, const cJSON *line)
{
    Decoder *decoder = replayer->decoder;
    const Replay *replay = replayer->replay;
    decode_stacks(decoder, line);
    const double time = decode_number(decoder, json_member(line, "time"), G_MAXINT32);
    g_autoptr(Observation) observation = decode_observation(decoder, json_member(line, "observation"));
    Rank *rank = find_rank(replayer, line);
    if (!rank || decoder->faulty)
        return;
    if (replay->looked && replayer->last && replayer->last->life.last_look != (float)time)
        replay->looked(replayer->last->step, replayer->last->life.last_look, replay->data);
    replayer->last = rank;
    ReplayedRank *replayed = g_hash_table_lookup(replayer->ranks, rank);
    if (!replayed) {
        replayed = g_memdup2(&(ReplayedRank){process_history_new(), rank->look.state}, sizeof *replayed);
        g_hash_table_insert(replayer->ranks, rank, replayed);
    }
    if (replay->edit)
        replay->edit(observation, replay->data);
    Look look = {.state = cJSON_IsTrue(json_member(line, "stopped")) ? RANK_STOPPED : RANK_RUNNING,
                 .marks = cJSON_IsTrue(json_member(line, "orphan")) ? MARK_ORPHAN : 0};
    interned_set(&look.obstacle, decode_optional_text(decoder, json_member(line, "obstacle")));
    look.mpi = decode_mpi_state(decoder, json_member(line, "mpi"));
    look.groups = decode_group_state(decoder, json_member(line, "groups"));
    process_history_compare(replayed->history, observation, &look);
    rank_set_look(rank, &look);
    rank->life.asking = (guint8)cJSON_IsTrue(json_member(line, "asking"));
    life_record(&rank->life, &look, time);
    look_clear(&look);
}

/* A rank that ended, or whose node was lost, has no look that says so. */
static void restore_ending(gpointer data, gpointer replayed, G_GNUC_UNUSED gpointer unused)
{
    Rank *rank = data;
    const RankState state = ((const ReplayedRank *)replayed)->last_state;
    Look stale = rank->look;
    stale.state = state;
    if (state == RANK_UNKNOWN)
        rank->life = (Life){0};
    if (state == RANK_UNKNOWN || rank_state_ended(state))
        rank_set_look(rank, state == RANK_UNKNOWN ? &stale : &(Look){.state = state});
}

static gboolean replay_looks(Model *model, Lines *lines, const Replay *replay)
{
    g_autoptr(Decoder) decoder = decoder_new(RANK_LIMIT);
    g_autoptr(GHashTable) ranks = g_hash_table_new_full(NULL, NULL, NULL, replayed_rank_free);
    const Universe *universe = model->universes->pdata[0];
    if (universe->jobs->len == 0)
        return FALSE;
    Replayer replayer = {replay, decoder, universe->jobs->pdata[0], ranks};
    for (gboolean ended = FALSE; !ended && !decoder->faulty;) {
        g_autoptr(cJSON) line = lines_next(lines);
        const char *type = decode_text(decoder, json_member(line, "type"));
        ended = g_str_equal(type, "end");
        if (g_str_equal(type, "look"))
            replay_look(&replayer, line);
    }
    g_hash_table_foreach(ranks, restore_ending, NULL);
    for (guint i = 0; i < replayer.job->steps->len; i++) {
        Step *step = replayer.job->steps->pdata[i];
        verdict_free(step->verdict);
        step->verdict =
            (step_is_script(step) ? judge_script : judge_step)(step, model_now(model), &replay->limits);
    }
    return !decoder->faulty;
}

static GBytes *unpack(GBytes *bytes, const char *origin, GError **error)
{
    if (g_bytes_get_size(bytes) < 2 || memcmp(g_bytes_get_data(bytes, NULL), "\x1f\x8b", 2) != 0)
        return g_bytes_ref(bytes);
    g_autoptr(GInputStream) memory = g_memory_input_stream_new_from_bytes(bytes);
    g_autoptr(GZlibDecompressor) gzip = g_zlib_decompressor_new(G_ZLIB_COMPRESSOR_FORMAT_GZIP);
    g_autoptr(GInputStream) stream = g_converter_input_stream_new(memory, G_CONVERTER(gzip));
    g_autoptr(GByteArray) text = g_byte_array_new();
    gssize count = 1;
    while (count > 0 && text->len <= UNPACKED_LIMIT) {
        const guint length = text->len;
        count = g_input_stream_read(stream, g_byte_array_set_size(text, length + CHUNK)->data + length, CHUNK,
                                    NULL, NULL);
        g_byte_array_set_size(text, length + (guint)MAX(count, 0));
    }
    if (count == 0)
        return g_byte_array_free_to_bytes(g_steal_pointer(&text));
    if (count < 0)
        fail(error, RANKTOP_ERROR_FAILED, "%s is damaged or cut short: copy the whole file again", origin);
    else
        fail(error, RANKTOP_ERROR_FAILED, "%s unpacks to over %d MB, which no recording does", origin,
             UNPACKED_LIMIT >> 20);
    return NULL;
}

Model *recording_parse(GBytes *bytes, const char *origin, const Replay *replay, GError **error)
{
    g_autoptr(GBytes) text = unpack(bytes, origin, error);
    if (!text)
        return NULL;
    gsize length = 0;
    const char *start = g_bytes_get_data(text, &length);
    Lines lines = lines_of(start, length);
    g_autoptr(cJSON) header = lines_next(&lines);
    if (g_strcmp0(cJSON_GetStringValue(json_member(header, "type")), RECORDING_FORMAT) != 0)
        return snapshot_parse(start, length, origin, error);
    const double version = cJSON_GetNumberValue(json_member(header, "version"));
    if (version > RECORDING_VERSION) {
        fail(error, RANKTOP_ERROR_FAILED,
             "%s is a recording of version %g, newer than this ranktop reads (%d): upgrade ranktop", origin,
             version, RECORDING_VERSION);
        return NULL;
    }
    g_autoptr(Model) model = snapshot_read(&lines, origin, error);
    if (!model || replay_looks(model, &lines, replay))
        return g_steal_pointer(&model);
    fail(error, RANKTOP_ERROR_FAILED, "%s is %s at line %u: copy the whole recording again", origin,
         lines.at == lines.end ? "cut short" : "damaged", lines.number);
    return NULL;
}

Model *recording_load(const char *path, const Replay *replay, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, &cause);
    if (!file) {
        fail(error, RANKTOP_ERROR_FAILED, "cannot read the snapshot %s:%s", path,
             strrchr(cause->message, ':') + 1);
        return NULL;
    }
    g_autoptr(GBytes) bytes = g_mapped_file_get_bytes(file);
    return recording_parse(bytes, path, replay, error);
}
