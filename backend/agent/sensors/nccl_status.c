/* All of a user's NCCL processes on a node share one port, and the kernel hands each connection to any of
 * them. A report is work for the whole job, so it is asked for only once the connection is seen to have
 * reached one of the ranks. */
#include "backend/agent/sensors/nccl_status.h"

#include "backend/agent/sensors/sockets.h"
#include "backend/protocol/request.h"
#include "backend/system/proc.h"
#include "rmgr/base/error.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    USUAL_PORT = 28028,
    CONNECTIONS = 64, /* another job may have seven of every eight listeners */
    REPORT_LIMIT = 6 << 20,
    STATE_LISTEN = 10,
};

/* A row of the kernel's table of TCP sockets. */
typedef struct {
    int family;
    guint port;
    guint remote_port;
    gboolean listens;
    gboolean on_loopback;
} Socket;

typedef struct {
    int fd;
    gint64 deadline;
    GString *heard;
} Client;

static guint port_of(pid_t pid)
{
    gsize length = 0;
    g_autofree char *bytes = proc_read(pid, 0, "environ", &length);
    g_auto(GStrv) environment = bytes ? proc_split(bytes, length) : NULL;
    const char *address = g_environ_getenv(environment, "NCCL_RAS_ADDR");
    const char *colon = address ? strrchr(address, ':') : NULL;
    return colon ? (guint)g_ascii_strtoull(colon + 1, NULL, 10) : USUAL_PORT;
}

static void add_sockets(GHashTable *inodes, pid_t pid)
{
    g_autoptr(GArray) fds = proc_list(pid, "fd");
    for (guint i = 0; i < fds->len; i++) {
        g_autofree char *entry = g_strdup_printf("fd/%d", g_array_index(fds, int, i));
        g_autofree char *link = proc_link(pid, entry);
        if (sockets_inode_of(link))
            g_hash_table_add(inodes, GSIZE_TO_POINTER(sockets_inode_of(link)));
    }
}

static void add_table(GArray *sockets, int family, GHashTable *inodes)
{
    /* Any address, 127.0.0.1 and ::1, as the kernel prints them. */
    static const char *const loopbacks[] = {"00000000", "0100007F", "00000000000000000000000000000000",
                                            "00000000000000000000000001000000", NULL};
    enum {
        LOCAL = 1,
        PORT,
        REMOTE_PORT = 4,
        STATE,
        INODE = 13
    };
    g_autofree char *table = proc_read(getpid(), 0, family == AF_INET ? "net/tcp" : "net/tcp6", NULL);
    char *lines = NULL;
    for (char *line = table ? strtok_r(table, "\n", &lines) : NULL; line;
         line = strtok_r(NULL, "\n", &lines)) {
        const char *fields[INODE + 1];
        char *rest = NULL;
        for (guint i = 0; i <= INODE; i++)
            fields[i] = strtok_r(i ? NULL : line, " :", &rest);
        if (!fields[INODE] ||
            !g_hash_table_contains(inodes, GSIZE_TO_POINTER(g_ascii_strtoull(fields[INODE], NULL, 10))))
            continue;
        const Socket row = {family, (guint)g_ascii_strtoull(fields[PORT], NULL, 16),
                            (guint)g_ascii_strtoull(fields[REMOTE_PORT], NULL, 16),
                            g_ascii_strtoull(fields[STATE], NULL, 16) == STATE_LISTEN,
                            g_strv_contains(loopbacks, fields[LOCAL])};
        g_array_append_val(sockets, row);
    }
}

/* Not from sockets_find, whose listing is another thread's and may be older than the connection. */
static GArray *sockets_of(const GArray *pids)
{
    g_autoptr(GHashTable) inodes = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < pids->len; i++)
        add_sockets(inodes, g_array_index(pids, pid_t, i));
    GArray *sockets = g_array_new(FALSE, FALSE, sizeof(Socket));
    add_table(sockets, AF_INET, inodes);
    add_table(sockets, AF_INET6, inodes);
    return sockets;
}

static gboolean find_listener(const GArray *pids, Socket *listener, GError **error)
{
    g_autoptr(GArray) sockets = sockets_of(pids);
    guint port = USUAL_PORT;
    for (guint rank = 0; rank < pids->len; rank++) {
        port = port_of(g_array_index(pids, pid_t, rank));
        for (guint i = 0; i < sockets->len; i++) {
            *listener = g_array_index(sockets, Socket, i);
            if (listener->listens && listener->on_loopback && listener->port == port)
                return TRUE;
        }
    }
    return fail(error, RANKTOP_ERROR_FAILED,
                "no rank listens on localhost:%u; that takes NCCL 2.24 or later, without NCCL_RAS_ENABLE=0",
                port);
}

static gboolean await(const Client *client, short events)
{
    const gint64 left = client->deadline - g_get_monotonic_time();
    struct pollfd wanted = {client->fd, events};
    return left > 0 && TEMP_FAILURE_RETRY(poll(&wanted, 1, (int)(left / 1000) + 1)) > 0;
}

static void keep_bytes(GString *heard, const char *bytes, gssize count)
{
    for (gssize i = 0; i < count; i++) {
        const gboolean starts_line = heard->len == 0 || heard->str[heard->len - 1] == '\n';
        if (bytes[i] == '\n' || g_ascii_isgraph(bytes[i]) || (bytes[i] == ' ' && !starts_line))
            g_string_append_c(heard, bytes[i]);
    }
}

