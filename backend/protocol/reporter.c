#include "backend/protocol/reporter.h"

#include "backend/protocol/encoder.h"
#include "backend/protocol/gpu_encoder.h"
#include "backend/protocol/group_json.h"
#include "backend/protocol/profile_encoder.h"
#include "backend/protocol/protocol.h"
#include "backend/protocol/series.h"
#include "backend/protocol/usage_json.h"

enum {
    REMEMBERED_STACKS = 512,
    WIDEST_TABLE = 5,
    CPU_STEP = 3,      /* smaller changes, in percent, are not worth a report */
    RSS_FRACTION = 64, /* nor are those below this part of the memory */
};

typedef struct {
    guint id;
    char *described; /* the JSON last sent */
    guint64 seen_in;
} KnownLaunch;

typedef struct {
    guint launch; /* these three are the key */
    guint number;
    ProcessId process;
    guint slot;
    char *program; /* interned, as is `cpus` */
    char *cpus;
    guint cpu_percent;
    guint rss_kb;
    guint thread_count;
    char *threads; /* the JSON last sent */
    Look look;
    guint64 seen_in;
} KnownRank;

/* Rows of numbers that are being gathered. */
typedef struct {
    GString *text; /* NULL while there are none */
    Series columns[WIDEST_TABLE];
} Table;

/* Ranks whose look changed to the same one. */
typedef struct {
    const Look *look;
    RankSet *slots;
} Group;

struct Reporter {
    GString *out;
    Encoder *encoder;
    GHashTable *launches; /* identity -> KnownLaunch */
    GPtrArray *slots;     /* KnownRank; NULL in one that is free */
    GArray *free_slots;
    guint launch_ids;
    char *problem;

    /* The report being gathered. */
    guint64 report;
    guint launch;
    JsonWriter new_launches;
    guint unseen; /* known ranks that it has yet to show */
    guint next_slot;
    GHashTable *index; /* a set of KnownRank; NULL while they come in the order of their slots */
    JsonWriter new_ranks;
    char *program;    /* interned: that of the latest new ranks, */
    Table of_program; /* whose rows have yet to join `new_ranks` */
    JsonWriter new_threads;
    JsonWriter observations;
    Table usage;
    GArray *groups;
};

static void known_launch_free(gpointer launch)
{
    g_free(((KnownLaunch *)launch)->described);
    g_free(launch);
}

static void known_rank_free(gpointer data)
{
    KnownRank *rank = data;
    if (!rank)
        return;
    interned_set(&rank->program, NULL);
    interned_set(&rank->cpus, NULL);
    g_free(rank->threads);
    look_clear(&rank->look);
    g_free(rank);
}

static guint known_rank_hash(gconstpointer rank)
{
    return (guint)((const KnownRank *)rank)->process.pid;
}

static gboolean known_rank_equal(gconstpointer first, gconstpointer second)
{
    const KnownRank *a = first;
    const KnownRank *b = second;
    return a->launch == b->launch && a->number == b->number && a->process.pid == b->process.pid &&
           a->process.start_time == b->process.start_time;
}

static void group_clear(gpointer group)
{
    rankset_free(((Group *)group)->slots);
}

static void table_add(Table *table, const guint64 *row, guint width)
{
    if (!table->text)
        table->text = g_string_new(NULL);
    series_write(table->text, table->columns, row, width);
}

static void table_clear(Table *table)
{
    if (table->text)
        g_string_free(table->text, TRUE);
    *table = (Table){0};
}

static void write_table(JsonWriter *json, const char *key, Table *table)
{
    if (table->text)
        json_string(json, key, table->text->str);
    table_clear(table);
}

Reporter *reporter_new(GString *out)
{
    Reporter *reporter = g_new0(Reporter, 1);
    reporter->out = out;
    reporter->encoder = encoder_new();
    reporter->launches = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, known_launch_free);
    reporter->slots = g_ptr_array_new_with_free_func(known_rank_free);
    reporter->free_slots = g_array_new(FALSE, FALSE, sizeof(guint));
    reporter->new_launches.out = g_string_new(NULL);
    reporter->new_ranks.out = g_string_new(NULL);
    reporter->new_threads.out = g_string_new(NULL);
    reporter->observations.out = g_string_new(NULL);
    reporter->groups = g_array_new(FALSE, FALSE, sizeof(Group));
    g_array_set_clear_func(reporter->groups, group_clear);
    return reporter;
}

