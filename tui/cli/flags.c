#include "tui/cli/flags.h"

#include "rmgr/base/error.h"

static CommonFlags common;

static const struct {
    const char *key;
    char letter;
    const char *value;
} spellings[] = {
    {"user", 'u', "USER"},   {"verbose", 'v', NULL}, {"rmgr", 0, "NAME"},      {"hosts", 0, "LIST"},
    {"hostfile", 0, "FILE"}, {"agent", 0, "PATH"},   {"report-dir", 0, "DIR"}, {"transport", 0, "WAY"},
};

static gboolean is_spelt(const GOptionEntry *entry, const char *word)
{
    if (g_str_has_prefix(word, "--"))
        return strcmp(word + 2, entry->long_name) == 0;
    return entry->short_name && word[0] == '-' && word[1] == entry->short_name && !word[2];
}

const GOptionEntry *flags_find(const GOptionEntry *entries, const char *word)
{
    for (const GOptionEntry *entry = entries; entry && entry->long_name; entry++)
        if (is_spelt(entry, word))
            return entry;
    return NULL;
}

char *flags_spelling(const GOptionEntry *entry)
{
    g_autofree char *letter = entry->short_name ? g_strdup_printf("-%c, ", entry->short_name) : g_strdup("");
    return g_strjoin(NULL, letter, "--", entry->long_name, entry->arg_description ? " " : NULL,
                     entry->arg_description, NULL);
}

static gboolean take_setting(const char *word, const char *value, G_GNUC_UNUSED gpointer data,
                             G_GNUC_UNUSED GError **error)
{
    g_hash_table_insert(common.settings, (gpointer)flags_find(flags_common(), word)->long_name,
                        g_strdup(value ? value : "true"));
    return TRUE;
}

static GOptionEntry setting_entry(const Setting *setting)
{
    GOptionEntry entry = {.long_name = setting->key,
                          .flags =
                              setting->type == SETTING_SWITCH ? G_OPTION_FLAG_NO_ARG : G_OPTION_FLAG_FILENAME,
                          .arg = G_OPTION_ARG_CALLBACK,
                          .arg_data = (gpointer)take_setting};
    entry.arg_description = setting->type == SETTING_SWITCH    ? NULL
                            : setting->type == SETTING_SECONDS ? "TIME"
                                                               : "TEXT";
    for (gsize i = 0; i < G_N_ELEMENTS(spellings); i++) {
        if (strcmp(spellings[i].key, setting->key) == 0) {
            entry.short_name = spellings[i].letter;
            entry.arg_description = spellings[i].value;
        }
    }
    const char *aside = setting->choices ? setting->choices : setting->fallback;
    entry.description = aside ? g_strdup_printf("%s (%s%s)", setting->help, aside,
                                                setting->type == SETTING_SECONDS ? "s" : "")
                              : setting->help;
    return entry;
}

const GOptionEntry *flags_common(void)
{
    static const GOptionEntry plain[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &common.json, "Print JSON", NULL},
        {"config", 0, 0, G_OPTION_ARG_FILENAME, &common.config, "Read settings from this file", "FILE"},
        {"help", 'h', 0, G_OPTION_ARG_NONE, &common.help, "Show help", NULL},
        {"version", 0, 0, G_OPTION_ARG_NONE, &common.version, "Show the version", NULL},
    };
    static GArray *entries;
    if (!entries) {
        entries =
            g_array_append_vals(g_array_new(TRUE, TRUE, sizeof(GOptionEntry)), plain, G_N_ELEMENTS(plain));
        for (const Setting *setting = settings_table(); setting->key; setting++) {
            const GOptionEntry entry = setting_entry(setting);
            g_array_append_val(entries, entry);
        }
    }
    return (const GOptionEntry *)(gconstpointer)entries->data;
}

gboolean flags_takes_value(const char *word)
{
    const GOptionEntry *entry = flags_find(flags_common(), word);
    return entry && entry->arg_description;
}

