#include "backend/inspect/mpi/polling.h"

#include "backend/inspect/unwind/processor.h"

enum {
    GAP_MICROSECONDS = 2000, /* between two calls */
    FETCH_LIMIT = 400,
    CALL_LIMIT = 1000,
    ROUNDS = 3,
    NONE = -1,
};

/* Which argument is which. */
typedef struct {
    const char *name;
    gint count;    /* NONE for one request */
    gint requests; /* NONE for a probe, which starts with the source, tag and communicator */
    gint found;
    gboolean any;
    gboolean by_value;
} Poll;

static const Poll polls[] = {
    {"Test", NONE, 0, 1},
    {"Testall", 0, 1, 2},
    {"Testany", 0, 1, 3, .any = TRUE},
    {"Testsome", 0, 1, 2, .any = TRUE},
    {"Request_get_status", NONE, 0, 1, .by_value = TRUE},
    {"Iprobe", NONE, NONE, 3},
    {"Improbe", NONE, NONE, 3},
};

/* A thread that comes to one of these is not waiting, and what it would begin there is not yet so. */
static const char *const other_calls[] = {"Isend", "Issend", "Irecv",   "Start",   "Startall", "Send",
                                          "Recv",  "Wait",   "Waitall", "Barrier", "Allreduce"};
static const char *const prefixes[] = {"PMPI_", "MPI_"};

/* One call, and how often it has been made in vain. */
typedef struct {
    const Poll *poll;
    guint64 from;
    Probe probe;
    GArray *requests;
    guint rounds;
} Attempt;

static void attempt_clear(gpointer attempt)
{
    g_array_unref(((Attempt *)attempt)->requests);
}

static void set_breakpoints(const MpiLibrary *library)
{
    for (guint p = 0; p < G_N_ELEMENTS(prefixes); p++) {
        for (guint i = 0; i < G_N_ELEMENTS(polls); i++)
            replica_set_breakpoint(library->replica, library_function(library, prefixes[p], polls[i].name));
        for (guint i = 0; i < G_N_ELEMENTS(other_calls); i++)
            replica_set_breakpoint(library->replica, library_function(library, prefixes[p], other_calls[i]));
    }
}

static const Poll *poll_at(const MpiLibrary *library, guint64 pc)
{
    for (guint p = 0; p < G_N_ELEMENTS(prefixes); p++)
        for (guint i = 0; i < G_N_ELEMENTS(polls); i++)
            if (library_function(library, prefixes[p], polls[i].name) == pc)
                return &polls[i];
    return NULL;
}

static Attempt read_attempt(const MpiLibrary *library, const Poll *poll)
{
    Replica *replica = library->replica;
    const guint size = library->family->handle_size;
    const guint64 mask = G_MAXUINT64 >> (64 - 8 * size);
    Attempt attempt = {poll, replica_return_address(replica),
                       .requests = g_array_new(FALSE, FALSE, sizeof mask)};
    if (poll->requests == NONE) {
        attempt.probe = (Probe){replica_argument(replica, 2) & mask, (gint32)replica_argument(replica, 0),
                                (gint32)replica_argument(replica, 1)};
        return attempt;
    }
    const guint64 given = replica_argument(replica, poll->requests);
    const gint32 count = poll->count == NONE ? 1 : (gint32)replica_argument(replica, poll->count);
    for (gint32 i = 0; i < MIN(count, AWAITED_LIMIT + 1); i++) {
        const guint64 handle = poll->by_value ? given & mask : library_read_handle(library, given + i * size);
        g_array_append_val(attempt.requests, handle);
    }
    return attempt;
}

static gboolean attempt_equal(const Attempt *a, const Attempt *b)
{
    return a->poll == b->poll && a->from == b->from && memcmp(&a->probe, &b->probe, sizeof a->probe) == 0 &&
           a->requests->len == b->requests->len &&
           (a->requests->len == 0 ||
            memcmp(a->requests->data, b->requests->data, a->requests->len * sizeof(guint64)) == 0);
}