void reporter_free(Reporter *reporter)
{
    if (!reporter)
        return;
    encoder_free(reporter->encoder);
    g_hash_table_unref(reporter->launches);
    g_clear_pointer(&reporter->index, g_hash_table_unref);
    g_ptr_array_unref(reporter->slots);
    g_array_unref(reporter->free_slots);
    interned_set(&reporter->program, NULL);
    table_clear(&reporter->of_program);
    g_free(reporter->problem);
    g_string_free(reporter->new_launches.out, TRUE);
    g_string_free(reporter->new_ranks.out, TRUE);
    g_string_free(reporter->new_threads.out, TRUE);
    g_string_free(reporter->observations.out, TRUE);
    table_clear(&reporter->usage);
    g_array_unref(reporter->groups);
    g_free(reporter);
}

void reporter_greet(Reporter *reporter, const char *address)
{
    g_string_append_printf(reporter->out, "\n%s %d %s %s\n", PROTOCOL_GREETING, PROTOCOL_VERSION,
                           protocol_build, address);
}

/* Whether `fresh` differs from `*kept`, which takes it over either way. */
static gboolean keep_text(char **kept, char *fresh)
{
    const gboolean changed = g_strcmp0(*kept, fresh) != 0;
    g_free(*kept);
    *kept = fresh;
    return changed;
}

/* The members that say which launch it is. */
static void describe_identity(JsonWriter *json, const Launch *launch)
{
    json_object_begin(json, NULL);
    json_string(json, "launcher", launch->launcher);
    json_string(json, "key", launch->key);
    json_string(json, "family", launch->family);
    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(launch->variables), (GCompareFunc)strcmp);
    json_object_begin(json, "variables");
    for (const GList *name = names; name; name = name->next)
        json_string(json, name->data, g_hash_table_lookup(launch->variables, name->data));
    json_object_end(json);
}

void reporter_launch(Reporter *reporter, const Launch *launch)
{
    JsonWriter json = {.out = g_string_new(NULL)};
    describe_identity(&json, launch);
    KnownLaunch *known = g_hash_table_lookup(reporter->launches, json.out->str);
    if (!known) {
        known = g_new0(KnownLaunch, 1);
        known->id = ++reporter->launch_ids;
        g_hash_table_insert(reporter->launches, g_strdup(json.out->str), known);
    }
    json_integer(&json, "id", known->id);
    json_integer(&json, "size", launch->size);
    json_integer(&json, "head", launch->head_pid);
    json_integer(&json, "started", launch->started_at);
    json_integer(&json, "uid", launch->uid);
    json_string(&json, "program", launch->program);
    json_string(&json, "output", launch->output_path);
    json_strings(&json, "hosts", (const char *const *)launch->hosts);
    json_object_end(&json);
    if (keep_text(&known->described, g_string_free(json.out, FALSE)))
        json_raw(&reporter->new_launches, NULL, known->described);
    known->seen_in = reporter->report;
    reporter->launch = known->id;
}

static void take_slot(Reporter *reporter, KnownRank *rank)
{
    GArray *free_slots = reporter->free_slots;
    if (free_slots->len == 0) {
        rank->slot = reporter->slots->len;
        g_ptr_array_add(reporter->slots, rank);
        return;
    }
    rank->slot = g_array_index(free_slots, guint, free_slots->len - 1);
    reporter->slots->pdata[rank->slot] = rank;
    g_array_set_size(free_slots, free_slots->len - 1);
}

static void end_program(Reporter *reporter)
{
    if (!reporter->of_program.text)
        return;
    json_array_begin(&reporter->new_ranks, NULL);
    json_string(&reporter->new_ranks, NULL, reporter->program ? reporter->program : "");
    write_table(&reporter->new_ranks, NULL, &reporter->of_program);
    json_array_end(&reporter->new_ranks);
}

static gboolean same_text(const char *interned, const char *text)
{
    return strcmp(interned ? interned : "", text ? text : "") == 0;
}

