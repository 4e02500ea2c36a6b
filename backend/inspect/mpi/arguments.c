/* Places are learnt once for each path into the library, and serve every rank that waits on that path. A peer
 * or root is believed only if a replay with that very value, on the same communicator, puts it in those
 * places.
 */
#include "backend/inspect/mpi/arguments.h"

#include "backend/inspect/mpi/replay.h"

enum {
    COURSE_LIMIT = 3, /* of lessons on one path, where they leave something unknown */
    KNOWN_CALL_LIMIT = 256,
    LESSON_COMM_LIMIT = 4,
    CONFIRM_LIMIT = 3,
    ROOT_LIMIT = 16, /* that are tried */
    SHARE_LIMIT = 1 << 20,
};

typedef struct {
    Places *places;
    guint courses;
    guint comms_seen;      /* the most that a rank had when it taught */
    gint32 searched_peers; /* the last communicator's size, and share, with which all roots were tried */
    gint64 searched_bytes;
} KnownCall;

typedef struct {
    MpiLibrary *library;
    const BlockedCall *call;
    const Signature *signature;
    Places *places;
    const Comm *comm;
    Argument argument; /* that is being voted on */
} Reading;

static const Argument ranks[] = {ARGUMENT_ROOT, ARGUMENT_SEND_PEER, ARGUMENT_RECEIVE_PEER};

static void known_call_free(gpointer known)
{
    places_free(((KnownCall *)known)->places);
    g_free(known);
}

GHashTable *known_calls_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, known_call_free);
}

static KnownCall *find_known_call(const MpiLibrary *library, const BlockedCall *call)
{
    g_autoptr(GString) path = g_string_new(NULL);
    g_string_printf(path, "%d %" G_GINT64_MODIFIER "x", library_comm(library, 0)->peer_count,
                    call->entry - library->start);
    for (guint i = 0; i < call->frames.depth; i++) {
        const FrameSite *site = &call->frames.sites[i];
        const Mapping *code = target_mapping_at(library->original, site->pc);
        g_string_append_printf(
            path, " %" G_GINT64_MODIFIER "x+%" G_GINT64_MODIFIER "x@%" G_GINT64_MODIFIER "x",
            code ? code->inode : 0, site->pc - (code ? code->start : 0), call->frames.base - site->sp);
    }
    g_autofree char *key = library_key(library, path->str);
    KnownCall *known = g_hash_table_lookup(library->calls, key);
    if (known)
        return known;
    if (g_hash_table_size(library->calls) >= KNOWN_CALL_LIMIT)
        g_hash_table_remove_all(library->calls);
    known = g_new0(KnownCall, 1);
    known->places = places_new();
    g_hash_table_insert(library->calls, g_steal_pointer(&key), known);
    return known;
}

static gboolean check_value(gint64 *value, gpointer data)
{
    const Reading *reading = data;
    MpiLibrary *library = reading->library;
    const Family *family = library->family;
    const gint32 peer_count = (reading->comm ? reading->comm : library_comm(library, 0))->peer_count;
    const Comm *comm = NULL;
    switch (reading->argument) {
    case ARGUMENT_COMM:
        return library_comm_of_handle(library, (guint64)*value) != NULL;
    case ARGUMENT_COMM_OBJECT:
        comm = library_comm_of_object(library, (guint64)*value);
        *value = comm ? (gint64)comm->handle : 0;
        return comm != NULL;
    case ARGUMENT_ROOT:
        return (*value >= 0 && *value < peer_count) || (reading->comm->inter && *value == family->own_root);
    case ARGUMENT_REQUESTS:
        return replica_is_data(library->replica, (guint64)*value);
    case ARGUMENT_SEND_PEER:
        return (*value >= 0 && *value < peer_count) || *value == family->no_peer;
    case ARGUMENT_RECEIVE_PEER:
        return (*value >= 0 && *value < peer_count) || *value == family->no_peer ||
               *value == family->any_source;
    case ARGUMENT_RECEIVE_TAG:
        return *value >= 0 || *value == family->any_tag;
    case ARGUMENT_SEND_TYPE:
    case ARGUMENT_RECEIVE_TYPE:
        return family->is_datatype(library, (guint64)*value);
    default:
        return *value >= 0;
    }
}

static gint64 vote(Reading *reading, Argument argument, guint depth)
{
    Ballot ballot = {0};
    const Argument last = argument == ARGUMENT_COMM ? ARGUMENT_COMM_OBJECT : argument;
    for (reading->argument = argument; reading->argument <= last; reading->argument++)
        places_vote(reading->places, reading->library, &reading->call->frames, depth, reading->argument,
                    check_value, reading, &ballot);
    /* Any small number could be a rank or a tag, but little could pass for a communicator. */
    return ballot.disputed && argument != ARGUMENT_COMM ? ARGUMENT_NONE : ballot_winner(&ballot);
}

