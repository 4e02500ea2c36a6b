/* From a host's name to an encrypted connection with a host that the user trusts. */
#include "backend/transport/ways/libssh2/connection.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <openssl/crypto.h>
#include <poll.h>

#define KEY_EXCHANGES                                                                                        \
    "curve25519-sha256,curve25519-sha256@libssh.org,ecdh-sha2-nistp256,ecdh-sha2-nistp384,"                  \
    "ecdh-sha2-nistp521,diffie-hellman-group16-sha512,diffie-hellman-group14-sha256,"                        \
    "diffie-hellman-group-exchange-sha256"
#define CIPHERS "aes128-gcm@openssh.com,aes256-gcm@openssh.com,aes128-ctr,aes256-ctr"
#define MACS "hmac-sha2-256,hmac-sha2-512,hmac-sha2-256-etm@openssh.com,hmac-sha2-512-etm@openssh.com"

typedef struct {
    Destination *destination;
    GBytes *key;
} NewKey;

static void stage_connect(Connection *connection);

static void record_key(gpointer data)
{
    const NewKey *new_key = data;
    ssh_profile_record_key(new_key->destination->host, new_key->key);
}

static void new_key_free(gpointer data)
{
    NewKey *new_key = data;
    destination_unref(new_key->destination);
    g_bytes_unref(new_key->key);
    g_free(new_key);
}

static void stage_record_key(Connection *connection)
{
    if (!errand_result(connection->errand))
        return;
    g_clear_pointer(&connection->errand, errand_free);
    g_clear_pointer(&connection->logins->profile, ssh_profile_unref);
    connection->stage = stage_log_in;
}

static GStrv supported_algorithms(LIBSSH2_SESSION *session, int method)
{
    const char **names = NULL;
    int count = libssh2_session_supported_algs(session, method, &names);
    GStrv list = g_new0(char *, MAX(count, 0) + 1);
    for (int i = 0; i < count; i++)
        list[i] = g_strdup(names[i]);
    libssh2_free(session, (void *)names);
    return list;
}

static void stage_check_key(Connection *connection)
{
    size_t length = 0;
    const char *bytes = libssh2_session_hostkey(connection->session, &length, NULL);
    g_autoptr(GBytes) key = g_bytes_new(bytes, length);
    g_auto(GStrv) algorithms = supported_algorithms(connection->session, LIBSSH2_METHOD_HOSTKEY);
    Trust trust = destination_judge_key(connection->destination, key, (const char *const *)algorithms,
                                        connection->link);
    if (trust == TRUST_KNOWN)
        connection->stage = stage_log_in;
    if (trust != TRUST_NEW)
        return;
    NewKey *new_key = g_new(NewKey, 1);
    *new_key = (NewKey){destination_ref(connection->destination), g_steal_pointer(&key)};
    connection->errand =
        errand_start(LANE_LOOKUPS, task_waiter(&connection->task), record_key, new_key, new_key_free);
    connection->stage = stage_record_key;
}

static void stage_shake_hands(Connection *connection)
{
    int result = libssh2_session_handshake(connection->session, connection->fd);
    if (result == LIBSSH2_ERROR_EAGAIN)
        return;
    const char *banner = libssh2_session_banner_get(connection->session);
    if (result == 0)
        connection->stage = stage_check_key;
    else if (!banner || !g_str_has_prefix(banner, "SSH-"))
        link_fail(connection->link, FAULT_BUSY, "its SSH server hangs up at once, as under MaxStartups");
    else
        link_fail(connection->link, FAULT_OTHER, "no agreement with its SSH server on modern algorithms (%s)",
                  connection_error(connection));
}

