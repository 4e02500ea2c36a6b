/* Watches bounded samples of a process's memory for change.
 *
 * It reads only pages that are resident, and that are either the process's private data or shared memory.
 * So it never faults a page in, and never touches a device or a file. */
#include "backend/agent/sensors/drift.h"
#include "backend/agent/sensors/pages.h"
#include "backend/agent/sensors/sensor.h"
#include "backend/inspect/unwind/processor.h"
#include "backend/system/proc.h"

#include <errno.h>
#include <sys/sysinfo.h>
#include <sys/uio.h>

enum {
    PIECE = 4096,
    SPOT = 64,
    OBJECT_BYTES = 256,
    OBJECT_LIMIT = 128,
    POINTER_BYTES = 32 * 1024, /* of the stack and of the globals, in which pointers are looked for */
    STACK_REACH = 64 * 1024,
    BATCH = 64,
};

typedef enum {
    MEMORY_OWN,     /* the program's globals, and the objects that they and its stack point to */
    MEMORY_ALL,     /* its private memory, up to a limit, the smaller mappings whole */
    MEMORY_SPOTS,   /* a few bytes here and there in all of it: only a bulk change shows in several */
    MEMORY_LIBRARY, /* MPI's own globals */
    MEMORY_SHARED,  /* what it shares with other processes: messages within a node pass through it */
    MEMORY_PART_COUNT,
} MemoryPart;

/* In pieces. */
static const guint budgets[MEMORY_PART_COUNT] = {
    [MEMORY_OWN] = 32,      [MEMORY_ALL] = 2048,   [MEMORY_SPOTS] = 512,
    [MEMORY_LIBRARY] = 128, [MEMORY_SHARED] = 256,
};

typedef struct {
    guint64 address;
    guint32 length;
    guint32 hash;
} Piece;

typedef struct {
    GArray *pieces;   /* NULL before the first reading */
    GByteArray *copy; /* for MEMORY_OWN */
    gint64 faults;    /* the process's, when the pieces were chosen */
} MemorySample;

typedef struct {
    guint64 digest; /* 0 where reading is forbidden */
    guint pieces;   /* how many have changed */
    gint64 step;    /* for MEMORY_OWN, as drift_between gives it */
} MemoryChange;

static void sample_clear(gpointer sample)
{
    g_clear_pointer(&((MemorySample *)sample)->pieces, g_array_unref);
    g_clear_pointer(&((MemorySample *)sample)->copy, g_byte_array_unref);
}

/* The kernel keeps the number of a thread's processor, twice, in the thread's own memory (rseq). */
static void hide_processor_numbers(guint32 *lanes, gsize length)
{
    static guint processors;
    processors = processors ? processors : (guint)get_nprocs_conf();
    for (guint32 *block = lanes; block + 8 <= lanes + length / sizeof *lanes; block += 8)
        if (block[0] == block[1] && block[0] < processors && !block[2] && !block[3] && !block[4] &&
            block[5] < processors && block[6] < processors)
            block[0] = block[1] = block[5] = block[6] = 0;
}

/* Returns how many pieces it has dealt with; 0 if reading is forbidden. One that is gone counts as zeros. */
static guint read_batch(pid_t pid, const Piece *pieces, guint count, guint8 *buffer)
{
    struct iovec remote[BATCH];
    struct iovec local[BATCH];
    for (guint i = 0; i < count; i++) {
        remote[i] = (struct iovec){GSIZE_TO_POINTER(pieces[i].address), pieces[i].length};
        local[i] = (struct iovec){buffer + (gsize)i * PIECE, pieces[i].length};
    }
    gssize left = process_vm_readv(pid, local, count, remote, count, 0);
    if (left < 0 && errno == EPERM)
        return 0;
    for (guint i = 0; i < count; i++) {
        left -= pieces[i].length;
        if (left < 0) {
            memset(local[i].iov_base, 0, pieces[i].length);
            return i + 1;
        }
    }
    return count;
}

