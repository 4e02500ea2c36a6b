/* MPICH's handles are numbers. Its objects lie in pools, and each starts with its own handle and a count of
 * references. A stripped library names no pool, so they are found by their shape. */
#include "backend/inspect/mpi/families.h"

enum {
    WORLD = 0x44000000,
    KIND_SHIFT = 26, /* a handle's four bits that say what it is */
    KIND_COMM = 1,
    KIND_DATATYPE = 3,
    KIND_REQUEST = 11,
    STORAGE_SHIFT = 30,
    STORAGE_DIRECT = 2, /* below it are the null and the built-in handles */
    TYPE_SEND = 1,
    TYPE_RECEIVE = 2,
    TYPE_PERSISTENT_RECEIVE = 4,
};

enum {
    REFERENCES_AT = 4,
    REQUEST_TYPE_AT = 8,
    REQUEST_COUNTER_AT = 16, /* a pointer to the count of what it still waits for */
    POOL_BLOCKS_AT = 16,
    POOL_BLOCK_COUNT_AT = 24,
};

enum {
    DATA_LIMIT = 256 << 20,
    NAMED_SIZE = 8192, /* that is searched behind a symbol */
    SCAN_SIZE = 256 * 1024,
    POOL_LIMIT = 64,
    BLOCK_LIMIT = 64,
    OBJECT_SIZE_LEAST = 64,
    OBJECT_SIZE_MOST = 1 << 16,
};

/* The end of a pool's description. Some versions have one number more before it, which leaves no gap. */
typedef struct {
    gint32
        numbers[4]; /* a count, the kind, the objects' size and a gap; or two counts, the kind and the size */
    guint64 first_block;
    gint32 first_count;
} PoolEnd;

typedef struct {
    gint32 kind; /* 0 if it is no pool */
    gint32 object_size;
    guint64 first_block;
    gint32 first_count;
} Pool;

/* Addresses are from the library's start. */
typedef struct {
    guint64 world;
    guint64 comms;
    guint64 requests[POOL_LIMIT];
    guint request_count;
} Pools;

static const guint64 constants[CONSTANT_COUNT] = {
    [CONSTANT_BYTE] = 0x4c00010d,       [CONSTANT_INT] = 0x4c000405,     [CONSTANT_DOUBLE] = 0x4c00080b,
    [CONSTANT_FLOAT] = 0x4c00040a,      [CONSTANT_LONG] = 0x4c000807,    [CONSTANT_SUM] = 0x58000003,
    [CONSTANT_NO_REQUEST] = 0x2c000000, [CONSTANT_NO_INFO] = 0x1c000000,
};

/* Its variables: the file's writable mappings, and the nameless one behind them. */
static void find_data(const MpiLibrary *library, guint64 *start, guint64 *end)
{
    const GArray *mappings = library->original->mappings;
    const Mapping *first = library_mapping(library);
    *start = *end = 0;
    for (const Mapping *at = first; first && at < &g_array_index(mappings, Mapping, mappings->len); at++) {
        if (at->inode != first->inode && (at->path || at->start != *end))
            break;
        if (at->writable) {
            *start = *start ? *start : at->start;
            *end = MIN(at->end, *start + DATA_LIMIT);
        }
    }
}

typedef gboolean Visit(const MpiLibrary *library, guint64 address, const guint8 *bytes, Pools *pools);

/* Visits each word of the variables, with sizeof(PoolEnd) to read, until one returns TRUE. If the library is
 * not stripped, only those at `symbol`: Intel's has 150 MB of them. */
static void scan(const MpiLibrary *library, const char *symbol, Visit *visit, Pools *pools)
{
    guint64 start = library_symbol(library, symbol);
    guint64 end = start + NAMED_SIZE;
    if (!start)
        find_data(library, &start, &end);
    g_autofree guint8 *bytes = g_malloc(SCAN_SIZE);
    for (guint64 at = start; at + sizeof(PoolEnd) < end; at += SCAN_SIZE - sizeof(PoolEnd)) {
        const gsize size = MIN(SCAN_SIZE, end - at);
        if (!library->original->read(library->original, at, bytes, size))
            continue;
        for (gsize i = 0; i + sizeof(PoolEnd) < size; i += sizeof at)
            if (visit(library, at + i, bytes + i, pools))
                return;
    }
}

