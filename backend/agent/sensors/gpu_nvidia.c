#include "backend/agent/sensors/gpu_nvidia.h"

#include "backend/system/subprocess.h"
#include "rmgr/base/text.h"

enum {
    /* One that is stuck in the driver outlives a kill, and the next would only queue behind it. */
    KILL_SECONDS = 3600,
    LONGEST_WORDS = 200,
};

/* The name comes last, since it may hold a comma. */
enum {
    DEVICE_INDEX,
    DEVICE_UUID,
    DEVICE_PERCENT,
    DEVICE_USED,
    DEVICE_TOTAL,
    DEVICE_NAME,
    DEVICE_FIELDS
};
static const char device_query[] = "--query-gpu=index,uuid,utilization.gpu,memory.used,memory.total,name";

enum {
    PROCESS_UUID,
    PROCESS_PID,
    PROCESS_MEMORY,
    PROCESS_FIELDS
};
static const char process_query[] = "--query-compute-apps=gpu_uuid,pid,used_gpu_memory";

/* NULL unless the line has that many. */
static GStrv split_fields(const char *line, guint count)
{
    g_auto(GStrv) fields = g_strsplit(line, ",", (int)count);
    for (char **field = fields; *field; field++)
        g_strstrip(*field);
    return g_strv_length(fields) == count ? g_steal_pointer(&fields) : NULL;
}

/* In place of a number it may print "[N/A]", "[Not Supported]" and the like. */
static gint32 number_in(const char *field, gint32 most)
{
    gint64 number = 0;
    return g_ascii_string_to_signed(field, 10, 0, most, &number, NULL) ? (gint32)number : GPU_UNKNOWN;
}

static gboolean tells_of_loss(const char *line)
{
    static const char *const phrases[] = {"Unable to determine the device handle", "GPU is lost",
                                          "GPU requires reset", "fallen off the bus"};
    for (guint i = 0; i < G_N_ELEMENTS(phrases); i++)
        if (strstr(line, phrases[i]))
            return TRUE;
    return FALSE;
}

static void parse_device(Gpus *gpus, const char *line, GHashTable *places)
{
    g_auto(GStrv) fields = split_fields(line, DEVICE_FIELDS);
    const gint32 index = fields ? number_in(fields[DEVICE_INDEX], G_MAXINT32) : GPU_UNKNOWN;
    if (!gpus->lost && tells_of_loss(line))
        gpus->lost = index == GPU_UNKNOWN
                         ? g_strndup(line, LONGEST_WORDS)
                         : g_strdup_printf("GPU %d gives %.*s", index, LONGEST_WORDS, fields[DEVICE_PERCENT]);
    if (index == GPU_UNKNOWN || gpus->devices->len == GPU_LIMIT)
        return;
    const Gpu gpu = {g_strndup(fields[DEVICE_NAME], LONGEST_WORDS), (guint)index,
                     number_in(fields[DEVICE_PERCENT], 100), number_in(fields[DEVICE_USED], G_MAXINT32),
                     number_in(fields[DEVICE_TOTAL], G_MAXINT32)};
    g_hash_table_insert(places, g_strdup(fields[DEVICE_UUID]), GUINT_TO_POINTER(gpus->devices->len));
    g_array_append_val(gpus->devices, gpu);
}

static void parse_process(Gpus *gpus, const char *line, GHashTable *places)
{
    g_auto(GStrv) fields = split_fields(line, PROCESS_FIELDS);
    gpointer place = NULL;
    if (!fields || !g_hash_table_lookup_extended(places, fields[PROCESS_UUID], NULL, &place))
        return;
    const GpuUser user = {.pid = number_in(fields[PROCESS_PID], G_MAXINT32),
                          .device = GPOINTER_TO_UINT(place),
                          .memory_mb = number_in(fields[PROCESS_MEMORY], G_MAXINT32)};
    if (user.pid > 0 && gpus->users->len < GPU_USER_LIMIT)
        g_array_append_val(gpus->users, user);
}

void gpu_nvidia_parse(Gpus *gpus, const char *devices, const char *processes)
{
    g_autoptr(GHashTable) places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_auto(GStrv) device_lines = text_lines(devices);
    for (char **line = device_lines; *line; line++)
        parse_device(gpus, *line, places);
    g_auto(GStrv) process_lines = text_lines(processes);
    for (char **line = process_lines; *line; line++)
        parse_process(gpus, *line, places);
}

/* Its output and its errors, since releases differ in where they tell of a lost GPU. */
static char *ask(const char *query)
{
    const char *const argv[] = {NVIDIA_SMI, query, "--format=csv,noheader,nounits", NULL};
    g_autoptr(CommandResult) result = subprocess_run(&(CommandRequest){argv}, KILL_SECONDS, NULL);
    return result ? g_strconcat(result->out->str, "\n", result->err->str, NULL) : g_strdup("");
}

void gpu_nvidia_read(Gpus *gpus)
{
    g_autofree char *devices = ask(device_query);
    g_autofree char *processes = ask(process_query);
    gpu_nvidia_parse(gpus, devices, processes);
}
