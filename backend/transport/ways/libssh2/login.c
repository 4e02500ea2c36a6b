/* Offers the user's keys: the one that worked elsewhere, then files, then ssh-agent's. */
#include "backend/transport/ways/libssh2/connection.h"

#include <string.h>

enum {
    SCOUT_MICROSECONDS = 500000, /* after which the others no longer wait for it */
};

typedef struct {
    Identity *identity;
    GBytes *message;
    GBytes *signature;
} Signing;

typedef struct {
    Destination *destination;
    GPtrArray *identities;
} AgentQuery;

static void stage_offer_keys(Connection *connection);

static void sign(gpointer data)
{
    Signing *signing = data;
    signing->signature = identity_sign(signing->identity, slice_of(signing->message));
}

static void signing_free(gpointer data)
{
    Signing *signing = data;
    identity_unref(signing->identity);
    g_bytes_unref(signing->message);
    g_bytes_unref(signing->signature);
    g_free(signing);
}

static void query_agent(gpointer data)
{
    AgentQuery *query = data;
    query->identities = ssh_profile_agent_identities(query->destination->profile, query->destination->host);
}

static void agent_query_free(gpointer data)
{
    AgentQuery *query = data;
    destination_unref(query->destination);
    g_clear_pointer(&query->identities, g_ptr_array_unref);
    g_free(query);
}

/* A key that worked is offered elsewhere only under the same settings. */
static char *key_settings(const SshHost *host)
{
    g_autofree char *files = g_strjoinv("\n", host->identity_files);
    return g_strdup_printf("%s\n%d\n%s", files, host->identities_only,
                           host->agent_socket ? host->agent_socket : "");
}

void login_leave(Connection *connection)
{
    Logins *logins = connection->logins;
    g_queue_remove(&logins->waiting, connection);
    if (logins->scout != connection)
        return;
    logins->scout = NULL;
    for (Connection *other; (other = g_queue_pop_head(&logins->waiting));)
        task_wake(&other->task);
}

static void favour(Connection *connection, Identity *identity)
{
    Logins *logins = connection->logins;
    g_clear_pointer(&logins->favourite, identity_unref);
    g_free(logins->favourite_for);
    logins->favourite = identity_ref(identity);
    logins->favourite_for = key_settings(connection->destination->host);
    login_leave(connection);
}

/* libssh2 calls this once the server has said that it would take the key, and again after EAGAIN. */
static int sign_for_libssh2(G_GNUC_UNUSED LIBSSH2_SESSION *session, unsigned char **signature, size_t *length,
                            const unsigned char *message, size_t message_length, void **data)
{
    Connection *connection = *data;
    if (!connection->errand) {
        Identity *identity = connection->identities->pdata[connection->offered];
        Signing *signing = g_new(Signing, 1);
        *signing = (Signing){identity_ref(identity), g_bytes_new(message, message_length)};
        connection->errand =
            errand_start(LANE_KEYS, task_waiter(&connection->task), sign, signing, signing_free);
        connection->link->awaiting = identity->agent_socket ? "ssh-agent" : "its SSH server";
        favour(connection, identity);
    }
    const Signing *signing = errand_result(connection->errand);
    if (!signing)
        return LIBSSH2_ERROR_EAGAIN;
    Slice made = signing->signature ? slice_of(signing->signature) : (Slice){0};
    *signature = g_memdup2(made.bytes, made.length);
    *length = made.length;
    connection->agent_silent |= !*signature && signing->identity->agent_socket;
    connection->link->awaiting = "its SSH server";
    g_clear_pointer(&connection->errand, errand_free);
    return *signature ? 0 : -1;
}

static gboolean has_locked_key(const Destination *destination)
{
    for (guint i = 0; i < destination->identities->len; i++)
        if (!((const Identity *)destination->identities->pdata[i])->private_key)
            return TRUE;
    return FALSE;
}

