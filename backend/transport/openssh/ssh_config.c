#include "backend/transport/openssh/ssh_config.h"

#include <string.h>
#include <sys/socket.h>

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

enum {
    SSH_PORT = 22,
};

/* Settings that only the ssh client can honour, and the values with which they ask for nothing. */
static const struct {
    const char *name;
    const char *const *harmless;
} client_only[] = {
    {"ProxyJump", WORDS("none")},
    {"ProxyCommand", WORDS("none")},
    {"CanonicalizeHostname", WORDS("no", "false")},
    {"BindAddress", WORDS("none")},
    {"BindInterface", WORDS("none")},
    {"KnownHostsCommand", WORDS("none")},
    {"RevokedHostKeys", WORDS("none")},
    {"VerifyHostKeyDNS", WORDS("no", "false")},
    {"CheckHostIP", WORDS("no", "false")},
    {"PubkeyAuthentication", WORDS("yes", "true", "unbound", "host-bound")},
};

typedef struct {
    const SshAccount *account;
    const Directives *found;
    const char *original;
    SshHost *host;
} Resolution;

static void need_client(const Resolution *resolution, const char *cause)
{
    if (!resolution->host->needs_client)
        resolution->host->needs_client = g_strdup(cause);
}

static const char *const *words_of(const Resolution *resolution, const char *name,
                                   const char *const *fallback)
{
    g_autofree char *keyword = g_ascii_strdown(name, -1);
    if (g_hash_table_contains(resolution->found->doubtful, keyword))
        need_client(resolution, "Match");
    const char *const *words = g_hash_table_lookup(resolution->found->values, keyword);
    return words ? words : fallback;
}

static const char *word_of(const Resolution *resolution, const char *name, const char *fallback)
{
    return words_of(resolution, name, WORDS(fallback))[0];
}

static gboolean is_among(const char *word, const char *const *choices)
{
    g_autofree char *lower = g_ascii_strdown(word, -1);
    return g_strv_contains(choices, lower);
}

static gboolean is_set_to(const Resolution *resolution, const char *name, const char *const *choices)
{
    return is_among(word_of(resolution, name, ""), choices);
}

/* NULL for one that is not known here. */
static char *token_value(const Resolution *resolution, char token)
{
    const SshAccount *account = resolution->account;
    const SshHost *host = resolution->host;
    switch (token) {
    case '%':
        return g_strdup("%");
    case 'd':
        return g_strdup(account->home);
    case 'h':
        return g_strdup(host->hostname);
    case 'i':
        return g_strdup_printf("%u", account->uid);
    case 'L':
        return g_strndup(account->host, strcspn(account->host, "."));
    case 'l':
        return g_strdup(account->host);
    case 'n':
        return g_strdup(resolution->original);
    case 'p':
        return g_strdup_printf("%u", host->port);
    case 'r':
        return g_strdup(host->user);
    case 'u':
        return g_strdup(account->user);
    default:
        return NULL;
    }
}

/* Takes "%x" or "${NAME}" or one plain character off `*text`. */
static char *take_piece(const Resolution *resolution, const char **text)
{
    const char *start = (*text)++;
    if (*start == '%')
        return start[1] ? token_value(resolution, *(*text)++) : NULL;
    if (!g_str_has_prefix(start, "${"))
        return g_strndup(start, 1);
    const char *end = strchr(start, '}');
    if (!end)
        return NULL;
    *text = end + 1;
    g_autofree char *name = g_strndup(start + 2, (gsize)(end - start - 2));
    return g_strdup(g_getenv(name));
}

static char *expand_path(const Resolution *resolution, const char *path)
{
    gboolean in_home = g_str_has_prefix(path, "~/");
    if (*path == '~' && !in_home)
        need_client(resolution, path);
    GString *expanded = g_string_new(in_home ? resolution->account->home : "");
    for (const char *rest = path + in_home; *rest;) {
        g_autofree char *piece = take_piece(resolution, &rest);
        if (!piece) {
            need_client(resolution, path);
            break;
        }
        g_string_append(expanded, piece);
    }
    return g_string_free(expanded, FALSE);
}

