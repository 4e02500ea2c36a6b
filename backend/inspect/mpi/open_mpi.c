/* Open MPI's handles are pointers to objects, each of which starts with a pointer to its class. */
#include "backend/inspect/mpi/families.h"
#include "backend/inspect/mpi/ucx.h"

/* Offsets that have been the same since version 3. Those of a request are checked on the null one. */
enum {
    LIST_NEXT_AT = 16,
    TABLE_SIZE_BEFORE = 24, /* the pointer to a table's entries */
    GROUP_SIZE_AT = 16,
    GROUP_MEMBERS_AT = 32,
    PROCESS_NAME_AT = 40,
    REQUEST_TYPE_AT = 56,
    REQUEST_COMPLETE_AT = 88,
    REQUEST_STATE_AT = 96,
    REQUEST_PERSISTENT_AT = 100,
    REQUEST_BASE_SIZE = 160,
};

/* The library's own numbers. */
enum {
    STATE_INITIALIZED = 2,
    TYPE_POINT_TO_POINT = 0,
    TYPE_COLLECTIVE = 4,
    TYPE_NULL = 5,
    REQUEST_COMPLETED = 1,
    REQUEST_ACTIVE = 2,
    NULL_COMM_INDEX = 2,
};

/* How far each search goes. */
enum {
    OBJECT_SIZE = 640,
    TABLE_LIMIT = 1 << 16,
    CHUNK_LIMIT = 256,
    REQUEST_GAP = 4096,
};

static const struct {
    const char *function;
    guint64 number; /* in Fortran */
} constants[CONSTANT_COUNT] = {
    [CONSTANT_BYTE] = {"Type_f2c", 1},          [CONSTANT_INT] = {"Type_f2c", 39},
    [CONSTANT_DOUBLE] = {"Type_f2c", 46},       [CONSTANT_FLOAT] = {"Type_f2c", 45},
    [CONSTANT_LONG] = {"Type_f2c", 41},         [CONSTANT_SUM] = {"Op_f2c", 3},
    [CONSTANT_NO_REQUEST] = {"Request_f2c", 0}, [CONSTANT_NO_INFO] = {"Info_f2c", 0},
};

/* A rank in MPI_Finalize still has all that it had, but would refuse every call. */
static void release(MpiLibrary *library, gboolean own)
{
    /* To report an error takes it longer than all the rest. */
    replica_forbid(library->replica, library_symbol(library, "ompi_errhandler_invoke"));
    const guint64 state = library_symbol(library, "ompi_mpi_state");
    if (own && state && replica_int(library->replica, state) > STATE_INITIALIZED &&
        replica_int(library->replica, state) <= STATE_INITIALIZED + 2)
        replica_write(library->replica, state, &(gint32){STATE_INITIALIZED}, sizeof(gint32));
}

static guint64 from_fortran(MpiLibrary *library, const char *function, guint64 number)
{
    guint64 handle = 0;
    return replica_call(library->replica, library_function(library, "PMPI_", function), &number, 1, &handle)
               ? handle
               : 0;
}

/* The world, the rank alone and the null communicator have contexts 0, 1 and 2, each before its own rank. */
static guint find_context(const MpiLibrary *library, guint64 table)
{
    Replica *replica = library->replica;
    const gint32 ranks[] = {-1, 0, library->family->no_peer};
    for (guint at = 0; at < OBJECT_SIZE; at += sizeof(gint32)) {
        gboolean fits = TRUE;
        for (gint32 i = 0; fits && i <= NULL_COMM_INDEX; i++) {
            const guint64 field = replica_word(replica, table + i * sizeof table) + at;
            fits = replica_int(replica, field) == i &&
                   (i == 0 || replica_int(replica, field + sizeof(gint32)) == ranks[i]);
        }
        if (fits)
            return at;
    }
    return 0;
}

/* The table is by context. While a communicator is being made, its place there holds something else. */
static void add_comms(MpiLibrary *library, guint64 table, gint32 size)
{
    Replica *replica = library->replica;
    const guint64 class = replica_word(replica, replica_word(replica, table));
    for (gint32 i = 0; i < MIN(size, TABLE_LIMIT); i++) {
        const guint64 object = replica_word(replica, table + i * sizeof table);
        const Comm comm = {.handle = object, .object = object, .context = i, .send_context = i};
        if (i != NULL_COMM_INDEX && object && replica_word(replica, object) == class &&
            replica_int(replica, object + library->context_at) == i)
            g_array_append_val(library->comms, comm);
    }
}

