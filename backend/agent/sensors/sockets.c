#include "backend/agent/sensors/sockets.h"

#include <arpa/inet.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    LISTING_LIFE = 100 * 1000, /* microseconds */
    LISTING_SHARE = 10,        /* a listing lasts at least this many times as long as it took */
    ANSWER_SIZE = 32 * 1024,
    STATE_TIME_WAIT = 6,
    STATE_LISTEN = 10,
    SILENCE_MS = 2000,
    VAIN_REPEATS = 3, /* of one segment, which takes 1.4 s or more */
};

static GHashTable *connections; /* inode -> Connection */
static gint64 listing_ends;

static void ask_kernel(const void *request, gsize size, guint16 flags,
                       void (*take)(const struct nlmsghdr *message, gpointer data), gpointer data)
{
    const int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (fd < 0)
        return;
    struct nlmsghdr header = {NLMSG_LENGTH(size), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | flags};
    struct iovec parts[] = {{&header, sizeof header}, {(void *)request, size}};
    g_autofree struct nlmsghdr *answer = g_malloc(ANSWER_SIZE);
    gboolean more = sendmsg(fd, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, 0) > 0;
    while (more) {
        gssize left = recv(fd, answer, ANSWER_SIZE, MSG_DONTWAIT);
        more = left > 0;
        for (struct nlmsghdr *message = answer; more && NLMSG_OK(message, left);
             message = NLMSG_NEXT(message, left)) {
            more = message->nlmsg_type == SOCK_DIAG_BY_FAMILY;
            if (more)
                take(message, data);
        }
    }
    close(fd);
}

/* Fills `value` from the attribute of that type after the message's fixed part, as far as both go. */
static void read_attribute(const struct nlmsghdr *message, gsize fixed, guint16 type, void *value, gsize size)
{
    gssize left = (gssize)message->nlmsg_len - (gssize)NLMSG_SPACE(fixed);
    for (const struct rtattr *item = (const void *)((const char *)message + NLMSG_SPACE(fixed));
         RTA_OK(item, left); item = RTA_NEXT(item, left))
        if (item->rta_type == type)
            memcpy(value, RTA_DATA(item), MIN(size, RTA_PAYLOAD(item)));
}

static void format_address(char *text, gsize size, int family, const guint32 *address, guint16 port)
{
    char host[INET6_ADDRSTRLEN] = "";
    inet_ntop(family, address, host, sizeof host);
    const char *bare = g_str_has_prefix(host, "::ffff:") ? host + strlen("::ffff:") : host;
    g_snprintf(text, size, strchr(bare, ':') ? "[%s]:%u" : "%s:%u", bare, g_ntohs(port));
}

/* A peer that can send but not receive is never silent for long: it repeats its own message. */
gboolean sockets_is_unanswered(const struct tcp_info *info)
{
    const gboolean repeats = info->tcpi_retransmits > 1 || info->tcpi_probes > 1;
    return info->tcpi_retransmits >= VAIN_REPEATS || (repeats && info->tcpi_last_ack_recv > SILENCE_MS);
}

static void take_connection(const struct nlmsghdr *message, G_GNUC_UNUSED gpointer data)
{
    const struct inet_diag_msg *about = NLMSG_DATA(message);
    struct tcp_info info = {0};
    read_attribute(message, sizeof *about, INET_DIAG_INFO, &info, sizeof info);
    Connection *connection = g_new0(Connection, 1);
    connection->bytes = info.tcpi_bytes_acked + info.tcpi_bytes_received;
    connection->listening = about->idiag_state == STATE_LISTEN;
    connection->unanswered = sockets_is_unanswered(&info);
    format_address(connection->local, sizeof connection->local, about->idiag_family, about->id.idiag_src,
                   about->id.idiag_sport);
    format_address(connection->remote, sizeof connection->remote, about->idiag_family, about->id.idiag_dst,
                   about->id.idiag_dport);
    g_hash_table_insert(connections, GUINT_TO_POINTER(about->idiag_inode), connection);
}

static void list_connections(void)
{
    const gint64 start = g_get_monotonic_time();
    if (start < listing_ends)
        return;
    if (!connections)
        connections = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_hash_table_remove_all(connections);
    static const guint8 families[] = {AF_INET, AF_INET6};
    for (guint i = 0; i < G_N_ELEMENTS(families); i++) {
        const struct inet_diag_req_v2 request = {.sdiag_family = families[i],
                                                 .sdiag_protocol = IPPROTO_TCP,
                                                 .idiag_ext = 1 << (INET_DIAG_INFO - 1),
                                                 .idiag_states = ~(1U << STATE_TIME_WAIT)};
        ask_kernel(&request, sizeof request, NLM_F_DUMP, take_connection, NULL);
    }
    listing_ends =
        start + CLAMP(LISTING_SHARE * (g_get_monotonic_time() - start), LISTING_LIFE, G_USEC_PER_SEC);
}

const Connection *sockets_find(guint64 inode)
{
    list_connections();
    return g_hash_table_lookup(connections, GUINT_TO_POINTER(inode));
}

static void take_peer(const struct nlmsghdr *message, gpointer peer)
{
    read_attribute(message, sizeof(struct unix_diag_msg), UNIX_DIAG_PEER, peer, sizeof(guint32));
}

guint64 sockets_peer(guint64 inode)
{
    const Connection *own = sockets_find(inode);
    if (!own) {
        guint32 peer = 0;
        const struct unix_diag_req request = {.sdiag_family = AF_UNIX,
                                              .udiag_states = G_MAXUINT32,
                                              .udiag_ino = (guint32)inode,
                                              .udiag_show = UDIAG_SHOW_PEER,
                                              .udiag_cookie = {G_MAXUINT32, G_MAXUINT32}};
        ask_kernel(&request, sizeof request, 0, take_peer, &peer);
        return peer;
    }
    GHashTableIter iterator;
    gpointer key;
    gpointer value;
    for (g_hash_table_iter_init(&iterator, connections); g_hash_table_iter_next(&iterator, &key, &value);) {
        const Connection *other = value;
        if (g_str_equal(other->local, own->remote) && g_str_equal(other->remote, own->local))
            return GPOINTER_TO_UINT(key);
    }
    return 0;
}

guint64 sockets_inode_of(const char *link)
{
    return link && g_str_has_prefix(link, "socket:[") ? g_ascii_strtoull(link + strlen("socket:["), NULL, 10)
                                                      : 0;
}
