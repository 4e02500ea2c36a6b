#include "backend/inspect/mpi/pending.h"

typedef struct {
    LibraryRequest request; /* its object is 0 for what is known only from a call's arguments */
    gboolean described;
    Origin origin;
    Envelope envelope;
} Entry;

struct Pending {
    MpiLibrary *library;
    RequestForms *forms;
    const BlockedCall *call;
    MpiState *state;
    GArray *entries;
    gboolean whole; /* the library has no other requests */
};

Pending *pending_new(MpiLibrary *library, RequestForms *forms, const BlockedCall *call, MpiState *state)
{
    Pending *pending = g_new(Pending, 1);
    *pending = (Pending){library, forms, call, state, g_array_new(FALSE, FALSE, sizeof(Entry))};
    g_autoptr(GArray) requests = g_array_new(FALSE, FALSE, sizeof(LibraryRequest));
    pending->whole =
        library->family->list_requests(library, &call->frames, requests) && requests->len <= PENDING_LIMIT;
    for (guint i = 0; i < MIN(requests->len, PENDING_LIMIT); i++) {
        const Entry entry = {g_array_index(requests, LibraryRequest, i)};
        g_array_append_val(pending->entries, entry);
    }
    return pending;
}

/* Not before it is needed, since the first costs the learning of the forms. */
static Entry *described(const Pending *pending, guint index)
{
    Entry *entry = &g_array_index(pending->entries, Entry, index);
    if (!entry->described)
        entry->origin = request_describe(pending->forms, pending->library, entry->request, &entry->envelope);
    entry->described = TRUE;
    return entry;
}

static void add_awaited(Pending *pending, Envelope envelope)
{
    envelope.awaited = TRUE;
    const Entry entry = {.described = TRUE, .origin = ORIGIN_PROGRAM, .envelope = envelope};
    g_array_append_val(pending->entries, entry);
}

/* The one communicator that the library's own messages are on, or VALUE_UNKNOWN. */
static gint32 comm_of_own_messages(const Pending *pending)
{
    gint32 found = VALUE_UNKNOWN;
    for (guint i = 0; i < pending->entries->len; i++) {
        const Entry *entry = described(pending, i);
        if (entry->origin == ORIGIN_PROGRAM || entry->envelope.awaited)
            continue;
        const gint32 comm = entry->envelope.communicator;
        if (entry->origin == ORIGIN_UNKNOWN || comm == VALUE_UNKNOWN ||
            (found != VALUE_UNKNOWN && found != comm))
            return VALUE_UNKNOWN;
        found = comm;
    }
    return pending->whole ? found : VALUE_UNKNOWN;
}

/* The one rank that the library's own messages are with, or VALUE_UNKNOWN. */
static gint32 peer_of_own_messages(const Pending *pending, gint32 comm)
{
    gint32 found = VALUE_UNKNOWN;
    for (guint i = 0; pending->whole && i < pending->entries->len; i++) {
        const Entry *entry = described(pending, i);
        const gint32 peer = entry->envelope.peer;
        if (entry->origin == ORIGIN_PROGRAM)
            continue;
        if (entry->origin == ORIGIN_UNKNOWN || entry->envelope.communicator != comm || peer < 0 ||
            (found != VALUE_UNKNOWN && found != peer))
            return VALUE_UNKNOWN;
        found = peer;
    }
    return found;
}

static gboolean await_collective(Pending *pending, LibraryRequest request)
{
    gboolean collective = FALSE;
    const Comm *comm = request_collective_comm(pending->library, request, &collective);
    const gint32 index = comm ? comm->index : collective ? comm_of_own_messages(pending) : VALUE_UNKNOWN;
    if (pending->state->communicator == VALUE_UNKNOWN)
        pending->state->communicator = index;
    return index != VALUE_UNKNOWN && index == pending->state->communicator;
}

/* FALSE if what it is for cannot be told. */
static gboolean await_request(Pending *pending, guint64 handle)
{
    const LibraryRequest request = pending->library->family->find_request(pending->library, handle);
    if (request.state == REQUEST_FINISHED || request.state == REQUEST_UNREADABLE)
        return request.state == REQUEST_FINISHED;
    if (request.state == REQUEST_OTHER)
        return await_collective(pending, request);
    guint index = 0;
    while (index < pending->entries->len &&
           g_array_index(pending->entries, Entry, index).request.object != request.object)
        index++;
    if (index >= PENDING_LIMIT)
        return FALSE;
    if (index == pending->entries->len)
        g_array_append_vals(pending->entries, &(Entry){request}, 1);
    Entry *entry = described(pending, index);
    return entry->envelope.awaited = entry->origin != ORIGIN_LIBRARY;
}

static gboolean awaits_something(const Pending *pending)
{
    for (guint i = 0; i < pending->entries->len; i++)
        if (g_array_index(pending->entries, Entry, i).envelope.awaited)
            return TRUE;
    return pending->state->communicator != VALUE_UNKNOWN;
}

