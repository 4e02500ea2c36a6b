#include "backend/transport/openssh/ssh_profile.h"

#include "backend/transport/openssh/key_agent.h"

#include <fcntl.h>
#include <glob.h>
#include <openssl/evp.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SITE_CONFIG "/etc/ssh/ssh_config"
#define RSA_SIGNATURE "rsa-sha2-512"

enum {
    PASSWD_ENTRY_SIZE = 16 << 10,
};

struct SshProfile {
    GMutex lock;
    GStringChunk *strings;
    SshAccount account;
    SshConfig *config;       /* NULL until first needed */
    GHashTable *known_hosts; /* path -> KnownHosts */
    GHashTable *identities;  /* path -> Identity */
};

static void identity_clear(gpointer data)
{
    Identity *identity = data;
    g_bytes_unref(identity->public_key);
    EVP_PKEY_free(identity->private_key);
    g_free(identity->agent_socket);
}

Identity *identity_ref(Identity *identity)
{
    return g_atomic_rc_box_acquire(identity);
}

void identity_unref(Identity *identity)
{
    g_atomic_rc_box_release_full(identity, identity_clear);
}

GBytes *identity_offer(const Identity *identity)
{
    Slice rest = slice_of(identity->public_key);
    if (!slice_is(wire_take_string(&rest), "ssh-rsa"))
        return g_bytes_ref(identity->public_key);
    GByteArray *offer = g_byte_array_new();
    wire_put_string(offer, RSA_SIGNATURE, strlen(RSA_SIGNATURE));
    return g_byte_array_free_to_bytes(g_byte_array_append(offer, rest.bytes, (guint)rest.length));
}

GBytes *identity_sign(const Identity *identity, Slice message)
{
    return identity->private_key ? private_key_sign(identity->private_key, message)
                                 : key_agent_sign(identity->agent_socket, identity->public_key, message);
}

SshProfile *ssh_profile_new(void)
{
    SshProfile *profile = g_atomic_rc_box_new0(SshProfile);
    g_mutex_init(&profile->lock);
    profile->strings = g_string_chunk_new(1);
    profile->known_hosts =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)known_hosts_free);
    profile->identities =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)identity_unref);
    return profile;
}

static void ssh_profile_clear(gpointer data)
{
    SshProfile *profile = data;
    g_clear_pointer(&profile->config, ssh_config_free);
    g_hash_table_unref(profile->known_hosts);
    g_hash_table_unref(profile->identities);
    g_string_chunk_free(profile->strings);
    g_mutex_clear(&profile->lock);
}

SshProfile *ssh_profile_ref(SshProfile *profile)
{
    return g_atomic_rc_box_acquire(profile);
}

void ssh_profile_unref(SshProfile *profile)
{
    g_atomic_rc_box_release_full(profile, ssh_profile_clear);
}

