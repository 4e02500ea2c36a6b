#include "backend/inspect/mpi/requests.h"

#include "backend/inspect/mpi/form.h"

enum {
    SAMPLE_COMM_LIMIT = 4,
    CONNECTION_LIMIT = 512, /* peers that are tried, to find whose a connection is */
    SMALL_COUNT = 11,
    LARGE_COUNT = 100003,
    MARKED_CONTEXT = 0x5a40,
    FIRST_TAG = 17011,
    TAG_STEP = 149,
};

/* Those of sends, or of receives. */
typedef struct {
    GPtrArray *samples; /* NULL until they are learnt */
    GArray *forms;
    GHashTable *connections; /* a pointer -> its peer in the world, plus 1 */
    gint32 peers_tried;
} Side;

struct RequestForms {
    Side sides[ENVELOPE_SEND + 1];
};

RequestForms *request_forms_new(void)
{
    return g_new0(RequestForms, 1);
}

void request_forms_free(RequestForms *forms)
{
    for (guint i = 0; forms && i < G_N_ELEMENTS(forms->sides); i++) {
        g_clear_pointer(&forms->sides[i].forms, g_array_unref);
        g_clear_pointer(&forms->sides[i].samples, g_ptr_array_unref);
        g_clear_pointer(&forms->sides[i].connections, g_hash_table_unref);
    }
    g_free(forms);
}

static void sample_free(gpointer sample)
{
    specimen_free(((RequestSample *)sample)->specimen);
    g_free(sample);
}

static void form_clear(gpointer form)
{
    g_ptr_array_unref(((Form *)form)->samples);
}

static void set_contexts(const MpiLibrary *library, const Comm *comm, gint32 send, gint32 receive)
{
    const guint16 both[] = {(guint16)send, (guint16)receive};
    replica_write(library->replica, comm->object + library->context_at, both, sizeof both);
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
    if (request.state == REQUEST_SEND || request.state == REQUEST_RECEIVE || request.state == REQUEST_EITHER)
        sample->specimen = specimen_new(library, request.object);
    return sample->specimen != NULL;
}

/* A rank that has only the world would show no context, so every other sample is given a false one. */
static RequestSample *add_sample(Side *side, MpiLibrary *library, EnvelopeKind kind, RequestSample sample)
{
    const guint number = side->samples->len;
    sample.context = library->family->own_contexts && number % 2 ? MARKED_CONTEXT
                     : kind == ENVELOPE_SEND                     ? sample.comm->send_context
                                                                 : sample.comm->context;
    sample.tag = FIRST_TAG + TAG_STEP * (gint32)number;
    sample.type = library->constants[CONSTANT_INT + number % 2];
    sample.count += (gint32)number;
    sample.bytes = sample.count * (number % 2 ? (gint32)sizeof(double) : (gint32)sizeof(gint32));
    if (!post(library, kind, &sample))
        return NULL;
    g_ptr_array_add(side->samples, g_memdup2(&sample, sizeof sample));
    return side->samples->pdata[number];
}

static Form *form_with_tag(Side *side, Field tag)
{
    for (guint i = 0; i < side->forms->len; i++) {
        Form *form = &g_array_index(side->forms, Form, i);
        if (form->tag.window == tag.window && form->tag.offset == tag.offset &&
            form->tag.shift == tag.shift && !form->tag.width == !tag.width)
            return form;
    }
    const Form form = {.samples = g_ptr_array_new(), .tag = tag};
    return &g_array_index(g_array_append_val(side->forms, form), Form, side->forms->len - 1);
}

/* Where two samples have their tag says which form they are of. A third has a wildcard for it. */
static void add_group(Side *side, MpiLibrary *library, EnvelopeKind kind, RequestSample pattern,
                      gboolean third)
{
    RequestSample *first = add_sample(side, library, kind, pattern);
    RequestSample *second = first ? add_sample(side, library, kind, pattern) : NULL;
    if (!second)
        return;
    pattern.wild |= WILD_TAG;
    RequestSample *wild = third ? add_sample(side, library, kind, pattern) : NULL;
    Form *form = form_with_tag(side, form_find_tag(first, second));
    g_ptr_array_add(form->samples, first);
    g_ptr_array_add(form->samples, second);
    if (wild)
        g_ptr_array_add(form->samples, wild);
}

