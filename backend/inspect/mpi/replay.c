#include "backend/inspect/mpi/replay.h"

#include "backend/inspect/unwind/processor.h"

enum {
    RUN_MICROSECONDS = 500,
    TURNS = 2, /* a register may hold an argument only in the first turn of a loop */
    STRAY_LIMIT = 4,
    FETCH_LIMIT = 1024,
    LARGE_SEND = 700 * 1000, /* bytes; a small send would return at once */
    SMALL_SEND = 200,
    LARGE_SHARE = 140 * 1000,
    SHARE_LIMIT = 64 << 20, /* of all ranks together */
};

static void set_size(const MpiLibrary *library, gint64 *side, gint64 bytes, guint number)
{
    const Constant type = CONSTANT_INT + number % 4;
    const gint64 size = number % 2 ? sizeof(gint64) : sizeof(gint32);
    side[ARGUMENT_SEND_TYPE] = (gint64)library->constants[type];
    side[ARGUMENT_SEND_COUNT] = bytes / size;
    side[ARGUMENT_SEND_BYTES] = bytes / size * size;
}

void replay_set_share(const MpiLibrary *library, Arguments *arguments, gint64 bytes, guint number)
{
    bytes = MIN(bytes, SHARE_LIMIT / library_comm(library, 0)->peer_count);
    bytes = MAX(bytes - bytes % (gint64)sizeof(gint64), (gint64)sizeof(gint64));
    set_size(library, arguments->of, bytes, number);
    set_size(library, arguments->of + ARGUMENTS_OF_A_SIDE, bytes, number + 1);
}

/* The root that makes this rank wait: the others send to it, or it waits for the root's data. */
static gint32 lesson_root(const BlockedCall *call, const Comm *comm, guint number)
{
    const gboolean gathers = strstr(call->name, "Gather") || strstr(call->name, "Reduce");
    return gathers && number % 4 < 2 && !comm->inter ? comm->rank
                                                     : comm_sample_peer(comm, number % SAMPLE_PEERS);
}

Arguments replay_lesson(const MpiLibrary *library, const BlockedCall *call, const Comm *comm, guint number)
{
    static const gint64 request_counts[] = {37, 131, 9, 70};
    const Signature *signature = signature_find(call->name);
    const gboolean exchanges =
        signature_has(signature, ARGUMENT_SEND_PEER) && signature_has(signature, ARGUMENT_RECEIVE_PEER);
    Arguments lesson;
    lesson.of[ARGUMENT_COMM] = (gint64)comm->handle;
    lesson.of[ARGUMENT_COMM_OBJECT] = (gint64)comm->object;
    lesson.of[ARGUMENT_ROOT] = lesson_root(call, comm, number);
    lesson.of[ARGUMENT_REQUESTS] = (gint64)library_scratch(library, SCRATCH_REQUESTS + 40 * number);
    lesson.of[ARGUMENT_REQUEST_COUNT] = request_counts[number % G_N_ELEMENTS(request_counts)];
    lesson.of[ARGUMENT_SEND_PEER] = comm_sample_peer(comm, number % SAMPLE_PEERS);
    lesson.of[ARGUMENT_SEND_TAG] = 20011 + 613 * number;
    lesson.of[ARGUMENT_RECEIVE_PEER] =
        number == 5 || number == 6 ? library->family->any_source : comm_sample_peer(comm, number / 2 + 1);
    lesson.of[ARGUMENT_RECEIVE_TAG] =
        number == 4 || number == 7 ? library->family->any_tag : 10007 + 811 * (gint)number;
    if (signature_is_collective(signature)) {
        replay_set_share(library, &lesson, (number % 3 == 2 ? LARGE_SHARE : SMALL_SEND) + 24 * number,
                         number);
        return lesson;
    }
    set_size(library, lesson.of, (exchanges && number % 3 != 2 ? SMALL_SEND : LARGE_SEND) + 88 * number,
             number);
    set_size(library, lesson.of + ARGUMENTS_OF_A_SIDE, 1000 + 56 * number, number + 1);
    return lesson;
}