/* A file that cannot be read is as good as empty. */
static char *read_text(const char *path)
{
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

static gboolean others_can_write(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           ((status.st_mode & S_IWOTH) || (status.st_uid != 0 && status.st_uid != getuid()) ||
            ((status.st_mode & S_IWGRP) && status.st_gid != getgid()));
}

static GStrv read_config_files(const char *pattern)
{
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    GStrv texts = g_new0(char *, found.gl_pathc + 1);
    for (gsize i = 0; texts && i < found.gl_pathc; i++) {
        texts[i] = read_text(found.gl_pathv[i]);
        if (others_can_write(found.gl_pathv[i]))
            g_clear_pointer(&texts, g_strfreev);
    }
    globfree(&found);
    return texts;
}

/* As for ssh, home is the account's, whatever $HOME says. */
static void load_config(SshProfile *profile)
{
    char buffer[PASSWD_ENTRY_SIZE];
    struct passwd storage;
    struct passwd *entry = NULL;
    getpwuid_r(getuid(), &storage, buffer, sizeof buffer, &entry);
    profile->account = (SshAccount){
        .user = g_string_chunk_insert(profile->strings, entry ? entry->pw_name : g_get_user_name()),
        .home = g_string_chunk_insert(profile->strings, entry ? entry->pw_dir : g_get_home_dir()),
        .host = g_get_host_name(),
        .uid = getuid(),
    };
    g_autofree char *own = g_build_filename(profile->account.home, ".ssh", "config", NULL);
    profile->config = ssh_config_new(&profile->account, read_config_files);
    ssh_config_add(profile->config, own);
    ssh_config_add(profile->config, SITE_CONFIG);
}

SshHost *ssh_profile_resolve(SshProfile *profile, const char *host)
{
    g_mutex_lock(&profile->lock);
    if (!profile->config)
        load_config(profile);
    g_mutex_unlock(&profile->lock);
    return ssh_config_resolve(profile->config, host);
}

static gpointer cached(SshProfile *profile, GHashTable *cache, const char *path,
                       gpointer (*load)(const char *path))
{
    g_mutex_lock(&profile->lock);
    gpointer value = g_hash_table_lookup(cache, path);
    if (!value)
        g_hash_table_insert(cache, g_strdup(path), value = load(path));
    g_mutex_unlock(&profile->lock);
    return value;
}

static gpointer load_known_hosts(const char *path)
{
    g_autofree char *text = read_text(path);
    return known_hosts_parse(text);
}

void ssh_profile_find_keys(SshProfile *profile, const SshHost *host, const char *name, HostKeys *keys)
{
    const GStrv lists[] = {host->user_known_hosts, host->global_known_hosts};
    for (gsize i = 0; i < G_N_ELEMENTS(lists); i++)
        for (char **path = lists[i]; *path; path++)
            known_hosts_find(cached(profile, profile->known_hosts, *path, load_known_hosts), name, keys);
}

static GBytes *read_public_key(const char *path)
{
    g_autofree char *public_path =
        g_str_has_suffix(path, ".pub") ? g_strdup(path) : g_strconcat(path, ".pub", NULL);
    g_autofree char *text = read_text(public_path);
    g_auto(GStrv) words = g_strsplit_set(text, " \t\r\n", 3);
    return g_strv_length(words) > 1 ? wire_from_base64(words[1]) : NULL;
}

/* One that is absent has no public key. */
static gpointer load_identity(const char *path)
{
    Identity *identity = g_atomic_rc_box_new0(Identity);
    g_autofree char *text = read_text(path);
    if (*text)
        identity->private_key = private_key_parse(text, &identity->public_key);
    explicit_bzero(text, strlen(text));
    if (!identity->public_key)
        identity->public_key = read_public_key(path);
    return identity;
}

GPtrArray *ssh_profile_file_identities(SshProfile *profile, const SshHost *host)
{
    GPtrArray *identities = g_ptr_array_new_with_free_func((GDestroyNotify)identity_unref);
    for (char **path = host->identity_files; *path; path++) {
        Identity *identity = cached(profile, profile->identities, *path, load_identity);
        if (identity->public_key && !g_ptr_array_find(identities, identity, NULL))
            g_ptr_array_add(identities, identity_ref(identity));
    }
    return identities;
}

static const Identity *find_identity(const GPtrArray *identities, GBytes *public_key)
{
    for (guint i = 0; i < identities->len; i++) {
        const Identity *identity = identities->pdata[i];
        if (g_bytes_equal(identity->public_key, public_key))
            return identity;
    }
    return NULL;
}

/* Those that the settings name come first, as a server allows only a few tries. */
GPtrArray *ssh_profile_agent_identities(SshProfile *profile, const SshHost *host)
{
    g_autoptr(GPtrArray) keys = key_agent_list(host->agent_socket);
    if (!keys)
        return NULL;
    g_autoptr(GPtrArray) files = ssh_profile_file_identities(profile, host);
    GPtrArray *identities = g_ptr_array_new_with_free_func((GDestroyNotify)identity_unref);
    for (guint i = 0; i < keys->len; i++) {
        const Identity *named = find_identity(files, keys->pdata[i]);
        if (!key_is_supported(keys->pdata[i]) || (named ? named->private_key != NULL : host->identities_only))
            continue;
        Identity *identity = g_atomic_rc_box_new0(Identity);
        identity->public_key = g_bytes_ref(keys->pdata[i]);
        identity->agent_socket = g_strdup(host->agent_socket);
        g_ptr_array_insert(identities, named ? 0 : -1, identity);
    }
    return identities;
}

void ssh_profile_record_key(const SshHost *host, GBytes *key)
{
    const char *path = host->user_known_hosts[0];
    int fd = path ? open(path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR) : -1;
    if (fd < 0)
        return;
    char last = '\n';
    gboolean unfinished = pread(fd, &last, 1, lseek(fd, 0, SEEK_END) - 1) == 1 && last != '\n';
    g_autofree char *line = known_hosts_line(host->key_name, key, host->hashes_names);
    dprintf(fd, "%s%s", unfinished ? "\n" : "", line);
    close(fd);
}