static void work_out_bytes(MpiLibrary *library, gint64 *side)
{
    if (side[ARGUMENT_SEND_COUNT] == ARGUMENT_NONE || side[ARGUMENT_SEND_TYPE] == ARGUMENT_NONE)
        return;
    const gint64 size = library_type_size(library, (guint64)side[ARGUMENT_SEND_TYPE]);
    side[ARGUMENT_SEND_BYTES] = size < 0 ? ARGUMENT_NONE : size * side[ARGUMENT_SEND_COUNT];
}

static Arguments vote_on_all(Reading *reading)
{
    const guint depth = reading->call->frames.depth;
    Arguments found = arguments_none();
    found.of[ARGUMENT_COMM] = vote(reading, ARGUMENT_COMM, depth);
    reading->comm = library_comm_of_handle(reading->library, (guint64)found.of[ARGUMENT_COMM]);
    for (Argument argument = reading->comm ? ARGUMENT_ROOT : ARGUMENT_REQUESTS; argument < ARGUMENT_LIMIT;
         argument++)
        found.of[argument] = vote(reading, argument, depth);
    work_out_bytes(reading->library, found.of);
    work_out_bytes(reading->library, found.of + ARGUMENTS_OF_A_SIDE);
    return found;
}

/* The world; those that the frames point to, since a replay fails with a peer that the rank has no connection
 * to; and then the newest. On a communicator of one rank, a collective does not wait. */
static guint choose_comms(const Reading *reading, const Comm **comms)
{
    const MpiLibrary *library = reading->library;
    guint count = 0;
    comms[count++] = library_comm(library, 0);
    for (gint held = TRUE; held >= FALSE; held--)
        for (guint i = library->comms->len - 1; i > 0 && count < LESSON_COMM_LIMIT - !held; i--) {
            const Comm *comm = library_comm(library, i);
            if ((comm->inter ? held : comm->peer_count > 1) &&
                library_frames_hold(library, &reading->call->frames, comm->object, 1) == held)
                comms[count++] = comm;
        }
    return count;
}

static void teach(const Reading *reading)
{
    MpiLibrary *library = reading->library;
    const Comm *comms[LESSON_COMM_LIMIT];
    const guint count = choose_comms(reading, comms);
    for (guint i = 0; i < LESSON_COUNT; i++) {
        const Arguments lesson = replay_lesson(library, reading->call, comms[i / 2 % count], i);
        replay(library, reading->call, &lesson, reading->places);
    }
    if (library->comms->len > 1 && signature_has(reading->signature, ARGUMENT_COMM) &&
        !signature_is_collective(reading->signature)) {
        const Arguments lesson = replay_lesson(library, reading->call, library_comm(library, 1), 2);
        replay(library, reading->call, &lesson, reading->places);
    }
}

static gboolean lacks_something(const Reading *reading, const Arguments *found)
{
    static const Argument wanted[] = {ARGUMENT_COMM,       ARGUMENT_REQUESTS, ARGUMENT_REQUEST_COUNT,
                                      ARGUMENT_SEND_PEER,  ARGUMENT_SEND_TAG, ARGUMENT_RECEIVE_PEER,
                                      ARGUMENT_RECEIVE_TAG};
    for (guint i = 0; i < G_N_ELEMENTS(wanted); i++)
        if (signature_has(reading->signature, wanted[i]) && found->of[wanted[i]] == ARGUMENT_NONE)
            return TRUE;
    return FALSE;
}

/* A call like the real one, as far as that is known. */
static Arguments likeness(const Reading *reading, const Arguments *found, guint number)
{
    Arguments like = replay_lesson(reading->library, reading->call, reading->comm, number);
    for (guint i = 0; i < G_N_ELEMENTS(ranks); i++)
        like.of[ranks[i]] = found->of[ranks[i]] == ARGUMENT_NONE ? like.of[ranks[i]] : found->of[ranks[i]];
    if (signature_is_collective(reading->signature) && found->of[ARGUMENT_SEND_BYTES] > 0)
        replay_set_share(reading->library, &like, MIN(found->of[ARGUMENT_SEND_BYTES], SHARE_LIMIT), number);
    return like;
}

static gboolean has_rank(const Arguments *found)
{
    for (guint i = 0; i < G_N_ELEMENTS(ranks); i++)
        if (found->of[ranks[i]] != ARGUMENT_NONE)
            return TRUE;
    return FALSE;
}

