#include "backend/protocol/gpu_encoder.h"

void encode_figure(JsonWriter *json, const char *key, gint64 figure)
{
    if (figure == GPU_UNKNOWN)
        json_string(json, key, NULL);
    else
        json_integer(json, key, figure);
}

static void encode_device(JsonWriter *json, const Gpu *gpu)
{
    json_array_begin(json, NULL);
    json_integer(json, NULL, gpu->index);
    json_string(json, NULL, gpu->name);
    encode_figure(json, NULL, gpu->percent);
    encode_figure(json, NULL, gpu->used_mb);
    encode_figure(json, NULL, gpu->total_mb);
    json_number(json, NULL, gpu->idle_for);
    json_array_end(json);
}

static void encode_user(JsonWriter *json, const GpuUser *user)
{
    json_array_begin(json, NULL);
    json_integer(json, NULL, user->pid);
    json_integer(json, NULL, user->parent);
    json_integer(json, NULL, user->device);
    encode_figure(json, NULL, user->memory_mb);
    json_array_end(json);
}

void encode_gpus(JsonWriter *json, const Gpus *gpus)
{
    if (!gpus)
        return;
    json_object_begin(json, "gpus");
    json_array_begin(json, "devices");
    for (guint i = 0; i < gpus->devices->len; i++)
        encode_device(json, &g_array_index(gpus->devices, Gpu, i));
    json_array_end(json);
    json_array_begin(json, "users");
    for (guint i = 0; i < gpus->users->len; i++)
        encode_user(json, &g_array_index(gpus->users, GpuUser, i));
    json_array_end(json);
    json_array_begin(json, "given");
    for (guint i = 0; i < gpus->given->len; i++)
        json_integer(json, NULL, g_array_index(gpus->given, gint32, i));
    json_array_end(json);
    json_string(json, "lost", gpus->lost);
    json_number(json, "silent_for", gpus->silent_for);
    json_boolean(json, "pending", gpus->pending);
    json_object_end(json);
}