static Pool parse_pool(const MpiLibrary *library, const guint8 *bytes)
{
    PoolEnd end;
    memcpy(&end, bytes, sizeof end);
    const gint32 *numbers = end.numbers + (end.numbers[3] ? 2 : 1);
    const Pool pool = {numbers[0], numbers[1], end.first_block, end.first_count};
    return pool.object_size >= OBJECT_SIZE_LEAST && pool.object_size <= OBJECT_SIZE_MOST &&
                   pool.first_count > 0 && pool.first_count <= OBJECT_SIZE_MOST &&
                   pool.first_block - library->start <= G_MAXUINT32 &&
                   replica_is_data(library->replica, pool.first_block)
               ? pool
               : (Pool){0};
}

static gboolean note_comms(const MpiLibrary *library, guint64 address, const guint8 *bytes, Pools *pools)
{
    pools->comms = parse_pool(library, bytes).kind == KIND_COMM ? address - library->start : 0;
    return pools->comms != 0;
}

static gboolean note_requests(const MpiLibrary *library, guint64 address, const guint8 *bytes, Pools *pools)
{
    if (parse_pool(library, bytes).kind == KIND_REQUEST)
        pools->requests[pools->request_count++] = address - library->start;
    return pools->request_count == POOL_LIMIT;
}

static Pool read_pool(const MpiLibrary *library, guint64 pool)
{
    guint8 bytes[sizeof(PoolEnd)] = {0};
    Target *memory = replica_memory(library->replica);
    memory->read(memory, library->start + pool, bytes, sizeof bytes);
    return parse_pool(library, bytes);
}

static gboolean note_world(const MpiLibrary *library, guint64 address, const guint8 *bytes, Pools *pools)
{
    if (memcmp(bytes, &(gint32){WORLD}, sizeof(gint32)) == 0 &&
        replica_int(library->replica, address + read_pool(library, pools->comms).object_size) == WORLD + 1)
        pools->world = address - library->start;
    return pools->world != 0;
}

/* NULL if they are not found. */
static const Pools *find_pools(const MpiLibrary *library)
{
    g_autofree char *key = library_key(library, "pools");
    GBytes *known = g_hash_table_lookup(library->learnt, key);
    if (!known) {
        Pools pools = {0};
        scan(library, "MPIR_Comm_mem", note_comms, &pools);
        if (pools.comms)
            scan(library, "MPIR_Comm_builtin", note_world, &pools);
        if (!pools.world)
            return NULL;
        scan(library, "MPIR_Request_mem", note_requests, &pools);
        known = g_bytes_new(&pools, sizeof pools);
        g_hash_table_insert(library->learnt, g_steal_pointer(&key), known);
    }
    return g_bytes_get_data(known, NULL);
}

/* Version 4 has two more counts before the end, so its list of further blocks lies one word earlier. */
static guint64 find_blocks(const MpiLibrary *library, guint64 pool, gint32 kind, gint32 *count)
{
    static const guint end_offsets[] = {32, 24};
    Replica *replica = library->replica;
    for (guint i = 0; i < G_N_ELEMENTS(end_offsets); i++) {
        const guint64 start = library->start + pool - end_offsets[i];
        const guint64 blocks = replica_word(replica, start + POOL_BLOCKS_AT);
        *count = replica_int(replica, start + POOL_BLOCK_COUNT_AT);
        if (replica_is_data(replica, blocks) &&
            (replica_int(replica, replica_word(replica, blocks)) >> KIND_SHIFT & 15) == kind)
            return blocks;
    }
    *count = 0;
    return 0;
}

static void add_block(Replica *replica, guint64 block, gint32 size, gint32 most, GArray *objects)
{
    const guint32 first = (guint32)replica_int(replica, block);
    for (gint32 i = 0; i < most && (guint32)replica_int(replica, block) == first + i; i++, block += size)
        if (first >> STORAGE_SHIFT >= STORAGE_DIRECT && replica_int(replica, block + REFERENCES_AT) > 0)
            g_array_append_val(objects, block);
}

/* Adds the addresses of a pool's objects that are in use. FALSE if there are too many. */
static gboolean add_objects(const MpiLibrary *library, guint64 pool, GArray *objects)
{
    Replica *replica = library->replica;
    const Pool end = read_pool(library, pool);
    add_block(replica, end.first_block, end.object_size, end.first_count, objects);
    gint32 count = 0;
    const guint64 blocks = find_blocks(library, pool, end.kind, &count);
    for (gint32 i = 0; i < MIN(count, BLOCK_LIMIT); i++)
        add_block(replica, replica_word(replica, blocks + i * sizeof blocks), end.object_size,
                  OBJECT_SIZE_MOST, objects);
    return count <= BLOCK_LIMIT;
}