/* libssh2 1.10 would drop the names that it lacks by itself, but with a memcpy whose ends overlap. */
static gboolean prefer(LIBSSH2_SESSION *session, int method, const char *names)
{
    g_auto(GStrv) supported = supported_algorithms(session, method);
    g_auto(GStrv) wanted = g_strsplit(names, ",", -1);
    g_autoptr(GString) list = g_string_new(NULL);
    for (char **name = wanted; *name; name++)
        if (g_strv_contains((const char *const *)supported, *name))
            g_string_append_printf(list, "%s%s", list->len ? "," : "", *name);
    return libssh2_session_method_pref(session, method, list->str) == 0;
}

static LIBSSH2_SESSION *session_for(const Destination *destination)
{
    g_autofree char *host_keys = destination_key_algorithms(destination);
    const struct {
        int method;
        const char *names;
    } preferences[] = {
        {LIBSSH2_METHOD_KEX, KEY_EXCHANGES}, {LIBSSH2_METHOD_HOSTKEY, host_keys},
        {LIBSSH2_METHOD_CRYPT_CS, CIPHERS},  {LIBSSH2_METHOD_CRYPT_SC, CIPHERS},
        {LIBSSH2_METHOD_MAC_CS, MACS},       {LIBSSH2_METHOD_MAC_SC, MACS},
    };
    LIBSSH2_SESSION *session = libssh2_session_init();
    if (session)
        libssh2_session_set_blocking(session, FALSE);
    for (gsize i = 0; session && i < G_N_ELEMENTS(preferences); i++)
        if (!prefer(session, preferences[i].method, preferences[i].names))
            g_clear_pointer(&session, libssh2_session_free);
    return session;
}

static void try_next_address(Connection *connection, int error)
{
    task_close(&connection->task, &connection->fd);
    if (connection->next_address) {
        connection->stage = stage_connect;
        task_wake(&connection->task);
        return;
    }
    link_fail(connection->link, FAULT_UNREACHABLE, "cannot connect to port %u: %s",
              connection->destination->host->port, g_strerror(error));
}

static void stage_await_connection(Connection *connection)
{
    if (poll(&(struct pollfd){.fd = connection->fd, .events = POLLOUT}, 1, 0) <= 0)
        return;
    int error = 0;
    getsockopt(connection->fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    if (error && error != ECONNRESET && error != EPIPE) {
        try_next_address(connection, error);
        return;
    }
    connection->session = session_for(connection->destination);
    if (!connection->session)
        link_fail(connection->link, FAULT_REFUSED, "this libssh2 has no modern algorithms");
    connection->link->awaiting = "its SSH server";
    connection->stage = stage_shake_hands;
}

static void stage_connect(Connection *connection)
{
    const struct addrinfo *address = connection->next_address;
    connection->next_address = address->ai_next;
    connection->link->awaiting = "the node";
    int fd = connection->fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || (connect(fd, address->ai_addr, address->ai_addrlen) != 0 && errno != EINPROGRESS)) {
        try_next_address(connection, errno);
        return;
    }
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    task_watch(&connection->task, fd);
    connection->stage = stage_await_connection;
}

static void stage_await_lookup(Connection *connection)
{
    const Destination *destination = errand_result(connection->errand);
    if (!destination)
        return;
    g_clear_pointer(&connection->errand, errand_free);
    if (destination->host->needs_client)
        link_fail(connection->link, FAULT_UNSUITED, "ssh_config has %s, which needs the ssh client",
                  destination->host->needs_client);
    else if (destination->lookup_error)
        link_fail(connection->link, FAULT_UNREACHABLE, "cannot look up %s: %s", destination->host->hostname,
                  gai_strerror(destination->lookup_error));
    connection->next_address = destination->addresses;
    connection->stage = stage_connect;
}

static void look_up(gpointer destination)
{
    destination_look_up(destination);
}

void stage_look_up(Connection *connection)
{
    /* An abandoned errand may still be signing when ranktop exits. */
    OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL);
    connection->link->awaiting = "the name service or ~/.ssh";
    connection->errand =
        errand_start(LANE_LOOKUPS, task_waiter(&connection->task), look_up,
                     destination_ref(connection->destination), (GDestroyNotify)destination_unref);
    connection->stage = stage_await_lookup;
}
