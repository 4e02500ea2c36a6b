#include "backend/judge/wait_graph.h"
#include "backend/protocol/gpu_decoder.h"
#include "backend/protocol/group_json.h"
#include "backend/protocol/profile_decoder.h"
#include "backend/protocol/usage_decoder.h"
#include "backend/snapshot/fields.h"
#include "backend/snapshot/nccl_record.h"
#include "backend/snapshot/snapshot.h"
#include "rmgr/base/error.h"

typedef struct {
    Decoder *decoder;
    Model *model;
    Universe *universe;
    Job *job;
    Step *step;
    guint64 declared_ranks; /* over all steps */
    gboolean has_waits;     /* since the last verdict */
    gboolean ended;
} Reader;

static void read_universe(Reader *reader, const cJSON *record)
{
    reader->universe = model_add_universe(reader->model, "", "");
    fields_read(reader->decoder, record, universe_fields, reader->universe);
}

static void read_job(Reader *reader, const cJSON *record)
{
    JobInfo info = {.aliases = decode_texts(reader->decoder, json_member(record, "aliases"))};
    fields_read(reader->decoder, record, job_fields, &info);
    reader->job = universe_put_job(reader->universe, &info);
}

static void read_host(Reader *reader, const cJSON *record)
{
    Decoder *decoder = reader->decoder;
    Host *host = model_host(reader->model, decode_text(decoder, json_member(record, "name")));
    fields_read(decoder, record, host_fields, host);
    decoder->faulty |= host->contact == CONTACT_LOST && !host->reason;
    host->way = g_intern_string(decode_optional_text(decoder, json_member(record, "way")));
    decode_figures(decoder, json_member(record, "load"), node_load_figures, &host->load);
    gpus_free(host->gpus);
    host->gpus = decode_gpus(decoder, record);
    job_add_host(reader->job, host);
    const cJSON *node = json_member(record, "node");
    if (node)
        fields_read(decoder, node, node_fields, &universe_node(reader->job->universe, host)->info);
}

static void read_texts(Decoder *decoder, const cJSON *array, GPtrArray *texts)
{
    for (const cJSON *item = decode_row(decoder, array); item; item = item->next)
        g_ptr_array_add(texts, g_strdup(decode_text(decoder, item)));
}

static void read_step(Reader *reader, const cJSON *record)
{
    reader->step = job_add_step(reader->job, "");
    fields_read(reader->decoder, record, step_fields, reader->step);
    read_texts(reader->decoder, json_member(record, "disagreements"), reader->step->disagreements);
    reader->step->nccl = nccl_record_read(reader->decoder, record);
    if (reader->step->nccl)
        nccl_status_make_groups(reader->step->nccl, reader->step->size);
    reader->declared_ranks += reader->step->size;
    reader->decoder->faulty |= reader->declared_ranks > 2ULL * RANK_LIMIT;
}

static void read_rank(Reader *reader, const cJSON *field)
{
    Decoder *decoder = reader->decoder;
    const guint number = decode_count(decoder, json_next(&field), MAX(reader->step->size, 1) - 1);
    Rank *rank = step_add_rank(reader->step, number,
                               model_host(reader->model, decode_text(decoder, json_next(&field))));
    rank->pid = (gint32)decode_count(decoder, json_next(&field), G_MAXINT32);
    interned_set(&rank->program, decode_optional_text(decoder, json_next(&field)));
    interned_set(&rank->cpus, decode_optional_text(decoder, json_next(&field)));
    rank->cpu_percent = (guint16)decode_count(decoder, json_next(&field), G_MAXUINT16);
    rank->rss_kb = decode_count(decoder, json_next(&field), G_MAXUINT32);
    rank->thread_count = (guint16)decode_count(decoder, json_next(&field), G_MAXUINT16);
    const cJSON *history = decode_row(decoder, json_next(&field));
    for (guint i = 0; i < CPU_HISTORY_LENGTH; i++)
        rank->cpu_history[i] = (guint8)decode_count(decoder, json_next(&history), 100);
    Look look = {0};
    decode_look(decoder, &field, &look);
    rank_set_look(rank, &look);
    look_clear(&look);
    g_autoptr(GArray) threads = decode_threads(decoder, json_next(&field));
    rank->threads = threads->len ? g_steal_pointer(&threads) : NULL;
    rank->detail = field ? decode_detail(decoder, field) : NULL;
}

