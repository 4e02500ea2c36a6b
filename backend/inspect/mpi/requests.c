#include "backend/inspect/mpi/requests.h"

#include "backend/inspect/mpi/communicators.h"
#include "backend/inspect/mpi/samples.h"

enum {
    CONNECTION_LIMIT = 512, /* peers that are tried, to find whose a connection is */
};

/* Those of sends, or of receives. */
typedef struct {
    GBytes *forms;           /* NULL until they are needed */
    gboolean learnt_here;    /* and not taken from another rank */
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
        g_clear_pointer(&forms->sides[i].forms, g_bytes_unref);
        g_clear_pointer(&forms->sides[i].connections, g_hash_table_unref);
    }
    g_free(forms);
}

static const Form *choose_form(const Side *side, const MpiLibrary *library, const Specimen *specimen)
{
    gsize size = 0;
    const Form *forms = g_bytes_get_data(side->forms, &size);
    return form_choose(forms, size / sizeof *forms, library, specimen);
}

static void try_peer(Side *side, MpiLibrary *library, EnvelopeKind kind, gint32 peer)
{
    RequestSample sample = {library_comm(library, 0), .peer = peer, .count = SAMPLE_LARGE_COUNT};
    if (!sample_post(library, kind, &sample, 0))
        return;
    const Form *form = choose_form(side, library, sample.specimen);
    guint64 connection = 0;
    if (form && specimen_read(sample.specimen, form->connection, &connection)) {
        /* What two peers share tells of neither. */
        gpointer key = GSIZE_TO_POINTER(connection);
        g_hash_table_insert(side->connections, key,
                            GINT_TO_POINTER(g_hash_table_contains(side->connections, key) ? 0 : peer + 1));
    }
    specimen_free(sample.specimen);
}

