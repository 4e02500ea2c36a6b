#include "backend/protocol/encoder.h"
#include "backend/protocol/gpu_encoder.h"
#include "backend/protocol/group_json.h"
#include "backend/protocol/profile_encoder.h"
#include "backend/protocol/usage_json.h"
#include "backend/snapshot/fields.h"
#include "backend/snapshot/nccl_record.h"
#include "backend/snapshot/snapshot.h"

enum {
    RANKS_PER_LINE = 256, /* a reader holds one line's JSON tree at a time */
};

typedef struct {
    JsonWriter json;
    Encoder *encoder;
    gboolean reveal;
} Writer;

static void begin_record(JsonWriter *json, const char *type, const Field *fields, gconstpointer record)
{
    json_object_begin(json, NULL);
    json_string(json, "type", type);
    if (fields)
        fields_write(json, fields, record);
}

static void end_record(JsonWriter *json)
{
    json_object_end(json);
    json_end_line(json);
}

static void write_texts(JsonWriter *json, const char *key, const GPtrArray *texts)
{
    json_array_begin(json, key);
    for (guint i = 0; i < texts->len; i++)
        json_string(json, NULL, texts->pdata[i]);
    json_array_end(json);
}

static void write_host(JsonWriter *json, const Host *host, const Node *node)
{
    begin_record(json, "host", host_fields, host);
    json_string(json, "name", host->name);
    json_string(json, "way", host->way);
    if (host->load.measured_at > 0)
        encode_loads(json, &host->load, NULL);
    encode_gpus(json, host->gpus);
    if (node) {
        json_object_begin(json, "node");
        fields_write(json, node_fields, &node->info);
        json_object_end(json);
    }
    end_record(json);
}

static void write_detail(Writer *writer, const RankDetail *detail)
{
    RankDetail kept = *detail;
    g_auto(GStrv) names = g_strdupv(detail->environment);
    if (!writer->reveal) {
        for (char **variable = names; *variable; variable++) {
            char *name = g_strdup_printf("%.*s=(not saved)", (int)strcspn(*variable, "="), *variable);
            g_free(*variable);
            *variable = name;
        }
        kept.environment = names;
        kept.revealed = FALSE;
    }
    json_object_begin(&writer->json, NULL);
    encode_detail(&writer->json, &kept);
    json_object_end(&writer->json);
}

static void write_rank(Writer *writer, const Rank *rank)
{
    JsonWriter *json = &writer->json;
    json_array_begin(json, NULL);
    json_integer(json, NULL, rank->number);
    json_string(json, NULL, rank->host->name);
    json_integer(json, NULL, rank->pid);
    json_string(json, NULL, rank->program);
    json_string(json, NULL, rank->cpus);
    json_integer(json, NULL, rank->cpu_percent);
    json_integer(json, NULL, rank->rss_kb);
    json_integer(json, NULL, rank->thread_count);
    json_array_begin(json, NULL);
    for (guint i = 0; i < CPU_HISTORY_LENGTH; i++)
        json_integer(json, NULL, rank->cpu_history[i]);
    json_array_end(json);
    encode_look(writer->encoder, json, &rank->look);
    encode_threads(writer->encoder, json, NULL, rank->threads);
    if (rank->detail)
        write_detail(writer, rank->detail);
    json_array_end(json);
}

static void write_ranks(Writer *writer, const GPtrArray *ranks)
{
    for (guint first = 0; first < ranks->len; first += RANKS_PER_LINE) {
        begin_record(&writer->json, "ranks", NULL, NULL);
        json_array_begin(&writer->json, "rows");
        for (guint i = first; i < MIN(ranks->len, first + RANKS_PER_LINE); i++)
            if (ranks->pdata[i])
                write_rank(writer, ranks->pdata[i]);
        json_array_end(&writer->json);
        encode_new_stacks(writer->encoder, &writer->json);
        end_record(&writer->json);
    }
}

/* Neighbours that share a state share a record. */
static void write_mpi_states(JsonWriter *json, const Step *step)
{
    for (guint first = 0, end = 1; first < step->ranks->len; first = end++) {
        const MpiState *state = step_rank(step, first) ? step_rank(step, first)->look.mpi : NULL;
        if (!state)
            continue;
        while (step_rank(step, end) && step_rank(step, end)->look.mpi == state)
            end++;
        begin_record(json, "mpi", NULL, NULL);
        json_integer(json, "first", first);
        json_integer(json, "count", end - first);
        encode_mpi_state(json, "state", state);
        end_record(json);
    }
}

