#include "tui/views/columns.h"

#include "rmgr/base/text.h"

static const double OVERLOADED = 1.5;   /* of its CPUs */
static const double LITTLE_FREE = 0.05; /* of its memory */

TEXT_COLUMN(name, Node, info.name)
TEXT_COLUMN(properties, Node, info.properties)
TEXT_COLUMN(native_state, Node, info.native_state)

static guint64 key_state(gconstpointer row)
{
    return node_state(row);
}

static void format_state(gconstpointer row, G_GNUC_UNUSED const ColumnContext *context, GString *out)
{
    g_string_append(out, node_state_name(node_state(row)));
}

static Tone tone_state(gconstpointer row)
{
    const NodeState state = node_state(row);
    return state == NODE_UP                                  ? TONE_GOOD
           : state == NODE_DOWN || state == NODE_UNREACHABLE ? TONE_BAD
                                                             : TONE_WARNING;
}

static guint64 key_slots(gconstpointer row)
{
    return ((const Node *)row)->info.slots;
}

static void format_slots(gconstpointer row, G_GNUC_UNUSED const ColumnContext *context, GString *out)
{
    if (key_slots(row))
        g_string_append_printf(out, "%u", (guint)key_slots(row));
}

static guint64 key_used(gconstpointer row)
{
    return ((const Node *)row)->info.slots_in_use;
}

static void format_used(gconstpointer row, G_GNUC_UNUSED const ColumnContext *context, GString *out)
{
    if (key_slots(row) || key_used(row))
        g_string_append_printf(out, "%u", (guint)key_used(row));
}

/* NULL unless it is known, and its agent still answers. */
static const NodeLoad *load_of(gconstpointer row)
{
    const Host *host = ((const Node *)row)->host;
    return host->contact == CONTACT_LIVE && host->load.measured_at > 0 ? &host->load : NULL;
}

static guint64 key_load(gconstpointer row)
{
    return load_of(row) ? (guint64)(100 * load_of(row)->load) : 0;
}

static void format_load(gconstpointer row, G_GNUC_UNUSED const ColumnContext *context, GString *out)
{
    const NodeLoad *load = load_of(row);
    if (load)
        g_string_append_printf(out, "%.1f/%.0f", load->load, load->cpus);
}

static Tone tone_load(gconstpointer row)
{
    const NodeLoad *load = load_of(row);
    return load && load->load > OVERLOADED * load->cpus ? TONE_WARNING : TONE_PLAIN;
}