/* All null but one, so that neither its index nor the number that are pending looks like the count. */
static gboolean post_requests(MpiLibrary *library, const BlockedCall *call, const Arguments *arguments)
{
    const guint size = library->family->handle_size;
    const gboolean many = signature_has(signature_find(call->name), ARGUMENT_REQUEST_COUNT);
    const guint count = many ? (guint)arguments->of[ARGUMENT_REQUEST_COUNT] : 1;
    const guint64 array = (guint64)arguments->of[ARGUMENT_REQUESTS];
    g_autofree guint8 *nulls = g_malloc((gsize)count * size);
    for (guint i = 0; i < count; i++)
        memcpy(nulls + (gsize)i * size, &library->constants[CONSTANT_NO_REQUEST], size);
    return replica_write(library->replica, array, nulls, (gsize)count * size) &&
           library_post_receive(library, array + (guint64)(count * 2 / 3) * size);
}

/* FALSE if it returns. Where it crashes, its frames are as good as if it waited. */
static gboolean run_until_it_waits(Replica *replica, const CallFrames *real, guint64 base)
{
    const FrameSite *loop = &real->sites[real->depth - 1];
    replica_set_breakpoint(replica, loop->pc);
    replica_limit_fetches(replica, FETCH_LIMIT);
    ReplicaEvent event = REPLICA_TRAPPED;
    for (guint stops = 0, turns = 0; event == REPLICA_TRAPPED && turns < TURNS && stops < STRAY_LIMIT;
         stops++) {
        event = replica_run(replica, RUN_MICROSECONDS);
        turns += base - replica_registers(replica).values[REGISTER_SP] == real->base - loop->sp;
    }
    replica_limit_fetches(replica, G_MAXUINT);
    replica_clear_breakpoints(replica);
    return event != REPLICA_RETURNED;
}

static guint count_alike(const CallFrames *a, const CallFrames *b)
{
    guint count = 0;
    while (count < MIN(a->depth, b->depth) && a->sites[count].pc == b->sites[count].pc &&
           a->base - a->sites[count].sp == b->base - b->sites[count].sp)
        count++;
    return count;
}

/* A collective may fail for want of a connection, or need not wait. A frame that is returned to is still as
 * it was during its call. */
static gboolean run_until_it_turns_back(Replica *replica, const CallFrames *real, guint64 base)
{
    for (guint i = 0; i + 1 < real->depth; i++)
        replica_set_breakpoint(replica, real->sites[i].pc);
    replica_limit_fetches(replica, FETCH_LIMIT);
    const ReplicaEvent event = replica_run(replica, 4 * RUN_MICROSECONDS);
    replica_limit_fetches(replica, G_MAXUINT);
    replica_clear_breakpoints(replica);
    return event == REPLICA_TRAPPED && replica_registers(replica).values[REGISTER_SP] < base;
}

typedef gboolean Run(Replica *replica, const CallFrames *real, guint64 base);

/* Gives those of its frames that are like the real call's. */
static void run_call(MpiLibrary *library, const BlockedCall *call, const Arguments *arguments, Run *run,
                     CallFrames *frames)
{
    *frames = (CallFrames){0};
    if (signature_has(signature_find(call->name), ARGUMENT_REQUESTS) &&
        !post_requests(library, call, arguments))
        return;
    const guint64 base = signature_prepare(library, call, arguments);
    if (run(library->replica, &call->frames, base))
        call_frames_read(library, base, frames);
    frames->depth = count_alike(frames, &call->frames);
}

guint replay(MpiLibrary *library, const BlockedCall *call, const Arguments *arguments, Places *places)
{
    const Signature *signature = signature_find(call->name);
    CallFrames frames;
    run_call(library, call, arguments, run_until_it_waits, &frames);
    if (frames.depth == 0 && call->frames.depth > 1 && signature_is_collective(signature)) {
        replica_restore(library->replica);
        run_call(library, call, arguments, run_until_it_turns_back, &frames);
    }
    Arguments given = *arguments;
    for (Argument argument = 0; argument < ARGUMENT_LIMIT; argument++)
        given.of[argument] = signature_has(signature, argument) ? given.of[argument] : ARGUMENT_NONE;
    places_learn(places, library, &frames, &call->frames, &given);
    replica_restore(library->replica);
    return frames.depth;
}