static MemoryChange read_sample(pid_t pid, MemorySample *sample, MemoryPart part)
{
    MemoryChange change = {.digest = 1};
    g_autofree guint8 *buffer = g_malloc((gsize)BATCH * PIECE);
    g_autoptr(GByteArray) before = g_steal_pointer(&sample->copy);
    sample->copy = part == MEMORY_OWN ? g_byte_array_new() : NULL;
    for (guint done = 0; done < sample->pieces->len;) {
        Piece *pieces = &g_array_index(sample->pieces, Piece, done);
        const guint count = read_batch(pid, pieces, MIN(BATCH, sample->pieces->len - done), buffer);
        if (count == 0)
            return (MemoryChange){0};
        for (guint i = 0; i < count; i++) {
            guint8 *bytes = buffer + (gsize)i * PIECE;
            if (part == MEMORY_ALL)
                hide_processor_numbers((guint32 *)bytes, pieces[i].length);
            const guint32 hash = (guint32)(memory_hash(bytes, pieces[i].length) >> 16);
            change.pieces += hash != pieces[i].hash;
            pieces[i].hash = hash;
            change.digest = hash_mix(change.digest, hash);
            if (sample->copy)
                g_byte_array_append(sample->copy, bytes, pieces[i].length);
        }
        done += count;
    }
    change.step = before && change.pieces ? drift_between(before, sample->copy) : 0;
    return change;
}

static gboolean is_private_data(const Mapping *mapping)
{
    const char *path = mapping->path;
    return mapping->writable && !mapping_is_shared_memory(mapping) &&
           (!path || !(g_str_has_prefix(path, "/dev/") || g_str_has_prefix(path, "[stack") ||
                       g_str_has_prefix(path, "anon_inode:")));
}

/* The file whose data this is. Zero-filled globals follow the others in a mapping of their own. */
static const char *owner_of(const Target *target, const Mapping *mapping)
{
    const Mapping *before = target_mapping_at(target, mapping->start - 1);
    const gboolean anonymous = !mapping->path || g_str_equal(mapping->path, "[heap]");
    return anonymous && before && before->writable ? before->path : mapping->path;
}

static gboolean is_mpi_library(const char *path)
{
    const char *slash = path ? strrchr(path, '/') : NULL;
    return slash && call_library(slash + 1) == LIBRARY_MPI;
}

static gboolean belongs(MemoryPart part, const Target *target, const Mapping *mapping, const char *program)
{
    if (part == MEMORY_SHARED)
        return mapping->writable && mapping_is_shared_memory(mapping);
    if (!is_private_data(mapping))
        return FALSE;
    const char *owner = owner_of(target, mapping);
    if (part == MEMORY_LIBRARY)
        return is_mpi_library(owner);
    return part != MEMORY_OWN ||
           (owner && program && g_str_has_prefix(program, owner) && g_strcmp0(mapping->path, "[heap]") != 0);
}

static gboolean is_on_a_stack(const Capture *capture, guint64 address)
{
    for (guint i = 0; i < capture->threads->len; i++) {
        const Trace *trace = g_array_index(capture->threads, ThreadCapture, i).trace;
        if (trace && trace->stack->depth && address + STACK_REACH > trace->registers.values[REGISTER_SP] &&
            address < trace->sites[0].sp)
            return TRUE;
    }
    return FALSE;
}

/* Open MPI's objects start with a pointer to their class, and some count the polls. */
static gboolean is_library_object(Target *target, guint64 address)
{
    guint64 first = 0;
    target->read(target, address, &first, sizeof first);
    const Mapping *mapping = target_mapping_at(target, first);
    return mapping && is_mpi_library(owner_of(target, mapping));
}

static void add_objects(GArray *pieces, PageMap *pages, const Capture *capture, const guint8 *bytes,
                        gsize size)
{
    const guint most = pieces->len + OBJECT_LIMIT / 2;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (gsize at = 0; at + sizeof(guint64) <= MIN(size, POINTER_BYTES) && pieces->len < most;
         at += sizeof(guint64)) {
        guint64 address;
        memcpy(&address, bytes + at, sizeof address);
        const Mapping *mapping =
            address % 4 ? NULL : target_mapping_at(tracee_target(capture->tracee), address);
        if (mapping && is_private_data(mapping) && !mapping->inode &&
            g_hash_table_add(seen, GSIZE_TO_POINTER(address)) && !is_on_a_stack(capture, address) &&
            page_map_has(pages, address, FALSE) &&
            !is_library_object(tracee_target(capture->tracee), address)) {
            const Piece piece = {address, MIN(OBJECT_BYTES, PIECE - address % PIECE)};
            g_array_append_val(pieces, piece);
        }
    }
}

