/* ssh_config files, read as OpenSSH reads them, since one `ssh -G` a node costs more than the login. Only
 * what decides where and how to log in is kept. Safe from any thread once read. */
#pragma once

#include <glib.h>

typedef struct SshConfig SshConfig;

/* Who logs in, and from where. */
typedef struct {
    const char *user;
    const char *home;
    const char *host;
    guint uid;
} SshAccount;

/* The texts of the files that a glob pattern names, in order; NULL if they cannot be trusted. */
typedef GStrv (*SshConfigReader)(const char *pattern);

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

/* `account` is borrowed. */
SshConfig *ssh_config_new(const SshAccount *account, SshConfigReader reader);
void ssh_config_free(SshConfig *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SshConfig, ssh_config_free)

/* Adds the file at `path`, which yields to those added before. Its includes are relative to its folder. */
void ssh_config_add(SshConfig *config, const char *path);

SshHost *ssh_config_resolve(const SshConfig *config, const char *host);
void ssh_host_free(SshHost *host);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SshHost, ssh_host_free)
