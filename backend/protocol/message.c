#include "backend/protocol/message.h"

#include "backend/protocol/gpu_decoder.h"
#include "backend/protocol/group_json.h"
#include "backend/protocol/profile_decoder.h"
#include "backend/protocol/protocol.h"
#include "backend/protocol/series.h"
#include "backend/protocol/usage_decoder.h"

/* Returns what follows a row whose nth number is at most limits[n]. Any other is a fault, and gives NULL. */
static const char *read_row(Decoder *decoder, const char *at, Series *columns, const guint64 *limits,
                            guint width)
{
    at = series_read(at, columns, width);
    for (guint i = 0; i < width; i++)
        at = columns[i].last <= limits[i] ? at : NULL;
    decoder->faulty |= !at;
    return at;
}

/* Rows of `width` guints. */
static GArray *read_table(Decoder *decoder, const cJSON *item, const guint64 *limits, guint width)
{
    const char *at = decode_optional_text(decoder, item);
    GArray *rows = g_array_new(FALSE, FALSE, width * sizeof(guint));
    if (!at)
        return rows;
    Series columns[sizeof(UsageRow) / sizeof(guint)] = {0};
    g_array_set_size(rows, (guint)strlen(at) / width); /* a number takes one byte at least */
    guint count = 0;
    for (guint *cell = (guint *)(gpointer)rows->data;
         *at && (at = read_row(decoder, at, columns, limits, width)); count++)
        for (guint i = 0; i < width; i++)
            *cell++ = (guint)columns[i].last;
    return g_array_set_size(rows, count);
}

typedef void (*RowReader)(Decoder *decoder, const cJSON *item, gpointer row);

static GArray *read_rows(Decoder *decoder, const cJSON *array, guint size, RowReader read,
                         GDestroyNotify clear)
{
    GArray *rows = g_array_set_size(g_array_new(FALSE, TRUE, size), (guint)cJSON_GetArraySize(array));
    g_array_set_clear_func(rows, clear);
    char *row = rows->data;
    for (const cJSON *item = decode_row(decoder, array); item && !decoder->faulty;
         item = item->next, row += size)
        read(decoder, item, row);
    return rows;
}

static void read_launch(Decoder *decoder, const cJSON *item, gpointer row)
{
    Launch *launch = launch_new(decode_text(decoder, json_member(item, "launcher")));
    *(LaunchRow *)row = (LaunchRow){decode_count(decoder, json_member(item, "id"), G_MAXUINT), launch};
    launch->key = g_strdup(decode_optional_text(decoder, json_member(item, "key")));
    launch->family = g_strdup(decode_optional_text(decoder, json_member(item, "family")));
    launch->program = g_strdup(decode_optional_text(decoder, json_member(item, "program")));
    launch->output_path = g_strdup(decode_optional_text(decoder, json_member(item, "output")));
    launch->size = decode_count(decoder, json_member(item, "size"), RANK_LIMIT);
    launch->head_pid = (gint32)decode_count(decoder, json_member(item, "head"), G_MAXINT32);
    launch->started_at = decode_count(decoder, json_member(item, "started"), G_MAXUINT);
    launch->uid = decode_count(decoder, json_member(item, "uid"), G_MAXUINT32);
    launch->hosts = decode_texts(decoder, json_member(item, "hosts"));
    const cJSON *variables = json_member(item, "variables");
    decoder->faulty |= !cJSON_IsObject(variables);
    for (const cJSON *variable = decoder->faulty ? NULL : variables->child; variable;
         variable = variable->next)
        g_hash_table_insert(launch->variables, g_strdup(variable->string),
                            g_strdup(decode_text(decoder, variable)));
}

static void launch_row_clear(gpointer row)
{
    launch_free(((LaunchRow *)row)->launch);
}

/* The strings stay in the document, which is cut up for them. */
static GArray *read_ranks(Decoder *decoder, const cJSON *array)
{
    static const guint64 limits[] = {PROTOCOL_SLOT_LIMIT - 1, G_MAXUINT, RANK_LIMIT - 1, G_MAXINT32,
                                     (G_GUINT64_CONSTANT(1) << 48) - 1};
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(RankRow));
    for (const cJSON *item = decode_row(decoder, array); item; item = item->next) {
        const cJSON *field = decode_row(decoder, item);
        const char *program = decode_text(decoder, json_next(&field));
        Series columns[G_N_ELEMENTS(limits)] = {0};
        for (const char *at = decode_text(decoder, field); *at;) {
            const char *cpus = read_row(decoder, at, columns, limits, G_N_ELEMENTS(limits));
            char *gap = cpus ? strchr(cpus, ' ') : NULL;
            const ProcessId process = {(gint32)columns[3].last, columns[4].last};
            if (!gap || process.pid == 0 || rows->len == PROTOCOL_SLOT_LIMIT) {
                decoder->faulty = TRUE;
                return rows;
            }
            *gap = '\0';
            at = gap + 1;
            const RankRow rank = {(guint)columns[0].last,
                                  (guint)columns[1].last,
                                  (guint)columns[2].last,
                                  process,
                                  program,
                                  cpus};
            g_array_append_val(rows, rank);
        }
    }
    return rows;
}