/* Sends a command, and hears one line or, with `to_the_end`, all until the service closes. */
static gboolean converse(Client *client, const char *command, gboolean to_the_end)
{
    g_string_truncate(client->heard, 0);
    if (!await(client, POLLOUT) || send(client->fd, command, strlen(command), MSG_NOSIGNAL) < 0)
        return FALSE;
    while (client->heard->len <= REPORT_LIMIT && await(client, POLLIN)) {
        char bytes[16384];
        const gssize count = recv(client->fd, bytes, sizeof bytes, 0);
        if (count <= 0)
            return to_the_end && count == 0;
        keep_bytes(client->heard, bytes, count);
        if (!to_the_end && strchr(client->heard->str, '\n'))
            return TRUE;
    }
    return FALSE;
}

static gboolean reached_a_rank(const Client *client, const Socket *listener, const GArray *pids)
{
    struct sockaddr_in6 own = {0}; /* the port is in the same place in both families */
    getsockname(client->fd, (struct sockaddr *)&own, &(socklen_t){sizeof own});
    g_autoptr(GArray) sockets = sockets_of(pids);
    for (guint i = 0; i < sockets->len; i++) {
        const Socket *row = &g_array_index(sockets, Socket, i);
        if (row->on_loopback && row->port == listener->port && row->remote_port == g_ntohs(own.sin6_port))
            return TRUE;
    }
    return FALSE;
}

static gboolean greet(Client *client, const Socket *listener)
{
    const guint16 port = g_htons(listener->port);
    const struct sockaddr_in four = {AF_INET, port, {g_htonl(INADDR_LOOPBACK)}};
    const struct sockaddr_in6 six = {AF_INET6, port, .sin6_addr = IN6ADDR_LOOPBACK_INIT};
    if (client->fd >= 0)
        close(client->fd);
    client->fd = socket(listener->family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    const int begun = listener->family == AF_INET
                          ? connect(client->fd, (const struct sockaddr *)&four, sizeof four)
                          : connect(client->fd, (const struct sockaddr *)&six, sizeof six);
    return (begun == 0 || errno == EINPROGRESS) && converse(client, "CLIENT PROTOCOL 2\n", FALSE) &&
           g_str_has_prefix(client->heard->str, "SERVER PROTOCOL");
}

static gboolean fail_to_hear(const Client *client, guint seconds, GError **error)
{
    if (client->heard->len > REPORT_LIMIT)
        return fail(error, RANKTOP_ERROR_FAILED, "its report is over %d MB", REPORT_LIMIT >> 20);
    if (g_get_monotonic_time() >= client->deadline)
        return fail(error, RANKTOP_ERROR_TIMEOUT, "it gave no answer within %u s; --timeout allows more",
                    seconds);
    return fail(error, RANKTOP_ERROR_FAILED, "it broke off, or does not speak NCCL's protocol");
}

/* MONITOR came with the release that mended the crash, and a group that does not exist starts nothing. */
static gboolean bears_missing_ranks(Client *client)
{
    return converse(client, "MONITOR nothing\n", FALSE) && !strstr(client->heard->str, "Unknown command");
}

static gboolean hear_report(Client *client, const NcclQuestion *question, GError **error)
{
    if (question->incomplete && !bears_missing_ranks(client))
        return fail(
            error, RANKTOP_ERROR_FAILED,
            "it was not asked, since before NCCL 2.29 that can crash a job from which a rank has gone");
    /* A release without JSON refuses it, and answers in text. */
    g_autofree char *patience = g_strdup_printf("TIMEOUT %u\n", MAX(question->seconds / 4, 1));
    return (converse(client, patience, FALSE) && converse(client, "SET FORMAT json\n", FALSE) &&
            converse(client, "VERBOSE STATUS\n", TRUE)) ||
           fail_to_hear(client, question->seconds, error);
}

static gboolean ask_ranks(Client *client, const NcclQuestion *question, const GArray *pids, GError **error)
{
    Socket listener = {0};
    if (!find_listener(pids, &listener, error))
        return FALSE;
    for (guint i = 0; i < CONNECTIONS; i++) {
        if (!greet(client, &listener))
            return fail_to_hear(client, question->seconds, error);
        if (reached_a_rank(client, &listener, pids))
            return hear_report(client, question, error);
    }
    return fail(error, RANKTOP_ERROR_FAILED,
                "another job answers on port %u; give each job a port of its own with NCCL_RAS_ADDR",
                listener.port);
}

char *nccl_status_ask(const NcclQuestion *question, GError **error)
{
    g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    for (guint i = 0; i < question->ranks->len; i++) {
        const ProcessId *rank = &g_array_index(question->ranks, ProcessId, i);
        ProcStat stat;
        if (proc_stat(rank->pid, 0, &stat) && stat.start_time == rank->start_time)
            g_array_append_val(pids, rank->pid);
    }
    Client client = {-1, g_get_monotonic_time() + (gint64)question->seconds * G_USEC_PER_SEC,
                     g_string_new(NULL)};
    const gboolean heard = ask_ranks(&client, question, pids, error);
    if (client.fd >= 0)
        close(client.fd);
    return g_string_free(client.heard, !heard);
}