static void sample_comm(Side *side, MpiLibrary *library, EnvelopeKind kind, const Comm *comm, gint32 peers)
{
    const gboolean receives = kind == ENVELOPE_RECEIVE;
    for (gint32 i = 0; i < MIN(peers, comm->peer_count); i++) {
        RequestSample pattern = {
            .comm = comm, .peer = comm_sample_peer(comm, (guint)i), .count = SMALL_COUNT};
        add_group(side, library, kind, pattern, receives);
        pattern.count = LARGE_COUNT;
        if (!receives && comm->index == 0)
            add_group(side, library, kind, pattern, FALSE);
    }
    if (receives)
        add_group(side, library, kind,
                  (RequestSample){.comm = comm, .wild = WILD_SOURCE, .count = SMALL_COUNT}, TRUE);
}

static void learn(Side *side, MpiLibrary *library, EnvelopeKind kind)
{
    side->samples = g_ptr_array_new_with_free_func(sample_free);
    side->forms = g_array_new(FALSE, FALSE, sizeof(Form));
    g_array_set_clear_func(side->forms, form_clear);
    side->connections = g_hash_table_new(NULL, NULL);
    sample_comm(side, library, kind, library_comm(library, 0), SAMPLE_PEERS);
    for (guint i = library->comms->len - 1, taken = 1; i > 0 && taken < SAMPLE_COMM_LIMIT; i--, taken++)
        sample_comm(side, library, kind, library_comm(library, i), 2);
    replica_restore(library->replica);
    for (guint i = 0; i < side->forms->len; i++)
        form_work_out(&g_array_index(side->forms, Form, i), library);
}

static const Form *choose_form(const Side *side, const MpiLibrary *library, const Specimen *specimen)
{
    for (guint i = 0; i < side->forms->len; i++) {
        const Form *form = &g_array_index(side->forms, Form, i);
        gboolean best = TRUE;
        for (guint j = 0; best && j < side->forms->len; j++)
            best = i == j || form_compare(form, &g_array_index(side->forms, Form, j), library, specimen) > 0;
        if (best)
            return form;
    }
    return NULL;
}

static void note_connection(Side *side, const Form *form, const RequestSample *sample)
{
    guint64 connection = 0;
    if (specimen_read(sample->specimen, form->connection, &connection))
        g_hash_table_insert(side->connections, GSIZE_TO_POINTER(connection),
                            GINT_TO_POINTER(sample->world_rank + 1));
}

/* Peers are tried outward from this rank, since most messages go to neighbours. */
static gint32 find_peer(Side *side, MpiLibrary *library, EnvelopeKind kind, const Form *form,
                        guint64 connection)
{
    for (guint i = 0; i < form->samples->len; i++)
        note_connection(side, form, form->samples->pdata[i]);
    const Comm *world = library_comm(library, 0);
    const gint32 before = side->peers_tried;
    while (!g_hash_table_contains(side->connections, GSIZE_TO_POINTER(connection)) &&
           side->peers_tried < MIN(world->peer_count, CONNECTION_LIMIT)) {
        const gint32 step = ++side->peers_tried;
        const gint32 peer = world->rank + (step % 2 ? step / 2 + 1 : world->peer_count - step / 2);
        RequestSample sample = {world, .peer = peer % world->peer_count, .tag = FIRST_TAG,
                                .count = LARGE_COUNT, .type = library->constants[CONSTANT_INT]};
        if (post(library, kind, &sample) && choose_form(side, library, sample.specimen) == form)
            note_connection(side, form, &sample);
        specimen_free(sample.specimen);
    }
    if (side->peers_tried != before)
        replica_restore(library->replica);
    return GPOINTER_TO_INT(g_hash_table_lookup(side->connections, GSIZE_TO_POINTER(connection))) - 1;
}

/* G_MININT64 if it has none. */
static gint64 read_signed(const Specimen *specimen, Field field)
{
    guint64 value = 0;
    if (!specimen_read(specimen, field, &value))
        return G_MININT64;
    return (gint64)(value << (64 - field.width)) >> (64 - field.width);
}

/* NULL if none has it, or several. The library's own messages have a little more than their communicator's.
 */
static const Comm *comm_of_context(const MpiLibrary *library, EnvelopeKind kind, guint64 context,
                                   gboolean *own)
{
    const guint64 step = library->family->own_contexts && library->comms->len > 1
                             ? (guint64)MAX(library_comm(library, 1)->context, 1)
                             : 1;
    *own = context % step != 0;
    const Comm *found = NULL;
    for (guint i = 0; i < library->comms->len; i++) {
        const Comm *comm = library_comm(library, i);
        if ((guint64)(kind == ENVELOPE_SEND ? comm->send_context : comm->context) != context - context % step)
            continue;
        if (found)
            return NULL;
        found = comm;
    }
    return found;
}

