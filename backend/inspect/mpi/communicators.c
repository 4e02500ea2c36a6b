#include "backend/inspect/mpi/communicators.h"

enum {
    NAME_SIZE = 256,
    EMPTY_PROBES = 2, /* a probe that finds nothing may have fetched something for the next */
    FIRST_EMPTY_PROBES = 6,
};

/* VALUE_UNKNOWN if the call fails. */
static gint32 ask_number(MpiLibrary *library, const char *function, guint64 handle)
{
    const guint64 result = library_scratch(library, SCRATCH_RESULT);
    return CALL_MPI(library, function, handle, result) ? replica_int(library->replica, result)
                                                       : VALUE_UNKNOWN;
}

static guint64 ask_group(MpiLibrary *library, const char *function, guint64 handle)
{
    const guint64 result = library_scratch(library, SCRATCH_RESULT);
    return CALL_MPI(library, function, handle, result) ? library_read_handle(library, result) : 0;
}

/* Changes some of a group's ranks into the world's. FALSE if one is outside the world. */
static gboolean ask_translation(MpiLibrary *library, guint64 group, guint64 world_group, gint32 count,
                                gint32 *ranks)
{
    Target *memory = replica_memory(library->replica);
    const guint64 from = replica_large_scratch(library->replica, 0);
    const guint64 to = replica_large_scratch(library->replica, 1);
    if (!replica_write(library->replica, from, ranks, count * sizeof *ranks) ||
        !CALL_MPI(library, "Group_translate_ranks", group, count, from, world_group, to) ||
        !memory->read(memory, to, ranks, count * sizeof *ranks))
        return FALSE;
    for (gint32 i = 0; i < count; i++)
        if (ranks[i] < 0 || ranks[i] >= library_comm(library, 0)->peer_count)
            return FALSE;
    return TRUE;
}

/* The family's own way is believed if the library agrees with it at the ends and in the middle. */
static gboolean read_translation(MpiLibrary *library, guint64 group, guint64 world_group, gint32 size,
                                 gint32 *ranks)
{
    gint32 asked[] = {0, size / 2, size - 1};
    return library->family->translate &&
           library->family->translate(library, group, world_group, size, ranks) &&
           ask_translation(library, group, world_group, G_N_ELEMENTS(asked), asked) && asked[0] == ranks[0] &&
           asked[1] == ranks[size / 2] && asked[2] == ranks[size - 1];
}

/* The world's numbers for a group's ranks, or NULL. The caller frees. */
static gint32 *translate(MpiLibrary *library, guint64 group, gint32 size, guint64 world_group)
{
    if (!group || size < 1 || size > library_comm(library, 0)->peer_count)
        return NULL;
    g_autofree gint32 *ranks = g_new(gint32, size);
    if (read_translation(library, group, world_group, size, ranks))
        return g_steal_pointer(&ranks);
    for (gint32 i = 0; i < size; i++)
        ranks[i] = i;
    return ask_translation(library, group, world_group, size, ranks) ? g_steal_pointer(&ranks) : NULL;
}

static int compare_ranks(const void *a, const void *b)
{
    return *(const gint32 *)a - *(const gint32 *)b;
}

static RankSet *set_of(const gint32 *ranks, gint32 count)
{
    g_autofree gint32 *sorted = g_memdup2(ranks, count * sizeof *ranks);
    qsort(sorted, count, sizeof *sorted, compare_ranks);
    RankSet *set = rankset_new();
    for (gint32 i = 0; i < count; i++)
        rankset_add(set, sorted[i]);
    return set;
}

static gboolean read_members(MpiLibrary *library, Comm *comm, guint64 world_group, Communicator *communicator)
{
    const gint32 size = comm->peer_count;
    g_autofree gint32 *local =
        translate(library, ask_group(library, "Comm_group", comm->handle), size, world_group);
    const gint32 inter = local ? ask_number(library, "Comm_test_inter", comm->handle) : VALUE_UNKNOWN;
    if (inter < 0 || local[comm->rank] != library_comm(library, 0)->rank)
        return FALSE;
    comm->inter = inter;
    if (inter) {
        comm->peer_count = ask_number(library, "Comm_remote_size", comm->handle);
        comm->peers = translate(library, ask_group(library, "Comm_remote_group", comm->handle),
                                comm->peer_count, world_group);
        if (!comm->peers)
            return FALSE;
        communicator->remote = set_of(comm->peers, comm->peer_count);
    }
    communicator->members = set_of(local, size);
    if (inter)
        rankset_add_all(communicator->members, communicator->remote);
    else
        comm->peers = g_steal_pointer(&local);
    return TRUE;
}

static char *read_name(MpiLibrary *library, guint64 handle)
{
    char name[NAME_SIZE] = "";
    Target *memory = replica_memory(library->replica);
    const guint64 text = library_scratch(library, SCRATCH_TEXT);
    if (CALL_MPI(library, "Comm_get_name", handle, text, library_scratch(library, SCRATCH_RESULT)))
        memory->read(memory, text, name, sizeof name - 1);
    return *name ? g_utf8_make_valid(name, -1) : NULL;
}