static void write_group_states(JsonWriter *json, const Step *step)
{
    for (guint number = 0; number < step->ranks->len; number++) {
        const Rank *rank = step_rank(step, number);
        if (!rank || !rank->look.groups)
            continue;
        begin_record(json, "groups", NULL, NULL);
        json_integer(json, "rank", number);
        encode_group_state(json, "state", rank->look.groups);
        end_record(json);
    }
}

static void write_profile(JsonWriter *json, const Step *step)
{
    g_autoptr(GPtrArray) parts = step->job->profile ? profile_parts(step->job->profile, step) : NULL;
    for (guint i = 0; parts && i < parts->len; i++) {
        begin_record(json, "profile", NULL, NULL);
        json_string(json, "node", ((const NodeProfile *)parts->pdata[i])->host->name);
        encode_node_profile(json, parts->pdata[i]);
        end_record(json);
    }
}

static void write_step(Writer *writer, const Step *step)
{
    JsonWriter *json = &writer->json;
    begin_record(json, "step", step_fields, step);
    write_texts(json, "disagreements", step->disagreements);
    nccl_record_write(json, step->nccl);
    end_record(json);
    write_ranks(writer, step->ranks);
    write_ranks(writer, step->duplicates);
    write_mpi_states(json, step);
    write_group_states(json, step);
    write_profile(json, step);
    if (!step->verdict)
        return;
    begin_record(json, "verdict", verdict_fields, step->verdict);
    json_string_take(json, "suspects", rankset_format(step->verdict->suspects));
    write_texts(json, "evidence", step->verdict->evidence);
    end_record(json);
}

static void write_usage(JsonWriter *json, const Job *job)
{
    begin_record(json, "usage", NULL, NULL);
    json_integer(json, "cpus", job->info.cpus);
    json_integer(json, "requested_kb", (gint64)job->info.memory_kb);
    json_integer(json, "ends_by", job->info.ends_by);
    encode_figures(json, job_usage_figures, &job->usage);
    encode_findings(json, job->findings);
    end_record(json);
}

static void write_history(JsonWriter *json, const Model *model, const Job *job, const GString *log)
{
    for (const GList *event = model->events.head; event; event = event->next) {
        if (!event_concerns(event->data, job))
            continue;
        begin_record(json, "event", event_fields, event->data);
        end_record(json);
    }
    for (guint i = 0; i < model->problems->len; i++) {
        begin_record(json, "problem", problem_fields, model->problems->pdata[i]);
        end_record(json);
    }
    if (log) {
        begin_record(json, "log", NULL, NULL);
        json_string_take(json, "text", g_utf8_make_valid(log->str, (gssize)log->len));
        end_record(json);
    }
}

static GString *format(const Model *model, const Job *job, const GString *log, gboolean reveal)
{
    g_autoptr(Encoder) encoder = encoder_new();
    Writer writer = {{.out = g_string_new(NULL)}, encoder, reveal};
    JsonWriter *json = &writer.json;
    Model frozen = *model;
    frozen.saved_at = model_wall_time(model);
    frozen.frozen_clock = model_now(model);
    begin_record(json, SNAPSHOT_FORMAT, NULL, NULL);
    json_integer(json, "version", SNAPSHOT_VERSION);
    json_string(json, "written_by", RANKTOP_VERSION);
    fields_write(json, model_fields, &frozen);
    end_record(json);

    begin_record(json, "universe", universe_fields, job->universe);
    end_record(json);
    begin_record(json, "job", job_fields, &job->info);
    json_strings(json, "aliases", (const char *const *)job->info.aliases);
    end_record(json);
    for (guint i = 0; i < job->hosts->len; i++)
        write_host(json, job->hosts->pdata[i],
                   g_hash_table_lookup(job->universe->nodes_by_host, job->hosts->pdata[i]));
    g_autoptr(GPtrArray) steps = job_current_steps(job);
    for (guint i = 0; i < steps->len; i++)
        write_step(&writer, steps->pdata[i]);
    write_usage(json, job);
    write_history(json, model, job, log);
    begin_record(json, "end", NULL, NULL);
    end_record(json);
    return json->out;
}

GString *snapshot_format(const Model *model, const Job *job, const GString *log)
{
    return format(model, job, log, FALSE);
}

GString *snapshot_format_revealing(const Model *model, const Job *job, const GString *log)
{
    return format(model, job, log, TRUE);
}
