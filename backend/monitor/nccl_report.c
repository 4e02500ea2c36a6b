#include "backend/monitor/nccl_report.h"

#include "backend/protocol/decoder.h"
#include "rmgr/base/error.h"
#include "rmgr/base/text.h"

enum {
    RESULT_REMOTE_ERROR = 6,
    OPERATION_LIMIT = 32, /* NCCL counts five kinds */
};

/* By ncclResult_t. Success and "in progress" are no errors. */
static const char *const errors[] = {
    NULL,
    "Unhandled CUDA error",
    "System error",
    "Internal error",
    "Invalid argument",
    "Invalid usage",
    [RESULT_REMOTE_ERROR] = "Remote process error",
};

typedef struct {
    const Step *step;
    GHashTable *by_pid; /* pid -> GPtrArray of Rank */
    NcclAnswer *answer;
    guint named; /* live processes, and how many of them are the step's */
    guint known;
    gboolean malformed;
} Reader;

static GHashTable *index_by_pid(const Step *step)
{
    GHashTable *by_pid = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < step->ranks->len; i++) {
        Rank *rank = step->ranks->pdata[i];
        if (rank && !g_hash_table_contains(by_pid, GINT_TO_POINTER(rank->pid)))
            g_hash_table_insert(by_pid, GINT_TO_POINTER(rank->pid), g_ptr_array_new());
        if (rank)
            g_ptr_array_add(g_hash_table_lookup(by_pid, GINT_TO_POINTER(rank->pid)), rank);
    }
    return by_pid;
}

/* NULL also where two nodes have both that address and that pid. */
static const Rank *find_rank(const Reader *reader, const char *address, gint64 pid)
{
    const GPtrArray *ranks = g_hash_table_lookup(reader->by_pid, GINT_TO_POINTER(CLAMP(pid, 0, G_MAXINT32)));
    g_autofree char *word = g_strconcat(" ", address, " ", NULL);
    const Rank *found = NULL;
    for (guint i = 0; address && ranks && i < ranks->len; i++) {
        const Rank *rank = ranks->pdata[i];
        if (!rank->host->addresses || !strstr(rank->host->addresses, word))
            continue;
        if (found)
            return NULL;
        found = rank;
    }
    return found;
}

static const Rank *check_rank(Reader *reader, const Rank *rank)
{
    reader->named++;
    reader->known += rank != NULL;
    return rank;
}

static void add_rank(RankSet *ranks, const Rank *rank)
{
    if (rank)
        rankset_add(ranks, rank->number);
}

static void note_silence(Reader *reader, const Rank *rank)
{
    add_rank(reader->answer->silent, rank);
    reader->answer->strangers |= !rank;
}

static void note_error(Reader *reader, const Rank *rank, guint result)
{
    NcclAnswer *answer = reader->answer;
    if (result >= G_N_ELEMENTS(errors) || !errors[result])
        return;
    if (!answer->error || g_str_equal(answer->error, errors[RESULT_REMOTE_ERROR])) {
        g_free(answer->error);
        answer->error = g_strdup(errors[result]);
    }
    if (result != RESULT_REMOTE_ERROR)
        add_rank(answer->failed, rank);
}

static void note_count(Reader *reader, NcclCounter *counter, guint64 launched, guint size, const Rank *rank)
{
    reader->malformed |= counter->counts->len == NCCL_COUNT_LIMIT;
    if (reader->malformed)
        return;
    NcclCount *count = nccl_counter_at(counter, launched);
    count->size += size;
    add_rank(count->ranks, rank);
}

static guint64 number_in(Reader *reader, const cJSON *item)
{
    const gboolean good =
        cJSON_IsNumber(item) && item->valuedouble >= 0 && item->valuedouble <= NCCL_LARGEST_COUNT;
    reader->malformed |= !good;
    return good ? (guint64)item->valuedouble : 0;
}

static const Rank *rank_of_member(const Reader *reader, const cJSON *member)
{
    const cJSON *pid = json_member(member, "pid");
    return find_rank(reader, cJSON_GetStringValue(json_member(member, "host")),
                     cJSON_IsNumber(pid) ? pid->valueint : 0);
}

static void read_member(Reader *reader, const cJSON *member, const char *hash, GHashTable *counters)
{
    const Rank *rank = check_rank(reader, rank_of_member(reader, member));
    const cJSON *status = json_member(member, "status");
    /* One that has given the communicator up waits for nothing on it. */
    if (cJSON_IsTrue(json_member(status, "abort_flag")))
        return;
    note_error(reader, rank, (guint)number_in(reader, json_member(status, "init_state")));
    note_error(reader, rank, (guint)number_in(reader, json_member(status, "async_error")));
    const cJSON *counts = json_member(member, "collective_counts");
    reader->malformed |= !cJSON_IsObject(counts) || g_hash_table_size(counters) > OPERATION_LIMIT;
    for (const cJSON *count = reader->malformed ? NULL : counts->child; count; count = count->next) {
        if (!g_hash_table_contains(counters, count->string))
            g_hash_table_insert(counters, count->string,
                                nccl_answer_add_counter(reader->answer, hash, count->string));
        note_count(reader, g_hash_table_lookup(counters, count->string), number_in(reader, count), 1, rank);
    }
}

