/* The user's SSH files, each read once for many hosts. Everything here but profile_new, the ref-counting and
 * identity_offer may block, and belongs in an errand. Safe from any thread. */
#pragma once

#include "backend/transport/openssh/known_hosts.h"
#include "backend/transport/openssh/private_key.h"
#include "backend/transport/openssh/ssh_config.h"

typedef struct Profile Profile;

/* A key to log in with. It never changes. */
typedef struct {
    GBytes *public_key;
    EVP_PKEY *private_key; /* NULL for one in ssh-agent, or in a file with a passphrase */
    char *agent_socket;    /* NULL unless it is in ssh-agent */
} Identity;

Profile *profile_new(void);
Profile *profile_ref(Profile *profile);
void profile_unref(Profile *profile);

SshHost *profile_resolve(Profile *profile, const char *host);

/* Adds what the host's known_hosts files say of `name`. */
void profile_find_keys(Profile *profile, const SshHost *host, const char *name, HostKeys *keys);

/* These two return arrays that own their Identity. The second is NULL if ssh-agent does not answer. */
GPtrArray *profile_file_identities(Profile *profile, const SshHost *host);
GPtrArray *profile_agent_identities(Profile *profile, const SshHost *host);

/* Appends a new host's key to the user's known_hosts, as ssh would. */
void profile_record_key(const SshHost *host, GBytes *key);

Identity *identity_ref(Identity *identity);
void identity_unref(Identity *identity);

/* Its public key as libssh2 must offer it, which names the signature's algorithm. */
GBytes *identity_offer(const Identity *identity);

/* NULL on failure. */
GBytes *identity_sign(const Identity *identity, Slice message);
