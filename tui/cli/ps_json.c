#include "backend/protocol/gpu_encoder.h"
#include "rmgr/base/text.h"
#include "tui/cli/output.h"
#include "tui/cli/ps.h"

static void write_share(JsonWriter *json, const Rank *rank)
{
    const Gpus *gpus = rank_state_ended(rank_state(rank)) ? NULL : rank->host->gpus;
    const GpuShare share = gpus_share_of(gpus, rank->pid);
    if (!share.main)
        return;
    json_string_take(json, "gpus", gpus_indexes_of(gpus, rank->pid));
    encode_figure(json, "gpu_percent", share.main->percent);
    encode_figure(json, "gpu_memory_mb", share.memory_mb);
}

static void write_rank(JsonWriter *json, const Rank *rank)
{
    json_object_begin(json, NULL);
    json_integer(json, "rank", rank->number);
    json_string(json, "step", rank->step->id);
    json_string(json, "node", rank->host->name);
    json_integer(json, "pid", rank->pid);
    json_string(json, "program", rank->program);
    json_string(json, "state", rank_state_name(rank_state(rank)));
    json_integer(json, "cpu_percent", rank->cpu_percent);
    json_integer(json, "rss_kb", rank->rss_kb);
    json_integer(json, "threads", rank->thread_count);
    json_string(json, "cpus", rank->cpus);
    write_share(json, rank);
    json_object_end(json);
    output_flush_if_full(json->out);
}

static void write_steps(JsonWriter *json, const Job *job)
{
    json_array_begin(json, "steps");
    for (guint i = 0; i < job->steps->len; i++) {
        const Step *step = job->steps->pdata[i];
        if (step_is_script(step) && !step_live_ranks(step))
            continue;
        json_object_begin(json, NULL);
        json_string(json, "id", step->id);
        json_string(json, "name", step->name);
        json_string(json, "launcher", step->launcher);
        json_integer(json, "size", step->size);
        json_object_end(json);
    }
    json_array_end(json);
}

static void write_job(JsonWriter *json, const PsScope *scope, const Job *job)
{
    const JobInfo *info = &job->info;
    json_object_begin(json, NULL);
    json_string(json, "id", info->id);
    json_string(json, "name", info->name ? info->name : "");
    json_string(json, "user", info->user);
    json_string(json, "state", job_state_name(info->state));
    json_string(json, "native_state", info->native_state);
    json_string(json, "reason", info->reason);
    json_string(json, "queue", info->queue);
    json_string(json, "array", info->array);
    json_string_take(json, "started", info->started_at ? text_utc_time(info->started_at) : NULL);
    json_integer(json, "size", job_size(job));
    json_string(json, "nodes", info->nodes ? info->nodes : "");
    write_steps(json, job);
    json_array_begin(json, "ranks");
    g_autoptr(GPtrArray) ranks = ps_ranks(scope, job);
    for (guint i = 0; i < ranks->len; i++)
        write_rank(json, ranks->pdata[i]);
    json_array_end(json);
    json_object_end(json);
    output_flush_if_full(json->out);
}

static void write_gpus(JsonWriter *json, const Gpus *gpus)
{
    json_array_begin(json, "gpus");
    for (guint i = 0; i < gpus->devices->len; i++) {
        const Gpu *gpu = &g_array_index(gpus->devices, Gpu, i);
        json_object_begin(json, NULL);
        json_integer(json, "index", gpu->index);
        json_string(json, "name", gpu->name);
        encode_figure(json, "percent", gpu->percent);
        encode_figure(json, "used_mb", gpu->used_mb);
        encode_figure(json, "total_mb", gpu->total_mb);
        json_object_end(json);
    }
    json_array_end(json);
    json_string_take(json, "gpu_fault", gpus_fault(gpus));
}

static void write_node(JsonWriter *json, const Node *node)
{
    json_object_begin(json, NULL);
    json_string(json, "name", node->info.name);
    json_string(json, "state", node_state_name(node_state(node)));
    json_integer(json, "slots", node->info.slots);
    json_integer(json, "slots_in_use", node->info.slots_in_use);
    json_string(json, "native_state", node->info.native_state);
    json_string(json, "reason", node->host->reason ? node->host->reason : node->info.reason);
    json_string(json, "properties", node->info.properties);
    json_string(json, "transport", node->host->way);
    if (node->host->gpus)
        write_gpus(json, node->host->gpus);
    json_object_end(json);
    output_flush_if_full(json->out);
}

static void write_universe(JsonWriter *json, const PsScope *scope, const Universe *universe)
{
    json_object_begin(json, NULL);
    json_string(json, "name", universe->name);
    json_string(json, "rmgr", universe->rmgr);
    json_string(json, "host", universe->host);
    json_string(json, "user", universe->user);
    json_string(json, "state", universe_state_name(universe->state));
    json_string(json, "note", universe->note);
    json_array_begin(json, "nodes");
    for (guint i = 0; i < universe->nodes->len; i++)
        write_node(json, universe->nodes->pdata[i]);
    json_array_end(json);
    json_array_begin(json, "jobs");
    g_autoptr(GPtrArray) jobs = ps_jobs(scope, universe);
    for (guint i = 0; i < jobs->len; i++)
        write_job(json, scope, jobs->pdata[i]);
    json_array_end(json);
    json_object_end(json);
}

void ps_print_json(const PsScope *scope)
{
    g_autoptr(GString) out = g_string_new(NULL);
    JsonWriter json = {.out = out};
    output_json_begin(&json);
    json_array_begin(&json, "universes");
    for (guint i = 0; i < scope->universes->len; i++)
        write_universe(&json, scope, scope->universes->pdata[i]);
    json_array_end(&json);
    output_json_end(&json, scope->model);
}