static void read_look(Decoder *decoder, const cJSON *item, gpointer row)
{
    LookRow *group = row;
    const cJSON *field = decode_row(decoder, item);
    group->slots = rankset_parse(decode_text(decoder, json_next(&field)), NULL);
    decoder->faulty |= !group->slots;
    decode_look(decoder, &field, &group->look);
    group->look.mpi = decode_mpi_state(decoder, cJSON_IsArray(field) ? NULL : json_next(&field));
    group->look.groups = decode_group_state(decoder, field);
}

static void look_row_clear(gpointer row)
{
    rankset_free(((LookRow *)row)->slots);
    look_clear(&((LookRow *)row)->look);
}

static void read_threads(Decoder *decoder, const cJSON *item, gpointer row)
{
    const cJSON *field = decode_row(decoder, item);
    ((ThreadsRow *)row)->slot = decode_count(decoder, json_next(&field), PROTOCOL_SLOT_LIMIT - 1);
    ((ThreadsRow *)row)->threads = decode_threads(decoder, field);
}

static void threads_row_clear(gpointer row)
{
    g_clear_pointer(&((ThreadsRow *)row)->threads, g_array_unref);
}

static void read_observation(Decoder *decoder, const cJSON *item, gpointer row)
{
    const cJSON *field = decode_row(decoder, item);
    ((ObservationRow *)row)->slot = decode_count(decoder, json_next(&field), PROTOCOL_SLOT_LIMIT - 1);
    ((ObservationRow *)row)->observation = decode_observation(decoder, field);
}

static void observation_row_clear(gpointer row)
{
    observation_free(((ObservationRow *)row)->observation);
}

static void read_report(Decoder *decoder, const cJSON *all, Message *message)
{
    static const guint64 any[] = {G_MAXUINT, G_MAXUINT, G_MAXUINT, G_MAXUINT};
    message->id = decode_count(decoder, json_member(all, "serial"), G_MAXUINT);
    message->more = cJSON_IsTrue(json_member(all, "more"));
    message->launches =
        read_rows(decoder, json_member(all, "launches"), sizeof(LaunchRow), read_launch, launch_row_clear);
    message->ranks = read_ranks(decoder, json_member(all, "ranks"));
    message->looks =
        read_rows(decoder, json_member(all, "looks"), sizeof(LookRow), read_look, look_row_clear);
    message->thread_lists =
        read_rows(decoder, json_member(all, "threads"), sizeof(ThreadsRow), read_threads, threads_row_clear);
    message->observations = read_rows(decoder, json_member(all, "observations"), sizeof(ObservationRow),
                                      read_observation, observation_row_clear);
    message->usage = read_table(decoder, json_member(all, "usage"), any, sizeof(UsageRow) / sizeof(guint));
    message->gone = read_table(decoder, json_member(all, "gone"), any, 1);
    message->ended = read_table(decoder, json_member(all, "ended"), any, 1);

    /* No slot is in two groups, so applying them all costs no more than the node has ranks. */
    guint64 grouped = 0;
    for (guint i = 0; i < message->looks->len && !decoder->faulty; i++)
        grouped += rankset_count(g_array_index(message->looks, LookRow, i).slots);
    decoder->faulty |= grouped > PROTOCOL_SLOT_LIMIT;
}

static void read_signalled(Decoder *decoder, const cJSON *all, Message *message)
{
    static const guint64 limits[] = {G_MAXINT32, DELIVERY_DENIED};
    message->id = decode_count(decoder, json_member(all, "id"), G_MAXUINT);
    message->deliveries = read_table(decoder, json_member(all, "deliveries"), limits, G_N_ELEMENTS(limits));
}

static void read_detail(Decoder *decoder, const cJSON *all, Message *message)
{
    message->id = decode_count(decoder, json_member(all, "pid"), G_MAXINT32);
    message->detail = decode_detail(decoder, all);
    message->threads = decode_threads(decoder, json_member(all, "threads"));
}

static void read_thread_variables(Decoder *decoder, const cJSON *array, Thread *thread)
{
    thread->variables = variables_new();
    for (const cJSON *row = decode_row(decoder, array); row && !decoder->faulty; row = row->next) {
        const cJSON *at = decode_row(decoder, row);
        const guint frame = decode_count(decoder, json_next(&at), G_MAXINT);
        const gboolean is_argument = (gboolean)decode_count(decoder, json_next(&at), TRUE);
        const char *name = decode_text(decoder, json_next(&at));
        const char *type = decode_text(decoder, json_next(&at));
        variables_add(thread->variables, frame, is_argument, name, type, decode_text(decoder, at));
        decoder->faulty |= thread->variables->len > RANK_VARIABLE_LIMIT;
    }
}