static gint64 read_bytes(MpiLibrary *library, const Form *form, const Specimen *specimen)
{
    guint64 type = 0;
    const gint64 count = read_signed(specimen, form->count);
    if (count < 0 || !specimen_read(specimen, form->type, &type))
        return MAX(read_signed(specimen, form->bytes), VALUE_UNKNOWN);
    const gint64 size = library_type_size(library, type);
    return size < 0 ? VALUE_UNKNOWN : count * size;
}

/* WILD_SOURCE and WILD_TAG, where the fields do not show them; -1 if the mask is none that this form has. */
static gint read_mask(const Form *form, const Specimen *specimen)
{
    guint64 mask = 0;
    if (!form->mask.width)
        return form->seen[0] ? 0 : WILD_SOURCE;
    for (gint wild = 0; wild < WILD_KINDS && specimen_read(specimen, form->mask, &mask); wild++)
        if (form->seen[wild] && form->masks[wild] == mask)
            return wild;
    return -1;
}

static Origin decode(Side *side, MpiLibrary *library, const Specimen *specimen, Envelope *envelope)
{
    const Form *form = choose_form(side, library, specimen);
    const gint wild = form ? read_mask(form, specimen) : -1;
    if (wild < 0)
        return ORIGIN_UNKNOWN;
    guint64 word = 0;
    gboolean own = FALSE;
    const gboolean has_context = specimen_read(specimen, form->context, &word);
    const Comm *comm = has_context ? comm_of_context(library, envelope->kind, word, &own) : NULL;
    if (!own && specimen_read(specimen, form->comm, &word))
        comm = library_comm_of_object(library, word);
    if (!comm)
        return own ? ORIGIN_LIBRARY : ORIGIN_UNKNOWN;
    envelope->communicator = comm->index;
    const gint64 tag = wild & WILD_TAG ? library->family->any_tag : read_signed(specimen, form->tag);
    if (own || (form->tag.width && tag < library->family->any_tag))
        return ORIGIN_LIBRARY;

    envelope->tag = library_tag(library, tag);
    envelope->peer =
        wild & WILD_SOURCE ? VALUE_ANY : library_world_rank(library, comm, read_signed(specimen, form->peer));
    if (specimen_read(specimen, form->connection, &word))
        envelope->peer = find_peer(side, library, envelope->kind, form, word);
    envelope->bytes = read_bytes(library, form, specimen);
    return (library->family->own_contexts ? has_context : envelope->tag != VALUE_UNKNOWN) ? ORIGIN_PROGRAM
                                                                                          : ORIGIN_UNKNOWN;
}

static Origin describe_as(RequestForms *forms, MpiLibrary *library, EnvelopeKind kind,
                          const Specimen *specimen, Envelope *envelope)
{
    Side *side = &forms->sides[kind];
    if (!side->samples)
        learn(side, library, kind);
    *envelope = (Envelope){kind, FALSE, VALUE_UNKNOWN, VALUE_UNKNOWN, VALUE_UNKNOWN, VALUE_UNKNOWN};
    return decode(side, library, specimen, envelope);
}

Origin request_describe(RequestForms *forms, MpiLibrary *library, LibraryRequest request, Envelope *envelope)
{
    g_autoptr(Specimen) specimen = specimen_new(library, request.object);
    if (request.state != REQUEST_EITHER)
        return describe_as(forms, library, request.state == REQUEST_SEND ? ENVELOPE_SEND : ENVELOPE_RECEIVE,
                           specimen, envelope);
    /* Only the right kind's form makes sense of its peer. */
    Origin origin = describe_as(forms, library, ENVELOPE_RECEIVE, specimen, envelope);
    if (envelope->peer == VALUE_UNKNOWN)
        origin = describe_as(forms, library, ENVELOPE_SEND, specimen, envelope);
    if (envelope->peer == VALUE_UNKNOWN)
        envelope->kind = ENVELOPE_KIND_COUNT;
    return origin;
}

const Comm *request_collective_comm(MpiLibrary *library, LibraryRequest request, gboolean *collective)
{
    const Comm *world = library_comm(library, 0);
    const guint64 handle = library_scratch(library, SCRATCH_RESULT);
    LibraryRequest barrier = {REQUEST_UNREADABLE};
    if (CALL_MPI(library, "Ibarrier", world->handle, handle))
        barrier = library->family->find_request(library, library_read_handle(library, handle));
    guint at = 0;
    while (barrier.object && at < library->request_size &&
           replica_word(library->replica, barrier.object + at) != world->object)
        at += sizeof(guint64);
    replica_restore(library->replica);
    *collective = barrier.object && barrier.type == request.type;
    return *collective && at < library->request_size
               ? library_comm_of_object(library, replica_word(library->replica, request.object + at))
               : NULL;
}
