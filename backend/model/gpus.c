#include "backend/model/gpus.h"

#include "rmgr/base/text.h"

static void gpu_clear(gpointer gpu)
{
    g_free(((Gpu *)gpu)->name);
}

Gpus *gpus_new(void)
{
    Gpus *gpus = g_new0(Gpus, 1);
    gpus->devices = g_array_new(FALSE, TRUE, sizeof(Gpu));
    g_array_set_clear_func(gpus->devices, gpu_clear);
    gpus->users = g_array_new(FALSE, TRUE, sizeof(GpuUser));
    gpus->given = g_array_new(FALSE, TRUE, sizeof(gint32));
    return gpus;
}

void gpus_free(Gpus *gpus)
{
    if (!gpus)
        return;
    g_array_unref(gpus->devices);
    g_array_unref(gpus->users);
    g_array_unref(gpus->given);
    g_free(gpus->lost);
    g_free(gpus);
}

static gboolean is_idle(const Gpu *gpu)
{
    return gpu->percent != GPU_UNKNOWN && gpu->percent < GPU_IDLE_PERCENT;
}

void gpus_follow(Gpus *gpus, const Gpus *before, double seconds)
{
    for (guint i = 0; i < MIN(gpus->devices->len, before->devices->len); i++) {
        Gpu *gpu = &g_array_index(gpus->devices, Gpu, i);
        const Gpu *earlier = &g_array_index(before->devices, Gpu, i);
        if (gpu->index == earlier->index && is_idle(gpu) && is_idle(earlier))
            gpu->idle_for = earlier->idle_for + seconds;
    }
}

char *gpus_fault(const Gpus *gpus)
{
    if (gpus && gpus->lost)
        return g_strconcat("a GPU is lost: ", gpus->lost, NULL);
    g_autofree char *time = gpus && gpus->silent_for > 0 ? text_duration(gpus->silent_for) : NULL;
    return time ? g_strconcat("the GPU driver has not answered for ", time, NULL) : NULL;
}

/* For each device, what the process holds on it: memory, GPU_UNKNOWN, or NOT_HELD. */
enum {
    NOT_HELD = -2
};

static void sum_holdings(const Gpus *gpus, gint32 pid, gint64 held[GPU_LIMIT])
{
    for (guint i = 0; i < gpus->devices->len; i++)
        held[i] = NOT_HELD;
    for (guint i = 0; i < gpus->users->len; i++) {
        const GpuUser *user = &g_array_index(gpus->users, GpuUser, i);
        gint64 *sum = &held[user->device];
        if (user->pid == pid || user->parent == pid)
            *sum = *sum < 0 ? user->memory_mb : *sum + MAX(user->memory_mb, 0);
    }
}

GpuShare gpus_share_of(const Gpus *gpus, gint32 pid)
{
    GpuShare share = {.memory_mb = GPU_UNKNOWN};
    if (!gpus)
        return share;
    gint64 held[GPU_LIMIT];
    sum_holdings(gpus, pid, held);
    gint64 most = NOT_HELD;
    for (guint i = 0; i < gpus->devices->len; i++) {
        share.main = held[i] > most ? &g_array_index(gpus->devices, Gpu, i) : share.main;
        most = MAX(most, held[i]);
        share.count += held[i] != NOT_HELD;
        if (held[i] >= 0)
            share.memory_mb = MAX(share.memory_mb, 0) + held[i];
    }
    return share;
}

char *gpus_indexes_of(const Gpus *gpus, gint32 pid)
{
    const Gpu *main = gpus_share_of(gpus, pid).main;
    if (!main)
        return NULL;
    gint64 held[GPU_LIMIT];
    sum_holdings(gpus, pid, held);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%u", main->index);
    for (guint i = 0; i < gpus->devices->len; i++) {
        const Gpu *gpu = &g_array_index(gpus->devices, Gpu, i);
        if (held[i] != NOT_HELD && gpu != main)
            g_string_append_printf(text, ",%u", gpu->index);
    }
    return g_string_free(text, FALSE);
}
