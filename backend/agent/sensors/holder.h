/* Who has the other end of a socket. For the sensors' thread only. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* A process on this node, other than `pid`, with the other end of the socket of that inode; or 0. */
pid_t holder_of_socket(guint64 inode, pid_t pid);