static void add_objects_in_use(MemorySample *sample, PageMap *pages, const SensorInput *input)
{
    const Capture *capture = input->capture;
    read_sample(input->pid, sample, MEMORY_OWN);
    add_objects(sample->pieces, pages, capture, sample->copy->data, sample->copy->len);
    if (input->position.anchor < 0)
        return;
    const FrameSite *site = &input->thread->trace->sites[input->position.anchor];
    g_autoptr(GByteArray) stack = sensor_live_stack(input, site->sp);
    add_objects(sample->pieces, pages, capture, (const guint8 *)site->saved, sizeof site->saved);
    add_objects(sample->pieces, pages, capture, stack->data, stack->len);
}

/* Returns their digest. */
static guint64 choose_pieces(MemorySample *sample, MemoryPart part, const SensorInput *input)
{
    const GArray *mappings = input->target->mappings;
    g_autofree char *program = part == MEMORY_OWN ? proc_link(input->pid, "exe") : NULL;
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    for (guint i = 0; i < mappings->len; i++)
        if (belongs(part, input->target, &g_array_index(mappings, Mapping, i), program))
            g_ptr_array_add(chosen, &g_array_index(mappings, Mapping, i));

    g_autoptr(PageMap) pages = page_map_open(input->pid);
    g_autoptr(GArray) addresses = page_map_choose(pages, chosen, budgets[part], part != MEMORY_SPOTS);
    sample_clear(sample);
    sample->pieces = g_array_new(FALSE, FALSE, sizeof(Piece));
    for (guint i = 0; i < addresses->len; i++) {
        const guint64 page = g_array_index(addresses, guint64, i);
        const Piece piece =
            part == MEMORY_SPOTS ? (Piece){page + (guint64)i * 7 * SPOT % PIECE, SPOT} : (Piece){page, PIECE};
        if (!is_on_a_stack(input->capture, page))
            g_array_append_val(sample->pieces, piece);
    }
    if (part == MEMORY_OWN)
        add_objects_in_use(sample, pages, input);
    return read_sample(input->pid, sample, part).digest;
}

/* A thread in D state may hold the lock on the memory. A fault may have changed what is where. */
static void sense_part(SensorInput *input, MemoryPart part, Fact changed, Fact digest)
{
    const ThreadCapture *thread = input->thread;
    if (!thread || (!thread->trace && !thread->spared) || thread->state == 'D' || thread->state == 'T')
        return;
    MemorySample *sample = sensor_state(input, changed, sizeof *sample, sample_clear);
    gint64 *faults_when_mapped = sensor_state(input, FACT_FAULTS, sizeof(gint64), NULL);
    const gint64 faults = observation_number(input->observation, FACT_FAULTS);
    if (*faults_when_mapped != faults)
        tracee_refresh_mappings(input->capture->tracee);
    const MemoryChange change = sample->pieces ? read_sample(input->pid, sample, part) : (MemoryChange){0};
    const guint64 fresh =
        !sample->pieces || sample->faults != faults ? choose_pieces(sample, part, input) : 0;
    *faults_when_mapped = sample->faults = faults;
    observation_set_digest(input->observation, digest, change.digest ? change.digest : fresh);
    if (change.digest)
        observation_set_number(input->observation, changed, change.pieces);
    if (change.digest && part == MEMORY_OWN)
        observation_set_number(input->observation, FACT_OWN_STEP, change.step);
}

void sense_own_memory(SensorInput *input)
{
    sense_part(input, MEMORY_OWN, FACT_OWN_CHANGED, FACT_OWN_DIGEST);
}

void sense_all_memory(SensorInput *input)
{
    sense_part(input, MEMORY_ALL, FACT_ALL_CHANGED, FACT_ALL_DIGEST);
}

void sense_memory_spots(SensorInput *input)
{
    sense_part(input, MEMORY_SPOTS, FACT_SPOTS_CHANGED, FACT_SPOTS_DIGEST);
}

void sense_library_memory(SensorInput *input)
{
    sense_part(input, MEMORY_LIBRARY, FACT_LIBRARY_CHANGED, FACT_LIBRARY_DIGEST);
}

void sense_shared_memory(SensorInput *input)
{
    sense_part(input, MEMORY_SHARED, FACT_SHARED_CHANGED, FACT_SHARED_DIGEST);
}