/* The first of a communicator's two is for what it sends. */
static gint32 context_in(const MpiLibrary *library, guint64 object, guint which)
{
    const gint32 both =
        replica_int(library->replica, object + library->context_at + (guint64)which * library->context_size);
    return library->context_size == sizeof(guint16) ? both & G_MAXUINT16 : both;
}

/* Two contexts come before the size, of 16 bits or, in Intel's, 32. The world's are 0, and those of the rank
 * alone are not. */
static gboolean find_contexts(MpiLibrary *library, guint64 world, guint64 self)
{
    for (guint at = REFERENCES_AT + sizeof(gint32); at < self - world; at += sizeof(gint32))
        for (guint size = sizeof(guint16); size <= sizeof(guint32); size *= 2) {
            library->context_at = at;
            library->context_size = size;
            const guint size_at = at + 2 * size;
            if (context_in(library, self, 0) > 0 &&
                context_in(library, self, 0) == context_in(library, self, 1) &&
                context_in(library, world, 0) == 0 && context_in(library, world, 1) == 0 &&
                replica_int(library->replica, self + size_at) == 1 &&
                replica_int(library->replica, world + size_at) > 0)
                return TRUE;
        }
    return FALSE;
}

/* The library's own communicators have their parent's context, plus less than the step to the next one. */
static gboolean survey(MpiLibrary *library)
{
    const Pools *pools = find_pools(library);
    if (!pools)
        return FALSE;
    memcpy(library->constants, constants, sizeof constants);
    library->request_size = pools->request_count ? read_pool(library, pools->requests[0]).object_size : 0;
    const guint64 world = library->start + pools->world;
    const guint64 self = world + read_pool(library, pools->comms).object_size;
    if (!find_contexts(library, world, self))
        return FALSE;
    const gint32 step = context_in(library, self, 0);
    g_autoptr(GArray) objects = g_array_new(FALSE, FALSE, sizeof(guint64));
    add_objects(library, pools->comms, g_array_append_vals(objects, (guint64[]){world, self}, 2));
    for (guint i = 0; i < objects->len; i++) {
        const guint64 object = g_array_index(objects, guint64, i);
        const Comm comm = {.handle = (guint32)replica_int(library->replica, object),
                           .object = object,
                           .send_context = context_in(library, object, 0),
                           .context = context_in(library, object, 1)};
        if (object == world || comm.context)
            g_array_append_val(comm.context % step ? library->parts : library->comms, comm);
    }
    return TRUE;
}

static LibraryRequest read_request(const MpiLibrary *library, guint64 object)
{
    Replica *replica = library->replica;
    const gint32 type = replica_int(replica, object + REQUEST_TYPE_AT);
    const guint64 counter = replica_word(replica, object + REQUEST_COUNTER_AT);
    const RequestState state = !replica_is_data(replica, counter)   ? REQUEST_UNREADABLE
                               : replica_int(replica, counter) == 0 ? REQUEST_FINISHED
                               : type == TYPE_SEND                  ? REQUEST_SEND
                               : type == TYPE_RECEIVE               ? REQUEST_RECEIVE
                                                                    : REQUEST_OTHER;
    return (LibraryRequest){state, type, object};
}

static GArray *list_request_objects(const MpiLibrary *library, gboolean *whole)
{
    const Pools *pools = find_pools(library);
    GArray *objects = g_array_new(FALSE, FALSE, sizeof(guint64));
    *whole = pools->request_count > 0;
    for (guint i = 0; i < pools->request_count; i++)
        *whole &= add_objects(library, pools->requests[i], objects);
    return objects;
}

static gboolean points_to(const MpiLibrary *library, guint64 object, guint64 other)
{
    for (guint at = 0; at < library->request_size; at += sizeof other)
        if (replica_word(library->replica, object + at) == other)
            return TRUE;
    return FALSE;
}

/* A receive from any source is posted twice, for this node and for the network. The two point to each other,
 * just behind a flag that only the program's own has. */
static gboolean is_twin(const MpiLibrary *library, guint64 object, GHashTable *objects)
{
    Replica *replica = library->replica;
    for (guint at = sizeof object; at < library->request_size; at += sizeof object) {
        const guint64 other = replica_word(replica, object + at);
        if (g_hash_table_contains(objects, &other) && replica_word(replica, other + at) == object &&
            replica_int(replica, object + at - sizeof object) == 0 &&
            replica_int(replica, other + at - sizeof object) == 1)
            return TRUE;
    }
    return FALSE;
}

