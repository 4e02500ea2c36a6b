#include "backend/transport/ways/libssh2/connection.h"

#include <sys/socket.h>

enum {
    PROFILE_MICROSECONDS = 2000000, /* after which the user's files are read again */
};

const char *connection_error(const Connection *connection)
{
    char *message = NULL;
    libssh2_session_last_error(connection->session, &message, NULL, 0);
    return message;
}

static void run(gpointer data)
{
    Connection *connection = data;
    for (Stage done = NULL; done != connection->stage && !connection->link->fault;) {
        done = connection->stage;
        done(connection);
    }
}

static SshProfile *fresh_profile(Logins *logins)
{
    gint64 now = g_get_monotonic_time();
    if (!logins->profile || now > logins->profile_read_at + PROFILE_MICROSECONDS) {
        g_clear_pointer(&logins->profile, ssh_profile_unref);
        logins->profile = ssh_profile_new();
        logins->profile_read_at = now;
    }
    return logins->profile;
}

static void open_link(Link *link)
{
    Connection *connection = link->state = g_new(Connection, 1);
    *connection = (Connection){
        .link = link,
        .logins = link->shared,
        .stage = stage_look_up,
        .destination = destination_new(fresh_profile(link->shared), link->host),
        .fd = -1,
    };
    task_init(&connection->task, link->owner->loop, run, connection);
    run(connection);
}

static void send_bytes(Link *link, GBytes *bytes)
{
    Connection *connection = link->state;
    outbox_add(&connection->outbox, bytes);
    task_wake(&connection->task);
}

static void close_link(Link *link)
{
    Connection *connection = g_steal_pointer(&link->state);
    login_leave(connection);
    if (connection->session) {
        /* Otherwise libssh2 would wait for the server's goodbye. */
        shutdown(connection->fd, SHUT_RDWR);
        libssh2_session_free(connection->session);
    }
    task_close(&connection->task, &connection->fd);
    task_clear(&connection->task);
    g_clear_pointer(&connection->errand, errand_free);
    g_clear_pointer(&connection->identities, g_ptr_array_unref);
    g_clear_pointer(&connection->destination, destination_unref);
    outbox_clear(&connection->outbox);
    g_free(connection->command);
    g_free(connection->complaints);
    g_free(connection);
}

static gpointer logins_new(G_GNUC_UNUSED Loop *loop)
{
    return g_new0(Logins, 1);
}

static void logins_free(gpointer shared)
{
    Logins *logins = shared;
    g_clear_pointer(&logins->profile, ssh_profile_unref);
    g_clear_pointer(&logins->favourite, identity_unref);
    g_free(logins->favourite_for);
    g_free(logins->refusal);
    g_free(logins);
}

const Way way_libssh2 = {
    .name = "libssh2",
    .starts_per_core = 32,
    .files = 1,
    .login_shell = TRUE,
    .shared_new = logins_new,
    .shared_free = logins_free,
    .open = open_link,
    .send = send_bytes,
    .close = close_link,
};