static GStrv expand_paths(const Resolution *resolution, const char *const *paths)
{
    GPtrArray *expanded = g_ptr_array_new();
    for (; *paths; paths++)
        if (g_ascii_strcasecmp(*paths, "none") != 0)
            g_ptr_array_add(expanded, expand_path(resolution, *paths));
    g_ptr_array_add(expanded, NULL);
    return (GStrv)g_ptr_array_free(expanded, FALSE);
}

static void resolve_address(const Resolution *resolution)
{
    SshHost *host = resolution->host;
    guint64 port = SSH_PORT;
    if (!g_ascii_string_to_unsigned(word_of(resolution, "Port", "22"), 10, 1, G_MAXUINT16, &port, NULL))
        need_client(resolution, "Port");
    host->port = (guint16)port;
    host->hostname = word_of(resolution, "HostName", NULL)
                         ? directives_hostname(resolution->found, resolution->original)
                         : g_ascii_strdown(resolution->original, -1);
    host->user = g_strdup(word_of(resolution, "User", resolution->account->user));
    host->family = is_set_to(resolution, "AddressFamily", WORDS("inet"))    ? AF_INET
                   : is_set_to(resolution, "AddressFamily", WORDS("inet6")) ? AF_INET6
                                                                            : AF_UNSPEC;
}

static void resolve_host_keys(const Resolution *resolution)
{
    SshHost *host = resolution->host;
    const char *alias = word_of(resolution, "HostKeyAlias", NULL);
    host->key_name = alias                    ? g_ascii_strdown(alias, -1)
                     : host->port == SSH_PORT ? g_strdup(host->hostname)
                                              : g_strdup_printf("[%s]:%u", host->hostname, host->port);
    const char *const *user_files = WORDS("~/.ssh/known_hosts", "~/.ssh/known_hosts2");
    const char *const *global_files = WORDS("/etc/ssh/ssh_known_hosts", "/etc/ssh/ssh_known_hosts2");
    host->user_known_hosts = expand_paths(resolution, words_of(resolution, "UserKnownHostsFile", user_files));
    host->global_known_hosts =
        expand_paths(resolution, words_of(resolution, "GlobalKnownHostsFile", global_files));
    host->accepts_unknown =
        is_set_to(resolution, "StrictHostKeyChecking", WORDS("no", "off", "false", "accept-new"));
    host->hashes_names = is_set_to(resolution, "HashKnownHosts", WORDS("yes", "true"));
}

static void resolve_identities(const Resolution *resolution)
{
    SshHost *host = resolution->host;
    GPtrArray *named = resolution->found->identity_files;
    const char *const *usual = WORDS("~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa");
    g_ptr_array_add(named, NULL);
    host->identity_files =
        expand_paths(resolution, named->len > 1 ? (const char *const *)named->pdata : usual);
    host->identities_only = is_set_to(resolution, "IdentitiesOnly", WORDS("yes", "true"));

    const char *agent = word_of(resolution, "IdentityAgent", "SSH_AUTH_SOCK");
    if (g_str_equal(agent, "SSH_AUTH_SOCK") || (agent[0] == '$' && agent[1] != '{'))
        host->agent_socket = g_strdup(g_getenv(agent + (*agent == '$')));
    else if (!g_str_equal(agent, "none"))
        host->agent_socket = expand_path(resolution, agent);
}

SshHost *ssh_config_resolve(const SshConfig *config, const char *host)
{
    g_auto(Directives) found;
    directives_collect(&found, config, host);
    Resolution resolution = {config->account, &found, host, g_new0(SshHost, 1)};
    if (config->broken)
        need_client(&resolution, "a file that others can write, or endless Include");
    for (gsize i = 0; i < G_N_ELEMENTS(client_only); i++)
        if (!is_among(word_of(&resolution, client_only[i].name, client_only[i].harmless[0]),
                      client_only[i].harmless))
            need_client(&resolution, client_only[i].name);
    resolve_address(&resolution);
    resolve_host_keys(&resolution);
    resolve_identities(&resolution);
    return resolution.host;
}

void ssh_host_free(SshHost *host)
{
    g_free(host->needs_client);
    g_free(host->hostname);
    g_free(host->user);
    g_free(host->key_name);
    g_strfreev(host->user_known_hosts);
    g_strfreev(host->global_known_hosts);
    g_strfreev(host->identity_files);
    g_free(host->agent_socket);
    g_free(host);
}