static void read_ranks(Reader *reader, const cJSON *record)
{
    Decoder *decoder = reader->decoder;
    decode_stacks(decoder, record);
    for (const cJSON *row = decode_row(decoder, json_member(record, "rows")); row && !decoder->faulty;
         row = row->next)
        read_rank(reader, decode_row(decoder, row));
}

static void read_mpi_state(Reader *reader, const cJSON *record)
{
    Decoder *decoder = reader->decoder;
    const guint first = decode_count(decoder, json_member(record, "first"), RANK_LIMIT);
    const guint count = decode_count(decoder, json_member(record, "count"), RANK_LIMIT);
    g_autoptr(MpiState) state = decode_mpi_state(decoder, json_member(record, "state"));
    reader->has_waits = TRUE;
    for (guint number = first; number < first + count && !decoder->faulty; number++) {
        Rank *rank = step_rank(reader->step, number);
        decoder->faulty = !rank || !state || rank->look.mpi;
        if (!decoder->faulty)
            rank->look.mpi = mpi_state_ref(state);
    }
}

static void read_group_state(Reader *reader, const cJSON *record)
{
    Decoder *decoder = reader->decoder;
    Rank *rank = step_rank(reader->step, decode_count(decoder, json_member(record, "rank"), RANK_LIMIT));
    reader->has_waits = TRUE;
    decoder->faulty |= !rank || rank->look.groups;
    if (rank && !decoder->faulty)
        rank->look.groups = decode_group_state(decoder, json_member(record, "state"));
}

static void read_verdict(Reader *reader, const cJSON *record)
{
    Decoder *decoder = reader->decoder;
    Verdict *verdict = verdict_new(VERDICT_UNKNOWN, "", "");
    verdict_free(reader->step->verdict);
    reader->step->verdict = verdict;
    fields_read(decoder, record, verdict_fields, verdict);
    read_texts(decoder, json_member(record, "evidence"), verdict->evidence);
    const char *typed = decode_text(decoder, json_member(record, "suspects"));
    g_autoptr(RankSet) suspects = *typed ? rankset_parse(typed, NULL) : rankset_new();
    decoder->faulty |= !suspects;
    if (suspects)
        rankset_add_all(verdict->suspects, suspects);
    g_autoptr(WaitGraph) graph = reader->has_waits && !decoder->faulty ? wait_graph_new(reader->step) : NULL;
    reader->has_waits = FALSE;
    if (graph)
        wait_graph_note_absences(graph, verdict);
}

static void read_profile(Reader *reader, const cJSON *record)
{
    Job *job = reader->step->job;
    Host *host = model_host(reader->model, decode_text(reader->decoder, json_member(record, "node")));
    job->profile = job->profile ? job->profile : profile_new();
    job->profile->done = TRUE;
    GPtrArray *known = g_hash_table_lookup(job->profile->nodes, host);
    g_autoptr(GPtrArray) parts = known ? g_ptr_array_ref(known) : node_profiles_new();
    NodeProfile *part = decode_node_profile(reader->decoder, record);
    part->step = reader->step;
    g_ptr_array_add(parts, part);
    profile_put(job->profile, host, parts);
}

static void read_usage(Reader *reader, const cJSON *record)
{
    static const double largest = 1e15;
    Decoder *decoder = reader->decoder;
    Job *job = reader->job;
    job->info.cpus = decode_count(decoder, json_member(record, "cpus"), G_MAXUINT);
    job->info.memory_kb = (guint64)decode_number(decoder, json_member(record, "requested_kb"), largest);
    job->info.ends_by = (gint64)decode_number(decoder, json_member(record, "ends_by"), largest);
    decode_figures(decoder, record, job_usage_figures, &job->usage);
    g_ptr_array_unref(job->findings);
    job->findings = decode_findings(decoder, record);
}

static void read_event(Reader *reader, const cJSON *record)
{
    Event event = {0};
    fields_read(reader->decoder, record, event_fields, &event);
    model_add_event(reader->model, &event);
    fields_clear(event_fields, &event);
}

