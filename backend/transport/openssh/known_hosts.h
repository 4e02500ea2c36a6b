/* known_hosts files, read as OpenSSH reads them. libssh2's own reader misses wildcards, negations and
 * revocations. Pure, and safe from any thread once parsed. */
#pragma once

#include <glib.h>

typedef struct KnownHosts KnownHosts;

/* What the files say of one host. Keys are GBytes in SSH's encoding. */
typedef struct {
    GPtrArray *trusted;
    GPtrArray *revoked;
    gboolean has_authority; /* a certificate authority may vouch for it */
} HostKeys;

typedef enum {
    KEY_TRUSTED,
    KEY_UNKNOWN,
    KEY_CHANGED,
    KEY_REVOKED,
} KeyStanding;

/* Lines that make no sense are skipped. */
KnownHosts *known_hosts_parse(const char *text);
void known_hosts_free(KnownHosts *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KnownHosts, known_hosts_free)

/* Adds the entries for `name`, which is "host" or "[host]:port" in lower case. */
void known_hosts_find(const KnownHosts *file, const char *name, HostKeys *keys);

/* The line that records a new key, with its newline. The caller frees. */
char *known_hosts_line(const char *name, GBytes *key, gboolean hashed);

void host_keys_init(HostKeys *keys);
void host_keys_clear(HostKeys *keys);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HostKeys, host_keys_clear)

KeyStanding host_keys_judge(const HostKeys *keys, GBytes *key);
