/* The inside of ssh_config: its lines, and which of them apply to a host. */
#pragma once

#include "backend/transport/openssh/ssh_config.h"

enum {
    SSH_INCLUDE_LIMIT = 1000, /* files read through Include */
};

struct SshConfig {
    const SshAccount *account;
    SshConfigReader reader;
    GPtrArray *files; /* an array of directives each */
    guint file_count; /* with the included ones */
    gboolean broken;
};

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