static void note_identity(Reporter *reporter, KnownRank *rank, const RankSample *sample, gboolean is_new)
{
    if (!is_new && same_text(rank->program, sample->program) && same_text(rank->cpus, sample->cpus))
        return;
    if (!same_text(reporter->program, sample->program)) {
        end_program(reporter);
        interned_set(&reporter->program, sample->program);
    }
    interned_share(&rank->program, reporter->program);
    interned_set(&rank->cpus, sample->cpus);
    const guint64 row[] = {rank->slot, rank->launch, rank->number, (guint)rank->process.pid,
                           rank->process.start_time};
    table_add(&reporter->of_program, row, G_N_ELEMENTS(row));
    g_string_append_c(g_string_append(reporter->of_program.text, rank->cpus ? rank->cpus : ""), ' ');
}

static guint distance(guint a, guint b)
{
    return a > b ? a - b : b - a;
}

static void note_usage(Reporter *reporter, KnownRank *rank, const RankSample *sample)
{
    const gboolean went_idle = rank->cpu_percent && !sample->cpu_percent;
    if (distance(rank->cpu_percent, sample->cpu_percent) < CPU_STEP && !went_idle &&
        distance(rank->rss_kb, sample->rss_kb) <= rank->rss_kb / RSS_FRACTION &&
        rank->thread_count == sample->thread_count)
        return;
    rank->cpu_percent = sample->cpu_percent;
    rank->rss_kb = sample->rss_kb;
    rank->thread_count = sample->thread_count;
    const guint64 row[] = {rank->slot, rank->cpu_percent, rank->rss_kb, rank->thread_count};
    table_add(&reporter->usage, row, G_N_ELEMENTS(row));
}

static void note_look(Reporter *reporter, KnownRank *rank, const Look *look)
{
    if (look_equal(&rank->look, look))
        return;
    look_assign(&rank->look, look);
    GArray *groups = reporter->groups;
    guint index = 0;
    while (index < groups->len && !look_equal(g_array_index(groups, Group, index).look, look))
        index++;
    if (index == groups->len) {
        const Group group = {.look = &rank->look, .slots = rankset_new()};
        g_array_append_val(groups, group);
    }
    rankset_add(g_array_index(groups, Group, index).slots, rank->slot);
}

static void note_threads(Reporter *reporter, KnownRank *rank, const GArray *threads)
{
    if (!threads) {
        g_clear_pointer(&rank->threads, g_free);
        return;
    }
    JsonWriter json = {.out = g_string_new(NULL)};
    json_array_begin(&json, NULL);
    json_integer(&json, NULL, rank->slot);
    encode_threads(reporter->encoder, &json, NULL, threads);
    json_array_end(&json);
    if (keep_text(&rank->threads, g_string_free(json.out, FALSE)))
        json_raw(&reporter->new_threads, NULL, rank->threads);
}

static KnownRank *find_rank(Reporter *reporter, const KnownRank *key)
{
    const GPtrArray *slots = reporter->slots;
    KnownRank *next = reporter->next_slot < slots->len ? slots->pdata[reporter->next_slot] : NULL;
    if (next && known_rank_equal(next, key))
        return next;
    if (reporter->unseen == 0)
        return NULL;
    if (!reporter->index) {
        reporter->index = g_hash_table_new(known_rank_hash, known_rank_equal);
        for (guint slot = 0; slot < slots->len; slot++)
            if (slots->pdata[slot])
                g_hash_table_add(reporter->index, slots->pdata[slot]);
    }
    return g_hash_table_lookup(reporter->index, key);
}

void reporter_rank(Reporter *reporter, const RankSample *sample)
{
    const KnownRank key = {.launch = reporter->launch, .number = sample->number, .process = sample->process};
    KnownRank *rank = find_rank(reporter, &key);
    const gboolean is_new = !rank;
    if (is_new) {
        rank = g_memdup2(&key, sizeof key);
        take_slot(reporter, rank);
    }
    reporter->next_slot = rank->slot + 1;
    reporter->unseen -= !is_new && rank->seen_in != reporter->report;
    rank->seen_in = reporter->report;
    note_identity(reporter, rank, sample, is_new);
    note_usage(reporter, rank, sample);
    note_look(reporter, rank, sample->look);
    note_threads(reporter, rank, sample->threads);
    if (!sample->observation)
        return;
    json_array_begin(&reporter->observations, NULL);
    json_integer(&reporter->observations, NULL, rank->slot);
    encode_observation(reporter->encoder, &reporter->observations, NULL, sample->observation);
    json_array_end(&reporter->observations);
}

