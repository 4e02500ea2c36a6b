/* A client of ssh-agent. libssh2's own waits for ever on a frozen one, and cannot ask for rsa-sha2-512.
 * Calls block, for a few seconds at most. */
#pragma once

#include "backend/transport/openssh/wire.h"

/* Its public keys (GBytes); NULL if it does not answer. */
GPtrArray *key_agent_list(const char *socket_path);

/* The bare signature; NULL if it refuses or does not answer. */
GBytes *key_agent_sign(const char *socket_path, GBytes *public_key, Slice message);
