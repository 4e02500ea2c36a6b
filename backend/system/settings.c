#include "backend/system/settings.h"

#include "backend/system/install.h"
#include "backend/system/typed_file.h"
#include "rmgr/base/error.h"
#include "rmgr/base/text.h"
#include "rmgr/launchers/launcher.h"
#include "rmgr/schedulers/scheduler.h"

enum {
    FILE_LIMIT = 1 << 20,
};

static gboolean check_rmgr(gconstpointer member, GError **error)
{
    const char *name = *(char *const *)member;
    g_autoptr(GString) choices = g_string_new(NULL);
    gboolean known = !name || scheduler_find(name);
    for (const Scheduler *const *scheduler = schedulers_all(); *scheduler; scheduler++)
        g_string_append_printf(choices, ", %s", (*scheduler)->name);
    for (const char *const *launcher = launcher_names(); name && *launcher; launcher++) {
        known |= g_ascii_strcasecmp(*launcher, name) == 0;
        if (!scheduler_find(*launcher))
            g_string_append_printf(choices, ", %s", *launcher);
    }
    return known ||
           fail(error, RANKTOP_ERROR_USAGE, "no resource manager '%s': there are %s", name, choices->str + 2);
}

static gboolean check_above_zero(gconstpointer member, GError **error)
{
    return *(const double *)member > 0 || fail(error, RANKTOP_ERROR_USAGE, "give a time above 0");
}

#define AT(member) G_STRUCT_OFFSET(Settings, member)
static const Setting table[] = {
    {"rmgr", SETTING_TEXT, AT(rmgr), NULL, NULL, "Use only this resource manager", check_rmgr},
    {"user", SETTING_TEXT, AT(user), NULL, NULL, "Show this user's jobs"},
    {"all-users", SETTING_SWITCH, AT(all_users), NULL, NULL, "Show everyone's jobs"},
    {"hosts", SETTING_TEXT, AT(hosts), NULL, NULL, "The nodes to use where there is no scheduler"},
    {"hostfile", SETTING_TEXT, AT(hostfile), NULL, NULL, "The same, from a file"},
    {"local-fd-name", SETTING_TEXT, AT(held_file), NULL, NULL, "For --rmgr local-fd: the file held open"},
    {"transport", SETTING_TEXT, AT(transport), "auto", "auto|libssh2|ssh|srun", "How to reach nodes"},
    {"agent", SETTING_TEXT, AT(agent), NULL, NULL, "The path of ranktop-agent on the nodes"},
    {"timeout", SETTING_SECONDS, AT(timeout), "10", NULL, "How long to wait for a node or a scheduler",
     check_above_zero},
    {"poll-floor", SETTING_SECONDS, AT(poll_floor), "1", NULL, "The least time between scheduler queries"},
    {"interval", SETTING_SECONDS, AT(interval), "1", NULL, "The mean time between looks at a job",
     check_above_zero},
    {"window", SETTING_SECONDS, AT(window), "3", NULL, "How long a job must be still to be called hung",
     check_above_zero},
    {"hung-for", SETTING_SECONDS, AT(hung_for), "30", NULL,
     "How old a hang must be to act on it unconfirmed"},
    {"grace", SETTING_SECONDS, AT(grace), "3", NULL, "The time between TERM and KILL"},
    {"report-dir", SETTING_TEXT, AT(report_dir), NULL, NULL, "Where hang reports go, if not here"},
    {"no-confirm", SETTING_SWITCH, AT(no_confirm), NULL, NULL, "Let K kill hung ranks without asking"},
    {"read-only", SETTING_SWITCH, AT(read_only), NULL, NULL, "Never signal, cancel, launch or submit a job"},
    {"no-replica", SETTING_SWITCH, AT(no_replica), NULL, NULL, "Never ask a copy of a rank for MPI's state"},
    {"nccl-status", SETTING_SWITCH, AT(nccl_status), "yes", NULL, "Ask NCCL about a job that waits for GPUs"},
    {"verbose", SETTING_SWITCH, AT(verbose), NULL, NULL, "Tell on stderr what is being done"},
    {0},
};

const Setting *settings_table(void)
{
    return table;
}

static gboolean is_one_of(const char *word, const char *choices)
{
    g_auto(GStrv) all = g_strsplit(choices, "|", -1);
    return g_strv_contains((const char *const *)all, word);
}

static gboolean set_text(char **text, const Setting *setting, const char *value, GError **error)
{
    g_autofree char *chosen = setting->choices ? g_ascii_strdown(value, -1) : g_strdup(value);
    if (setting->choices && !is_one_of(chosen, setting->choices))
        return fail(error, RANKTOP_ERROR_USAGE, "'%s' is not one of %s", value, setting->choices);
    g_clear_pointer(text, g_free);
    if (g_str_has_prefix(chosen, "~/"))
        *text = g_build_filename(g_get_home_dir(), chosen + 2, NULL);
    else if (*chosen)
        *text = g_steal_pointer(&chosen);
    return TRUE;
}

static gboolean set_switch(gboolean *on, const char *value, GError **error)
{
    g_autofree char *word = g_ascii_strdown(value, -1);
    *on = is_one_of(word, "true|yes|on|1");
    return *on || is_one_of(word, "false|no|off|0") ||
           fail(error, RANKTOP_ERROR_USAGE, "'%s' is neither true nor false", value);
}

