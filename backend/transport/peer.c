#include "backend/transport/peer.h"

#include "backend/transport/bootstrap.h"
#include "backend/transport/parcel.h"

#include <string.h>
#include <sys/resource.h>

enum {
    FILES_FOR_THE_REST = 64, /* descriptors left to the rest of ranktop */
    NUDGE_MICROSECONDS = 250000,
    RETRY_MICROSECONDS = 30000,
    RETRY_DOUBLINGS = 4,
    HUNG_NUDGE_MICROSECONDS = 5000000, /* so that a connection to a node that has restarted breaks */
    PARCEL_BYTES_A_MICROSECOND = 100,
};

/* Which agent to start, in the order tried. */
typedef enum {
    AGENT_INSTALLED,
    AGENT_SENT,
    AGENT_INSISTED, /* the installed one after all, wherever it lies */
} AgentChoice;

/* One way on one host. It may take several links: a busy server is asked again, and an agent that cannot
 * run there is followed by the one that travels. */
typedef struct {
    WayId way;
    Link link;
    gboolean open;
    gboolean slow; /* it no longer counts as starting, nor keeps the next way back */
    guint retries;
    gint64 started_at;
    gint64 due_at; /* while open, the next nudge; else the next retry */
} Try;

struct Peer {
    Transport *transport;
    Task task;
    char *host;
    Route route;
    Prospects prospects;
    gboolean last_resort;
    AgentChoice agent;
    gboolean not_local; /* that is why the installed one was not run */
    Try *hung;          /* a start that has outlasted the deadline; the host was then told as lost */
    WayId awaited;
    GList in_gate;
    gint64 idle_since; /* its clock stands while it only waits for a turn */
    gint64 deadline;
    Try *tries[WAY_COUNT];
    char *reasons[WAY_COUNT];
    Try *winner;
    char *warning; /* not yet told */
    gboolean in_event;
    gboolean freed;  /* during an event */
    GString *spared; /* then, the inbox that holds the event's line */
};

static gboolean fits(guint files, rlim_t limit)
{
    return files + MIN(FILES_FOR_THE_REST, limit / 2) <= limit;
}

/* Whether the limit on open files has room for `count` more. The soft limit is raised only when needed, since
 * the programs that ranktop starts inherit it. */
static gboolean has_files(const Transport *transport, guint count)
{
    struct rlimit limit;
    if (count == 0 || getrlimit(RLIMIT_NOFILE, &limit) != 0 || fits(transport->files + count, limit.rlim_cur))
        return TRUE;
    limit.rlim_cur = limit.rlim_max;
    return setrlimit(RLIMIT_NOFILE, &limit) == 0 && fits(transport->files + count, limit.rlim_cur);
}

static void open_link(Peer *peer, Try *try, gint64 now)
{
    Transport *transport = peer->transport;
    const Way *way = try->link.way;
    link_reset(&try->link);
    if (!has_files(transport, way->files)) {
        link_fail(&try->link, FAULT_OTHER, "too many open files: raise `ulimit -n`");
        return;
    }
    try->link.agent = peer->agent == AGENT_SENT ? NULL : transport->agent;
    try->link.insists = peer->agent == AGENT_INSISTED;
    try->open = TRUE;
    try->due_at = way->login_shell ? now + NUDGE_MICROSECONDS : G_MAXINT64;
    transport->files += way->files;
    way->open(&try->link);
}

static void close_link(Peer *peer, Try *try)
{
    if (try->open) {
        try->link.way->close(&try->link);
        peer->transport->files -= try->link.way->files;
    }
    try->open = FALSE;
    link_reset(&try->link);
}

static void leave_gate(Peer *peer, Try *try)
{
    if (try->slow)
        return;
    try->slow = TRUE;
    peer->transport->gates[try->way].starting--;
    task_wake(&peer->transport->admission);
}

