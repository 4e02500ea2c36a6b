/* One libssh2 connection, as a series of stages that never block. Nothing outside this folder calls libssh2.
 *
 * libssh2 buffers behind its socket, and any call may move data for another into its queues. So a stage goes
 * on until EAGAIN, and the last one also looks at the queues before it waits for the socket. */
#pragma once

#include "backend/system/errand.h"
#include "backend/transport/io/outbox.h"
#include "backend/transport/ways/libssh2/destination.h"

#include <libssh2.h>

typedef struct Connection Connection;

/* Sets connection->stage to go on, fails the link, or does neither to wait. */
typedef void (*Stage)(Connection *connection);

/* What all connections share. */
typedef struct {
    SshProfile *profile;
    gint64 profile_read_at;

    /* One connection finds the key that works while the others, once they have shaken hands, wait for it. */
    Connection *scout;
    gint64 scout_since;
    GQueue waiting; /* Connection */
    char *refusal;  /* why the last scout failed */
    Identity *favourite;
    char *favourite_for; /* the settings under which it was found */
} Logins;

struct Connection {
    Link *link;
    Logins *logins;
    Task task;
    Stage stage;
    Errand *errand;
    Destination *destination;
    const struct addrinfo *next_address;
    int fd;
    LIBSSH2_SESSION *session;

    GPtrArray *identities; /* Identity, in the order in which they are offered */
    guint offered;
    gboolean asked_agent;
    gboolean agent_silent;

    LIBSSH2_CHANNEL *channel;
    char *command;
    Outbox outbox;
    guint move;       /* the kind of I/O to do next; one that is half sent must be repeated first */
    char *complaints; /* the latest from the command's standard error */
    gint64 give_up_at;
};

/* The first stage of each part, in order. */
void stage_look_up(Connection *connection);
void stage_log_in(Connection *connection);
void stage_open_channel(Connection *connection);

/* Ends its part in finding a key. */
void login_leave(Connection *connection);

/* libssh2's last message. Borrowed. */
const char *connection_error(const Connection *connection);