static void read_communicator(Reader *reader, const cJSON *communicator)
{
    const char *hash = cJSON_GetStringValue(json_member(communicator, "hash"));
    const cJSON *members = json_member(communicator, "ranks");
    const guint64 size = number_in(reader, json_member(communicator, "size"));
    reader->malformed |= !hash || !cJSON_IsArray(members) || size > RANK_LIMIT;
    if (reader->malformed)
        return;
    reader->answer->largest = MAX(reader->answer->largest, (guint)size);
    g_autoptr(GHashTable) counters = g_hash_table_new(g_str_hash, g_str_equal);
    for (const cJSON *member = members->child; member; member = member->next)
        read_member(reader, member, hash + (g_str_has_prefix(hash, "0x") ? 2 : 0), counters);
    const cJSON *missing = json_member(communicator, "missing_ranks");
    for (const cJSON *member = missing ? missing->child : NULL; member; member = member->next) {
        const cJSON *status = json_member(member, "status");
        if (cJSON_IsTrue(json_member(status, "unresponsive")) ||
            cJSON_IsTrue(json_member(status, "considered_dead")))
            note_silence(reader, rank_of_member(reader, member));
    }
}

static void read_json(Reader *reader, const char *report)
{
    cJSON *document = cJSON_Parse(report);
    const cJSON *communicators = json_member(document, "communicators");
    reader->malformed |= !cJSON_IsArray(communicators);
    for (const cJSON *each = reader->malformed ? NULL : communicators->child; each; each = each->next)
        read_communicator(reader, each);
    cJSON_Delete(document);
}

/* In the text, a line that names a process belongs to the last line above it that made a claim. */
typedef struct {
    char *hash;
    enum {
        CLAIM_NONE,
        CLAIM_SILENT,
        CLAIM_ERROR,
        CLAIM_COUNT
    } claim;
    NcclCounter *counter;
    guint64 value; /* the error or the count */
} Place;

/* The groups of `pattern` in `line`, or NULL. The caller frees. */
static GStrv match(const GRegex *pattern, const char *line)
{
    g_autoptr(GMatchInfo) info = NULL;
    return g_regex_match(pattern, line, 0, &info) ? g_match_info_fetch_all(info) : NULL;
}

static guint64 decimal(const char *digits)
{
    return digits ? g_ascii_strtoull(digits, NULL, 10) : 0;
}

static void read_summary(Reader *reader, G_GNUC_UNUSED Place *place, char **groups)
{
    reader->answer->largest = MAX(reader->answer->largest, (guint)MIN(decimal(groups[1]), RANK_LIMIT));
}

static void read_heading(G_GNUC_UNUSED Reader *reader, Place *place, char **groups)
{
    g_free(place->hash);
    const gboolean silent = g_str_equal(groups[2], "INCOMPLETE") || g_str_equal(groups[2], "DEAD");
    *place = (Place){g_strdup(groups[1]), silent ? CLAIM_SILENT : CLAIM_NONE};
}

static void read_operation(Reader *reader, Place *place, char **groups)
{
    place->counter = nccl_answer_add_counter(reader->answer, place->hash ? place->hash : "", groups[1]);
    place->claim = CLAIM_NONE;
}

static void read_count(Reader *reader, Place *place, char **groups)
{
    reader->malformed |= !place->counter;
    place->claim = CLAIM_COUNT;
    place->value = MIN(decimal(groups[2]), (guint64)NCCL_LARGEST_COUNT);
    if (place->counter)
        note_count(reader, place->counter, place->value,
                   *groups[1] ? (guint)MIN(decimal(groups[1]), RANK_LIMIT) : 1, NULL);
}

static void read_error(Reader *reader, Place *place, char **groups)
{
    place->claim = CLAIM_ERROR;
    for (place->value = 1; place->value < G_N_ELEMENTS(errors); place->value++)
        if (g_str_has_prefix(groups[1], errors[place->value]))
            break;
    note_error(reader, NULL, (guint)place->value);
}