static void end_try(Peer *peer, Try *try)
{
    leave_gate(peer, try);
    close_link(peer, try);
    peer->tries[try->way] = NULL;
    g_free(try);
}

static void stop_waiting(Peer *peer)
{
    if (peer->awaited != WAY_NONE)
        g_queue_unlink(&peer->transport->gates[peer->awaited].waiting, &peer->in_gate);
    peer->awaited = WAY_NONE;
}

static void end_tries_but(Peer *peer, const Try *kept)
{
    stop_waiting(peer);
    for (WayId way = 0; way < WAY_COUNT; way++)
        if (peer->tries[way] && peer->tries[way] != kept)
            end_try(peer, peer->tries[way]);
}

static void reconsider(Peer *peer)
{
    stop_waiting(peer);
    task_wake(&peer->task);
}

/* Makes hosts that wait for a way choose again. */
static void reconsider_waiting(Transport *transport)
{
    for (WayId way = 0; way < WAY_COUNT; way++)
        for (Peer *peer; (peer = g_queue_peek_head(&transport->gates[way].waiting));)
            reconsider(peer);
}

static void note_fault(Peer *peer, WayId way, Fault fault, const char *reason, gint64 now)
{
    WayHistory *history = &peer->transport->history;
    if (way_history_note_fault(history, way, fault, reason, now))
        reconsider_waiting(peer->transport);
    way_history_narrow(history, &peer->prospects, way, fault);
    if (peer->awaited != WAY_NONE && !(peer->prospects.left & WAY_BIT(peer->awaited)))
        stop_waiting(peer);
}

static void keep_reason(Peer *peer, const Try *try)
{
    /* A program's complaint starts with its name, which explain_failure adds anyway. */
    g_autofree char *own_name = g_strconcat(try->link.way->name, ": ", NULL);
    const char *reason = try->link.reason;
    g_free(peer->reasons[try->way]);
    peer->reasons[try->way] = g_strdup(reason + (g_str_has_prefix(reason, own_name) ? strlen(own_name) : 0));
}

static void handle_fault(Peer *peer, Try *try, gint64 now)
{
    const Link *link = &try->link;
    keep_reason(peer, try);
    if (link->fault == FAULT_HOST_KEY && !peer->warning)
        peer->warning = g_strdup(link->reason);
    peer->not_local |= g_str_equal(link->reason, BOOTSTRAP_NOT_LOCAL);
    const gboolean may_send = link->fault == FAULT_AGENT && link->agent && !link->insists;
    const gboolean may_insist =
        (link->fault == FAULT_AGENT || link->fault == FAULT_HOPELESS) && !link->agent && peer->not_local;
    if (may_send || may_insist) {
        peer->agent = may_send ? AGENT_SENT : AGENT_INSISTED;
        try->started_at = now;
        close_link(peer, try);
        open_link(peer, try, now);
    } else if (link->fault == FAULT_BUSY) {
        int pause = RETRY_MICROSECONDS << MIN(try->retries, RETRY_DOUBLINGS);
        try->retries++;
        try->due_at = now + g_random_int_range(pause, 2 * pause);
        close_link(peer, try);
    } else {
        note_fault(peer, try->way, link->fault, link->reason, now);
        end_try(peer, try);
    }
}

static void send_agent(Peer *peer, Try *try)
{
    g_autoptr(GError) error = NULL;
    if (!peer->transport->parcel)
        peer->transport->parcel = parcel_start(&peer->transport->admission);
    GBytes *parcel = parcel_bytes(peer->transport->parcel, &error);
    try->due_at = G_MAXINT64;
    if (error)
        link_fail(&try->link, FAULT_HOPELESS, "there is no agent to send: %s", error->message);
    if (parcel) {
        /* The hosts share this machine's network. */
        peer->deadline += (gint64)(g_bytes_get_size(parcel) * g_hash_table_size(peer->transport->peers)) /
                          PARCEL_BYTES_A_MICROSECOND;
        try->link.wants_agent = FALSE;
        try->link.way->send(&try->link, parcel);
    }
}

