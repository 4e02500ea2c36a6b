/* An element of UCX's pool is a word, UCX's request and Open MPI's. The word points to the pool while the
 * element is in use, and else to the next free one. A pool starts with its first free element and its
 * description. */
#include "backend/inspect/mpi/ucx.h"

enum {
    WORD = (int)sizeof(guint64),
    FLAGS_AT = WORD + 4, /* in an element */
    FLAG_COMPLETED = 1 << 0,
    FLAG_CALLBACK = 1 << 6, /* which none of UCX's own requests has */
    CHUNK_ELEMENTS_AT = WORD,
    CHUNK_COUNT_AT = 2 * WORD,
    OWN_SIZE = 160,
};

/* How far each search goes. */
enum {
    HEAD_LIMIT = 512,
    DESCRIPTION_LIMIT = 128,
    STEP_LIMIT = 1024,
    ELEMENT_LIMIT = 16384,
};

static guint64 pointer_at(const MpiLibrary *library, guint64 address)
{
    return replica_is_data(library->replica, address) ? replica_word(library->replica, address) : 0;
}

static guint32 flags_of(const MpiLibrary *library, guint64 object)
{
    return (guint32)replica_int(library->replica, object - library->request_head + FLAGS_AT);
}

gboolean ucx_learn(MpiLibrary *library, guint64 receive)
{
    const guint64 class = pointer_at(library, receive);
    for (guint head = FLAGS_AT + 4; head < HEAD_LIMIT; head += WORD) {
        const guint64 pool = pointer_at(library, receive - head);
        const guint32 flags = (guint32)replica_int(library->replica, receive - head + FLAGS_AT);
        if (pointer_at(library, pointer_at(library, pool) + head) != class || !(flags & FLAG_CALLBACK) ||
            flags == FLAG_CALLBACK || pool == receive - head)
            continue;
        library->request_head = head;
        library->request_size = OWN_SIZE;
        library->ucx = (UcxPool){pool, class, flags & ~(guint32)FLAG_CALLBACK};
        return TRUE;
    }
    return FALSE;
}

RequestState ucx_request_state(const MpiLibrary *library, guint64 object)
{
    const guint32 flags = flags_of(library, object);
    return flags & FLAG_COMPLETED               ? REQUEST_FINISHED
           : flags & library->ucx.receive_flags ? REQUEST_RECEIVE
                                                : REQUEST_SEND;
}

static void add(const MpiLibrary *library, guint64 object, GArray *requests)
{
    const LibraryRequest request = {.state = ucx_request_state(library, object), .object = object};
    if (request.state != REQUEST_FINISHED)
        g_array_append_val(requests, request);
}

/* The first request in it; 0 if it is no chunk. */
static guint64 chunk_start(const MpiLibrary *library, guint64 chunk)
{
    const guint64 first = pointer_at(library, chunk + CHUNK_ELEMENTS_AT) + library->request_head;
    return first - chunk < STEP_LIMIT && pointer_at(library, first) == library->ucx.class ? first : 0;
}

static gboolean add_chunks(const MpiLibrary *library, guint64 chunk, GArray *requests)
{
    gint32 left = ELEMENT_LIMIT;
    for (guint64 at; chunk && (at = chunk_start(library, chunk)); chunk = pointer_at(library, chunk)) {
        const gint32 count = replica_int(library->replica, chunk + CHUNK_COUNT_AT);
        guint step = library->request_head + OWN_SIZE;
        while (step < STEP_LIMIT && pointer_at(library, at + step) != library->ucx.class)
            step += WORD;
        if (count < 1 || (left -= count) < 0 || step >= STEP_LIMIT)
            return FALSE;
        for (gint32 i = 0; i < count; i++, at += step)
            if (pointer_at(library, at - library->request_head) == library->ucx.pool &&
                flags_of(library, at) & FLAG_CALLBACK)
                add(library, at, requests);
    }
    return chunk == 0;
}

/* A blocking call keeps UCX's request at the very bottom of its frame, and a register points behind it. */
static void add_from_stack(const MpiLibrary *library, const CallFrames *frames, GArray *requests)
{
    enum {
        ALIGNMENT_SLACK = 48
    };
    for (guint i = 1; i < frames->depth; i++) {
        const FrameSite *site = &frames->sites[i];
        for (guint j = 0; j < SAVED_REGISTER_LIMIT; j++) {
            const guint64 object = site->saved[j];
            if (site->saved_known >> j & 1 && object <= frames->sites[i - 1].sp &&
                object - library->request_head + WORD - site->sp < ALIGNMENT_SLACK) {
                add(library, object, requests);
                return;
            }
        }
    }
}

gboolean ucx_list_requests(const MpiLibrary *library, const CallFrames *frames, GArray *requests)
{
    add_from_stack(library, frames, requests);
    const guint64 description = pointer_at(library, library->ucx.pool + WORD);
    for (guint at = 0; at < DESCRIPTION_LIMIT; at += WORD)
        if (chunk_start(library, pointer_at(library, description + at)))
            return add_chunks(library, pointer_at(library, description + at), requests);
    return FALSE;
}
