#include "backend/protocol/encoder.h"
#include "backend/protocol/group_json.h"
#include "backend/snapshot/recording.h"
#include "backend/snapshot/snapshot.h"

#include <gio/gio.h>

struct Recorder {
    JsonWriter looks;
    Encoder *encoder;
};

Recorder *recorder_new(void)
{
    return g_memdup2(&(Recorder){{.out = g_string_new(NULL)}, encoder_new()}, sizeof(Recorder));
}

void recorder_free(Recorder *recorder)
{
    g_string_free(recorder->looks.out, TRUE);
    encoder_free(recorder->encoder);
    g_free(recorder);
}

void recorder_add(Recorder *recorder, const Rank *rank, const Observation *observation)
{
    JsonWriter *json = &recorder->looks;
    json_object_begin(json, NULL);
    json_string(json, "type", "look");
    json_number(json, "time", rank->host->heard_at);
    json_string(json, "step", rank->step->id);
    json_integer(json, "rank", rank->number);
    json_string(json, "host", rank->host->name);
    json_integer(json, "pid", rank->pid);
    json_boolean(json, "stopped", rank->look.state == RANK_STOPPED);
    json_boolean(json, "orphan", (rank->look.marks & MARK_ORPHAN) != 0);
    if (rank->life.asking)
        json_boolean(json, "asking", TRUE);
    json_string(json, "obstacle", rank->look.obstacle);
    encode_mpi_state(json, "mpi", rank->look.mpi);
    encode_group_state(json, "groups", rank->look.groups);
    encode_observation(recorder->encoder, json, "observation", observation);
    encode_new_stacks(recorder->encoder, json);
    json_object_end(json);
    json_end_line(json);
}

gboolean recorder_is_full(const Recorder *recorder)
{
    return recorder->looks.out->len >= RECORDING_LOOK_BYTES;
}

GString *recorder_finish(const Recorder *recorder, const Model *model, const Job *job)
{
    g_autoptr(GString) snapshot = snapshot_format(model, job, NULL);
    g_autofree char *header =
        g_strdup_printf("{\"type\":\"" RECORDING_FORMAT "\",\"version\":%d}\n", RECORDING_VERSION);
    const char *const parts[] = {header, snapshot->str, recorder->looks.out->str, "{\"type\":\"end\"}\n"};
    g_autoptr(GOutputStream) memory = g_memory_output_stream_new_resizable();
    g_autoptr(GZlibCompressor) gzip = g_zlib_compressor_new(G_ZLIB_COMPRESSOR_FORMAT_GZIP, -1);
    g_autoptr(GOutputStream) stream = g_converter_output_stream_new(memory, G_CONVERTER(gzip));
    for (guint i = 0; i < G_N_ELEMENTS(parts); i++)
        g_output_stream_write_all(stream, parts[i], strlen(parts[i]), NULL, NULL, NULL);
    g_output_stream_close(stream, NULL, NULL);
    return g_string_new_len(g_memory_output_stream_get_data(G_MEMORY_OUTPUT_STREAM(memory)),
                            (gssize)g_memory_output_stream_get_data_size(G_MEMORY_OUTPUT_STREAM(memory)));
}