static void await_requests(Pending *pending, const GArray *handles)
{
    gboolean whole = handles->len <= AWAITED_LIMIT;
    for (guint i = 0; i < MIN(handles->len, AWAITED_LIMIT); i++)
        whole &= await_request(pending, g_array_index(handles, guint64, i));
    pending->state->partial = !whole || !awaits_something(pending);
}

static void await_array(Pending *pending, guint64 array, gint64 count)
{
    g_autoptr(GArray) handles = g_array_new(FALSE, FALSE, sizeof(guint64));
    for (gint64 i = 0; i < MIN(count, AWAITED_LIMIT + 1); i++) {
        const guint64 handle =
            library_read_handle(pending->library, array + i * pending->library->family->handle_size);
        g_array_append_val(handles, handle);
    }
    await_requests(pending, handles);
}

static gboolean fits(gint64 a, gint64 b)
{
    return a == VALUE_UNKNOWN || b == VALUE_UNKNOWN || a == b;
}

static gint64 either(gint64 first, gint64 second)
{
    return first == VALUE_UNKNOWN ? second : first;
}

static Envelope merge(const Envelope *a, const Envelope *b)
{
    return (Envelope){a->kind,
                      TRUE,
                      (gint32)either(a->communicator, b->communicator),
                      (gint32)either(a->peer, b->peer),
                      (gint32)either(a->tag, b->tag),
                      either(a->bytes, b->bytes)};
}

static Envelope envelope_of(const MpiLibrary *library, EnvelopeKind kind, const Comm *comm,
                            const gint64 *side)
{
    return (Envelope){kind,
                      TRUE,
                      comm ? comm->index : VALUE_UNKNOWN,
                      library_world_rank(library, comm, side[ARGUMENT_SEND_PEER]),
                      library_tag(library, side[ARGUMENT_SEND_TAG]),
                      MAX(side[ARGUMENT_SEND_BYTES], VALUE_UNKNOWN)};
}

static gboolean is_complete(const Envelope *envelope)
{
    return envelope->communicator != VALUE_UNKNOWN && envelope->peer != VALUE_UNKNOWN &&
           envelope->tag != VALUE_UNKNOWN && envelope->bytes != VALUE_UNKNOWN;
}

/* The pending requests that could be the one for some arguments. */
typedef struct {
    guint count;
    guint held;  /* how many of them the call's frames point to, as they must to its own */
    Entry *best; /* one of those, or else any */
} Fitting;

/* With `sure`, the call is known to have one, so that a lone request need not be read. */
static Fitting find_fitting(const Pending *pending, const Envelope *given, const gint64 *side, gboolean sure)
{
    const MpiLibrary *library = pending->library;
    const RequestState state = given->kind == ENVELOPE_SEND ? REQUEST_SEND : REQUEST_RECEIVE;
    Fitting fitting = {0};
    for (guint i = 0; i < pending->entries->len; i++) {
        Entry *entry = &g_array_index(pending->entries, Entry, i);
        if (entry->request.state != state)
            continue;
        const gboolean held = library_frames_hold(library, &pending->call->frames,
                                                  entry->request.object - library->request_head,
                                                  library->request_head + library->request_size);
        if (sure && held && pending->entries->len == 1 && is_complete(given))
            *entry = (Entry){entry->request, TRUE, ORIGIN_PROGRAM, *given};
        const Envelope *own = &described(pending, i)->envelope;
        const Comm *comm = library_comm(library, (guint)own->communicator);
        const gint64 peer = either(given->peer, library_world_rank(library, comm, side[ARGUMENT_SEND_PEER]));
        if (entry->origin == ORIGIN_LIBRARY || !fits(given->communicator, own->communicator) ||
            !fits(peer, own->peer) || !fits(given->tag, own->tag) || !fits(given->bytes, own->bytes))
            continue;
        fitting.count++;
        fitting.best = held || fitting.held == 0 ? entry : fitting.best;
        fitting.held += held;
    }
    return fitting;
}

/* One half of MPI_Sendrecv may have finished, which only the absence of its request shows. FALSE if that
 * cannot be told. */
static gboolean await_side(Pending *pending, EnvelopeKind kind, const Arguments *arguments, gboolean sure)
{
    const MpiLibrary *library = pending->library;
    const gint64 *side = arguments->of + (kind == ENVELOPE_SEND ? 0 : ARGUMENTS_OF_A_SIDE);
    if (side[ARGUMENT_SEND_PEER] == library->family->no_peer)
        return TRUE;
    const Envelope given = envelope_of(
        library, kind, library_comm_of_handle(library, (guint64)arguments->of[ARGUMENT_COMM]), side);
    const Fitting fitting = find_fitting(pending, &given, side, sure);
    /* With nothing to know it by, a lone request may be an earlier one. */
    const gboolean named = given.tag != VALUE_UNKNOWN || side[ARGUMENT_SEND_PEER] != ARGUMENT_NONE;
    if (!sure && (fitting.count == 0 || (!named && fitting.held == 0)))
        return pending->whole;
    if (!sure && !named)
        return FALSE;
    if (fitting.count == 0)
        add_awaited(pending, given);
    else if (pending->whole && (fitting.held == 1 || (fitting.count == 1 && named)))
        fitting.best->envelope = merge(&given, &fitting.best->envelope);
    else if (fitting.count == 1 || (given.peer != VALUE_UNKNOWN && given.tag != VALUE_UNKNOWN))
        fitting.best->envelope = given;
    else
        return FALSE;
    return TRUE;
}

