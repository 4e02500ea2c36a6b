/* Host files as Open MPI, hydra, PBS and LSF write them, and as people type them. */
#include "rmgr/base/error.h"
#include "rmgr/base/hostlist.h"
#include "rmgr/base/listing.h"
#include "rmgr/base/rankset.h"
#include "rmgr/base/text.h"

typedef struct {
    GArray *nodes;      /* NodeInfo */
    GHashTable *places; /* host_key -> its index in `nodes`, plus 1 */
    GPtrArray *named;   /* the hosts just read, whose slots may still follow; or NULL */
    guint slots;        /* for each of them; 0 until given */
    guint max_slots;    /* likewise */
    guint64 mentions;
} Reader;

static void add_slots(Reader *reader, const char *name)
{
    g_autofree char *key = host_key(name);
    const gboolean is_new = !g_hash_table_contains(reader->places, key);
    if (is_new) {
        const NodeInfo node = {.name = g_strdup(name)};
        g_array_append_val(reader->nodes, node);
        g_hash_table_insert(reader->places, g_strdup(key), GUINT_TO_POINTER(reader->nodes->len));
    }
    const guint place = GPOINTER_TO_UINT(g_hash_table_lookup(reader->places, key));
    NodeInfo *node = &g_array_index(reader->nodes, NodeInfo, place - 1);
    node->slots = MIN(node->slots + (reader->slots ? reader->slots : MAX(reader->max_slots, 1)), RANK_LIMIT);
    const gboolean limited = reader->max_slots && (is_new || node->max_slots);
    node->max_slots = limited ? MIN(node->max_slots + reader->max_slots, RANK_LIMIT) : 0;
}

static void add_named(Reader *reader)
{
    for (guint i = 0; reader->named && i < reader->named->len; i++)
        add_slots(reader, reader->named->pdata[i]);
    g_clear_pointer(&reader->named, g_ptr_array_unref);
    reader->slots = reader->max_slots = 0;
}

static gboolean read_slots(Reader *reader, guint *count, const char *typed, GError **error)
{
    guint64 slots = 0;
    if (!reader->named)
        return fail(error, RANKTOP_ERROR_USAGE, "a host name must come before its slots");
    if (!g_ascii_string_to_unsigned(typed, 10, 1, RANK_LIMIT, &slots, NULL))
        return fail(error, RANKTOP_ERROR_USAGE, "'%.40s' is not a number of slots from 1 to %d", typed,
                    RANK_LIMIT);
    if (*count && *count != slots)
        return fail(error, RANKTOP_ERROR_USAGE, "the slots are given twice, as %u and %s", *count, typed);
    *count = (guint)slots;
    return !reader->max_slots || reader->slots <= reader->max_slots ||
           fail(error, RANKTOP_ERROR_USAGE, "%u slots are more than max_slots=%u: lower them, or raise that",
                reader->slots, reader->max_slots);
}

static gboolean is_among(const char *key, const char *const *keys)
{
    g_autofree char *lower = g_ascii_strdown(key, -1);
    return g_strv_contains(keys, lower);
}

static gboolean read_option(Reader *reader, const char *key, const char *value, GError **error)
{
    static const char *const counts[] = {"slots", "cpu", "count", NULL};
    static const char *const limits[] = {"max_slots", "max-slots", "slots_max", "slots-max", NULL};
    static const char *const for_launchers[] = {"ifhn", "binding", "user", "username", "port", NULL};
    if (is_among(key, counts))
        return read_slots(reader, &reader->slots, value, error);
    if (is_among(key, limits))
        return read_slots(reader, &reader->max_slots, value, error);
    return is_among(key, for_launchers) ||
           fail(error, RANKTOP_ERROR_USAGE, "'%.40s' is not a host option: write HOST slots=N", key);
}

