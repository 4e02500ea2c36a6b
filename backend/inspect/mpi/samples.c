#include "backend/inspect/mpi/samples.h"

enum {
    SAMPLE_COMM_LIMIT = 4,
    LEAST_PEERS = 3,
    PEER_LIMIT = 66,
    MARKED_CONTEXT = 0x5a40,
    FIRST_TAG = 17011,
    TAG_STEP = 149,
};

typedef struct {
    GPtrArray *samples;
    GArray *forms;
} Collection;

static void sample_free(gpointer sample)
{
    specimen_free(((RequestSample *)sample)->specimen);
    g_free(sample);
}

static void set_contexts(const MpiLibrary *library, const Comm *comm, gint32 send, gint32 receive)
{
    const guint64 address = comm->object + library->context_at;
    replica_write(library->replica, address, &send, library->context_size);
    replica_write(library->replica, address + library->context_size, &receive, library->context_size);
}

/* Fills in the specimen, unless the request fails or finishes at once. */
static gboolean post(MpiLibrary *library, EnvelopeKind kind, RequestSample *sample)
{
    const Family *family = library->family;
    const Comm *comm = sample->comm;
    const guint64 handle = library_scratch(library, SCRATCH_RESULT);
    sample->world_rank = library_world_rank(library, comm, sample->peer);
    if (sample->context == MARKED_CONTEXT)
        set_contexts(library, comm, MARKED_CONTEXT, MARKED_CONTEXT);
    if (!CALL_MPI(library, kind == ENVELOPE_SEND ? "Issend" : "Irecv",
                  replica_large_scratch(library->replica, 0), sample->count, sample->type,
                  sample->wild & WILD_SOURCE ? family->any_source : sample->peer,
                  sample->wild & WILD_TAG ? family->any_tag : sample->tag, comm->handle, handle)) {
        replica_restore(library->replica);
        return FALSE;
    }
    if (sample->context == MARKED_CONTEXT)
        set_contexts(library, comm, comm->send_context, comm->context);
    const LibraryRequest request = family->find_request(library, library_read_handle(library, handle));
    if (request.state == REQUEST_SEND || request.state == REQUEST_RECEIVE)
        sample->specimen = specimen_new(library, request.object);
    return sample->specimen != NULL;
}

/* A rank that has only the world would show no context, so every other sample is given a false one, if the
 * library bears that. */
gboolean sample_post(MpiLibrary *library, EnvelopeKind kind, RequestSample *sample, guint number)
{
    const gint32 own = kind == ENVELOPE_SEND ? sample->comm->send_context : sample->comm->context;
    sample->context = library->family->own_contexts && number % 2 ? MARKED_CONTEXT : own;
    sample->tag = FIRST_TAG + TAG_STEP * (gint32)number;
    sample->type = library->constants[CONSTANT_INT + number % 2];
    sample->count += (gint32)number;
    sample->bytes = sample->count * (number % 2 ? (gint32)sizeof(double) : (gint32)sizeof(gint32));
    if (post(library, kind, sample))
        return TRUE;
    if (sample->context != MARKED_CONTEXT)
        return FALSE;
    sample->context = own;
    return post(library, kind, sample);
}

static RequestSample *add_sample(Collection *collection, MpiLibrary *library, EnvelopeKind kind,
                                 RequestSample sample)
{
    const guint number = collection->samples->len;
    if (!sample_post(library, kind, &sample, number))
        return NULL;
    g_ptr_array_add(collection->samples, g_memdup2(&sample, sizeof sample));
    return collection->samples->pdata[number];
}

static Form *form_with_tag(Collection *collection, Field tag)
{
    for (guint i = 0; i < collection->forms->len; i++) {
        Form *form = &g_array_index(collection->forms, Form, i);
        if (form->tag.window == tag.window && form->tag.offset == tag.offset &&
            form->tag.shift == tag.shift && !form->tag.width == !tag.width)
            return form;
    }
    const Form form = {.samples = g_ptr_array_new(), .tag = tag};
    return &g_array_index(g_array_append_val(collection->forms, form), Form, collection->forms->len - 1);
}

/* Where two samples have their tag says which form they are of. A third has a wildcard for it. */
static void add_group(Collection *collection, MpiLibrary *library, EnvelopeKind kind, RequestSample pattern,
                      gboolean third)
{
    RequestSample *first = add_sample(collection, library, kind, pattern);
    RequestSample *second = first ? add_sample(collection, library, kind, pattern) : NULL;
    if (!second)
        return;
    pattern.wild |= WILD_TAG;
    RequestSample *wild = third ? add_sample(collection, library, kind, pattern) : NULL;
    Form *form = form_with_tag(collection, form_find_tag(first, second));
    g_ptr_array_add(form->samples, first);
    g_ptr_array_add(form->samples, second);
    if (wild)
        g_ptr_array_add(form->samples, wild);
}

/* A send fails if it needs a new connection, so further peers are tried until some have been reached. */
static void sample_comm(Collection *collection, MpiLibrary *library, EnvelopeKind kind, const Comm *comm,
                        gint32 peers)
{
    const gboolean receives = kind == ENVELOPE_RECEIVE;
    const gboolean world = comm->index == 0;
    for (gint32 i = 0, reached = 0;
         i < MIN(world && reached < LEAST_PEERS ? PEER_LIMIT : peers, comm->peer_count); i++) {
        const guint before = collection->samples->len;
        RequestSample pattern = {
            .comm = comm, .peer = comm_sample_peer(comm, (guint)i), .count = SAMPLE_SMALL_COUNT};
        add_group(collection, library, kind, pattern, receives);
        reached += collection->samples->len > before;
        pattern.count = SAMPLE_LARGE_COUNT;
        if (!receives && world && collection->samples->len > before)
            add_group(collection, library, kind, pattern, FALSE);
    }
    if (receives)
        add_group(collection, library, kind,
                  (RequestSample){.comm = comm, .wild = WILD_SOURCE, .count = SAMPLE_SMALL_COUNT}, TRUE);
}

GBytes *samples_learn_forms(MpiLibrary *library, EnvelopeKind kind)
{
    g_autoptr(GPtrArray) samples = g_ptr_array_new_with_free_func(sample_free);
    g_autoptr(GArray) forms = g_array_new(FALSE, FALSE, sizeof(Form));
    Collection collection = {samples, forms};
    sample_comm(&collection, library, kind, library_comm(library, 0), SAMPLE_PEERS);
    for (guint i = library->comms->len - 1, taken = 1; i > 0 && taken < SAMPLE_COMM_LIMIT; i--, taken++)
        sample_comm(&collection, library, kind, library_comm(library, i), 2);
    replica_restore(library->replica);
    for (guint i = 0; i < forms->len; i++)
        form_work_out(&g_array_index(forms, Form, i), library);
    return g_bytes_new(forms->data, forms->len * sizeof(Form));
}
