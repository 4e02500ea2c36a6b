#include "tui/cli/padb/config.h"

#include "backend/system/typed_file.h"
#include "rmgr/base/error.h"
#include "rmgr/base/text.h"
#include "tui/cli/output.h"

enum {
    FILE_LIMIT = 1 << 20,
};

typedef enum {
    KIND_TEXT,
    KIND_SECONDS,
    KIND_COUNT,
    KIND_SWITCH,
    KIND_NEEDLESS,
} Kind;

typedef struct {
    const char *key;
    Kind kind;
    gsize offset;
} Key;

#define AT(member) G_STRUCT_OFFSET(PadbOptions, member)
static const Key keys[] = {
    {"interval", KIND_SECONDS, AT(interval)},
    {"watch-limit", KIND_COUNT, AT(watch_limit)},
    {"watch-clears-screen", KIND_SWITCH, AT(clears_screen)},
    {"proc-show-header", KIND_SWITCH, AT(shows_header)},
    {"slurm-job-step", KIND_TEXT, AT(step)},
    {"stack-strip-below", KIND_TEXT, AT(strip_below)},
    {"stack-strip-above", KIND_TEXT, AT(strip_above)},
    {"stack-shows-locals", KIND_SWITCH, AT(shows_locals)},
    {"stack-shows-params", KIND_SWITCH, AT(shows_params)},
    {"check-signon", KIND_NEEDLESS},
    {"gdb-retry-count", KIND_NEEDLESS},
    {"prun-timeout", KIND_NEEDLESS},
    {"prun-exittimeout", KIND_NEEDLESS},
    {"launch-mode", KIND_NEEDLESS},
    {"scripts", KIND_NEEDLESS},
};

static gboolean read_switch(const char *value, gboolean *on, GError **error)
{
    static const char *const yes[] = {"1", "yes", "on", "true", "enabled", NULL};
    static const char *const no[] = {"0", "no", "off", "false", "disabled", NULL};
    g_autofree char *word = g_ascii_strdown(value, -1);
    *on = g_strv_contains(yes, word);
    return *on || g_strv_contains(no, word) || fail(error, RANKTOP_ERROR_USAGE, "'%s' is not 1 or 0", value);
}

static gboolean set_key(PadbOptions *options, const Key *key, const char *value, GError **error)
{
    gpointer member = G_STRUCT_MEMBER_P(options, key->offset);
    gint64 count = 0;
    switch (key->kind) {
    case KIND_TEXT:
        g_free(*(char **)member);
        *(char **)member = g_strdup(value);
        return TRUE;
    case KIND_SECONDS:
        return text_parse_duration(value, member, error);
    case KIND_COUNT:
        if (!g_ascii_string_to_signed(value, 10, -1, G_MAXINT, &count, NULL))
            return fail(error, RANKTOP_ERROR_USAGE, "'%s' is not a count", value);
        *(guint *)member = (guint)MAX(count, 0);
        return TRUE;
    case KIND_SWITCH:
        return read_switch(value, member, error);
    default:
        return TRUE;
    }
}

/* RANKTOP_ERROR_GONE marks an option that has no equivalent. */
static gboolean apply(PadbOptions *options, GHashTable *flags, const char *name, const char *value,
                      GError **error)
{
    for (gsize i = 0; i < G_N_ELEMENTS(keys); i++)
        if (g_str_equal(name, keys[i].key))
            return set_key(options, &keys[i], value, error);
    for (const Setting *setting = settings_table(); setting->key; setting++) {
        if (g_str_equal(name, setting->key)) {
            const gboolean automatic = g_str_equal(name, "rmgr") && g_ascii_strcasecmp(value, "auto") == 0;
            g_hash_table_insert(flags, g_strdup(name), g_strdup(automatic ? "" : value));
            return TRUE;
        }
    }
    return fail(error, RANKTOP_ERROR_GONE,
                "ranktop has no such option; 'ranktop padb --help' lists those it has");
}

static char *unquoted(char *value)
{
    const gsize length = strlen(g_strstrip(value));
    if (length < 2 || !strchr("\"'", *value) || value[length - 1] != *value)
        return value;
    value[length - 1] = '\0';
    return value + 1;
}

static gboolean assign(PadbOptions *options, GHashTable *flags, const char *assignment, GError **error)
{
    const char *equals = strchr(assignment, '=');
    if (!equals)
        return fail(error, RANKTOP_ERROR_USAGE, "'%s' is not of the form option=value", assignment);
    g_autofree char *name =
        g_strdelimit(g_strstrip(g_ascii_strdown(assignment, equals - assignment)), "_", '-');
    g_autofree char *value = g_strdup(equals + 1);
    if (apply(options, flags, name, unquoted(value), error))
        return TRUE;
    g_prefix_error(error, "%s: ", name);
    return FALSE;
}

gboolean padb_config_assign(PadbOptions *options, GHashTable *flags, const char *assignment, GError **error)
{
    g_autoptr(GError) cause = NULL;
    return assign(options, flags, assignment, &cause) ||
           fail(error, RANKTOP_ERROR_USAGE, "-O %s", cause->message);
}

/* A site's old file must not stop everyone's commands over an option that they never typed. */
static gboolean assign_standing(PadbOptions *options, GHashTable *flags, const char *assignment,
                                const char *place, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (assign(options, flags, assignment, &cause))
        return TRUE;
    if (cause->code != RANKTOP_ERROR_GONE)
        return fail(error, RANKTOP_ERROR_USAGE, "%s: %s", place, cause->message);
    output_note("%s: ignoring %s", place, cause->message);
    return TRUE;
}

gboolean padb_config_apply_text(PadbOptions *options, GHashTable *flags, const char *text, const char *origin,
                                GError **error)
{
    g_autofree char *plain = text_plain_spaces(text);
    g_auto(GStrv) lines = text_lines(plain);
    for (guint i = 0; lines[i]; i++) {
        g_autofree char *place = g_strdup_printf("%s:%u", origin, i + 1);
        lines[i][strcspn(lines[i], "#")] = '\0';
        if (*g_strstrip(lines[i]) && !assign_standing(options, flags, lines[i], place, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean apply_file(PadbOptions *options, GHashTable *flags, const char *path, gboolean needed,
                           GError **error)
{
    if (!needed && !g_file_test(path, G_FILE_TEST_EXISTS))
        return TRUE;
    g_autofree char *text = typed_file_read(path, FILE_LIMIT, error);
    return text && padb_config_apply_text(options, flags, text, path, error);
}

gboolean padb_config_load(PadbOptions *options, GHashTable *flags, const char *site_file, gboolean no_rc,
                          GError **error)
{
    g_autofree char *user_file = g_build_filename(g_get_home_dir(), ".padbrc", NULL);
    if (!apply_file(options, flags, site_file ? site_file : "/etc/padb.conf", site_file != NULL, error) ||
        (!no_rc && !apply_file(options, flags, user_file, FALSE, error)))
        return FALSE;
    g_auto(GStrv) environment = g_get_environ();
    for (GStrv entry = environment; *entry; entry++)
        if (g_str_has_prefix(*entry, "PADB_") &&
            !assign_standing(options, flags, *entry + strlen("PADB_"), "the environment", error))
            return FALSE;
    return TRUE;
}