/* A start-up file that reads a line would wait for ever. Agents skip blank lines. */
static void nudge(Try *try, gint64 now)
{
    g_autoptr(GBytes) newline = g_bytes_new_static("\n", 1);
    try->link.way->send(&try->link, newline);
    try->due_at = now + NUDGE_MICROSECONDS;
}

/* While other nodes still come in, the delay may well be this machine's own. */
static gint64 slow_at(const Peer *peer, const Try *try)
{
    if (try->slow || try->link.address)
        return G_MAXINT64;
    const Transport *transport = peer->transport;
    /* A launcher is rightly slow on a large job, where SSH beside it would be a storm. */
    gint64 patience = try->way == WAY_LAUNCHER ? transport->timeout / 2 : transport->patience;
    return MAX(try->started_at, transport->history.ways[try->way].worked_at) + patience;
}

/* Whether something of ours runs on the node, and has yet to greet. */
static gboolean is_starting(const Try *try)
{
    return try && try->open && !try->link.awaiting && !try->link.address && !try->link.fault;
}

/* What keeps one start would keep the next. Only a launcher gets round the login shell's start-up files. */
static guint ways_beside(const Try *starting)
{
    return starting->link.place ? 0 : WAY_BIT(WAY_LAUNCHER);
}

static void advance_try(Peer *peer, Try *try, gint64 now)
{
    if (try->link.address && way_history_note_success(&peer->transport->history, try->way, now))
        reconsider_waiting(peer->transport);
    if (try->link.address && !try->link.held) {
        peer->winner = try;
        return;
    }
    if (try->link.fault) {
        handle_fault(peer, try, now);
        return;
    }
    if (try->link.wants_agent)
        send_agent(peer, try);
    if (now >= try->due_at && try->open)
        nudge(try, now);
    else if (now >= try->due_at)
        open_link(peer, try, now);
    if (now >= slow_at(peer, try)) {
        leave_gate(peer, try);
        peer->prospects.left &= is_starting(try) ? ways_beside(try) : ~0U;
        if (!try->link.place)
            note_fault(peer, try->way, FAULT_UNREACHABLE, NULL, now);
    }
}

static void destroy(Peer *peer)
{
    for (WayId way = 0; way < WAY_COUNT; way++)
        g_free(peer->reasons[way]);
    if (peer->spared)
        g_string_free(peer->spared, TRUE);
    g_free(peer->warning);
    g_free(peer->host);
    g_free(peer);
}

/* An event's handler may free the peer, and the transport too. Returns whether the peer lives on. */
static gboolean after_event(Peer *peer)
{
    peer->in_event = FALSE;
    if (!peer->freed)
        return TRUE;
    destroy(peer);
    return FALSE;
}

static void lose(Peer *peer, char *reason)
{
    Transport *transport = peer->transport;
    peer->in_event = TRUE;
    g_hash_table_remove(transport->peers, peer->host);
    transport->events.lost(peer->host, reason, transport->data);
    g_free(reason);
    destroy(peer);
}

static void hand_over_lines(Peer *peer)
{
    Transport *transport = peer->transport;
    Link *link = &peer->winner->link;
    gsize length;
    for (const char *line; (line = link_take_line(link, &length));) {
        peer->in_event = TRUE;
        transport->events.line(peer->host, line, length, transport->data);
        if (!after_event(peer))
            return;
        if (loop_turn_is_over(transport->loop)) {
            task_resume(&peer->task);
            return;
        }
    }
    if (link->fault)
        lose(peer, g_strdup(link->reason));
}

static void become_ready(Peer *peer)
{
    const Transport *transport = peer->transport;
    const Link *link = &peer->winner->link;
    end_tries_but(peer, peer->winner);
    leave_gate(peer, peer->winner);
    task_wake_at(&peer->task, G_MAXINT64);
    g_autofree char *address = g_strdup(link->address);
    peer->in_event = TRUE;
    transport->events.ready(peer->host, address, link->way->name, transport->data);
    if (after_event(peer))
        hand_over_lines(peer);
}

