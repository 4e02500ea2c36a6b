/* The node's sockets, from the kernel's diagnostics interface, which needs no privilege. */
#pragma once

#include <glib.h>
#include <linux/tcp.h>

typedef struct {
    guint64 bytes;       /* received, and sent and acknowledged */
    gboolean unanswered; /* it sends the same again and again */
    gboolean listening;
    char local[56]; /* "10.0.0.1:5000" */
    char remote[56];
} Connection;

/* The TCP socket with this inode, or NULL. One listing serves all calls within a moment, and the result
 * lasts until the next call. For one thread only. */
const Connection *sockets_find(guint64 inode);

/* Whether a connection in this state sends the same again and again, to no effect. */
gboolean sockets_is_unanswered(const struct tcp_info *info);

/* The inode of the other end of a TCP or Unix socket, if that is on this node; else 0. */
guint64 sockets_peer(guint64 inode);

/* The number in "socket:[77]", or 0 for any other text. */
guint64 sockets_inode_of(const char *link);
