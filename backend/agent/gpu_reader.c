#include "backend/agent/gpu_reader.h"

#include "backend/agent/sensors/gpu_amd.h"
#include "backend/agent/sensors/gpu_nvidia.h"
#include "backend/system/errand.h"
#include "backend/system/proc.h"

/* Times are in microseconds. */
enum {
    SEARCH_TIME = 2 * G_USEC_PER_SEC,
    LEAST_PAUSE = 2 * G_USEC_PER_SEC,
    LONGEST_PAUSE = 60 * G_USEC_PER_SEC,
    POLL_TIME = 20 * 1000,
    REPORTS_A_PAUSE = 3,
    READINGS_A_PAUSE = 5, /* how many would fit into one */
};

static const char classes[] = "/sys/class";

typedef struct {
    gboolean nvidia;
    gboolean amd;
} Drivers;

typedef struct {
    Drivers drivers;
    Gpus *gpus;
} Reading;

struct GpuReader {
    Outbox *outbox;
    Errand *search; /* Drivers */
    Errand *reading;
    Gpus *told; /* NULL while the node has no ranks */
    gint64 started_at;
    gint64 ended_at; /* the reading before */
    gint64 due_at;
    gint64 pause;
};

GpuReader *gpu_reader_new(Outbox *outbox)
{
    return g_memdup2(&(GpuReader){.outbox = outbox}, sizeof(GpuReader));
}

void gpu_reader_free(GpuReader *reader)
{
    errand_free(reader->search);
    errand_free(reader->reading);
    gpus_free(reader->told);
    g_free(reader);
}

/* PATH may lead to a stalled file system. */
static void find_drivers(gpointer drivers)
{
    g_autofree char *program = g_find_program_in_path(NVIDIA_SMI);
    *(Drivers *)drivers = (Drivers){program != NULL, gpu_amd_is_present(classes)};
}

static Drivers drivers_of(GpuReader *reader)
{
    if (!reader->search) {
        reader->search =
            errand_start(LANE_OWN_THREAD, ERRAND_NO_WAITER, find_drivers, g_new0(Drivers, 1), g_free);
        errand_await(reader->search, SEARCH_TIME);
    }
    const Drivers *drivers = errand_result(reader->search);
    return drivers ? *drivers : (Drivers){0};
}

static void read_gpus(gpointer data)
{
    const Reading *reading = data;
    if (reading->drivers.nvidia)
        gpu_nvidia_read(reading->gpus);
    if (reading->drivers.amd && reading->gpus->devices->len == 0)
        gpu_amd_read(reading->gpus, classes);
    for (guint i = 0; i < reading->gpus->users->len; i++) {
        GpuUser *user = &g_array_index(reading->gpus->users, GpuUser, i);
        ProcStat stat;
        user->parent = proc_stat(user->pid, 0, &stat) ? stat.parent : 0;
    }
}

static void reading_free(gpointer reading)
{
    gpus_free(((Reading *)reading)->gpus);
    g_free(reading);
}

/* "-1" and Slurm's "NoDevFiles" hide all GPUs. */
static gboolean is_given_a_gpu(const Process *rank)
{
    const char *list = process_first_variable(rank, "CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES");
    return list && (g_ascii_isdigit(*list) || g_str_has_prefix(list, "GPU-"));
}

static void tell(const GpuReader *reader)
{
    reporter_gpus(outbox_open(reader->outbox), reader->told);
    outbox_send(reader->outbox);
}

static void start_reading(GpuReader *reader, Drivers drivers, const GArray *ranks)
{
    const Reading reading = {drivers, gpus_new()};
    for (guint i = 0; i < MIN(ranks->len, GPU_USER_LIMIT); i++) {
        const Process *rank = &g_array_index(ranks, RosterRank, i).subject->entry->process;
        if (is_given_a_gpu(rank))
            g_array_append_val(reading.gpus->given, rank->pid);
    }
    reader->started_at = g_get_monotonic_time();
    reader->reading = errand_start(LANE_OWN_THREAD, ERRAND_NO_WAITER, read_gpus,
                                   g_memdup2(&reading, sizeof reading), reading_free);
}

void gpu_reader_follow(GpuReader *reader, const GArray *ranks, guint interval_ms)
{
    const Drivers drivers = ranks->len ? drivers_of(reader) : (Drivers){0};
    if (!drivers.nvidia && !drivers.amd) {
        if (reader->told) {
            g_clear_pointer(&reader->told, gpus_free);
            tell(reader);
        }
        return;
    }
    if (!reader->told) {
        reader->told = gpus_new();
        reader->told->pending = TRUE;
        reader->due_at = 0;
        tell(reader);
    }
    reader->pause = MAX(LEAST_PAUSE, (gint64)interval_ms * 1000 * REPORTS_A_PAUSE);
    if (!reader->reading && g_get_monotonic_time() >= reader->due_at)
        start_reading(reader, drivers, ranks);
}

static void finish_reading(GpuReader *reader, Reading *reading, gint64 now)
{
    if (reader->told) {
        g_autoptr(Gpus) before = g_steal_pointer(&reader->told);
        reader->told = g_steal_pointer(&reading->gpus);
        if (now - reader->ended_at < LONGEST_PAUSE)
            gpus_follow(reader->told, before, (double)(now - reader->ended_at) / G_USEC_PER_SEC);
        tell(reader);
    }
    g_clear_pointer(&reader->reading, errand_free);
    reader->ended_at = now;
    reader->due_at =
        now + MIN(MAX(reader->pause, READINGS_A_PAUSE * (now - reader->started_at)), LONGEST_PAUSE);
}

gint64 gpu_reader_poll(GpuReader *reader)
{
    const gint64 now = g_get_monotonic_time();
    Reading *reading = reader->reading ? errand_result(reader->reading) : NULL;
    if (reading)
        finish_reading(reader, reading, now);
    if (!reader->reading)
        return G_MAXINT64;
    const gint64 seconds = (now - reader->started_at) / G_USEC_PER_SEC;
    if (seconds < GPU_PATIENCE)
        return now + POLL_TIME;
    if (reader->told && reader->told->silent_for != (double)seconds) {
        reader->told->pending = FALSE;
        reader->told->silent_for = (double)seconds;
        tell(reader);
    }
    return now + G_USEC_PER_SEC;
}