static const char *refusal_reason(const Connection *connection)
{
    if (connection->agent_silent)
        return "ssh-agent does not answer, and no key file was accepted: restart ssh-agent";
    if (has_locked_key(connection->destination))
        return "no key was accepted, and one has a passphrase: load it with ssh-add";
    if (connection->identities->len == 0)
        return "there is no key in ~/.ssh or ssh-agent: make one with ssh-keygen, and add it to "
               "authorized_keys";
    return "no key was accepted: add one to ~/.ssh/authorized_keys, if the site allows logins to nodes";
}

static void refuse(Connection *connection)
{
    link_fail(connection->link, FAULT_REFUSED, "%s", refusal_reason(connection));
    g_free(connection->logins->refusal);
    connection->logins->refusal = g_strdup(connection->link->reason);
    login_leave(connection);
}

static void add_identities(Connection *connection, const GPtrArray *more)
{
    const Identity *first = connection->identities->len ? connection->identities->pdata[0] : NULL;
    for (guint i = 0; i < more->len; i++) {
        Identity *identity = more->pdata[i];
        gboolean usable = identity->private_key || identity->agent_socket;
        if (usable && !(first && g_bytes_equal(first->public_key, identity->public_key)))
            g_ptr_array_add(connection->identities, identity_ref(identity));
    }
}

static void stage_await_agent(Connection *connection)
{
    const AgentQuery *query = errand_result(connection->errand);
    if (!query)
        return;
    connection->agent_silent = !query->identities;
    if (query->identities)
        add_identities(connection, query->identities);
    g_clear_pointer(&connection->errand, errand_free);
    connection->link->awaiting = "its SSH server";
    connection->stage = stage_offer_keys;
}

static void ask_agent(Connection *connection)
{
    AgentQuery *query = g_new(AgentQuery, 1);
    *query = (AgentQuery){destination_ref(connection->destination)};
    connection->errand =
        errand_start(LANE_KEYS, task_waiter(&connection->task), query_agent, query, agent_query_free);
    connection->asked_agent = TRUE;
    connection->link->awaiting = "ssh-agent";
    connection->stage = stage_await_agent;
}

static int offer(Connection *connection)
{
    g_autoptr(GBytes) key = identity_offer(connection->identities->pdata[connection->offered]);
    Slice bytes = slice_of(key);
    return libssh2_userauth_publickey(connection->session, connection->destination->host->user, bytes.bytes,
                                      bytes.length, sign_for_libssh2, (void **)&connection);
}

static void stage_offer_keys(Connection *connection)
{
    for (; connection->offered < connection->identities->len; connection->offered++) {
        int result = offer(connection);
        if (result == LIBSSH2_ERROR_EAGAIN)
            return;
        if (result == 0) {
            login_leave(connection);
            connection->stage = stage_open_channel;
            return;
        }
    }
    if (connection->destination->host->agent_socket && !connection->asked_agent && !connection->agent_silent)
        ask_agent(connection);
    else
        refuse(connection);
}

/* Returns whether this connection must wait for another to find a key. */
static gboolean follow_scout(Connection *connection)
{
    Logins *logins = connection->logins;
    gint64 now = g_get_monotonic_time();
    if (logins->favourite || logins->refusal)
        return FALSE;
    if (!logins->scout) {
        logins->scout = connection;
        logins->scout_since = now;
    }
    if (logins->scout == connection || now >= logins->scout_since + SCOUT_MICROSECONDS)
        return FALSE;
    if (!g_queue_find(&logins->waiting, connection))
        g_queue_push_tail(&logins->waiting, connection);
    task_wake_at(&connection->task, logins->scout_since + SCOUT_MICROSECONDS);
    return TRUE;
}

void stage_log_in(Connection *connection)
{
    const Logins *logins = connection->logins;
    if (follow_scout(connection))
        return;
    if (logins->refusal && !logins->favourite && connection->link->optional) {
        link_fail(connection->link, FAULT_UNTRIED, "%s", logins->refusal);
        return;
    }
    connection->identities = g_ptr_array_new_with_free_func((GDestroyNotify)identity_unref);
    g_autofree char *settings = key_settings(connection->destination->host);
    if (g_strcmp0(settings, logins->favourite_for) == 0)
        g_ptr_array_add(connection->identities, identity_ref(logins->favourite));
    add_identities(connection, connection->destination->identities);
    connection->stage = stage_offer_keys;
}
