/* ssh_config files, read as OpenSSH reads them, since one `ssh -G` a node costs more than the login. Only
 * what decides where and how to log in is kept. Safe from any thread once read. */
#pragma once

#include "backend/transport/openssh/directives.h"

/* The settings for one host. Paths are expanded. */
typedef struct {
    char *needs_client; /* the setting that only the ssh client can honour; the rest is then unreliable */
    char *hostname;
    char *user;
    guint16 port;
    int family;     /* AF_UNSPEC, AF_INET or AF_INET6 */
    char *key_name; /* its name in known_hosts */
    GStrv user_known_hosts;
    GStrv global_known_hosts;
    gboolean accepts_unknown;
    gboolean hashes_names;
    GStrv identity_files;
    gboolean identities_only;
    char *agent_socket; /* NULL for none */
} SshHost;

SshHost *ssh_config_resolve(const SshConfig *config, const char *host);
void ssh_host_free(SshHost *host);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SshHost, ssh_host_free)