static void read_variables(Decoder *decoder, const cJSON *all, Message *message)
{
    message->id = decode_count(decoder, json_member(all, "pid"), G_MAXINT32);
    RankVariables *variables = message->variables = g_new0(RankVariables, 1);
    variables->threads = decode_threads(decoder, json_member(all, "threads"));
    interned_set(&variables->note, decode_optional_text(decoder, json_member(all, "note")));
    const cJSON *list = decode_row(decoder, json_member(all, "variables"));
    for (guint i = 0; i < variables->threads->len; i++)
        read_thread_variables(decoder, json_next(&list), &g_array_index(variables->threads, Thread, i));
}

static void read_text(Decoder *decoder, const cJSON *all, Message *message)
{
    message->text = decode_optional_text(decoder, json_member(all, "message"));
}

static void read_file(Decoder *decoder, const cJSON *all, Message *message)
{
    static const double largest = (double)(G_GINT64_CONSTANT(1) << 53);
    message->id = decode_count(decoder, json_member(all, "id"), G_MAXUINT);
    read_text(decoder, all, message);
    if (message->text)
        return;
    gsize length = 0;
    g_autofree guchar *bytes = g_base64_decode(decode_text(decoder, json_member(all, "bytes")), &length);
    message->part = (FilePart){g_string_new_len((const char *)bytes, (gssize)length),
                               (goffset)decode_number(decoder, json_member(all, "offset"), largest),
                               (goffset)decode_number(decoder, json_member(all, "size"), largest),
                               decode_text(decoder, json_member(all, "name"))};
}

static void read_load(Decoder *decoder, const cJSON *all, Message *message)
{
    message->launch_loads = decode_loads(decoder, all, &message->load);
}

static void read_gpus(Decoder *decoder, const cJSON *all, Message *message)
{
    message->gpus = decode_gpus(decoder, all);
}

static void read_nccl(Decoder *decoder, const cJSON *all, Message *message)
{
    message->id = decode_count(decoder, json_member(all, "id"), G_MAXUINT);
    read_text(decoder, all, message);
    message->report = message->text ? NULL : decode_text(decoder, json_member(all, "report"));
}

static void read_profile(Decoder *decoder, const cJSON *all, Message *message)
{
    message->id = decode_count(decoder, json_member(all, "id"), G_MAXUINT);
    message->more = cJSON_IsTrue(json_member(all, "more"));
    message->profiles = node_profiles_new();
    for (const cJSON *item = decode_row(decoder, json_member(all, "parts")); item && !decoder->faulty;
         item = item->next)
        g_ptr_array_add(message->profiles, decode_node_profile(decoder, item));
}

Message *message_parse(Decoder *decoder, const char *line, gsize length)
{
    static const struct {
        const char *type;
        void (*read)(Decoder *decoder, const cJSON *all, Message *message);
    } kinds[] = {
        [MESSAGE_REPORT] = {"report", read_report},
        [MESSAGE_SIGNALLED] = {"signalled", read_signalled},
        [MESSAGE_DETAIL] = {"detail", read_detail},
        [MESSAGE_BUSY] = {"busy", read_text},
        [MESSAGE_PROBLEM] = {"problem", read_text},
        [MESSAGE_CORES] = {"cores", read_text},
        [MESSAGE_PERF] = {"perf", read_text},
        [MESSAGE_FILE] = {"file", read_file},
        [MESSAGE_LOAD] = {"load", read_load},
        [MESSAGE_PROFILE] = {"profile", read_profile},
        [MESSAGE_VARIABLES] = {"variables", read_variables},
        [MESSAGE_GPUS] = {"gpus", read_gpus},
        [MESSAGE_NCCL] = {"nccl", read_nccl},
        [MESSAGE_ADDRESSES] = {"addresses", read_text},
    };
    g_autoptr(Message) message = g_new0(Message, 1);
    message->document = decode_document(line, length);
    const char *type = decode_text(decoder, json_member(message->document, "type"));
    while (message->kind < G_N_ELEMENTS(kinds) && strcmp(kinds[message->kind].type, type) != 0)
        message->kind++;
    if (message->kind == G_N_ELEMENTS(kinds))
        return NULL;
    decode_stacks(decoder, message->document);
    kinds[message->kind].read(decoder, message->document, message);
    return decoder->faulty ? NULL : g_steal_pointer(&message);
}

void message_free(Message *message)
{
    if (!message)
        return;
    GArray *arrays[] = {message->launches,     message->ranks,       message->usage, message->looks,
                        message->thread_lists, message->gone,        message->ended, message->deliveries,
                        message->threads,      message->observations};
    for (gsize i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_clear_pointer(&arrays[i], g_array_unref);
    g_clear_pointer(&message->launch_loads, g_array_unref);
    g_clear_pointer(&message->profiles, g_ptr_array_unref);
    if (message->part.bytes)
        g_string_free(message->part.bytes, TRUE);
    rank_detail_free(message->detail);
    rank_variables_free(message->variables);
    gpus_free(message->gpus);
    cJSON_Delete(message->document);
    g_free(message);
}