/* Peers are tried outward from this rank, since most messages go to neighbours. */
static gint32 find_peer(Side *side, MpiLibrary *library, EnvelopeKind kind, guint64 connection)
{
    const Comm *world = library_comm(library, 0);
    const gint32 before = side->peers_tried;
    while (!g_hash_table_contains(side->connections, GSIZE_TO_POINTER(connection)) &&
           side->peers_tried < MIN(world->peer_count, CONNECTION_LIMIT)) {
        const gint32 step = ++side->peers_tried;
        try_peer(side, library, kind,
                 (world->rank + (step % 2 ? step / 2 + 1 : world->peer_count - step / 2)) %
                     world->peer_count);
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

/* The program's contexts end in zeros, which pass for a part of a peer that lies just below them. */
static gint64 read_peer(const Form *form, const Specimen *specimen)
{
    const Field peer = form->peer;
    const Field context = form->context;
    const gint64 value = read_signed(specimen, peer);
    const gboolean overlap = context.width && context.window == peer.window &&
                             context.offset == peer.offset && context.shift > peer.shift &&
                             context.shift < peer.shift + peer.width;
    return overlap && value >= 0 ? value % (G_GINT64_CONSTANT(1) << (context.shift - peer.shift)) : value;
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
    guint64 word = 0;
    if (wild < 0 ||
        (specimen_read(specimen, form->type, &word) && !library->family->is_datatype(library, word)))
        return ORIGIN_UNKNOWN;
    gboolean own = FALSE;
    guint64 context = 0;
    const gboolean has_context = specimen_read(specimen, form->context, &context);
    const Comm *comm = has_context ? comm_of_context(library, envelope->kind, context, &own) : NULL;
    if (!own && specimen_read(specimen, form->comm, &word))
        comm = library_comm_of_object(library, word);
    if (!comm)
        return own ? ORIGIN_LIBRARY : ORIGIN_UNKNOWN;
    envelope->communicator = comm->index;
    const gint64 tag = wild & WILD_TAG ? library->family->any_tag : read_signed(specimen, form->tag);
    const gboolean internal = own || (form->tag.width && tag < library->family->any_tag);
    /* A collective's context is one more than that of the communicator in which its peer is numbered. */
    const gint64 own_context = envelope->kind == ENVELOPE_SEND ? comm->send_context : comm->context;
    const gint64 peer = read_peer(form, specimen);
    envelope->peer = wild & WILD_SOURCE ? VALUE_ANY
                     : own && (gint64)context - 1 != own_context
                         ? communicators_peer_in_part(library, (gint64)context - 1, peer)
                         : library_world_rank(library, comm, peer);
    if (specimen_read(specimen, form->connection, &word))
        envelope->peer = find_peer(side, library, envelope->kind, word);
    if (internal)
        return ORIGIN_LIBRARY;
    envelope->tag = library_tag(library, tag);
    envelope->bytes = read_bytes(library, form, specimen);
    return (library->family->own_contexts ? has_context : envelope->tag != VALUE_UNKNOWN) ? ORIGIN_PROGRAM
                                                                                          : ORIGIN_UNKNOWN;
}

/* Another rank's forms may be of another job, on another transport. */
static gboolean reads_a_sample(const Side *side, MpiLibrary *library, EnvelopeKind kind)
{
    const Comm *world = library_comm(library, 0);
    RequestSample sample = {world, .peer = comm_sample_peer(world, 0), .count = SAMPLE_LARGE_COUNT};
    if (!sample_post(library, kind, &sample, 0))
        return FALSE;
    replica_restore(library->replica);
    g_autoptr(Specimen) specimen = sample.specimen;
    const Form *form = choose_form(side, library, specimen);
    return form && (!form->tag.width || read_signed(specimen, form->tag) == sample.tag) &&
           (!form->peer.width || read_signed(specimen, form->peer) == sample.peer);
}

static void learn(Side *side, MpiLibrary *library, EnvelopeKind kind, const char *key)
{
    g_bytes_unref(side->forms);
    side->forms = samples_learn_forms(library, kind);
    side->learnt_here = TRUE;
    side->peers_tried = 0;
    g_hash_table_remove_all(side->connections);
    g_hash_table_insert(library->learnt, g_strdup(key), g_bytes_ref(side->forms));
}

Origin request_describe(RequestForms *forms, MpiLibrary *library, LibraryRequest request, Envelope *envelope)
{
    const EnvelopeKind kind = request.state == REQUEST_SEND ? ENVELOPE_SEND : ENVELOPE_RECEIVE;
    Side *side = &forms->sides[kind];
    /* Ranks with more peers or communicators show more of a form. */
    g_autofree char *topic =
        g_strdup_printf("forms %d %u %d %u", kind, library->request_head,
                        library_comm(library, 0)->peer_count, MIN(library->comms->len, 3));
    g_autofree char *key = library_key(library, topic);
    if (!side->forms) {
        GBytes *known = g_hash_table_lookup(library->learnt, key);
        *side = (Side){known ? g_bytes_ref(known) : NULL, .connections = g_hash_table_new(NULL, NULL)};
        if (!known || !reads_a_sample(side, library, kind))
            learn(side, library, kind, key);
    }
    g_autoptr(Specimen) specimen = specimen_new(library, request.object);
    if (!side->learnt_here && !choose_form(side, library, specimen))
        learn(side, library, kind, key);
    *envelope = (Envelope){kind, FALSE, VALUE_UNKNOWN, VALUE_UNKNOWN, VALUE_UNKNOWN, VALUE_UNKNOWN};
    return decode(side, library, specimen, envelope);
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
    /* The barrier fails where it needs a connection that has not been made yet. */
    const gint32 type = barrier.object ? barrier.type : library->family->collective_type;
    *collective = (barrier.object || type) && type == request.type;
    return *collective && barrier.object && at < library->request_size
               ? library_comm_of_object(library, replica_word(library->replica, request.object + at))
               : NULL;
}