/* Takes it over, and returns how often it has now been made. */
static guint note_attempt(GArray *attempts, Attempt *attempt)
{
    for (guint i = 0; i < attempts->len; i++) {
        Attempt *earlier = &g_array_index(attempts, Attempt, i);
        if (attempt_equal(earlier, attempt)) {
            attempt_clear(attempt);
            return ++earlier->rounds;
        }
    }
    attempt->rounds = 1;
    g_array_append_vals(attempts, attempt, 1);
    return 1;
}

static gboolean finish_call(Replica *replica, guint64 from)
{
    replica_set_breakpoint(replica, from);
    gboolean stopped = TRUE;
    for (guint i = 0; stopped && replica_registers(replica).values[REGISTER_PC] != from; i++)
        stopped = i < ROUNDS && replica_run(replica, GAP_MICROSECONDS) == REPLICA_TRAPPED;
    replica_clear_breakpoint(replica, from);
    return stopped;
}

/* `sleep` is where the thread slept, or NULL. */
static gboolean follow(const MpiLibrary *library, const Registers *sleep, GArray *attempts)
{
    Replica *replica = library->replica;
    for (guint calls = 0; calls < CALL_LIMIT; calls++) {
        if (replica_run(replica, GAP_MICROSECONDS) != REPLICA_TRAPPED)
            return FALSE;
        const Registers now = replica_registers(replica);
        const Poll *poll = poll_at(library, now.values[REGISTER_PC]);
        if (!poll) {
            if (!sleep || now.values[REGISTER_PC] != sleep->values[REGISTER_PC] || attempts->len == 0)
                return FALSE;
            if (now.values[REGISTER_SP] == sleep->values[REGISTER_SP])
                replica_clear_breakpoint(replica, g_steal_pointer(&sleep)->values[REGISTER_PC]);
            continue;
        }
        Attempt attempt = read_attempt(library, poll);
        const guint64 found = replica_argument(replica, poll->found);
        const gboolean returned = finish_call(replica, attempt.from);
        if (!returned || replica_int(replica, found) != 0)
            attempt_clear(&attempt);
        else if (note_attempt(attempts, &attempt) >= ROUNDS)
            return sleep == NULL;
        if (!returned)
            return FALSE;
    }
    return FALSE;
}

/* A call that was made only once came before the loop. */
static void summarize(const GArray *attempts, PollingLoop *loop)
{
    for (guint i = 0; i < attempts->len; i++) {
        const Attempt *attempt = &g_array_index(attempts, Attempt, i);
        if (attempt->rounds < 2)
            continue;
        g_autofree char *name = g_strconcat("MPI_", attempt->poll->name, NULL);
        loop->any |= attempt->poll->any || loop->name;
        if (!loop->name || strcmp(name, loop->name) > 0)
            loop->name = g_intern_string(name);
        g_array_append_vals(loop->requests, attempt->requests->data, attempt->requests->len);
        if (attempt->poll->requests == NONE)
            g_array_append_val(loop->probes, attempt->probe);
    }
}

void polling_find(MpiLibrary *library, gboolean asleep, PollingLoop *loop)
{
    Replica *replica = library->replica;
    *loop = (PollingLoop){.requests = g_array_new(FALSE, FALSE, sizeof(guint64)),
                          .probes = g_array_new(FALSE, FALSE, sizeof(Probe))};
    g_autoptr(GArray) attempts = g_array_new(FALSE, FALSE, sizeof(Attempt));
    g_array_set_clear_func(attempts, attempt_clear);
    const Registers start = replica_registers(replica);
    set_breakpoints(library);
    if (asleep)
        replica_set_breakpoint(replica, start.values[REGISTER_PC]);
    replica_limit_fetches(replica, FETCH_LIMIT);
    const gboolean loops = follow(library, asleep ? &start : NULL, attempts);
    replica_limit_fetches(replica, G_MAXUINT);
    replica_clear_breakpoints(replica);
    if (loops)
        summarize(attempts, loop);
    else
        replica_restore(replica);
}

void polling_clear(PollingLoop *loop)
{
    g_clear_pointer(&loop->requests, g_array_unref);
    g_clear_pointer(&loop->probes, g_array_unref);
}