static void read_problem(Reader *reader, const cJSON *record)
{
    Problem *problem = g_new0(Problem, 1);
    fields_read(reader->decoder, record, problem_fields, problem);
    g_ptr_array_add(reader->model->problems, problem);
}

static void read_log(Reader *reader, const cJSON *record)
{
    if (!reader->job->saved_log)
        reader->job->saved_log = g_string_new(NULL);
    g_string_append(reader->job->saved_log, decode_text(reader->decoder, json_member(record, "text")));
}

static void read_end(Reader *reader, G_GNUC_UNUSED const cJSON *record)
{
    reader->ended = TRUE;
}

static void read_record(Reader *reader, const cJSON *record)
{
    const struct {
        const char *type;
        void (*read)(Reader *reader, const cJSON *record);
        gconstpointer parent; /* the record that must have come before */
    } kinds[] = {
        {"universe", read_universe, reader->model},
        {"job", read_job, reader->universe},
        {"host", read_host, reader->job},
        {"step", read_step, reader->job},
        {"ranks", read_ranks, reader->step},
        {"mpi", read_mpi_state, reader->step},
        {"groups", read_group_state, reader->step},
        {"profile", read_profile, reader->step},
        {"verdict", read_verdict, reader->step},
        {"usage", read_usage, reader->job},
        {"event", read_event, reader->model},
        {"problem", read_problem, reader->model},
        {"log", read_log, reader->job},
        {"end", read_end, reader->job},
    };
    const char *type = decode_text(reader->decoder, json_member(record, "type"));
    for (gsize i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (strcmp(kinds[i].type, type) != 0)
            continue;
        reader->decoder->faulty |= !kinds[i].parent;
        if (kinds[i].parent)
            kinds[i].read(reader, record);
    }
}

static gboolean read_header(Reader *reader, const cJSON *header, const char *origin, GError **error)
{
    if (g_strcmp0(cJSON_GetStringValue(json_member(header, "type")), SNAPSHOT_FORMAT) != 0)
        return fail(error, RANKTOP_ERROR_FAILED,
                    "%s is not a ranktop snapshot; 'ranktop save JOB -o FILE' makes one", origin);
    const guint version = decode_count(reader->decoder, json_member(header, "version"), G_MAXUINT);
    if (version > SNAPSHOT_VERSION)
        return fail(error, RANKTOP_ERROR_FAILED,
                    "%s is a snapshot of version %u, newer than this ranktop reads (%d): upgrade ranktop",
                    origin, version, SNAPSHOT_VERSION);
    fields_read(reader->decoder, header, model_fields, reader->model);
    reader->decoder->faulty |= reader->model->saved_at == 0;
    return TRUE;
}

Model *snapshot_read(Lines *lines, const char *origin, GError **error)
{
    g_autoptr(Decoder) decoder = decoder_new(RANK_LIMIT);
    g_autoptr(Model) model = model_new("", "");
    Reader reader = {.decoder = decoder, .model = model};
    const char *bytes = lines->at;
    const gsize length = (gsize)(lines->end - bytes);
    g_autoptr(cJSON) header = lines_next(lines);
    static const char opening[] = "{\"type\":\"" SNAPSHOT_FORMAT;
    decoder->faulty = !header && length >= strlen(opening) && memcmp(bytes, opening, strlen(opening)) == 0;
    if (!decoder->faulty && !read_header(&reader, header, origin, error))
        return NULL;
    while (!reader.ended && !decoder->faulty) {
        g_autoptr(cJSON) record = lines_next(lines);
        read_record(&reader, record);
    }
    if (!decoder->faulty)
        return g_steal_pointer(&model);
    if (lines->at == lines->end)
        fail(error, RANKTOP_ERROR_FAILED, "%s is cut short at line %u: copy the whole snapshot again", origin,
             lines->number);
    else
        fail(error, RANKTOP_ERROR_FAILED, "%s is damaged at line %u: copy or save the snapshot again", origin,
             lines->number);
    return NULL;
}

Model *snapshot_parse(const char *bytes, gsize length, const char *origin, GError **error)
{
    Lines lines = lines_of(bytes, length);
    return snapshot_read(&lines, origin, error);
}