static void read_process(Reader *reader, Place *place, char **groups)
{
    const Rank *rank = find_rank(reader, groups[2], (gint64)decimal(groups[1]));
    if (place->claim == CLAIM_SILENT)
        note_silence(reader, rank);
    else if (place->claim == CLAIM_ERROR)
        note_error(reader, check_rank(reader, rank), (guint)place->value);
    else if (place->claim == CLAIM_COUNT && place->counter)
        note_count(reader, place->counter, place->value, 0, check_rank(reader, rank));
}

/* A line may match a claim and then the process. */
static const struct {
    const char *pattern;
    void (*read)(Reader *reader, Place *place, char **groups);
} line_kinds[] = {
    {"^\\d+ +\\d+ +\\d+ +[-0-9]+ +(\\d+) +\\d+ +[A-Z]+ ", read_summary},
    {"^(?:#\\d+-\\d+ \\(0*(\\w+)\\) )?([A-Z]+)$", read_heading},
    {"^Communicator ranks have different (\\w+) operation counts", read_operation},
    {"^(?:(\\d+) ranks have|Rank \\d+ has) (?:launched up to operation |not launched)(\\d*)", read_count},
    {"^(?:\\d+ ranks|Rank \\d+) reported (.*)", read_error},
    {"[Pp]rocess (\\d+) on node (\\S+)", read_process},
};

static void read_text(Reader *reader, const char *report)
{
    reader->malformed |= !strstr(report, "\nWarnings") || !g_utf8_validate(report, -1, NULL);
    g_autoptr(GPtrArray) patterns = g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref);
    for (guint i = 0; i < G_N_ELEMENTS(line_kinds); i++)
        g_ptr_array_add(patterns, g_regex_new(line_kinds[i].pattern, 0, 0, NULL));
    Place place = {0};
    g_auto(GStrv) lines = text_lines(report);
    for (char **line = lines; *line && !reader->malformed; line++) {
        g_strstrip(*line);
        for (guint i = 0; i < patterns->len; i++) {
            g_auto(GStrv) groups = match(patterns->pdata[i], *line);
            if (groups)
                line_kinds[i].read(reader, &place, groups);
        }
    }
    g_free(place.hash);
}

/* The text does not name the members of a large group. On a communicator of all ranks, they are the rest. */
static void name_the_rest(const Step *step, const NcclCounter *counter)
{
    g_autoptr(RankSet) named = rankset_new();
    NcclCount *unnamed = NULL;
    for (guint i = 0; i < counter->counts->len; i++) {
        NcclCount *count = &g_array_index(counter->counts, NcclCount, i);
        rankset_add_all(named, count->ranks);
        unnamed = rankset_count(count->ranks) ? unnamed : count;
    }
    if (!unnamed || rankset_count(named) + unnamed->size != step->size)
        return;
    for (guint number = 0; number < step->size; number++)
        if (!rankset_contains(named, number))
            rankset_add(unnamed->ranks, number);
}

static int counter_compare(gconstpointer first, gconstpointer second)
{
    const NcclCounter *a = *(NcclCounter *const *)first;
    const NcclCounter *b = *(NcclCounter *const *)second;
    const int order = strcmp(a->communicator, b->communicator);
    if (order || !g_str_equal(a->operation, b->operation))
        return order ? order : strcmp(a->operation, b->operation);
    /* The parts of a split communicator may share its hash. */
    return (int)(rankset_first(g_array_index(a->counts, NcclCount, 0).ranks) % RANK_LIMIT) -
           (int)(rankset_first(g_array_index(b->counts, NcclCount, 0).ranks) % RANK_LIMIT);
}

static void tidy_counters(const Reader *reader)
{
    GPtrArray *counters = reader->answer->counters;
    for (guint i = counters->len; i-- > 0;) {
        const NcclCounter *counter = counters->pdata[i];
        if (counter->counts->len == 0 || g_array_index(counter->counts, NcclCount, 0).launched == 0)
            g_ptr_array_remove_index_fast(counters, i);
        else
            name_the_rest(reader->step, counter);
    }
    g_ptr_array_sort(counters, counter_compare);
}

NcclAnswer *nccl_report_read(const char *report, const Step *step, GError **error)
{
    g_autoptr(GHashTable) by_pid = index_by_pid(step);
    g_autoptr(NcclAnswer) answer = nccl_answer_new();
    Reader reader = {step, by_pid, answer};
    (report[0] == '{' ? read_json : read_text)(&reader, report);
    if (reader.malformed) {
        fail(error, RANKTOP_ERROR_FAILED, "its report could not be understood");
        return NULL;
    }
    if (reader.named && !reader.known) {
        fail(error, RANKTOP_ERROR_FAILED,
             "its report is about other processes, or the ranks have pids or a network of their own");
        return NULL;
    }
    tidy_counters(&reader);
    return g_steal_pointer(&answer);
}
