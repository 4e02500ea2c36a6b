#include "backend/agent/load/control_group.h"

#include "backend/system/proc.h"

/* Version 1 writes "no limit" as the largest number. */
static const double NO_LIMIT_KB = 1e15;

typedef struct {
    const char *limit, *anonymous, *shared;
} MemoryNames;

static char *read_file(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    return text;
}

static void read_memory(ControlGroup *group, const char *folder, const char *path, const MemoryNames *names)
{
    g_autofree char *limit_text = read_file(folder, names->limit);
    const double limit = limit_text ? g_ascii_strtod(limit_text, NULL) / 1024 : 0;
    if (limit <= 0 || limit >= NO_LIMIT_KB)
        return;
    g_autofree char *stat = read_file(folder, "memory.stat");
    const double used = (proc_figure(stat, names->anonymous) + proc_figure(stat, names->shared)) / 1024;
    if (group->memory_limit_kb > 0 && limit - used >= group->memory_limit_kb - group->memory_kb)
        return;
    group->memory_kb = used;
    group->memory_limit_kb = limit;
    group->of_a_job = strstr(path, "/job") != NULL;
}

static void read_quota(ControlGroup *group, const char *folder)
{
    g_autofree char *stat = group->periods > 0 ? NULL : read_file(folder, "cpu.stat");
    if (!stat)
        return;
    group->periods = proc_figure(stat, "nr_periods");
    group->throttled_periods = proc_figure(stat, "nr_throttled");
}

/* `controllers` is empty for version 2. */
static void read_hierarchy(ControlGroup *group, const char *mount, const char *controllers, char *path)
{
    static const MemoryNames version_1 = {"memory.limit_in_bytes", "total_rss", "total_shmem"};
    static const MemoryNames version_2 = {"memory.max", "anon", "shmem"};
    g_auto(GStrv) names = g_strsplit(controllers, ",", -1);
    const gboolean memory = !*names || g_strv_contains((const char *const *)names, "memory");
    const gboolean cpu = !*names || g_strv_contains((const char *const *)names, "cpu");
    for (char *end = path + strlen(path); end && (memory || cpu); end = strrchr(path, '/')) {
        *end = '\0';
        g_autofree char *folder = g_build_filename(mount, controllers, path, NULL);
        if (memory)
            read_memory(group, folder, path, *names ? &version_1 : &version_2);
        if (cpu)
            read_quota(group, folder);
    }
}

ControlGroup control_group_read(const char *mount, const char *membership)
{
    ControlGroup group = {0};
    g_auto(GStrv) lines = g_strsplit(membership ? membership : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) == 3 && !strstr(fields[2], "/.."))
            read_hierarchy(&group, mount, fields[1], fields[2]);
    }
    return group;
}
