#include "backend/agent/load/node_load.h"

#include "backend/system/proc.h"

#include <unistd.h>

enum {
    BUSY_SECONDS,
    SWAPPED_KB,
    READ_KB,
    WRITTEN_KB,
    RECEIVED_KB,
    SENT_KB,
};

static char *read_file(const char *path)
{
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

static double number_at(const char *text, guint index)
{
    char *rest = (char *)text;
    double number = 0;
    for (guint i = 0; i <= index; i++)
        number = g_ascii_strtod(rest, &rest);
    return number;
}

static double busy_seconds(void)
{
    static const guint busy_columns[] = {0, 1, 2, 5, 6, 7}; /* all but idleness and waiting for I/O */
    g_autofree char *stat = read_file("/proc/stat");
    double ticks = 0;
    for (guint i = 0; i < G_N_ELEMENTS(busy_columns); i++)
        ticks += number_at(stat + strcspn(stat, " "), busy_columns[i]);
    return ticks / (double)sysconf(_SC_CLK_TCK);
}

static void count_traffic(Counters *counters)
{
    enum {
        SENT_COLUMN = 8
    };
    g_autofree char *table = read_file("/proc/net/dev");
    g_auto(GStrv) lines = g_strsplit(table, "\n", -1);
    for (char **line = lines; *line; line++) {
        char *colon = strchr(*line, ':');
        if (!colon)
            continue;
        *colon = '\0';
        /* A bond or bridge counts again what its members carry. */
        g_autofree char *master = g_strdup_printf("/sys/class/net/%s/master", g_strstrip(*line));
        if (g_str_equal(*line, "lo") || access(master, F_OK) == 0)
            continue;
        counters->values[RECEIVED_KB] += number_at(colon + 1, 0) / 1024;
        counters->values[SENT_KB] += number_at(colon + 1, SENT_COLUMN) / 1024;
    }
}

NodeLoad node_load_read(Rates *rates)
{
    g_autofree char *paging = read_file("/proc/vmstat");
    Counters now = {(double)g_get_monotonic_time() / G_USEC_PER_SEC,
                    {[BUSY_SECONDS] = busy_seconds(),
                     [SWAPPED_KB] = proc_figure(paging, "pswpin") * getpagesize() / 1024,
                     [READ_KB] = proc_figure(paging, "pgpgin"),
                     [WRITTEN_KB] = proc_figure(paging, "pgpgout")}};
    count_traffic(&now);
    Counters rate = rates_update(rates, &now);
    if (rates->older.time == 0)
        rate = (Counters){0};
    g_autofree char *average = read_file("/proc/loadavg");
    g_autofree char *memory = read_file("/proc/meminfo");
    return (NodeLoad){.cpus = (double)sysconf(_SC_NPROCESSORS_ONLN),
                      .load = number_at(average, 0),
                      .busy_cpus = rate.values[BUSY_SECONDS],
                      .memory_kb = proc_figure(memory, "MemTotal:"),
                      .free_kb = proc_figure(memory, "MemAvailable:"),
                      .swap_used_kb = proc_figure(memory, "SwapTotal:") - proc_figure(memory, "SwapFree:"),
                      .swap_kb_per_second = rate.values[SWAPPED_KB],
                      .disk_read_kb_per_second = rate.values[READ_KB],
                      .disk_write_kb_per_second = rate.values[WRITTEN_KB],
                      .network_in_kb_per_second = rate.values[RECEIVED_KB],
                      .network_out_kb_per_second = rate.values[SENT_KB]};
}
