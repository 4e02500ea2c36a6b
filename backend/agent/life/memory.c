#include "backend/agent/life/memory.h"

#include "backend/agent/life/drift.h"
#include "backend/agent/life/pages.h"
#include "backend/system/proc.h"
#include "backend/inspect/unwind/processor.h"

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
    Recent wholes;
} Sample;

struct MemoryWatch {
    pid_t pid;
    Sample samples[MEMORY_PART_COUNT];
};

MemoryWatch *memory_watch_new(pid_t pid)
{
    MemoryWatch *watch = g_new0(MemoryWatch, 1);
    watch->pid = pid;
    return watch;
}

static void sample_clear(Sample *sample)
{
    g_clear_pointer(&sample->pieces, g_array_unref);
    g_clear_pointer(&sample->copy, g_byte_array_unref);
}

void memory_watch_free(MemoryWatch *watch)
{
    for (guint part = 0; part < MEMORY_PART_COUNT; part++)
        sample_clear(&watch->samples[part]);
    g_free(watch);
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

static MemoryChange read_sample(pid_t pid, Sample *sample, MemoryPart part)
{
    MemoryChange change = {.compared = TRUE};
    g_autofree guint8 *buffer = g_malloc((gsize)BATCH * PIECE);
    g_autoptr(GByteArray) before = g_steal_pointer(&sample->copy);
    sample->copy = part == MEMORY_OWN ? g_byte_array_new() : NULL;
    guint64 whole = 0;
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
            whole = hash_mix(whole, hash);
            if (sample->copy)
                g_byte_array_append(sample->copy, bytes, pieces[i].length);
        }
        done += count;
    }
    if (!recent_add(&sample->wholes, whole))
        change.pieces = 0;
    change.drift = before && change.pieces ? drift_between(before, sample->copy) : 0;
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
static const char *owner_of(const GArray *mappings, guint index)
{
    const Mapping *mapping = &g_array_index(mappings, Mapping, index);
    const Mapping *before = index ? mapping - 1 : NULL;
    const gboolean follows = before && before->end == mapping->start && before->writable;
    return follows && (!mapping->path || g_str_equal(mapping->path, "[heap]")) ? before->path : mapping->path;
}

static gboolean is_mpi_library(const char *path)
{
    const char *slash = path ? strrchr(path, '/') : NULL;
    return slash && call_library(slash + 1) == LIBRARY_MPI;
}

static gboolean belongs(MemoryPart part, const GArray *mappings, guint index, const char *program)
{
    const Mapping *mapping = &g_array_index(mappings, Mapping, index);
    if (part == MEMORY_SHARED)
        return mapping->writable && mapping_is_shared_memory(mapping);
    if (!is_private_data(mapping))
        return FALSE;
    const char *owner = owner_of(mappings, index);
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
    const char *owner =
        mapping ? owner_of(target->mappings, (guint)(mapping - (const Mapping *)target->mappings->data))
                : NULL;
    return is_mpi_library(owner);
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
            page_map_has(pages, address) && !is_library_object(tracee_target(capture->tracee), address)) {
            const Piece piece = {address, MIN(OBJECT_BYTES, PIECE - address % PIECE)};
            g_array_append_val(pieces, piece);
        }
    }
}

static void add_objects_in_use(MemoryWatch *watch, PageMap *pages, const Capture *capture, const Pose *lead)
{
    Sample *sample = &watch->samples[MEMORY_OWN];
    read_sample(watch->pid, sample, MEMORY_OWN);
    add_objects(sample->pieces, pages, capture, sample->copy->data, sample->copy->len);
    const Trace *trace = lead->thread->trace;
    if (lead->anchor < 0 || !trace->copy)
        return;
    const FrameSite *site = &trace->sites[lead->anchor];
    gsize size = 0;
    const guint8 *copy = g_bytes_get_data(trace->copy, &size);
    const gsize skipped = MIN(site->sp - trace->copy_address, size);
    const gsize live = MIN(size - skipped, trace->sites[0].sp - site->sp);
    add_objects(sample->pieces, pages, capture, (const guint8 *)site->saved, sizeof site->saved);
    add_objects(sample->pieces, pages, capture, copy + skipped, live);
}

static void choose_pieces(MemoryWatch *watch, MemoryPart part, const Capture *capture, const Pose *lead)
{
    const GArray *mappings = tracee_target(capture->tracee)->mappings;
    g_autofree char *program = part == MEMORY_OWN ? proc_link(watch->pid, "exe") : NULL;
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    for (guint i = 0; i < mappings->len; i++)
        if (belongs(part, mappings, i, program))
            g_ptr_array_add(chosen, &g_array_index(mappings, Mapping, i));

    g_autoptr(PageMap) pages = page_map_open(watch->pid);
    g_autoptr(GArray) addresses = page_map_choose(pages, chosen, budgets[part], part != MEMORY_SPOTS);
    Sample *sample = &watch->samples[part];
    sample_clear(sample);
    sample->pieces = g_array_new(FALSE, FALSE, sizeof(Piece));
    for (guint i = 0; i < addresses->len; i++) {
        const guint64 page = g_array_index(addresses, guint64, i);
        const Piece piece =
            part == MEMORY_SPOTS ? (Piece){page + (guint64)i * 7 * SPOT % PIECE, SPOT} : (Piece){page, PIECE};
        if (!is_on_a_stack(capture, page))
            g_array_append_val(sample->pieces, piece);
    }
    if (part == MEMORY_OWN)
        add_objects_in_use(watch, pages, capture, lead);
    read_sample(watch->pid, sample, part);
}

MemoryChange memory_watch_compare(MemoryWatch *watch, MemoryPart part, const Capture *capture,
                                  const Pose *lead, gboolean renew)
{
    Sample *sample = &watch->samples[part];
    const MemoryChange change = sample->pieces ? read_sample(watch->pid, sample, part) : (MemoryChange){0};
    if (renew || !sample->pieces)
        choose_pieces(watch, part, capture, lead);
    return change;
}
