/* Runs the agent's command and moves its bytes. */
#include "backend/transport/bootstrap.h"
#include "backend/transport/ways/libssh2/connection.h"

#include <string.h>

enum {
    WINDOW_SIZE = 256 << 10, /* what a node can park in our memory */
    READ_SIZE = 32 << 10,
    EXIT_MICROSECONDS = 500000,
};

static void stage_await_exit(Connection *connection)
{
    if (libssh2_channel_wait_closed(connection->channel) == LIBSSH2_ERROR_EAGAIN &&
        g_get_monotonic_time() < connection->give_up_at)
        return;
    char *signal = NULL;
    libssh2_channel_get_exit_signal(connection->channel, &signal, NULL, NULL, NULL, NULL, NULL);
    if (signal)
        link_fail(connection->link, FAULT_AGENT, "the agent was ended by SIG%.16s", signal);
    libssh2_free(connection->session, signal);
    link_fail_ended(connection->link, libssh2_channel_get_exit_status(connection->channel),
                    connection->complaints ? connection->complaints : "");
}

static gssize write_input(Connection *connection)
{
    gsize length;
    const char *bytes = outbox_peek(&connection->outbox, &length);
    gssize written = bytes ? libssh2_channel_write(connection->channel, bytes, length) : 0;
    if (written == LIBSSH2_ERROR_CHANNEL_CLOSED || written == LIBSSH2_ERROR_CHANNEL_EOF_SENT) {
        outbox_clear(&connection->outbox);
        return 0;
    }
    if (written > 0)
        outbox_consume(&connection->outbox, (gsize)written);
    return written;
}

static gssize read_complaints(Connection *connection)
{
    char bytes[READ_SIZE];
    gssize length = libssh2_channel_read_stderr(connection->channel, bytes, sizeof bytes);
    if (length > 0) {
        g_autofree char *text = g_strndup(bytes, (gsize)length);
        g_free(connection->complaints);
        connection->complaints = last_line(text);
    }
    return length;
}

static gssize read_output(Connection *connection)
{
    char bytes[READ_SIZE];
    gssize length = libssh2_channel_read(connection->channel, bytes, sizeof bytes);
    if (length > 0)
        link_receive(connection->link, bytes, (gsize)length);
    return length;
}

static gboolean has_queued_work(Connection *connection)
{
    unsigned long readable = 0;
    libssh2_channel_window_read_ex(connection->channel, &readable, NULL);
    return readable > 0 ||
           (connection->outbox.parts.length > 0 && libssh2_channel_window_write(connection->channel) > 0);
}

static void stage_talk(Connection *connection)
{
    static gssize (*const moves[])(Connection *) = {write_input, read_complaints, read_output};
    gboolean moved = connection->move != 0;
    for (; connection->move < G_N_ELEMENTS(moves); connection->move++) {
        gssize result = moves[connection->move](connection);
        if (result == LIBSSH2_ERROR_EAGAIN &&
            (libssh2_session_block_directions(connection->session) & LIBSSH2_SESSION_BLOCK_OUTBOUND))
            return;
        if (result < 0 && result != LIBSSH2_ERROR_EAGAIN) {
            link_fail(connection->link, FAULT_OTHER, "the SSH connection broke");
            return;
        }
        moved |= result > 0;
    }
    connection->move = 0;
    if (libssh2_channel_eof(connection->channel)) {
        connection->give_up_at = g_get_monotonic_time() + EXIT_MICROSECONDS;
        task_wake_at(&connection->task, connection->give_up_at);
        connection->stage = stage_await_exit;
    } else if (moved || has_queued_work(connection)) {
        task_wake(&connection->task);
    }
}

static void stage_start_command(Connection *connection)
{
    int result = libssh2_channel_process_startup(connection->channel, "exec", strlen("exec"),
                                                 connection->command, (unsigned)strlen(connection->command));
    if (result == LIBSSH2_ERROR_EAGAIN)
        return;
    if (result != 0)
        link_fail(connection->link, FAULT_REFUSED, "its SSH server runs no command for this user");
    g_clear_pointer(&connection->command, g_free);
    g_clear_pointer(&connection->identities, g_ptr_array_unref);
    g_clear_pointer(&connection->destination, destination_unref);
    connection->link->awaiting = NULL;
    connection->stage = stage_talk;
}

void stage_open_channel(Connection *connection)
{
    connection->channel = libssh2_channel_open_ex(connection->session, "session", strlen("session"),
                                                  WINDOW_SIZE, LIBSSH2_CHANNEL_PACKET_DEFAULT, NULL, 0);
    if (connection->channel) {
        connection->command = bootstrap_shell_command(connection->link->agent, connection->link->insists);
        connection->stage = stage_start_command;
    } else if (libssh2_session_last_errno(connection->session) != LIBSSH2_ERROR_EAGAIN) {
        link_fail(connection->link, FAULT_REFUSED, "its SSH server opens no session for this user (%s)",
                  connection_error(connection));
    }
}
