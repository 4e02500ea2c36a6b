#include "backend/protocol/gpu_decoder.h"

static gint32 decode_figure(Decoder *decoder, const cJSON *item, guint most)
{
    return cJSON_IsNull(item) ? GPU_UNKNOWN : (gint32)decode_count(decoder, item, most);
}

static gint32 decode_pid(Decoder *decoder, const cJSON *item)
{
    return (gint32)decode_count(decoder, item, G_MAXINT32);
}

static void decode_device(Decoder *decoder, const cJSON *field, Gpus *gpus)
{
    Gpu gpu = {.index = decode_count(decoder, json_next(&field), G_MAXINT32)};
    gpu.name = g_strdup(decode_text(decoder, json_next(&field)));
    gpu.percent = decode_figure(decoder, json_next(&field), 100);
    gpu.used_mb = decode_figure(decoder, json_next(&field), G_MAXINT32);
    gpu.total_mb = decode_figure(decoder, json_next(&field), G_MAXINT32);
    gpu.idle_for = decode_number(decoder, json_next(&field), G_MAXINT32);
    g_array_append_val(gpus->devices, gpu);
}

static void decode_user(Decoder *decoder, const cJSON *field, Gpus *gpus)
{
    GpuUser user = {.pid = decode_pid(decoder, json_next(&field))};
    user.parent = decode_pid(decoder, json_next(&field));
    user.device = decode_count(decoder, json_next(&field), GPU_LIMIT);
    user.memory_mb = decode_figure(decoder, json_next(&field), G_MAXINT32);
    decoder->faulty |= user.device >= gpus->devices->len;
    g_array_append_val(gpus->users, user);
}

Gpus *decode_gpus(Decoder *decoder, const cJSON *object)
{
    const cJSON *all = json_member(object, "gpus");
    if (!all)
        return NULL;
    g_autoptr(Gpus) gpus = gpus_new();
    for (const cJSON *row = decode_row(decoder, json_member(all, "devices")); row; row = row->next)
        decode_device(decoder, decode_row(decoder, row), gpus);
    for (const cJSON *row = decode_row(decoder, json_member(all, "users")); row; row = row->next)
        decode_user(decoder, decode_row(decoder, row), gpus);
    for (const cJSON *item = decode_row(decoder, json_member(all, "given")); item; item = item->next)
        g_array_append_vals(gpus->given, &(gint32){decode_pid(decoder, item)}, 1);
    gpus->lost = g_strdup(decode_optional_text(decoder, json_member(all, "lost")));
    gpus->silent_for = decode_number(decoder, json_member(all, "silent_for"), G_MAXINT32);
    gpus->pending = cJSON_IsTrue(json_member(all, "pending"));
    decoder->faulty |=
        gpus->devices->len > GPU_LIMIT || MAX(gpus->users->len, gpus->given->len) > GPU_USER_LIMIT;
    return decoder->faulty ? NULL : g_steal_pointer(&gpus);
}