static gboolean read_hosts(Reader *reader, const char *word, GError **error)
{
    /* The account is for the launcher; ranktop's own logins follow ssh_config. */
    const char *at = strchr(word, '@');
    add_named(reader);
    reader->named = hostlist_expand(at && at > word ? at + 1 : word, error);
    if (!reader->named)
        return FALSE;
    reader->mentions += reader->named->len;
    return reader->mentions <= RANK_LIMIT ||
           fail(error, RANKTOP_ERROR_USAGE, "hosts are named more than %d times", RANK_LIMIT);
}

/* A word is "HOST:SLOTS:KEY=VALUE", or some of those parts. A value may hold colons. */
static gboolean read_word(Reader *reader, char *word, GError **error)
{
    char *equals = strchr(word, '=');
    if (equals) {
        *equals = '\0';
        char *colon = strrchr(word, ':');
        if (colon)
            *colon = '\0';
        return (!colon || !*word || read_word(reader, word, error)) &&
               read_option(reader, colon ? colon + 1 : word, equals + 1, error);
    }
    char *colon = g_hostname_is_ip_address(word) ? NULL : strchr(word, ':');
    if (!colon)
        return reader->named && !word[strspn(word, G_CSET_DIGITS)]
                   ? read_slots(reader, &reader->slots, word, error)
                   : read_hosts(reader, word, error);
    *colon = '\0';
    return (colon == word || read_hosts(reader, word, error)) &&
           read_slots(reader, &reader->slots, colon + 1, error);
}

/* Takes the next word of a line into `word`. Blanks in brackets, around '=' and after ':' do not end it,
 * nor does a comma in "binding=user:0,1". */
static gboolean next_word(const char **at, GString *word)
{
    gboolean in_bracket = FALSE;
    gboolean in_value = FALSE;
    g_string_truncate(word, 0);
    for (*at += strspn(*at, " \t,"); !strchr("#\r\n", **at);) {
        const gsize blanks = strspn(*at, " \t");
        const gboolean joined = blanks && ((*at)[blanks] == '=' || strchr("=:", word->str[word->len - 1]));
        in_value |= **at == '=' && word->len >= strlen("binding") &&
                    g_ascii_strcasecmp(word->str + word->len - strlen("binding"), "binding") == 0;
        if (!in_bracket && !joined && (blanks || (**at == ',' && !in_value)))
            break;
        in_bracket = **at == '[' || (in_bracket && **at != ']');
        g_string_append_len(word, *at, blanks && !in_bracket ? 0 : 1);
        *at += MAX(blanks, 1);
    }
    return word->len > 0;
}

static gboolean read_lines(Reader *reader, const char *at, const char *origin, GError **error)
{
    g_autoptr(GString) word = g_string_new(NULL);
    for (guint line = 1; *at; line++) {
        while (next_word(&at, word)) {
            if (!read_word(reader, word->str, error)) {
                g_prefix_error(error, "%s:%u: ", origin, line);
                return FALSE;
            }
        }
        add_named(reader);
        at += strcspn(at, "\r\n");
        at += *at == '\r';
        at += *at == '\n';
    }
    return reader->nodes->len || fail(error, RANKTOP_ERROR_USAGE, "%s names no host", origin);
}

GArray *hostfile_parse(const char *text, const char *origin, GError **error)
{
    if (g_str_has_prefix(text, "\xff\xfe") || g_str_has_prefix(text, "\xfe\xff")) {
        fail(error, RANKTOP_ERROR_USAGE, "%s is UTF-16: save it as UTF-8", origin);
        return NULL;
    }
    g_autofree char *plain = text_plain_spaces(text);
    g_autoptr(GArray) nodes = node_infos_new();
    g_autoptr(GHashTable) places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Reader reader = {.nodes = nodes, .places = places};
    const gboolean valid = read_lines(&reader, plain, origin, error);
    g_clear_pointer(&reader.named, g_ptr_array_unref);
    return valid ? g_steal_pointer(&nodes) : NULL;
}