/* A place may hold a peer's number in the world, or something that only looked like it so far. The replay
 * then weeds that place out. Lessons 0 and 2 have a small and a large size. */
static void confirm(Reading *reading, Arguments *found)
{
    for (guint tries = 0; tries < CONFIRM_LIMIT && reading->comm && has_rank(found); tries++) {
        guint depth = 0;
        gboolean same = FALSE;
        for (guint lesson = 0; !same && lesson <= 2; lesson += 2) {
            const Arguments like = likeness(reading, found, lesson);
            const guint reached = replay(reading->library, reading->call, &like, reading->places);
            depth = MAX(depth, reached);
            same = TRUE;
            for (guint i = 0; i < G_N_ELEMENTS(ranks); i++)
                same &= found->of[ranks[i]] == ARGUMENT_NONE ||
                        vote(reading, ranks[i], depth) == found->of[ranks[i]];
        }
        if (same)
            return;
        for (guint i = 0; i < G_N_ELEMENTS(ranks); i++)
            found->of[ranks[i]] = vote(reading, ranks[i], depth);
    }
    for (guint i = 0; i < G_N_ELEMENTS(ranks); i++)
        found->of[ranks[i]] = ARGUMENT_NONE;
}

/* Tries the roots in turn, with a share of that size. Returns the only one with which the call waits just
 * where the real one does, if the places do not tell before. */
static gint64 try_roots(Reading *reading, gint64 bytes, gboolean *alike)
{
    const CallFrames *frames = &reading->call->frames;
    const gint32 count = reading->comm->peer_count;
    Arguments like = replay_lesson(reading->library, reading->call, reading->comm, 0);
    gint64 only = ARGUMENT_NONE;
    guint matches = 0;
    for (gint32 i = 0; i < MIN(count, ROOT_LIMIT); i++) {
        like.of[ARGUMENT_ROOT] = count > ROOT_LIMIT && i < SAMPLE_PEERS
                                     ? comm_sample_peer(reading->comm, (guint)i)
                                     : (reading->comm->rank + i) % count;
        replay_set_share(reading->library, &like, bytes, (guint)i);
        if (replay(reading->library, reading->call, &like, reading->places) == frames->depth) {
            only = like.of[ARGUMENT_ROOT];
            matches++;
        }
    }
    *alike = matches > 0;
    const gint64 root = vote(reading, ARGUMENT_ROOT, frames->depth);
    return root != ARGUMENT_NONE ? root : matches == 1 && count <= ROOT_LIMIT ? only : ARGUMENT_NONE;
}

/* A place may have held the root by chance, as a parent in a tree does; or the outer frames may have dropped
 * it. Which inner frames there are depends on the size. */
static void search_root(Reading *reading, KnownCall *known, Arguments *found)
{
    const gint64 sizes[] = {
        MIN(found->of[ARGUMENT_SEND_BYTES], SHARE_LIMIT), 8, 800, 8000, 40000, 140000, 400000, 800000};
    if (found->of[ARGUMENT_ROOT] != ARGUMENT_NONE && known->searched_peers == reading->comm->peer_count &&
        known->searched_bytes == sizes[0])
        return;
    gboolean alike = FALSE;
    for (guint i = sizes[0] > 0 ? 0 : 1; !alike && i < G_N_ELEMENTS(sizes); i++)
        found->of[ARGUMENT_ROOT] = try_roots(reading, sizes[i], &alike);
    known->searched_peers = reading->comm->peer_count;
    known->searched_bytes = sizes[0];
}

Arguments arguments_read(MpiLibrary *library, const BlockedCall *call)
{
    Reading reading = {.library = library, .call = call, .signature = signature_find(call->name)};
    if (!reading.signature || !call->entry || call->frames.depth == 0)
        return arguments_none();
    KnownCall *known = find_known_call(library, call);
    reading.places = known->places;
    Arguments found = vote_on_all(&reading);
    if (lacks_something(&reading, &found) &&
        (known->courses < COURSE_LIMIT || library->comms->len > known->comms_seen)) {
        /* Afresh, since a look that went wrong may have weeded out good places. */
        places_free(known->places);
        known->places = reading.places = places_new();
        known->searched_peers = 0;
        teach(&reading);
        known->courses += !replica_failure(library->replica);
        known->comms_seen = MAX(known->comms_seen, library->comms->len);
        found = vote_on_all(&reading);
    }
    confirm(&reading, &found);
    if (reading.comm && !reading.comm->inter && signature_has(reading.signature, ARGUMENT_ROOT))
        search_root(&reading, known, &found);
    return found;
}