static gboolean set_value(Settings *settings, const Setting *setting, const char *typed, GError **error)
{
    gpointer member = G_STRUCT_MEMBER_P(settings, setting->offset);
    g_autofree char *value = g_strstrip(g_strdup(typed));
    gboolean valid = FALSE;
    if (setting->type == SETTING_TEXT)
        valid = set_text(member, setting, value, error);
    else if (setting->type == SETTING_SECONDS)
        valid = text_parse_duration(value, member, error);
    else
        valid = set_switch(member, value, error);
    valid = valid && (!setting->check || setting->check(member, error));
    if (!valid)
        g_prefix_error(error, "%s: ", setting->key);
    return valid;
}

static gboolean set_by_key(Settings *settings, const char *typed_key, const char *value, GError **error)
{
    g_autofree char *key = g_strdelimit(g_strstrip(g_ascii_strdown(typed_key, -1)), "_ ", '-');
    g_autoptr(GString) keys = g_string_new(NULL);
    for (const Setting *setting = table; setting->key; setting++) {
        if (strcmp(setting->key, key + strspn(key, "-")) == 0)
            return set_value(settings, setting, value, error);
        g_string_append_printf(keys, "%s%s", keys->len ? ", " : "", setting->key);
    }
    return fail(error, RANKTOP_ERROR_USAGE, "no setting '%.40s': there are %s", key, keys->str);
}

Settings *settings_new(void)
{
    Settings *settings = g_new0(Settings, 1);
    for (const Setting *setting = table; setting->key; setting++)
        if (setting->fallback)
            set_value(settings, setting, setting->fallback, NULL);
    return settings;
}

void settings_free(Settings *settings)
{
    for (const Setting *setting = table; settings && setting->key; setting++)
        if (setting->type == SETTING_TEXT)
            g_free(G_STRUCT_MEMBER(char *, settings, setting->offset));
    g_free(settings);
}

/* GKeyFile would need a group, and keeps a trailing comment in the value. */
static gboolean apply_line(Settings *settings, const char *line, GError **error)
{
    static const char pattern[] =
        "^\\s*(?:\\[[^]]*\\]|([^=:#;\\s][^=:#]*?)\\s*[=:]\\s*(?|\"([^\"]*)\"|'([^']*)'|(.*?)))?"
        "\\s*(?:(?<!\\S)[#;].*)?$";
    g_autoptr(GRegex) shape = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(shape, line, 0, &match))
        return fail(error, RANKTOP_ERROR_USAGE, "'%.40s' is not of the form 'key = value'", line);
    g_autofree char *key = g_match_info_fetch(match, 1);
    g_autofree char *value = g_match_info_fetch(match, 2);
    return !key || !*key || set_by_key(settings, key, value ? value : "", error);
}

gboolean settings_apply_text(Settings *settings, const char *text, const char *origin, GError **error)
{
    g_auto(GStrv) lines = text_lines(text);
    for (guint i = 0; lines[i]; i++) {
        if (!apply_line(settings, lines[i], error)) {
            g_prefix_error(error, "%s, line %u: ", origin, i + 1);
            return FALSE;
        }
    }
    return TRUE;
}

static gboolean apply_file(Settings *settings, const char *path, gboolean required, GError **error)
{
    if (!required && !g_file_test(path, G_FILE_TEST_EXISTS))
        return TRUE;
    g_autofree char *text = typed_file_read(path, FILE_LIMIT, error);
    return text && settings_apply_text(settings, text, path, error);
}

Settings *settings_load(const char *user_file, GHashTable *flags, GError **error)
{
    g_autoptr(Settings) settings = settings_new();
    g_autofree char *site_file = install_path("etc/ranktop.conf");
    if (strcmp(site_file, "/usr/etc/ranktop.conf") == 0)
        memmove(site_file, site_file + strlen("/usr"), sizeof "/etc/ranktop.conf");
    const double default_floor = settings->poll_floor;
    settings->poll_floor = 0;
    if (!apply_file(settings, site_file, FALSE, error))
        return NULL;
    const Settings site = *settings;
    settings->poll_floor = site.poll_floor > 0 ? site.poll_floor : default_floor;

    g_autofree char *usual_file = g_build_filename(g_get_user_config_dir(), "ranktop", "ranktop.conf", NULL);
    if (!apply_file(settings, user_file ? user_file : usual_file, user_file != NULL, error))
        return NULL;
    for (const Setting *setting = table; flags && setting->key; setting++) {
        const char *value = g_hash_table_lookup(flags, setting->key);
        if (value && !set_value(settings, setting, value, error)) {
            g_prefix_error(error, "--");
            return NULL;
        }
    }
    settings->poll_floor = MAX(settings->poll_floor, site.poll_floor);
    settings->read_only |= site.read_only;
    settings->read_only_cause =
        site.read_only ? "the site has made ranktop read-only"
        : flags && g_hash_table_contains(flags, "read-only")
            ? "--read-only was given"
            : "your settings file makes ranktop read-only (--read-only=no overrides it)";
    settings->no_replica |= site.no_replica;
    return g_steal_pointer(&settings);
}
