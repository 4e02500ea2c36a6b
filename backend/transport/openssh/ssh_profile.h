/* The user's SSH files, each read once for many hosts. Everything here but ssh_profile_new, the ref-counting
 * and identity_offer may block, and belongs in an errand. Safe from any thread. */
#pragma once

#include "backend/transport/openssh/known_hosts.h"
#include "backend/transport/openssh/private_key.h"
#include "backend/transport/openssh/ssh_config.h"

typedef struct SshProfile SshProfile;

/* A key to log in with. It never changes. */
typedef struct {
    GBytes *public_key;
    EVP_PKEY *private_key; /* NULL for one in ssh-agent, or in a file with a passphrase */
    char *agent_socket;    /* NULL unless it is in ssh-agent */
} Identity;

SshProfile *ssh_profile_new(void);
SshProfile *ssh_profile_ref(SshProfile *profile);
void ssh_profile_unref(SshProfile *profile);

SshHost *ssh_profile_resolve(SshProfile *profile, const char *host);

/* Adds what the host's known_hosts files say of `name`. */
void ssh_profile_find_keys(SshProfile *profile, const SshHost *host, const char *name, HostKeys *keys);

/* These two return arrays that own their Identity. The second is NULL if ssh-agent does not answer. */
GPtrArray *ssh_profile_file_identities(SshProfile *profile, const SshHost *host);
GPtrArray *ssh_profile_agent_identities(SshProfile *profile, const SshHost *host);

/* Appends a new host's key to the user's known_hosts, as ssh would. */
void ssh_profile_record_key(const SshHost *host, GBytes *key);

Identity *identity_ref(Identity *identity);
void identity_unref(Identity *identity);

/* Its public key as libssh2 must offer it, which names the signature's algorithm. */
GBytes *identity_offer(const Identity *identity);

/* NULL on failure. */
GBytes *identity_sign(const Identity *identity, Slice message);
