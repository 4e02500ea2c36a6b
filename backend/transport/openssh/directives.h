/* The lines of ssh_config files, and which of them apply to a host. */
#pragma once

#include <glib.h>

enum {
    SSH_INCLUDE_LIMIT = 1000, /* files read through Include */
};

/* Who logs in, and from where. */
typedef struct {
    const char *user;
    const char *home;
    const char *host;
    guint uid;
} SshAccount;

/* The texts of the files that a glob pattern names, in order; NULL if they cannot be trusted. */
typedef GStrv (*SshConfigReader)(const char *pattern);

typedef struct {
    const SshAccount *account;
    SshConfigReader reader;
    GPtrArray *files; /* an array of directives each */
    guint file_count; /* with the included ones */
    gboolean broken;
} SshConfig;

/* `account` is borrowed. */
SshConfig *ssh_config_new(const SshAccount *account, SshConfigReader reader);
void ssh_config_free(SshConfig *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SshConfig, ssh_config_free)

/* Adds the file at `path`, which yields to those added before. Its includes are relative to its folder. */
void ssh_config_add(SshConfig *config, const char *path);

/* The words that apply to a host, borrowed from the configuration. Each is NULL-terminated and not empty. */
typedef struct {
    GHashTable *values;        /* keyword in lower case -> its first words */
    GHashTable *doubtful;      /* keywords that a `Match exec` or the like may have set earlier */
    GPtrArray *identity_files; /* char * */
} Directives;

void directives_collect(Directives *directives, const SshConfig *config, const char *host);
void directives_clear(Directives *directives);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Directives, directives_clear)

/* A keyword's first word, or `fallback`. */
const char *directives_word(const Directives *directives, const char *keyword, const char *fallback);

/* HostName applied to `host`, in lower case. The caller frees. */
char *directives_hostname(const Directives *directives, const char *host);
