#include "backend/inspect/mpi/library.h"

#include "backend/model/mpi_state.h"

enum {
    FRAMES_SIZE_LIMIT = 64 * 1024,
};

const Mapping *library_mapping(const MpiLibrary *library)
{
    return target_mapping_at(library->original, library->start);
}

gboolean library_contains(const MpiLibrary *library, guint64 address)
{
    const Mapping *first =
        target_first_mapping(library->original, target_mapping_at(library->original, address));
    return first && first->start == library->start;
}

gboolean library_frames_hold(const MpiLibrary *library, const CallFrames *frames, guint64 start, guint64 size)
{
    for (guint i = 0; i < frames->depth; i++)
        for (guint j = 0; j < SAVED_REGISTER_LIMIT; j++)
            if (frames->sites[i].saved[j] - start < size)
                return TRUE;
    const guint64 lowest = frames->depth ? frames->sites[frames->depth - 1].sp : frames->base;
    for (guint64 at = lowest; at < MIN(frames->base, lowest + FRAMES_SIZE_LIMIT); at += sizeof at)
        if (replica_word(library->replica, at) - start < size)
            return TRUE;
    return FALSE;
}

guint64 library_symbol(const MpiLibrary *library, const char *name)
{
    return unwinder_symbol_address(library->unwinder, library->original, library_mapping(library), name);
}

guint64 library_function(const MpiLibrary *library, const char *prefix, const char *name)
{
    g_autofree char *symbol = g_strconcat(prefix, name, NULL);
    return library_symbol(library, symbol);
}

gboolean library_call(MpiLibrary *library, const char *name, const guint64 *arguments, guint count)
{
    const guint64 function = library_function(library, "PMPI_", name);
    guint64 result = 0;
    return function && replica_call(library->replica, function, arguments, count, &result) &&
           (gint32)result == 0;
}

char *library_key(const MpiLibrary *library, const char *topic)
{
    const Mapping *first = library_mapping(library);
    return g_strdup_printf("%" G_GINT64_MODIFIER "x %s", first ? first->head_hash ^ first->inode : 0, topic);
}

guint64 library_scratch(const MpiLibrary *library, guint offset)
{
    return replica_scratch(library->replica) + offset;
}

guint64 library_read_handle(const MpiLibrary *library, guint64 address)
{
    return library->family->handle_size == sizeof(guint64) ? replica_word(library->replica, address)
                                                           : (guint32)replica_int(library->replica, address);
}

gboolean library_post_receive(MpiLibrary *library, guint64 address)
{
    enum {
        UNUSED_TAG = 30011
    };
    const Comm *world = library_comm(library, 0);
    return CALL_MPI(library, "Irecv", replica_large_scratch(library->replica, 1), 1,
                    library->constants[CONSTANT_INT], world->rank, UNUSED_TAG, world->handle, address);
}

gint64 library_type_size(MpiLibrary *library, guint64 datatype)
{
    const guint64 result = library_scratch(library, SCRATCH_RESULT);
    if (!library->family->is_datatype(library, datatype) || !CALL_MPI(library, "Type_size", datatype, result))
        return VALUE_UNKNOWN;
    return MAX(replica_int(library->replica, result), VALUE_UNKNOWN);
}

const Comm *library_comm(const MpiLibrary *library, guint index)
{
    return index < library->comms->len ? &g_array_index(library->comms, Comm, index) : NULL;
}

const Comm *library_comm_of_handle(const MpiLibrary *library, guint64 handle)
{
    const Comm *comm = NULL;
    for (guint i = 0; (comm = library_comm(library, i)) && comm->handle != handle; i++)
        continue;
    return comm;
}

const Comm *library_comm_of_object(const MpiLibrary *library, guint64 object)
{
    const Comm *comm = NULL;
    for (guint i = 0; (comm = library_comm(library, i)) && comm->object != object; i++)
        continue;
    return comm;
}

gint32 library_world_rank(const MpiLibrary *library, const Comm *comm, gint64 peer)
{
    if (peer == library->family->any_source)
        return VALUE_ANY;
    if (!comm || peer < 0 || peer >= comm->peer_count)
        return VALUE_UNKNOWN;
    return comm->peers ? comm->peers[peer] : (gint32)peer;
}

gint32 library_tag(const MpiLibrary *library, gint64 tag)
{
    return tag == library->family->any_tag ? VALUE_ANY
           : tag < 0 || tag > G_MAXINT32   ? VALUE_UNKNOWN
                                           : (gint32)tag;
}

gint32 comm_sample_peer(const Comm *comm, guint number)
{
    const gint32 count = comm->peer_count;
    const gint32 steps[SAMPLE_PEERS] = {1, 0, count - 1, count / 2, 2, count / 2 + 1};
    const gint32 step = count > SAMPLE_PEERS && number < SAMPLE_PEERS ? steps[number] : (gint32)number + 1;
    return (comm->rank + step) % count;
}