static gboolean tell_warning(Peer *peer)
{
    g_autofree char *warning = g_steal_pointer(&peer->warning);
    if (!warning)
        return TRUE;
    peer->in_event = TRUE;
    peer->transport->events.warning(peer->host, warning, peer->transport->data);
    return after_event(peer);
}

/* NULL if that way has nothing to tell. */
static char *way_outcome(const Peer *peer, WayId way)
{
    const Transport *transport = peer->transport;
    const Try *try = peer->tries[way];
    if (try && !try->retries)
        return link_describe_silence(&try->link, (double)transport->timeout / G_USEC_PER_SEC);
    if (peer->prospects.left & WAY_BIT(way) && transport->history.ways[way].refusal)
        return g_strdup_printf("not tried, as on other nodes %s", transport->history.ways[way].refusal);
    return g_strdup(peer->reasons[way]);
}

static char *explain_failure(const Peer *peer)
{
    g_autoptr(GString) all = g_string_new(NULL);
    g_autofree char *previous = NULL;
    guint count = 0;
    for (WayId way = 0; way < WAY_COUNT; way++) {
        g_autofree char *outcome = way_outcome(peer, way);
        if (!outcome || g_strcmp0(outcome, previous) == 0)
            continue;
        g_string_append_printf(all, "%s%s: %s", count++ ? "; " : "", peer->transport->gates[way].way->name,
                               outcome);
        g_free(previous);
        previous = g_steal_pointer(&outcome);
    }
    const Peer *hung = g_hash_table_lookup(peer->transport->hung, peer->host);
    if (count == 0 && hung)
        return way_outcome(hung, hung->hung->way);
    if (count == 0)
        return g_strdup("no scheduler can start an agent there: use another --transport");
    return g_strdup(count == 1 ? previous : all->str);
}

static void wait_for_next_way(Peer *peer, gint64 now)
{
    Transport *transport = peer->transport;
    peer->awaited = way_history_choose(&transport->history, &peer->prospects, now, &peer->last_resort);
    if (peer->awaited == WAY_NONE)
        return;
    g_queue_push_tail_link(&transport->gates[peer->awaited].waiting, &peer->in_gate);
    task_wake(&transport->admission);
}

/* Lines up the next way if none is promising, and sets the alarm. Returns FALSE if the host is lost. */
static gboolean plan_ahead(Peer *peer, gint64 now)
{
    gboolean trying = FALSE;
    gboolean promising = peer->awaited != WAY_NONE;
    gint64 alarm = peer->deadline;
    for (WayId way = 0; way < WAY_COUNT; way++) {
        const Try *try = peer->tries[way];
        if (!try)
            continue;
        trying = TRUE;
        promising |= !try->slow || try->link.address;
        alarm = MIN(alarm, MIN(try->due_at, slow_at(peer, try)));
    }
    if (!promising)
        wait_for_next_way(peer, now);
    if (!trying && !peer->idle_since)
        peer->idle_since = now;
    task_wake_at(&peer->task, trying ? alarm : G_MAXINT64);
    return trying ? now < peer->deadline : peer->awaited != WAY_NONE;
}

/* A start that hangs is kept, for as long as it does, so that no other is made beside it. */
static void give_up(Peer *peer)
{
    Transport *transport = peer->transport;
    char *reason = explain_failure(peer);
    for (WayId way = 0; way < WAY_COUNT; way++)
        peer->hung = is_starting(peer->tries[way]) ? peer->tries[way] : peer->hung;
    if (!peer->hung) {
        lose(peer, reason);
        return;
    }
    end_tries_but(peer, peer->hung);
    leave_gate(peer, peer->hung);
    g_hash_table_steal(transport->peers, peer->host);
    g_hash_table_replace(transport->hung, peer->host, peer);
    task_wake(&peer->task);
    peer->in_event = TRUE;
    transport->events.lost(peer->host, reason, transport->data);
    g_free(reason);
    after_event(peer);
}

