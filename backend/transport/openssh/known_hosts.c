#include "backend/transport/openssh/known_hosts.h"

#include "backend/transport/openssh/patterns.h"
#include "backend/transport/openssh/wire.h"

#include <openssl/rand.h>
#include <string.h>

#define HASH_MARK "|1|"
#define BLANKS " \t\r"

enum {
    HASH_SIZE = 20,
};

typedef enum {
    MARKER_NONE,
    MARKER_REVOKED,
    MARKER_AUTHORITY,
} Marker;

typedef struct {
    Marker marker;
    GBytes *key;
    GStrv patterns; /* NULL unless it needs matching */
    GBytes *salt;   /* these two are NULL unless it is hashed */
    GBytes *hash;
} Entry;

struct KnownHosts {
    GPtrArray *entries;  /* Entry, owned */
    GHashTable *by_name; /* name -> array of the entries that list only plain names */
    GPtrArray *others;   /* Entry */
};

static void entry_free(gpointer data)
{
    Entry *entry = data;
    g_bytes_unref(entry->key);
    g_strfreev(entry->patterns);
    g_bytes_unref(entry->salt);
    g_bytes_unref(entry->hash);
    g_free(entry);
}

static void index_names(KnownHosts *file, Entry *entry, const char *names)
{
    g_autofree char *lower = g_ascii_strdown(names, -1);
    g_auto(GStrv) list = g_strsplit(lower, ",", -1);
    if (strpbrk(names, "*?!")) {
        entry->patterns = g_steal_pointer(&list);
        g_ptr_array_add(file->others, entry);
        return;
    }
    for (char **name = list; *name; name++) {
        GPtrArray *entries = g_hash_table_lookup(file->by_name, *name);
        if (!entries)
            g_hash_table_insert(file->by_name, g_strdup(*name), entries = g_ptr_array_new());
        g_ptr_array_add(entries, entry);
    }
}

static void index_hash(KnownHosts *file, Entry *entry, const char *field)
{
    g_auto(GStrv) parts = g_strsplit(field, "|", 2);
    if (g_strv_length(parts) != 2)
        return;
    entry->salt = wire_from_base64(parts[0]);
    entry->hash = wire_from_base64(parts[1]);
    if (entry->salt && entry->hash)
        g_ptr_array_add(file->others, entry);
}

static void parse_line(KnownHosts *file, char *line)
{
    char *rest = NULL;
    const char *hosts = strtok_r(line, BLANKS, &rest);
    if (!hosts || *hosts == '#')
        return;
    Marker marker = g_str_equal(hosts, "@revoked")          ? MARKER_REVOKED
                    : g_str_equal(hosts, "@cert-authority") ? MARKER_AUTHORITY
                                                            : MARKER_NONE;
    if (marker)
        hosts = strtok_r(NULL, BLANKS, &rest);
    const char *type = strtok_r(NULL, BLANKS, &rest);
    const char *encoded = strtok_r(NULL, BLANKS, &rest);
    g_autoptr(GBytes) key = encoded ? wire_from_base64(encoded) : NULL;
    if (!key || !slice_is(key_type(key), g_str_has_prefix(type, "rsa-sha2-") ? "ssh-rsa" : type))
        return;

    Entry *entry = g_new(Entry, 1);
    *entry = (Entry){.marker = marker, .key = g_steal_pointer(&key)};
    g_ptr_array_add(file->entries, entry);
    if (g_str_has_prefix(hosts, HASH_MARK))
        index_hash(file, entry, hosts + strlen(HASH_MARK));
    else
        index_names(file, entry, hosts);
}

KnownHosts *known_hosts_parse(const char *text)
{
    KnownHosts *file = g_new(KnownHosts, 1);
    file->entries = g_ptr_array_new_with_free_func(entry_free);
    file->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    file->others = g_ptr_array_new();
    g_autofree char *copy = g_strdup(text);
    char *rest = NULL;
    for (char *line = strtok_r(copy, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        parse_line(file, line);
    return file;
}

void known_hosts_free(KnownHosts *file)
{
    g_ptr_array_unref(file->others);
    g_hash_table_unref(file->by_name);
    g_ptr_array_unref(file->entries);
    g_free(file);
}

static void hash_name(const char *name, Slice salt, guint8 hash[HASH_SIZE])
{
    g_autoptr(GHmac) hmac = g_hmac_new(G_CHECKSUM_SHA1, salt.bytes, salt.length);
    gsize size = HASH_SIZE;
    g_hmac_update(hmac, (const guchar *)name, -1);
    g_hmac_get_digest(hmac, hash, &size);
}

static gboolean entry_matches(const Entry *entry, const char *name)
{
    if (entry->patterns)
        return patterns_match((const char *const *)entry->patterns, name);
    guint8 hash[HASH_SIZE];
    hash_name(name, slice_of(entry->salt), hash);
    Slice listed = slice_of(entry->hash);
    return listed.length == HASH_SIZE && memcmp(listed.bytes, hash, HASH_SIZE) == 0;
}

static void add_entry(HostKeys *keys, const Entry *entry)
{
    if (entry->marker == MARKER_AUTHORITY)
        keys->has_authority = TRUE;
    else
        g_ptr_array_add(entry->marker == MARKER_REVOKED ? keys->revoked : keys->trusted,
                        g_bytes_ref(entry->key));
}

void known_hosts_find(const KnownHosts *file, const char *name, HostKeys *keys)
{
    const GPtrArray *plain = g_hash_table_lookup(file->by_name, name);
    for (guint i = 0; plain && i < plain->len; i++)
        add_entry(keys, plain->pdata[i]);
    for (guint i = 0; i < file->others->len; i++)
        if (entry_matches(file->others->pdata[i], name))
            add_entry(keys, file->others->pdata[i]);
}

static char *hashed_name(const char *name)
{
    guint8 salt[HASH_SIZE] = {0};
    guint8 hash[HASH_SIZE];
    RAND_bytes(salt, sizeof salt);
    hash_name(name, (Slice){salt, sizeof salt}, hash);
    g_autofree char *salt_text = g_base64_encode(salt, sizeof salt);
    g_autofree char *hash_text = g_base64_encode(hash, sizeof hash);
    return g_strconcat(HASH_MARK, salt_text, "|", hash_text, NULL);
}

char *known_hosts_line(const char *name, GBytes *key, gboolean hashed)
{
    g_autofree char *field = hashed ? hashed_name(name) : g_strdup(name);
    Slice type = key_type(key);
    Slice whole = slice_of(key);
    g_autofree char *encoded = g_base64_encode(whole.bytes, whole.length);
    return g_strdup_printf("%s %.*s %s\n", field, (int)type.length, (const char *)type.bytes, encoded);
}

void host_keys_init(HostKeys *keys)
{
    *keys = (HostKeys){
        .trusted = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
        .revoked = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
    };
}

void host_keys_clear(HostKeys *keys)
{
    g_clear_pointer(&keys->trusted, g_ptr_array_unref);
    g_clear_pointer(&keys->revoked, g_ptr_array_unref);
}

KeyStanding host_keys_judge(const HostKeys *keys, GBytes *key)
{
    if (g_ptr_array_find_with_equal_func(keys->revoked, key, g_bytes_equal, NULL))
        return KEY_REVOKED;
    if (g_ptr_array_find_with_equal_func(keys->trusted, key, g_bytes_equal, NULL))
        return KEY_TRUSTED;
    return keys->trusted->len > 0 ? KEY_CHANGED : KEY_UNKNOWN;
}