static void explain(const Command *command, const GError *cause, GError **error)
{
    g_autoptr(GString) choices = g_string_new(NULL);
    for (const GOptionEntry *entry = command->options; entry && entry->long_name; entry++)
        if (!(entry->flags & G_OPTION_FLAG_HIDDEN))
            g_string_append_printf(choices, "--%s, ", entry->long_name);
    g_autofree char *message = g_str_to_ascii(cause->message, "C");
    message[0] = g_ascii_tolower(message[0]);
    fail(error, RANKTOP_ERROR_USAGE,
         "%s: '%s' takes %s--json, --user, --timeout and the others in 'ranktop %s --help'", message,
         command->name, choices->str, command->name);
}

static const GOptionEntry *find_any(const Command *command, const char *name)
{
    const GOptionEntry *own = flags_find(command->options, name);
    return own ? own : flags_find(flags_common(), name);
}

/* GLib ignores the value of a switch, so that --yes=no would mean yes. */
static gboolean check_switch(const GOptionEntry *entry, const char *value, GHashTable *switches,
                             GError **error)
{
    if (entry->arg == G_OPTION_ARG_CALLBACK)
        g_hash_table_insert(switches, (gpointer)entry->long_name, g_strdup(value ? value : "true"));
    return !value || entry->arg == G_OPTION_ARG_CALLBACK ||
           fail(error, RANKTOP_ERROR_USAGE, "--%s takes no value: give it alone, or leave it out",
                entry->long_name);
}

/* Mends or refuses what GLib's parser would misread. `switches` gets the values of settings that are
 * switches. */
static gboolean vet_flags(const Command *command, GStrv words, GHashTable *switches, GError **error)
{
    g_autoptr(GHashTable) given = g_hash_table_new(NULL, NULL);
    for (char **word = words + 1; *word && strcmp(*word, "--") != 0; word++) {
        if (**word != '-' && command->parse == PARSE_UNTIL_WORD)
            break;
        char *doubled = g_strconcat("-", *word, NULL); /* as in mpirun's -np */
        const gboolean lacks_dash = **word == '-' && find_any(command, doubled);
        g_free(lacks_dash ? *word : doubled);
        *word = lacks_dash ? doubled : *word;
        const char *equals = strchr(*word, '=');
        g_autofree char *name = g_strndup(*word, strcspn(*word, "="));
        const GOptionEntry *entry = find_any(command, name);
        if (!entry)
            continue;
        if (!entry->arg_description && !check_switch(entry, equals ? equals + 1 : NULL, switches, error))
            return FALSE;
        if (entry->arg == G_OPTION_ARG_FILENAME && !g_hash_table_add(given, (gpointer)entry))
            return fail(error, RANKTOP_ERROR_USAGE, "give %s only once (%s)", name, entry->description);
        word += entry->arg_description && !equals && word[1];
    }
    return TRUE;
}

static gboolean take_switch(gpointer key, gpointer value, G_GNUC_UNUSED gpointer data)
{
    g_hash_table_insert(common.settings, key, value);
    return TRUE;
}

const CommonFlags *flags_parse(const Command *command, GStrv *words, GError **error)
{
    g_free(common.config);
    g_clear_pointer(&common.settings, g_hash_table_unref);
    common = (CommonFlags){.settings = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free)};
    if (command->parse == PARSE_NOTHING)
        return &common;

    g_autoptr(GHashTable) switches = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    if (!vet_flags(command, *words, switches, error))
        return NULL;
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_help_enabled(context, FALSE);
    g_option_context_set_strict_posix(context, command->parse == PARSE_UNTIL_WORD);
    if (command->options)
        g_option_context_add_main_entries(context, command->options, NULL);
    g_option_context_add_main_entries(context, flags_common(), NULL);
    /* The parser drops words without freeing them, so it gets a shallow copy. */
    int count = (int)g_strv_length(*words);
    g_autofree char **rest = g_memdup2(*words, ((gsize)count + 1) * sizeof *rest);
    g_autoptr(GError) cause = NULL;
    if (!g_option_context_parse(context, &count, &rest, &cause)) {
        explain(command, cause, error);
        return NULL;
    }
    g_hash_table_foreach_steal(switches, take_switch, NULL);
    rest[count] = NULL;
    if (count > 1 && strcmp(rest[1], "--") == 0)
        memmove(rest + 1, rest + 2, (gsize)(count - 1) * sizeof *rest);
    GStrv kept = g_strdupv(rest);
    g_strfreev(*words);
    *words = kept;
    return &common;
}
