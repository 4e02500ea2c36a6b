#include "backend/transport/ways/libssh2/destination.h"

/* Never ssh-rsa, which signs with SHA-1. Before 1.11, libssh2 has no other algorithm for an RSA host key. */
static const struct {
    const char *type;
    const char *algorithm;
} host_key_kinds[] = {
    {"ssh-ed25519", "ssh-ed25519"},
    {"ecdsa-sha2-nistp256", "ecdsa-sha2-nistp256"},
    {"ecdsa-sha2-nistp384", "ecdsa-sha2-nistp384"},
    {"ecdsa-sha2-nistp521", "ecdsa-sha2-nistp521"},
    {"ssh-rsa", "rsa-sha2-512"},
};

Destination *destination_new(SshProfile *profile, const char *name)
{
    Destination *destination = g_atomic_rc_box_new0(Destination);
    destination->profile = ssh_profile_ref(profile);
    destination->name = g_strdup(name);
    host_keys_init(&destination->keys);
    host_keys_init(&destination->keys_without_port);
    return destination;
}

static void clear(gpointer data)
{
    Destination *destination = data;
    ssh_profile_unref(destination->profile);
    g_free(destination->name);
    g_clear_pointer(&destination->host, ssh_host_free);
    host_keys_clear(&destination->keys);
    host_keys_clear(&destination->keys_without_port);
    g_clear_pointer(&destination->identities, g_ptr_array_unref);
    g_clear_pointer(&destination->addresses, freeaddrinfo);
}

Destination *destination_ref(Destination *destination)
{
    return g_atomic_rc_box_acquire(destination);
}

void destination_unref(Destination *destination)
{
    g_atomic_rc_box_release_full(destination, clear);
}

void destination_look_up(Destination *destination)
{
    const SshHost *host = destination->host = ssh_profile_resolve(destination->profile, destination->name);
    if (host->needs_client)
        return;
    g_autofree char *port = g_strdup_printf("%u", host->port);
    struct addrinfo hints = {
        .ai_family = host->family, .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    destination->lookup_error = getaddrinfo(host->hostname, port, &hints, &destination->addresses);
    ssh_profile_find_keys(destination->profile, host, host->key_name, &destination->keys);
    if (host->key_name[0] == '[')
        ssh_profile_find_keys(destination->profile, host, host->hostname, &destination->keys_without_port);
    destination->identities = ssh_profile_file_identities(destination->profile, host);
}

static gboolean knows_type(const HostKeys *keys, const char *type)
{
    for (guint i = 0; i < keys->trusted->len; i++)
        if (slice_is(key_type(keys->trusted->pdata[i]), type))
            return TRUE;
    return FALSE;
}

char *destination_key_algorithms(const Destination *destination)
{
    GString *known = g_string_new(NULL);
    g_autoptr(GString) others = g_string_new(NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(host_key_kinds); i++)
        g_string_append_printf(knows_type(&destination->keys, host_key_kinds[i].type) ? known : others, "%s,",
                               host_key_kinds[i].algorithm);
    g_string_append(known, others->str);
    return g_string_free(g_string_truncate(known, known->len - 1), FALSE);
}

/* Whether ssh could have asked the host for another proof, which the user trusts. */
static gboolean has_other_proof(const HostKeys *keys, GBytes *key, const char *const *algorithms)
{
    for (gsize i = 0; i < G_N_ELEMENTS(host_key_kinds); i++)
        if (knows_type(keys, host_key_kinds[i].type) && !slice_is(key_type(key), host_key_kinds[i].type) &&
            !g_strv_contains(algorithms, host_key_kinds[i].algorithm))
            return TRUE;
    return keys->has_authority;
}

Trust destination_judge_key(const Destination *destination, GBytes *key, const char *const *algorithms,
                            Link *link)
{
    KeyStanding standing = host_keys_judge(&destination->keys, key);
    KeyStanding without_port = host_keys_judge(&destination->keys_without_port, key);
    if (standing == KEY_UNKNOWN && without_port != KEY_CHANGED)
        standing = without_port;

    if (standing == KEY_TRUSTED)
        return TRUST_KNOWN;
    if (standing == KEY_REVOKED)
        link_fail(link, FAULT_HOST_KEY, REASON_KEY_REVOKED);
    else if (has_other_proof(&destination->keys, key, algorithms) ||
             destination->keys_without_port.has_authority)
        link_fail(link, FAULT_OTHER, "only the ssh client can check its host certificate or RSA host key");
    else if (standing == KEY_CHANGED)
        link_fail(link, FAULT_HOST_KEY, REASON_KEY_CHANGED);
    else if (!destination->host->accepts_unknown)
        link_fail(link, FAULT_OTHER, REASON_KEY_UNKNOWN);
    return link->fault ? TRUST_NONE : TRUST_NEW;
}