static void write_rows(JsonWriter *json, const char *key, JsonWriter *rows)
{
    if (rows->out->len == 0)
        return;
    json_array_begin(json, key);
    json_raw(json, NULL, rows->out->str);
    json_array_end(json);
    g_string_free(rows->out, TRUE); /* only a first report needs so much room */
    *rows = (JsonWriter){.out = g_string_new(NULL)};
}

static void write_looks(Reporter *reporter, JsonWriter *json)
{
    JsonWriter rows = {.out = g_string_new(NULL)};
    for (guint i = 0; i < reporter->groups->len; i++) {
        const Group *group = &g_array_index(reporter->groups, Group, i);
        json_array_begin(&rows, NULL);
        json_string_take(&rows, NULL, rankset_format(group->slots));
        encode_look(reporter->encoder, &rows, group->look);
        encode_mpi_state(&rows, NULL, group->look->mpi);
        encode_group_state(&rows, NULL, group->look->groups);
        json_array_end(&rows);
    }
    g_array_set_size(reporter->groups, 0);
    write_rows(json, "looks", &rows);
    g_string_free(rows.out, TRUE);
}

static void write_endings(Reporter *reporter, JsonWriter *json)
{
    Table numbers = {0};
    for (guint slot = 0; reporter->unseen > 0; slot++) {
        const KnownRank *rank = reporter->slots->pdata[slot];
        if (!rank || rank->seen_in == reporter->report)
            continue;
        table_add(&numbers, (const guint64[]){slot}, 1);
        g_array_append_val(reporter->free_slots, slot);
        g_clear_pointer(&reporter->slots->pdata[slot], known_rank_free);
        reporter->unseen--;
    }
    write_table(json, "gone", &numbers);

    GHashTableIter all;
    KnownLaunch *launch = NULL;
    for (g_hash_table_iter_init(&all, reporter->launches);
         g_hash_table_iter_next(&all, NULL, (gpointer *)&launch);) {
        if (launch->seen_in == reporter->report)
            continue;
        table_add(&numbers, (const guint64[]){launch->id}, 1);
        g_hash_table_iter_remove(&all);
    }
    write_table(json, "ended", &numbers);
}

static JsonWriter begin_message(Reporter *reporter, const char *type)
{
    JsonWriter json = {.out = reporter->out};
    json_object_begin(&json, NULL);
    json_string(&json, "type", type);
    return json;
}

static void end_message(JsonWriter *json)
{
    json_object_end(json);
    json_end_line(json);
}

/* Stack numbers start again, so rows that hold them can no longer be compared with earlier ones. */
static void forget_threads(gpointer rank, G_GNUC_UNUSED gpointer data)
{
    if (rank)
        keep_text(&((KnownRank *)rank)->threads, NULL);
}

void reporter_finish(Reporter *reporter, guint plan_serial, ReportKind kind)
{
    JsonWriter json = begin_message(reporter, "report");
    json_integer(&json, "serial", plan_serial);
    if (kind == REPORT_NAMES_ONLY)
        json_boolean(&json, "more", TRUE);
    write_rows(&json, "launches", &reporter->new_launches);
    end_program(reporter);
    write_rows(&json, "ranks", &reporter->new_ranks);
    write_table(&json, "usage", &reporter->usage);
    write_looks(reporter, &json);
    write_rows(&json, "threads", &reporter->new_threads);
    write_rows(&json, "observations", &reporter->observations);
    write_endings(reporter, &json);
    encode_new_stacks(reporter->encoder, &json);
    end_message(&json);

    if (encoder_trim(reporter->encoder, REMEMBERED_STACKS))
        g_ptr_array_foreach(reporter->slots, forget_threads, NULL);
    reporter->report++;
    reporter->unseen = reporter->slots->len - reporter->free_slots->len;
    reporter->next_slot = 0;
    g_clear_pointer(&reporter->index, g_hash_table_unref);
}

void reporter_signalled(Reporter *reporter, guint request_id, const ProcessId *processes,
                        const Delivery *deliveries, guint count)
{
    JsonWriter json = begin_message(reporter, "signalled");
    Table numbers = {0};
    for (guint i = 0; i < count; i++)
        table_add(&numbers, (const guint64[]){(guint)processes[i].pid, deliveries[i]}, 2);
    json_integer(&json, "id", request_id);
    write_table(&json, "deliveries", &numbers);
    end_message(&json);
}

