#include "rmgr/base/listing.h"

static void placement_clear(gpointer placement)
{
    g_free(((Placement *)placement)->host);
}

void job_info_place(JobInfo *info, guint rank, const char *host, gint32 pid)
{
    if (!info->placements) {
        info->placements = g_array_new(FALSE, FALSE, sizeof(Placement));
        g_array_set_clear_func(info->placements, placement_clear);
    }
    const Placement placement = {.rank = rank, .host = g_strdup(host), .pid = pid};
    g_array_append_val(info->placements, placement);
}

void job_info_clear(JobInfo *info)
{
    char *strings[] = {info->id,           info->name,        info->user,    info->queue,
                       info->native_state, info->reason,      info->nodes,   info->array,
                       info->leader,       info->output_path, info->cluster, info->spool_path};
    for (gsize i = 0; i < G_N_ELEMENTS(strings); i++)
        g_free(strings[i]);
    g_free(info->error_path);
    g_strfreev(info->aliases);
    g_clear_pointer(&info->placements, g_array_unref);
    *info = (JobInfo){0};
}

static void step_info_clear(StepInfo *info)
{
    g_free(info->job);
    g_free(info->id);
    g_free(info->name);
    g_free(info->nodes);
}

void node_info_clear(NodeInfo *info)
{
    g_free(info->name);
    g_free(info->native_state);
    g_free(info->reason);
    g_free(info->properties);
    *info = (NodeInfo){0};
}

static GArray *records_new(guint size, GDestroyNotify clear)
{
    GArray *records = g_array_new(FALSE, TRUE, size);
    g_array_set_clear_func(records, clear);
    return records;
}

GArray *node_infos_new(void)
{
    return records_new(sizeof(NodeInfo), (GDestroyNotify)node_info_clear);
}

Listing *listing_new(void)
{
    Listing *listing = g_new0(Listing, 1);
    listing->jobs = records_new(sizeof(JobInfo), (GDestroyNotify)job_info_clear);
    listing->steps = records_new(sizeof(StepInfo), (GDestroyNotify)step_info_clear);
    listing->nodes = node_infos_new();
    return listing;
}

void listing_free(Listing *listing)
{
    if (!listing)
        return;
    g_free(listing->name);
    g_free(listing->host);
    g_free(listing->note);
    g_array_unref(listing->jobs);
    g_array_unref(listing->steps);
    g_array_unref(listing->nodes);
    g_free(listing);
}