static void await_hung_start(Peer *peer, gint64 now)
{
    Try *try = peer->hung;
    if (!is_starting(try) || try->link.wants_agent) {
        g_hash_table_remove(peer->transport->hung, peer->host);
    } else if (try->link.way->login_shell) {
        if (now >= try->due_at || try->due_at == G_MAXINT64) {
            nudge(try, now);
            try->due_at = now + HUNG_NUDGE_MICROSECONDS;
        }
        task_wake_at(&peer->task, try->due_at);
    }
}

static void run(gpointer data)
{
    Peer *peer = data;
    if (peer->winner) {
        hand_over_lines(peer);
        return;
    }
    gint64 now = g_get_monotonic_time();
    if (peer->hung) {
        await_hung_start(peer, now);
        return;
    }
    for (WayId way = 0; way < WAY_COUNT && !peer->winner; way++)
        if (peer->tries[way])
            advance_try(peer, peer->tries[way], now);
    if (!tell_warning(peer))
        return;
    if (peer->winner)
        become_ready(peer);
    else if (!plan_ahead(peer, now))
        give_up(peer);
}

static gboolean has_failed_before(const Peer *peer)
{
    for (WayId way = 0; way < WAY_COUNT; way++)
        if (peer->reasons[way] || peer->tries[way])
            return TRUE;
    return FALSE;
}

void peer_admit(Peer *peer)
{
    gint64 now = g_get_monotonic_time();
    WayId way = peer->awaited;
    Gate *gate = &peer->transport->gates[way];
    stop_waiting(peer);
    if (peer->idle_since)
        peer->deadline += now - peer->idle_since;
    peer->idle_since = 0;
    peer->prospects.left &= ~WAY_BIT(way);

    Try *try = g_new(Try, 1);
    *try = (Try){.way = way, .started_at = now};
    try->link = (Link){
        .way = gate->way,
        .shared = gate->shared,
        .owner = &peer->task,
        .host = peer->host,
        .route = &peer->route,
        .patience = peer->transport->patience,
        .first = !has_failed_before(peer),
        .optional = peer->prospects.left && !peer->last_resort,
    };
    peer->tries[way] = try;
    gate->starting++;
    gate->admitted_at = now;
    open_link(peer, try, now);
    task_wake(&peer->task);
}

Peer *peer_new(Transport *transport, const char *host, const Route *route, Prospects prospects)
{
    gint64 now = g_get_monotonic_time();
    const Peer *hung = g_hash_table_lookup(transport->hung, host);
    prospects.left &= hung ? ways_beside(hung->hung) : ~0U;
    Peer *peer = g_new(Peer, 1);
    *peer = (Peer){
        .transport = transport,
        .host = g_strdup(host),
        .route = route ? *route : (Route){0},
        .prospects = prospects,
        .awaited = WAY_NONE,
        .in_gate = {.data = peer},
        .idle_since = now,
        .deadline = now + transport->timeout,
    };
    task_init(&peer->task, transport->loop, run, peer);
    /* At once, so that the hosts of one call reach a launcher together. */
    if (!plan_ahead(peer, now))
        task_wake(&peer->task);
    return peer;
}

void peer_free(Peer *peer)
{
    if (peer->in_event && peer->winner)
        peer->spared = g_steal_pointer(&peer->winner->link.inbox);
    end_tries_but(peer, NULL);
    task_clear(&peer->task);
    peer->freed = TRUE;
    if (!peer->in_event)
        destroy(peer);
}

const char *peer_host(const Peer *peer)
{
    return peer->host;
}

void peer_wake(Peer *peer)
{
    task_wake(&peer->task);
}

Link *peer_link(const Peer *peer)
{
    return peer->winner ? &peer->winner->link : NULL;
}
