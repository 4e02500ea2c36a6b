#include "backend/inspect/torch/flight_recorder.h"

#include "backend/inspect/torch/library.h"
#include "backend/inspect/torch/pickle.h"
#include "backend/model/calls.h"
#include "rmgr/base/error.h"

enum {
    WORD_LIMIT = 200, /* bytes of a name */
    AXIS_LIMIT = 16,
    FRAME_LIMIT = 64,
    GROUP_LIMIT = 4096,
    DUMP_MICROSECONDS = G_USEC_PER_SEC,
};

static const gint64 largest_count = G_GINT64_CONSTANT(1) << 52;

typedef struct {
    GroupState *state;
    GHashTable *indexes; /* of the groups, plus 1, by name */
} Parser;

/* NULL for what is no text, or too long for a name. */
static const char *word_of(const Pickled *value)
{
    const char *text = pickled_text(value);
    return text && strnlen(text, WORD_LIMIT) < WORD_LIMIT ? text : NULL;
}

static ProcessGroup *group_named(const Parser *parser, const char *name)
{
    if (!name || (parser->state->groups->len == GROUP_LIMIT && !g_hash_table_contains(parser->indexes, name)))
        return NULL;
    const guint index = GPOINTER_TO_UINT(g_hash_table_lookup(parser->indexes, name));
    if (index)
        return group_state_at(parser->state, index - 1);
    g_hash_table_insert(parser->indexes, (gpointer)name, GUINT_TO_POINTER(parser->state->groups->len + 1));
    return group_state_add(parser->state, torch_group_name(name), rankset_new(), FALSE, 0);
}

static char *read_shape(const Pickled *sizes, gint64 *elements)
{
    GString *shape = g_string_new("[");
    *elements = 1;
    for (guint i = 0; i < MIN(pickled_length(sizes), AXIS_LIMIT); i++) {
        const gint64 size = CLAMP(pickled_integer(pickled_item(sizes, i), 0), 0, largest_count);
        g_string_append_printf(shape, "%s%" G_GINT64_FORMAT, i ? "," : "", size);
        *elements = size && *elements > largest_count / size ? largest_count : *elements * size;
    }
    return g_string_free(g_string_append_c(shape, ']'), FALSE);
}

/* The innermost frame comes first. */
static char *read_place(const Pickled *frames)
{
    for (guint i = 0; i < MIN(pickled_length(frames), FRAME_LIMIT); i++) {
        const Pickled *item = pickled_item(frames, i);
        const char *file = pickled_text(pickled_member(item, "filename"));
        const gint64 line = pickled_integer(pickled_member(item, "line"), 0);
        const Frame frame = {"", file, NULL, (guint)CLAMP(line, 0, G_MAXINT), FRAME_PYTHON};
        if (file && strnlen(file, PATH_MAX) < PATH_MAX && g_str_has_suffix(file, ".py") &&
            call_is_own_python(&frame))
            return frame_place(&frame);
    }
    return NULL;
}

/* gloo never calls an entry completed, and NCCL also retires one that has timed out. */
static gboolean is_finished(const Pickled *entry, gboolean on_device)
{
    return on_device ? g_strcmp0(word_of(pickled_member(entry, "state")), "completed") == 0
                     : pickled_integer(pickled_member(entry, "retired"), FALSE) != 0;
}

static void read_entry(const Parser *parser, const Pickled *entry)
{
    const char *title = word_of(pickled_member(entry, "profiling_name"));
    const gint64 number = pickled_integer(pickled_member(entry, "collective_seq_id"), -1);
    if (!title || number < 0 || number > largest_count ||
        pickled_integer(pickled_member(entry, "is_p2p"), FALSE))
        return;
    ProcessGroup *group =
        group_named(parser, word_of(pickled_item(pickled_member(entry, "process_group"), 0)));
    if (!group)
        return;
    group->on_device = !g_str_has_prefix(title, "gloo:");
    group->count = number;
    const char *colon = strchr(title, ':');
    Collective collective = {number, (char *)(colon ? colon + 1 : title),
                             (char *)word_of(pickled_item(pickled_member(entry, "input_dtypes"), 0)),
                             .finished = is_finished(entry, group->on_device)};
    const Pickled *sizes = pickled_item(pickled_member(entry, "input_sizes"), 0);
    g_autofree char *shape = collective.shape =
        collective.type ? read_shape(sizes, &collective.elements) : NULL;
    g_autofree char *place = collective.place = read_place(pickled_member(entry, "frames"));
    process_group_note(group, &collective);
}

/* gloo files all its groups under an empty name. */
static void read_members(const Parser *parser, const Pickled *config)
{
    gsize room = DUMP_SIZE_LIMIT;
    for (guint i = 0; i < pickled_length(config); i += 2) {
        const char *name = word_of(pickled_item(config, i));
        const char *ranks = pickled_text(pickled_member(pickled_item(config, i + 1), "ranks"));
        ProcessGroup *group = name && *name && ranks && room ? group_named(parser, name) : NULL;
        if (!group)
            continue;
        room -= strnlen(ranks, room);
        g_autoptr(RankSet) members = rankset_parse(ranks, NULL);
        if (members)
            rankset_add_all(group->communicator.members, members);
    }
}

GroupState *flight_recorder_parse(const guint8 *bytes, gsize size, gboolean *whole, GError **error)
{
    g_autoptr(Pickle) pickle = pickle_read(bytes, size, error);
    if (!pickle)
        return NULL;
    const Pickled *entries = pickled_member(pickle_root(pickle), "entries");
    const Pickled *first = pickled_item(entries, 0);
    if (!entries || (first && !pickled_member(first, "collective_seq_id"))) {
        fail(error, RANKTOP_ERROR_FAILED, "it is no flight-recorder dump of PyTorch 2.4 or later");
        return NULL;
    }
    g_autoptr(GHashTable) indexes = g_hash_table_new(g_str_hash, g_str_equal);
    const Parser parser = {group_state_new(), indexes};
    for (guint i = 0; i < MIN(pickled_length(entries), PICKLE_VALUE_LIMIT); i++)
        read_entry(&parser, pickled_item(entries, i));
    read_members(&parser, pickled_member(pickle_root(pickle), "pg_config"));
    *whole = pickled_integer(pickled_member(first, "record_id"), 0) == 0;
    return parser.state;
}

guint64 flight_recorder_find(Unwinder *unwinder, Target *target, gboolean on_device)
{
    return torch_symbol(unwinder, target, on_device,
                        on_device ? "_ZN4c10d15dump_nccl_traceB5cxx11Ebbb"
                                  : "_ZN4c10d13dump_fr_traceB5cxx11Ebbb");
}

/* It returns a std::string, which begins with its address and its length. Tracebacks would need the GIL. */
GroupState *flight_recorder_ask(Replica *replica, guint64 function)
{
    const guint64 string = replica_scratch(replica);
    const guint64 with_collectives = TRUE;
    const guint64 arguments[] = {string, with_collectives, FALSE, FALSE};
    replica_prepare_call(replica, function, arguments, G_N_ELEMENTS(arguments), 0);
    if (replica_run(replica, DUMP_MICROSECONDS) != REPLICA_RETURNED)
        return NULL;
    const guint64 size = replica_word(replica, string + sizeof string);
    g_autofree guint8 *bytes = size <= DUMP_SIZE_LIMIT ? g_malloc(size) : NULL;
    Target *memory = replica_memory(replica);
    gboolean whole = FALSE;
    return bytes && memory->read(memory, replica_word(replica, string), bytes, size)
               ? flight_recorder_parse(bytes, size, &whole, NULL)
               : NULL;
}