/* A library may keep a probe as a receive of no bytes. */
static void await_probe(Pending *pending, const Arguments *arguments)
{
    const Comm *comm = library_comm_of_handle(pending->library, (guint64)arguments->of[ARGUMENT_COMM]);
    const gint64 *side = arguments->of + ARGUMENTS_OF_A_SIDE;
    const Envelope given = envelope_of(pending->library, ENVELOPE_RECEIVE, comm, side);
    const Fitting fitting = find_fitting(pending, &given, side, FALSE);
    if (fitting.count > 0 && fitting.best->envelope.bytes == 0)
        fitting.best->origin = ORIGIN_LIBRARY;
    add_awaited(pending, given);
}

static void await_messages(Pending *pending, const Arguments *arguments)
{
    const BlockedCall *call = pending->call;
    const Signature *signature = signature_find(call->name);
    const gboolean sends = signature_has(signature, ARGUMENT_SEND_PEER);
    const gboolean receives = signature_has(signature, ARGUMENT_RECEIVE_PEER);
    gboolean whole = TRUE;
    if (g_str_has_suffix(call->name, "robe")) {
        await_probe(pending, arguments);
    } else {
        whole &= !sends || await_side(pending, ENVELOPE_SEND, arguments, !receives);
        const gboolean only = !sends || (whole && !awaits_something(pending));
        whole &= !receives || await_side(pending, ENVELOPE_RECEIVE, arguments, only);
    }
    pending->state->partial = !whole || !awaits_something(pending);
}

void pending_await_call(Pending *pending, const Arguments *arguments)
{
    const BlockedCall *call = pending->call;
    const Signature *signature = signature_find(call->name);
    const MpiLibrary *library = pending->library;
    MpiState *state = pending->state;
    const Comm *comm = library_comm_of_handle(library, (guint64)arguments->of[ARGUMENT_COMM]);
    if (!signature || call->frames.depth == 0)
        return;
    if (signature_has(signature, ARGUMENT_REQUESTS)) {
        state->any = g_str_has_suffix(call->name, "any") || g_str_has_suffix(call->name, "some");
        const gint64 count =
            signature_has(signature, ARGUMENT_REQUEST_COUNT) ? arguments->of[ARGUMENT_REQUEST_COUNT] : 1;
        if (arguments->of[ARGUMENT_REQUESTS] != ARGUMENT_NONE)
            await_array(pending, (guint64)arguments->of[ARGUMENT_REQUESTS], count);
    } else if (!signature_is_collective(signature)) {
        await_messages(pending, arguments);
    } else if (comm) {
        const gint64 root = arguments->of[ARGUMENT_ROOT];
        state->communicator = comm->index;
        state->root = root == library->family->own_root ? library_comm(library, 0)->rank
                                                        : library_world_rank(library, comm, root);
        state->bytes =
            arguments->of[ARGUMENT_SEND_BYTES] > 0 ? arguments->of[ARGUMENT_SEND_BYTES] : VALUE_UNKNOWN;
        if (collective_lets_ranks_leave(call->name))
            state->partner = peer_of_own_messages(pending, comm->index);
        state->partial = FALSE;
    }
}

void pending_await_loop(Pending *pending, const PollingLoop *loop)
{
    const MpiLibrary *library = pending->library;
    for (guint i = 0; i < loop->probes->len; i++) {
        const Probe *probe = &g_array_index(loop->probes, Probe, i);
        const Comm *comm = library_comm_of_handle(library, probe->comm);
        add_awaited(pending, (Envelope){ENVELOPE_RECEIVE, TRUE, comm ? comm->index : VALUE_UNKNOWN,
                                        library_world_rank(library, comm, probe->peer),
                                        library_tag(library, probe->tag), VALUE_UNKNOWN});
    }
    pending->state->any = loop->any;
    await_requests(pending, loop->requests);
}

void pending_finish(Pending *pending)
{
    for (guint i = 0; i < pending->entries->len; i++) {
        const Entry *entry = described(pending, i);
        if (entry->envelope.awaited || (entry->origin == ORIGIN_PROGRAM && pending->state->queue_read))
            g_array_append_val(pending->state->messages, entry->envelope);
    }
    g_array_unref(pending->entries);
    g_free(pending);
}