static gboolean survey(MpiLibrary *library)
{
    Replica *replica = library->replica;
    for (guint i = 0; i < CONSTANT_COUNT; i++)
        if (!library->constants[i] &&
            !(library->constants[i] = from_fortran(library, constants[i].function, constants[i].number)))
            return FALSE;
    library->request_size = library->request_size ? library->request_size : OBJECT_SIZE;
    const guint64 world = from_fortran(library, "Comm_f2c", 0);
    const guint64 holder = library_symbol(library, "ompi_mpi_communicators");
    for (guint64 at = holder; world && holder && at < holder + OBJECT_SIZE; at += sizeof at) {
        const guint64 table = replica_word(replica, at);
        if (replica_is_data(replica, table) && replica_word(replica, table) == world) {
            library->context_at = find_context(library, table);
            add_comms(library, table, replica_int(replica, at - TABLE_SIZE_BEFORE));
            return library->context_at != 0;
        }
    }
    return FALSE;
}

static gboolean knows_requests(const MpiLibrary *library)
{
    const guint64 null = library->constants[CONSTANT_NO_REQUEST];
    return replica_int(library->replica, null + REQUEST_TYPE_AT) == TYPE_NULL &&
           replica_word(library->replica, null + REQUEST_COMPLETE_AT) == REQUEST_COMPLETED;
}

/* A class starts with a pointer to its name, such as "mca_pml_ob1_send_request_t". */
static gboolean class_is(const MpiLibrary *library, guint64 class, const char *word)
{
    char name[48] = "";
    Target *memory = replica_memory(library->replica);
    return replica_is_data(library->replica, class) &&
           memory->read(memory, replica_word(library->replica, class), name, sizeof name - 1) &&
           strstr(name, word);
}

/* FALSE for anything but a request's. */
static gboolean read_class(const MpiLibrary *library, guint64 class, RequestState *state)
{
    *state = class_is(library, class, "_send_")   ? REQUEST_SEND
             : class_is(library, class, "_recv_") ? REQUEST_RECEIVE
                                                  : REQUEST_OTHER;
    return class_is(library, class, "request");
}

static LibraryRequest read_request(const MpiLibrary *library, guint64 object)
{
    Replica *replica = library->replica;
    LibraryRequest request = {.type = replica_int(replica, object + REQUEST_TYPE_AT), .object = object};
    if (!read_class(library, replica_word(replica, object), &request.state))
        request.state = REQUEST_UNREADABLE;
    else if (replica_word(replica, object + REQUEST_COMPLETE_AT) == REQUEST_COMPLETED ||
             replica_int(replica, object + REQUEST_STATE_AT) != REQUEST_ACTIVE)
        request.state = REQUEST_FINISHED;
    else if (request.type != TYPE_POINT_TO_POINT)
        request.state = REQUEST_OTHER;
    else if (library->ucx.pool && replica_word(replica, object - library->request_head) == library->ucx.pool)
        request.state = ucx_request_state(library, object);
    return request;
}

/* Over UCX, a persistent request points to an ordinary one. */
static LibraryRequest find_request(MpiLibrary *library, guint64 handle)
{
    if (!knows_requests(library) || !replica_is_data(library->replica, handle))
        return (LibraryRequest){REQUEST_UNREADABLE};
    const LibraryRequest request = read_request(library, handle);
    if (request.state != REQUEST_OTHER || request.type != TYPE_POINT_TO_POINT || !library->ucx.pool ||
        !(replica_int(library->replica, handle + REQUEST_PERSISTENT_AT) & 1))
        return request;
    const guint64 inner = replica_word(library->replica, handle + REQUEST_BASE_SIZE);
    return replica_is_data(library->replica, inner) ? read_request(library, inner) : request;
}

/* Requests of one class lie at even steps behind the head of a chunk. Returns that class, or 0. */
static guint64 add_chunk(const MpiLibrary *library, guint64 chunk, GArray *requests)
{
    Replica *replica = library->replica;
    guint64 at = chunk;
    RequestState state = REQUEST_OTHER;
    while (at < chunk + OBJECT_SIZE &&
           !(read_class(library, replica_word(replica, at), &state) && state != REQUEST_OTHER))
        at += sizeof at;
    if (at >= chunk + OBJECT_SIZE)
        return 0;
    const guint64 class = replica_word(replica, at);
    guint64 step = REQUEST_BASE_SIZE;
    while (step < REQUEST_GAP && replica_word(replica, at + step) != class)
        step += sizeof step;
    for (; replica_word(replica, at) == class; at += step) {
        const LibraryRequest request = read_request(library, at);
        if (request.state == state)
            g_array_append_val(requests, request);
    }
    return class;
}