/* Defines key_NAME and format_NAME for an amount, in kilobytes, of a NodeLoad called `load`. */
#define AMOUNT_COLUMN(name, amount)                                                                          \
    static guint64 key_##name(gconstpointer row)                                                             \
    {                                                                                                        \
        const NodeLoad *load = load_of(row);                                                                 \
        return load ? (guint64)(amount) : 0;                                                                 \
    }                                                                                                        \
    static void format_##name(gconstpointer row, G_GNUC_UNUSED const ColumnContext *context, GString *out)   \
    {                                                                                                        \
        g_autofree char *text = load_of(row) ? text_kilobytes(key_##name(row)) : NULL;                       \
        column_append(out, text);                                                                            \
    }

AMOUNT_COLUMN(free, load->free_kb)
AMOUNT_COLUMN(disk, load->disk_read_kb_per_second + load->disk_write_kb_per_second)
AMOUNT_COLUMN(network, load->network_in_kb_per_second + load->network_out_kb_per_second)

static Tone tone_free(gconstpointer row)
{
    const NodeLoad *load = load_of(row);
    return load && load->free_kb < LITTLE_FREE * load->memory_kb ? TONE_BAD : TONE_PLAIN;
}

static const char *way_of(gconstpointer row)
{
    const Host *host = ((const Node *)row)->host;
    return host->contact == CONTACT_CONNECTING ? "connecting"
           : host->contact == CONTACT_NONE     ? NULL
                                               : host->way;
}

static void format_way(gconstpointer row, G_GNUC_UNUSED const ColumnContext *context, GString *out)
{
    column_append(out, way_of(row));
}

static guint64 key_age(gconstpointer row)
{
    const Host *host = ((const Node *)row)->host;
    return host->heard_at > 0 ? G_MAXUINT32 - (guint32)host->heard_at : 0;
}

static void format_age(gconstpointer row, const ColumnContext *context, GString *out)
{
    column_append_age(out, context->model, ((const Node *)row)->host->heard_at);
}

static Tone tone_age(gconstpointer row)
{
    return ((const Node *)row)->host->contact == CONTACT_LOST ? TONE_BAD : TONE_FAINT;
}

static guint64 key_gpus(gconstpointer row)
{
    const Gpus *gpus = ((const Node *)row)->host->gpus;
    return gpus ? gpus->devices->len : 0;
}

static const Gpu *gpu_of(gconstpointer row, guint place)
{
    return &g_array_index(((const Node *)row)->host->gpus->devices, Gpu, place);
}

static void format_gpus(gconstpointer row, G_GNUC_UNUSED const ColumnContext *context, GString *out)
{
    for (guint i = 0, run = 1; i < key_gpus(row); i++, run++) {
        if (i + 1 < key_gpus(row) && g_str_equal(gpu_of(row, i)->name, gpu_of(row, i + 1)->name))
            continue;
        g_string_append_printf(out, "%s%u x %s", run > i ? "" : ", ", run, gpu_of(row, i)->name);
        run = 0;
    }
}

static guint64 key_gpu_use(gconstpointer row)
{
    guint64 sum = 0;
    for (guint i = 0; i < key_gpus(row); i++)
        sum += (guint64)MAX(gpu_of(row, i)->percent, 0);
    return sum;
}

static void format_gpu_use(gconstpointer row, G_GNUC_UNUSED const ColumnContext *context, GString *out)
{
    for (guint i = 0; i < key_gpus(row); i++) {
        g_string_append(out, i ? "," : "");
        if (gpu_of(row, i)->percent == GPU_UNKNOWN)
            g_string_append_c(out, '?');
        else
            g_string_append_printf(out, "%d", gpu_of(row, i)->percent);
    }
}

static const char *reason_of(const Node *node)
{
    return node->host->contact == CONTACT_LOST && node->host->reason ? node->host->reason : node->info.reason;
}

static void format_reason(gconstpointer row, G_GNUC_UNUSED const ColumnContext *context, GString *out)
{
    g_autofree char *fault = gpus_fault(((const Node *)row)->host->gpus);
    column_append(out, fault ? fault : reason_of(row));
}

/* clang-format off */
const Column node_columns[] = {
    {"node", "NODE", "its name",
     .width = 16, .searched = TRUE, .format = format_name, .by_text = TRUE},
    {"state", "STATE", "up, down, reboot, or unreachable if ranktop cannot get in",
     .searched = TRUE, .format = format_state, .key = key_state, .tone = tone_state},
    {"scheduler", "SCHEDULER", "the scheduler's own word for its state",
     .width = 10, .priority = 4, .searched = TRUE, .format = format_native_state,
     .by_text = TRUE},
    {"slots", "SLOTS", "how many ranks it has room for",
     .priority = 3, .right = TRUE, .descending = TRUE, .format = format_slots, .key = key_slots},
    {"used", "USED", "slots in use",
     .priority = 3, .right = TRUE, .descending = TRUE, .format = format_used, .key = key_used},
    {"load", "LOAD", "its load average over a minute, and its CPUs",
     .priority = 2, .right = TRUE, .live = TRUE, .descending = TRUE, .format = format_load, .key = key_load,
     .tone = tone_load},
    {"free", "FREE", "memory that programs can still get",
     .priority = 2, .right = TRUE, .live = TRUE, .format = format_free, .key = key_free, .tone = tone_free},
    {"disk", "DISK/s", "read from and written to its own disks",
     .priority = 2, .right = TRUE, .live = TRUE, .descending = TRUE, .format = format_disk, .key = key_disk},
    {"network", "NET/s", "sent and received through its kernel, so without RDMA",
     .priority = 2, .right = TRUE, .live = TRUE, .descending = TRUE, .format = format_network,
     .key = key_network},
    {"way", "WAY", "how ranktop gets in: local, libssh2, ssh or the scheduler's launcher",
     .priority = 1, .needs = DEPTH_RANKS, .searched = TRUE, .format = format_way, .by_text = TRUE,
     .label = "REACHED BY"},
    {"age", "AGE", "time since its agent last answered",
     .priority = 1, .needs = DEPTH_RANKS, .right = TRUE, .live = TRUE, .descending = TRUE,
     .format = format_age, .key = key_age, .tone = tone_age},
    {"gpus", "GPUS", "its GPUs, while it runs ranks that are watched",
     .width = 12, .priority = 3, .needs = DEPTH_RANKS, .descending = TRUE, .searched = TRUE,
     .format = format_gpus, .key = key_gpus},
    {"gpu-use", "GPU%", "how busy each of them is",
     .width = 15, .priority = 2, .needs = DEPTH_RANKS, .descending = TRUE, .format = format_gpu_use,
     .key = key_gpu_use},
    {"properties", "PROPERTIES", "its features",
     .width = 10, .priority = 5, .searched = TRUE, .format = format_properties, .by_text = TRUE},
    {"reason", "REASON", "why it is down or unreachable, or what is wrong with its GPUs",
     .width = 24, .searched = TRUE, .format = format_reason, .by_text = TRUE},
    {NULL},
};
/* clang-format on */
