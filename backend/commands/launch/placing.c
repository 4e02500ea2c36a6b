/* The second and third stages: the nodes, and which rank goes on which. */
#include "backend/commands/launch/stages.h"
#include "backend/system/named_hosts.h"
#include "backend/system/subprocess.h"
#include "backend/system/typed_file.h"
#include "rmgr/base/error.h"
#include "rmgr/schedulers/fields.h"

enum {
    MAP_FILE_LIMIT = 64 << 20,
};

/* NULL without an error outside any allocation. */
static GArray *enclosing_allocation(Staging *staging, GError **error)
{
    const char *only = staging->settings->rmgr;
    for (const Scheduler *const *each = schedulers_all(); *each; each++) {
        if (!(*each)->allocation || (only && *each != scheduler_find(only)))
            continue;
        g_autoptr(GError) cause = NULL;
        GArray *nodes = (*each)->allocation(staging->io, &cause);
        if (cause)
            g_propagate_error(error, g_error_copy(cause));
        if (nodes || cause) {
            staging->scheduler = (*each)->name;
            return nodes;
        }
    }
    return NULL;
}

gboolean stage_alloc(Staging *staging, GError **error)
{
    const Settings *settings = staging->settings;
    staging->nodes = named_hosts_read(settings, error);
    if (!staging->nodes)
        return FALSE;
    const gboolean named = staging->nodes->len > 0;
    g_autoptr(GArray) allocation = enclosing_allocation(staging, named ? NULL : error);
    if (named) {
        staging->source = settings->hostfile ? settings->hostfile : "--hosts";
    } else if (staging->scheduler) {
        staging->source = staging->scheduler;
        g_array_unref(staging->nodes);
        staging->nodes = g_steal_pointer(&allocation);
    } else {
        staging->source = "this machine";
        g_array_append_vals(staging->nodes,
                            &(NodeInfo){.name = g_strdup(g_get_host_name()), .slots = g_get_num_processors()},
                            1);
    }
    return staging->nodes != NULL;
}

static MapRoom room_of(const Staging *staging)
{
    return (MapRoom){staging->nodes, staging_size(staging), staging->wishes->oversubscribe};
}

static gboolean take_map(Staging *staging, GArray *map)
{
    g_clear_pointer(&staging->map, g_array_unref);
    staging->map = map;
    return map != NULL;
}

static gboolean stage_map_from(Staging *staging, const char *path, GError **error)
{
    const MapRoom room = room_of(staging);
    g_autofree char *text = typed_file_read(path, MAP_FILE_LIMIT, error);
    return text && take_map(staging, rank_map_parse(&room, text, path, error));
}

gboolean stage_map(Staging *staging, GError **error)
{
    const LaunchWishes *wishes = staging->wishes;
    if (wishes->map_file && wishes->map_by)
        return fail(error, RANKTOP_ERROR_USAGE, "give either --map or --map-by, not both");
    if (wishes->map_file)
        return stage_map_from(staging, wishes->map_file, error);
    g_autofree char *policy = g_strstrip(g_ascii_strdown(wishes->map_by ? wishes->map_by : "slot", -1));
    if (!g_strv_contains(WORDS("slot", "node"), policy))
        return fail(error, RANKTOP_ERROR_USAGE, "--map-by takes slot or node, not '%s'", wishes->map_by);
    const MapRoom room = room_of(staging);
    return take_map(staging,
                    rank_map_make(&room, strcmp(policy, "node") == 0 ? MAP_BY_NODE : MAP_BY_SLOT, error));
}

gboolean stage_map_edit(Staging *staging, const char *path, GError **error)
{
    /* The variable holds a command line, as for git and crontab; the path is never part of its text. */
    const char *const argv[] = {"/bin/sh", "-c", "eval \"${EDITOR:-${VISUAL:-vi}}\" '\"$1\"'",
                                "sh",      path, NULL};
    const pid_t editor = subprocess_start(&(Subprocess){argv}, error);
    if (!editor)
        return FALSE;
    if (subprocess_reap(editor, 0) != 0)
        return fail(error, RANKTOP_ERROR_FAILED, "the editor failed, so nothing was started; check $EDITOR");
    return stage_map_from(staging, path, error);
}
