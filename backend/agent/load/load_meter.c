#include "backend/agent/load/load_meter.h"

#include "backend/agent/load/control_group.h"
#include "backend/agent/load/node_load.h"
#include "rmgr/launchers/memory_request.h"

#include <unistd.h>

enum {
    FAMILY_LIMIT = 1024, /* processes that are counted for one rank */
};

enum {
    BUSY_SECONDS,
    LACKING_SECONDS,
    PERIODS,
    THROTTLED_PERIODS,
};

struct LoadMeter {
    Rates node;
    GHashTable *ranks; /* pid -> RankMeter */
};

typedef struct {
    guint64 start_time;
    Rates rates;
    Counters rate;
    double lifetime_cpus;
    double age;
    double resident_kb;
    double family_kb;
} RankMeter;

/* The ranks that are bound to one set of CPUs. */
typedef struct {
    double threads;
    RankSet *ranks;
} Binding;

typedef struct {
    GHashTable *before, *after; /* as in LoadMeter */
    GHashTable *pids;           /* of all ranks, which do not count as each other's children */
} Reading;

static GHashTable *rank_meters_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

LoadMeter *load_meter_new(void)
{
    return g_memdup2(&(LoadMeter){.ranks = rank_meters_new()}, sizeof(LoadMeter));
}

void load_meter_free(LoadMeter *meter)
{
    g_hash_table_unref(meter->ranks);
    g_free(meter);
}

static void count_family(const Reading *reading, pid_t pid, RankMeter *rank, Counters *counters)
{
    g_autoptr(GArray) family = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_array_append_val(family, pid);
    rank->resident_kb = rank->family_kb = 0;
    for (guint i = 0; i < MIN(family->len, FAMILY_LIMIT); i++) {
        const pid_t member = g_array_index(family, pid_t, i);
        ProcStat stat;
        if ((i && g_hash_table_contains(reading->pids, GINT_TO_POINTER(member))) ||
            !proc_stat(member, 0, &stat))
            continue;
        rank->family_kb += (double)stat.rss_pages * getpagesize() / 1024;
        rank->resident_kb = i ? rank->resident_kb : rank->family_kb;
        counters->values[BUSY_SECONDS] += (double)(stat.cpu + stat.child_cpu) / (double)sysconf(_SC_CLK_TCK);
        g_autoptr(GArray) threads = proc_list(member, "task");
        for (guint j = 0; j < threads->len; j++)
            counters->values[LACKING_SECONDS] +=
                (double)proc_schedule(member, g_array_index(threads, pid_t, j)).delay / 1e9;
        g_autoptr(GArray) children = proc_children(member);
        g_array_append_vals(family, children->data, children->len);
    }
}

static const RankMeter *measure_rank(const Reading *reading, const ProcessId *process,
                                     const ControlGroup *group)
{
    gpointer key = GINT_TO_POINTER(process->pid);
    RankMeter *rank = g_hash_table_lookup(reading->after, key);
    if (rank)
        return rank;
    const RankMeter *known = g_hash_table_lookup(reading->before, key);
    rank = g_memdup2(known && known->start_time == process->start_time ? known
                                                                       : &(RankMeter){process->start_time},
                     sizeof *rank);
    g_hash_table_insert(reading->after, key, rank);
    struct timespec uptime;
    clock_gettime(CLOCK_BOOTTIME, &uptime);
    const double started = (double)process->start_time / (double)sysconf(_SC_CLK_TCK);
    rank->age = MAX((double)uptime.tv_sec + (double)uptime.tv_nsec / 1e9 - started, 0.01);
    Counters now = {rank->age, {[PERIODS] = group->periods, [THROTTLED_PERIODS] = group->throttled_periods}};
    count_family(reading, process->pid, rank, &now);
    rank->rate = rates_update(&rank->rates, &now);
    rank->lifetime_cpus = (now.values[BUSY_SECONDS] + now.values[LACKING_SECONDS]) / rank->age;
    return rank;
}

