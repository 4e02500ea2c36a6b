#include "backend/protocol/usage_json.h"

/* clang-format off */
#define FIGURE(Type, member) {#member, G_STRUCT_OFFSET(Type, member)}
/* clang-format on */

const Figure node_load_figures[] = {
    FIGURE(NodeLoad, measured_at),
    FIGURE(NodeLoad, cpus),
    FIGURE(NodeLoad, load),
    FIGURE(NodeLoad, busy_cpus),
    FIGURE(NodeLoad, memory_kb),
    FIGURE(NodeLoad, free_kb),
    FIGURE(NodeLoad, swap_used_kb),
    FIGURE(NodeLoad, swap_kb_per_second),
    FIGURE(NodeLoad, disk_read_kb_per_second),
    FIGURE(NodeLoad, disk_write_kb_per_second),
    FIGURE(NodeLoad, network_in_kb_per_second),
    FIGURE(NodeLoad, network_out_kb_per_second),
    {0},
};

const Figure launch_load_figures[] = {
    FIGURE(LaunchLoad, ranks),
    FIGURE(LaunchLoad, age),
    FIGURE(LaunchLoad, busy_cpus),
    FIGURE(LaunchLoad, lacking_cpus),
    FIGURE(LaunchLoad, lifetime_cpus),
    FIGURE(LaunchLoad, resident_kb),
    FIGURE(LaunchLoad, requested_kb),
    FIGURE(LaunchLoad, group_kb),
    FIGURE(LaunchLoad, group_limit_kb),
    FIGURE(LaunchLoad, throttled),
    FIGURE(LaunchLoad, crowded_threads),
    FIGURE(LaunchLoad, crowded_cpus),
    {0},
};

const Figure job_usage_figures[] = {
    FIGURE(JobUsage, measured_at),
    FIGURE(JobUsage, busy_cpus),
    FIGURE(JobUsage, memory_kb),
    FIGURE(JobUsage, memory_limit_kb),
    FIGURE(JobUsage, memory_kb_per_second),
    FIGURE(JobUsage, growth_seconds),
    FIGURE(JobUsage, looks),
    FIGURE(JobUsage, waiting),
    {0},
};

void encode_figures(JsonWriter *json, const Figure *figures, gconstpointer record)
{
    for (; figures->key; figures++)
        if (G_STRUCT_MEMBER(double, record, figures->offset) > 0)
            json_number(json, figures->key, G_STRUCT_MEMBER(double, record, figures->offset));
}

void encode_loads(JsonWriter *json, const NodeLoad *node, const GArray *launches)
{
    json_object_begin(json, "load");
    encode_figures(json, node_load_figures, node);
    json_object_end(json);
    json_array_begin(json, "launches");
    for (guint i = 0; launches && i < launches->len; i++) {
        const LaunchLoad *launch = &g_array_index(launches, LaunchLoad, i);
        json_object_begin(json, NULL);
        json_string(json, "key", launch->key);
        json_string_take(json, "crowded_ranks", rankset_format(launch->crowded_ranks));
        encode_figures(json, launch_load_figures, launch);
        json_object_end(json);
    }
    json_array_end(json);
}

void encode_findings(JsonWriter *json, const GPtrArray *findings)
{
    json_array_begin(json, "findings");
    for (guint i = 0; findings && i < findings->len; i++) {
        const Finding *finding = findings->pdata[i];
        json_object_begin(json, NULL);
        json_string(json, "kind", finding->kind);
        json_string(json, "step", finding->step);
        json_string_take(json, "ranks", rankset_format(finding->ranks));
        json_string(json, "message", finding->message);
        json_object_end(json);
    }
    json_array_end(json);
}