static gboolean read_one(MpiLibrary *library, Comm *comm, guint64 world_group, MpiState *state)
{
    /* The two sides of an intercommunicator have its contexts the other way round. */
    Communicator communicator = {.context = MIN(comm->context, comm->send_context)};
    comm->peer_count = ask_number(library, "Comm_size", comm->handle);
    comm->rank = ask_number(library, "Comm_rank", comm->handle);
    if (comm->rank < 0 || comm->rank >= comm->peer_count || comm->peer_count > RANK_LIMIT)
        return FALSE;
    if (comm == library_comm(library, 0))
        rankset_add_range(communicator.members = rankset_new(), 0, comm->peer_count - 1);
    else if (!read_members(library, comm, world_group, &communicator))
        return FALSE;
    communicator.name = read_name(library, comm->handle);
    comm->index = (gint32)state->communicators->len;
    g_array_append_val(state->communicators, communicator);
    return TRUE;
}

gboolean communicators_read(MpiLibrary *library, MpiState *state, gboolean *whole)
{
    GArray *comms = g_array_set_size(library->comms, 0);
    g_array_set_size(library->parts, 0);
    if (!library->family->survey(library) || comms->len == 0)
        return FALSE;
    *whole = comms->len <= COMMUNICATOR_LIMIT;
    /* A program that leaks them uses its first and its last. */
    if (!*whole)
        g_array_remove_range(comms, COMMUNICATOR_LIMIT / 2, comms->len - COMMUNICATOR_LIMIT);
    const guint64 world_group = ask_group(library, "Comm_group", library_comm(library, 0)->handle);
    if (!world_group || !read_one(library, &g_array_index(comms, Comm, 0), world_group, state))
        return FALSE;
    replica_save(library->replica);
    for (guint i = 1; i < comms->len;) {
        if (read_one(library, &g_array_index(comms, Comm, i), world_group, state)) {
            i++;
            continue;
        }
        replica_restore(library->replica);
        g_array_remove_index(comms, i);
        *whole = FALSE;
    }
    return TRUE;
}

gint32 communicators_peer_in_part(MpiLibrary *library, gint64 context, gint64 peer)
{
    const Comm *part = NULL;
    for (guint i = 0; i < library->parts->len; i++)
        if (g_array_index(library->parts, Comm, i).context == context)
            part = &g_array_index(library->parts, Comm, i);
    if (!part)
        return VALUE_UNKNOWN;
    gint32 ranks[] = {ask_number(library, "Comm_rank", part->handle), (gint32)peer};
    const gboolean known = peer >= 0 && peer < ask_number(library, "Comm_size", part->handle) &&
                           ranks[0] >= 0 &&
                           ask_translation(library, ask_group(library, "Comm_group", part->handle),
                                           ask_group(library, "Comm_group", library_comm(library, 0)->handle),
                                           G_N_ELEMENTS(ranks), ranks) &&
                           ranks[0] == library_comm(library, 0)->rank;
    replica_restore(library->replica);
    return known ? ranks[1] : VALUE_UNKNOWN;
}

static Envelope read_status(MpiLibrary *library, const Comm *comm, guint64 status)
{
    Replica *replica = library->replica;
    const guint64 source = status + library->family->source_at;
    const guint64 count = library_scratch(library, SCRATCH_RESULT);
    const gboolean counted = CALL_MPI(library, "Get_count", status, library->constants[CONSTANT_BYTE], count);
    return (Envelope){
        .kind = ENVELOPE_UNEXPECTED,
        .communicator = comm->index,
        .peer = library_world_rank(library, comm, replica_int(replica, source)),
        .tag = library_tag(library, replica_int(replica, source + sizeof(gint32))),
        .bytes = counted ? MAX(replica_int(replica, count), VALUE_UNKNOWN) : VALUE_UNKNOWN,
    };
}

static gboolean drain(MpiLibrary *library, const Comm *comm, GArray *messages)
{
    const Family *family = library->family;
    const guint64 found = library_scratch(library, SCRATCH_RESULT);
    const guint64 status = library_scratch(library, SCRATCH_STATUS);
    for (guint left = comm->index == 0 ? FIRST_EMPTY_PROBES : EMPTY_PROBES; left > 0;) {
        if (!CALL_MPI(library, "Improbe", (guint32)family->any_source, (guint32)family->any_tag, comm->handle,
                      found, found + sizeof found, status))
            return FALSE;
        if (!replica_int(library->replica, found)) {
            left--;
            continue;
        }
        const Envelope message = read_status(library, comm, status);
        if (messages->len >= UNEXPECTED_LIMIT || message.peer < 0 || message.tag < 0)
            return FALSE;
        g_array_append_val(messages, message);
        left = MAX(left, EMPTY_PROBES);
    }
    return TRUE;
}

gboolean communicators_drain(MpiLibrary *library, MpiState *state)
{
    for (guint i = 0; i < library->comms->len; i++)
        if (!drain(library, library_comm(library, i), state->messages))
            return FALSE;
    return TRUE;
}