static gboolean list_requests(MpiLibrary *library, const CallFrames *frames G_GNUC_UNUSED, GArray *requests)
{
    gboolean whole = FALSE;
    g_autoptr(GArray) objects = list_request_objects(library, &whole);
    g_autoptr(GHashTable) set = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < objects->len; i++)
        g_hash_table_add(set, &g_array_index(objects, guint64, i));
    for (guint i = 0; i < objects->len; i++) {
        const LibraryRequest request = read_request(library, g_array_index(objects, guint64, i));
        if (request.state == REQUEST_SEND ||
            (request.state == REQUEST_RECEIVE && !is_twin(library, request.object, set)))
            g_array_append_val(requests, request);
    }
    return whole;
}

/* A persistent request that has been started shares the counter of an ordinary one. */
static LibraryRequest follow_persistent(const MpiLibrary *library, LibraryRequest outer,
                                        const GArray *objects)
{
    const guint64 counter = replica_word(library->replica, outer.object + REQUEST_COUNTER_AT);
    for (guint i = 0; i < objects->len; i++) {
        const guint64 object = g_array_index(objects, guint64, i);
        if (object != outer.object && counter - object < library->request_size &&
            points_to(library, outer.object, object))
            return read_request(library, object);
    }
    return outer;
}

static LibraryRequest find_request(MpiLibrary *library, guint64 handle)
{
    if ((handle >> KIND_SHIFT & 15) != KIND_REQUEST)
        return (LibraryRequest){REQUEST_UNREADABLE};
    if (handle >> STORAGE_SHIFT < STORAGE_DIRECT)
        return (LibraryRequest){REQUEST_FINISHED};
    gboolean whole = FALSE;
    g_autoptr(GArray) objects = list_request_objects(library, &whole);
    for (guint i = 0; i < objects->len; i++) {
        const guint64 object = g_array_index(objects, guint64, i);
        if ((guint32)replica_int(library->replica, object) != handle)
            continue;
        const LibraryRequest request = read_request(library, object);
        return request.state == REQUEST_OTHER && request.type <= TYPE_PERSISTENT_RECEIVE
                   ? follow_persistent(library, request, objects)
                   : request;
    }
    return (LibraryRequest){REQUEST_UNREADABLE};
}

/* Beside each of its locks the library notes the owner and a count of 1, and aborts if it finds them there. A
 * thread's own block has the same pair, and may lie in the same mapping. */
static void release(MpiLibrary *library, gboolean own)
{
    Replica *replica = library->replica;
    guint64 start, end;
    find_data(library, &start, &end);
    g_autoptr(GArray) used = replica_used_pages(replica);
    for (guint number = 0; number < used->len; number++) {
        const guint64 page = g_array_index(used, guint64, number);
        guint64 words[REPLICA_PAGE_SIZE / sizeof(guint64) + 1];
        if (page < start || page >= end ||
            !replica_memory(replica)->read(replica_memory(replica), page, words,
                                           MIN(sizeof words, end - page)))
            continue;
        for (guint i = 0; i + 1 < MIN(sizeof words, end - page) / sizeof *words; i++)
            if ((guint32)words[i + 1] == 1 && page + i * sizeof *words - words[i] >= REPLICA_PAGE_SIZE &&
                replica_is_thread(replica, words[i]) && (own || words[i] != replica_thread(replica)))
                replica_write(replica, page + i * sizeof *words, (guint32[3]){0}, sizeof(guint32[3]));
    }
}

static gboolean is_datatype(MpiLibrary *library G_GNUC_UNUSED, guint64 handle)
{
    return (handle >> KIND_SHIFT & 15) == KIND_DATATYPE && handle >> STORAGE_SHIFT != 0;
}

const Family mpich_family = {
    .symbol = "MPIR_Dup_fn",
    .any_source = -2,
    .any_tag = -1,
    .no_peer = -1,
    .own_root = -3,
    .shared_split = 1,
    .handle_size = sizeof(guint32),
    .source_at = 8,
    .own_contexts = TRUE,
    .release = release,
    .survey = survey,
    .list_requests = list_requests,
    .find_request = find_request,
    .is_datatype = is_datatype,
};