static void binding_free(gpointer binding)
{
    rankset_free(((Binding *)binding)->ranks);
    g_free(binding);
}

static void bind_rank(GHashTable *bindings, const RosterRank *rank, double threads)
{
    const char *cpus = rank->subject->sample.cpus ? rank->subject->sample.cpus : "";
    Binding *binding = g_hash_table_lookup(bindings, cpus);
    if (!binding) {
        binding = g_memdup2(&(Binding){.ranks = rankset_new()}, sizeof *binding);
        g_hash_table_insert(bindings, (gpointer)cpus, binding);
    }
    binding->threads += threads;
    rankset_add(binding->ranks, rank->number);
}

static void note_crowding(gpointer cpus, gpointer value, gpointer data)
{
    const Binding *binding = value;
    LaunchLoad *load = data;
    g_autoptr(RankSet) set = rankset_parse(cpus, NULL);
    const double count = set ? rankset_count(set) : 0;
    if (count == 0 ||
        (load->crowded_cpus > 0 && binding->threads / count <= load->crowded_threads / load->crowded_cpus))
        return;
    load->crowded_threads = binding->threads;
    load->crowded_cpus = count;
    rankset_free(load->crowded_ranks);
    load->crowded_ranks = rankset_copy(binding->ranks);
}

static LaunchLoad measure_launch(const Reading *reading, const RosterRank *ranks, guint count)
{
    LaunchLoad load = {.key = g_strdup(ranks->key), .ranks = count, .crowded_ranks = rankset_new()};
    g_autofree char *membership = proc_read(ranks->subject->sample.process.pid, 0, "cgroup", NULL);
    const ControlGroup group = control_group_read("/sys/fs/cgroup", membership);
    g_autoptr(GHashTable) bindings = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, binding_free);
    double family_kb = 0;
    for (guint i = 0; i < count; i++) {
        const RankMeter *rank = measure_rank(reading, &ranks[i].subject->sample.process, &group);
        const double *rate = rank->rate.values;
        load.age = i ? MIN(load.age, rank->age) : rank->age;
        load.busy_cpus += rate[BUSY_SECONDS];
        load.lacking_cpus += rate[LACKING_SECONDS];
        load.lifetime_cpus += rank->lifetime_cpus;
        load.resident_kb += rank->resident_kb;
        load.throttled = rate[PERIODS] > 0 ? rate[THROTTLED_PERIODS] / rate[PERIODS] : 0;
        family_kb += rank->family_kb;
        bind_rank(bindings, &ranks[i], rate[BUSY_SECONDS] + rate[LACKING_SECONDS]);
    }
    g_hash_table_foreach(bindings, note_crowding, &load);
    load.requested_kb = (double)memory_request_of(&ranks->subject->entry->process);
    if (group.of_a_job || 2 * family_kb >= group.memory_kb) {
        load.group_kb = group.memory_kb;
        load.group_limit_kb = group.memory_limit_kb;
    }
    return load;
}

GArray *load_meter_read(LoadMeter *meter, const Roster *roster, NodeLoad *node)
{
    *node = node_load_read(&meter->node);
    g_autoptr(GArray) listed = roster_list(roster);
    const RosterRank *ranks = (const RosterRank *)(gconstpointer)listed->data;
    g_autoptr(GHashTable) before = meter->ranks;
    g_autoptr(GHashTable) pids = g_hash_table_new(NULL, NULL);
    const Reading reading = {before, meter->ranks = rank_meters_new(), pids};
    for (guint i = 0; i < listed->len; i++)
        g_hash_table_add(pids, GINT_TO_POINTER(ranks[i].subject->sample.process.pid));
    GArray *loads = launch_loads_new();
    for (guint first = 0, end = 0; first < listed->len; first = end) {
        while (end < listed->len && ranks[end].key == ranks[first].key)
            end++;
        const LaunchLoad load = measure_launch(&reading, ranks + first, end - first);
        g_array_append_val(loads, load);
    }
    return loads;
}
