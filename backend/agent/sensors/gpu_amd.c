#include "backend/agent/sensors/gpu_amd.h"

#define TOPOLOGY "%s/kfd/kfd/topology/nodes/%u"

enum {
    MEGABYTE = 1 << 20,
};

/* The file's text without its last newline, or NULL. */
static char *text_of(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? g_strstrip(text) : NULL;
}

static gint64 number_of(const char *folder, const char *name)
{
    g_autofree char *text = text_of(folder, name);
    gint64 number = 0;
    return text && g_ascii_string_to_signed(text, 10, 0, G_MAXINT64, &number, NULL) ? number : GPU_UNKNOWN;
}

static gint32 megabytes(gint64 bytes)
{
    return bytes == GPU_UNKNOWN ? GPU_UNKNOWN : (gint32)MIN(bytes / MEGABYTE, G_MAXINT32);
}

/* FALSE for a processor, which is such a node too, and for a GPU that the control group hides. */
static gboolean add_device(Gpus *gpus, const char *classes, const char *node, guint index)
{
    static const char key[] = "drm_render_minor ";
    g_autofree char *properties = text_of(node, "properties");
    const char *minor = properties ? strstr(properties, key) : NULL;
    if (!minor || number_of(node, "gpu_id") <= 0)
        return FALSE;
    g_autofree char *device = g_strdup_printf("%s/drm/renderD%" G_GUINT64_FORMAT "/device", classes,
                                              g_ascii_strtoull(minor + strlen(key), NULL, 10));
    g_autofree char *name = text_of(device, "product_name");
    const gint64 percent = number_of(device, "gpu_busy_percent");
    const Gpu gpu = {g_strdup(name && *name ? name : "AMD GPU"), index, (gint32)MIN(percent, 100),
                     megabytes(number_of(device, "mem_info_vram_used")),
                     megabytes(number_of(device, "mem_info_vram_total"))};
    g_array_append_val(gpus->devices, gpu);
    return TRUE;
}

/* A process has a file for every GPU that it could use. */
static void add_users(Gpus *gpus, const char *classes, gint64 gpu_id)
{
    g_autofree char *folder = g_strconcat(classes, "/kfd/kfd/proc", NULL);
    g_autoptr(GDir) processes = g_dir_open(folder, 0, NULL);
    for (const char *name; processes && (name = g_dir_read_name(processes));) {
        g_autofree char *file = g_strdup_printf("%s/vram_%" G_GINT64_FORMAT, name, gpu_id);
        const gint64 bytes = number_of(folder, file);
        gint64 pid = 0;
        if (bytes < MEGABYTE || !g_ascii_string_to_signed(name, 10, 1, G_MAXINT32, &pid, NULL) ||
            gpus->users->len == GPU_USER_LIMIT)
            continue;
        const GpuUser user = {(gint32)pid, .device = gpus->devices->len - 1, .memory_mb = megabytes(bytes)};
        g_array_append_val(gpus->users, user);
    }
}

gboolean gpu_amd_is_present(const char *classes)
{
    g_autofree char *first = g_strdup_printf(TOPOLOGY, classes, 0);
    return g_file_test(first, G_FILE_TEST_IS_DIR);
}

void gpu_amd_read(Gpus *gpus, const char *classes)
{
    for (guint number = 0, index = 0; gpus->devices->len < GPU_LIMIT; number++) {
        g_autofree char *node = g_strdup_printf(TOPOLOGY, classes, number);
        if (!g_file_test(node, G_FILE_TEST_IS_DIR))
            return;
        if (!add_device(gpus, classes, node, index))
            continue;
        add_users(gpus, classes, number_of(node, "gpu_id"));
        index++;
    }
}