void reporter_detail(Reporter *reporter, const ProcessId *process, const RankDetail *detail,
                     const GArray *threads)
{
    JsonWriter json = begin_message(reporter, "detail");
    json_integer(&json, "pid", process->pid);
    encode_detail(&json, detail);
    encode_threads(reporter->encoder, &json, "threads", threads);
    encode_new_stacks(reporter->encoder, &json);
    end_message(&json);
}

static void write_variables(JsonWriter *json, const GArray *variables)
{
    json_array_begin(json, NULL);
    for (guint i = 0; variables && i < variables->len; i++) {
        const Variable *variable = &g_array_index(variables, Variable, i);
        json_array_begin(json, NULL);
        json_integer(json, NULL, variable->frame);
        json_integer(json, NULL, variable->is_argument);
        json_string(json, NULL, variable->name);
        json_string(json, NULL, variable->type);
        json_string(json, NULL, variable->value);
        json_array_end(json);
    }
    json_array_end(json);
}

void reporter_variables(Reporter *reporter, const ProcessId *process, const RankVariables *variables)
{
    JsonWriter json = begin_message(reporter, "variables");
    json_integer(&json, "pid", process->pid);
    json_string(&json, "note", variables->note);
    encode_threads(reporter->encoder, &json, "threads", variables->threads);
    json_array_begin(&json, "variables");
    for (guint i = 0; i < MIN(variables->threads->len, PROTOCOL_THREAD_LIMIT); i++)
        write_variables(&json, g_array_index(variables->threads, Thread, i).variables);
    json_array_end(&json);
    encode_new_stacks(reporter->encoder, &json);
    end_message(&json);
}

void reporter_load(Reporter *reporter, const NodeLoad *node, const GArray *launches)
{
    JsonWriter json = begin_message(reporter, "load");
    encode_loads(&json, node, launches);
    end_message(&json);
}

void reporter_profile(Reporter *reporter, guint request_id, const GPtrArray *parts, gboolean last)
{
    JsonWriter json = begin_message(reporter, "profile");
    json_integer(&json, "id", request_id);
    json_boolean(&json, "more", !last);
    json_array_begin(&json, "parts");
    for (guint i = 0; i < parts->len; i++) {
        json_object_begin(&json, NULL);
        encode_node_profile(&json, parts->pdata[i]);
        json_object_end(&json);
    }
    json_array_end(&json);
    end_message(&json);
}

static void tell_text(Reporter *reporter, const char *type, const char *text)
{
    JsonWriter json = begin_message(reporter, type);
    json_string(&json, "message", text);
    end_message(&json);
}

void reporter_busy(Reporter *reporter, const char *stall)
{
    tell_text(reporter, "busy", stall);
}

void reporter_file(Reporter *reporter, guint request_id, const FilePart *part, const char *failure)
{
    JsonWriter json = begin_message(reporter, "file");
    json_integer(&json, "id", request_id);
    json_string(&json, "message", failure);
    if (part) {
        json_string(&json, "name", part->name);
        json_integer(&json, "offset", part->offset);
        json_integer(&json, "size", part->size);
        json_string_take(&json, "bytes", g_base64_encode((const guchar *)part->bytes->str, part->bytes->len));
    }
    end_message(&json);
}

void reporter_cores(Reporter *reporter, const char *cores)
{
    tell_text(reporter, "cores", cores);
}

void reporter_perf(Reporter *reporter, const char *refusal)
{
    tell_text(reporter, "perf", refusal);
}

void reporter_gpus(Reporter *reporter, const Gpus *gpus)
{
    JsonWriter json = begin_message(reporter, "gpus");
    encode_gpus(&json, gpus);
    end_message(&json);
}

void reporter_nccl(Reporter *reporter, guint request_id, const char *report, const char *failure)
{
    JsonWriter json = begin_message(reporter, "nccl");
    json_integer(&json, "id", request_id);
    json_string(&json, "message", failure);
    json_string(&json, "report", report);
    end_message(&json);
}

void reporter_addresses(Reporter *reporter, const char *addresses)
{
    tell_text(reporter, "addresses", addresses);
}

void reporter_problem(Reporter *reporter, const char *message)
{
    if (keep_text(&reporter->problem, g_strdup(message)))
        tell_text(reporter, "problem", message);
}