/* A pool has a circular list of its chunks; its other lists end otherwise. Returns the class of its requests,
 * or 0 unless all were seen. */
static guint64 add_pool(const MpiLibrary *library, const char *symbol, GArray *requests)
{
    Replica *replica = library->replica;
    const guint64 pool = library_symbol(library, symbol);
    for (guint64 head = pool; pool && head < pool + OBJECT_SIZE; head += sizeof head) {
        guint64 chunk = replica_word(replica, head + LIST_NEXT_AT);
        if (chunk == head || !replica_is_data(replica, chunk) ||
            replica_word(replica, chunk + LIST_NEXT_AT + sizeof head) != head)
            continue;
        guint64 class = 0;
        for (guint i = 0; i < CHUNK_LIMIT && chunk != head && (class = add_chunk(library, chunk, requests));
             i++)
            chunk = replica_word(replica, chunk + LIST_NEXT_AT);
        return chunk == head ? class : 0;
    }
    return 0;
}

/* Twice if need be, since the first may take the pool's last free element. */
static gboolean is_over_ucx(MpiLibrary *library)
{
    if (library->ucx.pool)
        return TRUE;
    const guint64 handle = library_scratch(library, SCRATCH_RESULT);
    for (guint i = 0; i < 2 && !library->ucx.pool; i++)
        if (library_post_receive(library, handle))
            ucx_learn(library, library_read_handle(library, handle));
    replica_restore(library->replica);
    return library->ucx.pool != 0;
}

/* Only with ob1 does a blocking call take its request from these pools. */
static gboolean list_requests(MpiLibrary *library, const CallFrames *frames, GArray *requests)
{
    if (!knows_requests(library))
        return FALSE;
    const guint64 sends = add_pool(library, "mca_pml_base_send_requests", requests);
    if (add_pool(library, "mca_pml_base_recv_requests", requests))
        return class_is(library, sends, "_ob1_");
    return is_over_ucx(library) && ucx_list_requests(library, frames, requests);
}

static gboolean is_datatype(MpiLibrary *library, guint64 handle)
{
    return replica_is_data(library->replica, handle) &&
           class_is(library, replica_word(library->replica, handle), "_datatype_t");
}

/* A group's member is a pointer to its description, or until that is needed its name, packed and odd. */
static guint64 packed_name(const MpiLibrary *library, guint64 members, guint64 index)
{
    const guint64 member = replica_word(library->replica, members + index * sizeof member);
    if (member & 1 || !member)
        return member;
    const guint64 name = replica_word(library->replica, member + PROCESS_NAME_AT);
    return (name & ~(guint64)G_MAXUINT16) | (name << 1 & G_MAXUINT16) | 1;
}

/* The upper half of a name is the rank in its own job's world. */
static gboolean translate(MpiLibrary *library, guint64 group, guint64 world_group, gint32 size, gint32 *ranks)
{
    const guint64 members = replica_word(library->replica, group + GROUP_MEMBERS_AT);
    const guint64 all = replica_word(library->replica, world_group + GROUP_MEMBERS_AT);
    if (replica_int(library->replica, group + GROUP_SIZE_AT) != size)
        return FALSE;
    for (gint32 i = 0; i < size; i++) {
        const guint64 name = packed_name(library, members, i);
        ranks[i] = (gint32)(name >> 32);
        if (!name || name >> 32 >= (guint64)library_comm(library, 0)->peer_count ||
            packed_name(library, all, name >> 32) != name)
            return FALSE;
    }
    return TRUE;
}

const Family open_mpi_family = {
    .symbol = "ompi_mpi_communicators",
    .any_source = -1,
    .any_tag = -1,
    .no_peer = -2,
    .own_root = -4,
    .shared_split = 0,
    .collective_type = TYPE_COLLECTIVE,
    .handle_size = sizeof(guint64),
    .source_at = 0,
    .release = release,
    .survey = survey,
    .list_requests = list_requests,
    .find_request = find_request,
    .is_datatype = is_datatype,
    .translate = translate,
};
