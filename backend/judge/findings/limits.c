/* The limits that will end a job. */
#include "backend/judge/findings/job_usage.h"
#include "backend/judge/findings/rules.h"
#include "rmgr/base/text.h"

#include <math.h>

enum {
    FORECAST_REACH = 100, /* growth is carried forward at most so many times as long as it was seen */
    WARNING_SECONDS = 1800,
};

static const double NEARLY_FULL = 0.9;
static const double LAST_PART = 0.1; /* of the time limit */

/* A forecast is no more exact than this. */
static char *roughly(double seconds)
{
    if (seconds < 90)
        return g_strdup_printf("%.0f s", MAX(5 * round(seconds / 5), 5));
    return seconds < 90 * 60 ? g_strdup_printf("%.0f min", seconds / 60)
                             : g_strdup_printf("%.0f h", seconds / 3600);
}

void find_memory_limit(const FindingSearch *search)
{
    const JobUsage *usage = &search->job->usage;
    const gint64 ends_by = search->job->info.ends_by;
    const double room = usage->memory_limit_kb - usage->memory_kb;
    const double seconds = usage->memory_kb_per_second > 0 ? room / usage->memory_kb_per_second : G_MAXDOUBLE;
    const gboolean runs_out = room > 0 && seconds <= FORECAST_REACH * usage->growth_seconds &&
                              (!ends_by || seconds < (double)(ends_by - search->wall_time));
    if (usage->memory_limit_kb == 0 || (!runs_out && usage->memory_kb < NEARLY_FULL * usage->memory_limit_kb))
        return;
    g_autoptr(GArray) nodes = job_node_usages(search->job);
    const NodeUsage *node = node_usages_fullest(nodes);
    if (!node)
        return;
    g_autofree char *used = text_kilobytes((guint64)usage->memory_kb);
    g_autofree char *limit = text_kilobytes((guint64)usage->memory_limit_kb);
    g_autofree char *when = runs_out ? roughly(seconds) : NULL;
    if (runs_out)
        findings_add(search->findings, search->kind,
                     "the job holds %s of memory on %s, and at this rate will reach %s in about %s; look for "
                     "a leak, or ask for more memory",
                     used, node->host->name, limit, when);
    else
        findings_add(search->findings, search->kind,
                     "the job holds %s of memory on %s, %.0f%% of its %s; ask for more memory, or spread it "
                     "over more nodes",
                     used, node->host->name, 100 * usage->memory_kb / usage->memory_limit_kb, limit);
}

void find_time_limit(const FindingSearch *search)
{
    const JobInfo *info = &search->job->info;
    const double limit = (double)(info->ends_by - info->started_at);
    const double left = (double)MAX(info->ends_by - search->wall_time, 0);
    if (!info->ends_by || !info->started_at || left > MIN(LAST_PART * limit, WARNING_SECONDS))
        return;
    g_autofree char *left_text = text_duration(left);
    g_autofree char *limit_text = text_duration(limit);
    if (left == 0) {
        findings_add(search->findings, search->kind,
                     "the job has used all of its %s, and may be ended at any moment", limit_text);
        return;
    }
    findings_add(search->findings, search->kind,
                 "%s of the job's %s are left; have it write a checkpoint, or ask the site for more time",
                 left_text, limit_text);
}
