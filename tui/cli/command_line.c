/* From the words typed to a subcommand's exit code. */
#include "rmgr/base/error.h"
#include "tui/cli/flags.h"
#include "tui/cli/output.h"

#include <stdio.h>

static void log_verbosely(G_GNUC_UNUSED const char *domain, G_GNUC_UNUSED GLogLevelFlags level,
                          const char *message, G_GNUC_UNUSED gpointer data)
{
    output_note("%s", message);
}

static gboolean fail_on_command(const char *word, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (const Command *const *command = commands_all(); *command; command++)
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", (*command)->name);
    return fail(error, RANKTOP_ERROR_USAGE, "no command '%s': there are %s", word, names->str);
}

/* Takes the command's name out of `words`. It may stand behind common flags, or be the program's own name. */
static const Command *take_command(GStrv words, GError **error)
{
    g_autofree char *program = g_path_get_basename(words[0]);
    if (strcmp(program, "orte-ps") == 0 || strcmp(program, "padb") == 0)
        return command_find(g_str_has_prefix(program, "orte-") ? "ps" : program);
    char **word = words + 1;
    while (*word && **word == '-')
        word += flags_takes_value(*word) && word[1] ? 2 : 1;
    if (*word && strcmp(*word, "help") == 0) {
        g_free(*word);
        *word = g_strdup("--help");
        return take_command(words, error);
    }
    const Command *command = *word ? command_find(*word) : NULL;
    if (command) {
        g_free(*word);
        memmove(word, word + 1, (g_strv_length(word + 1) + 1) * sizeof *word);
        return command;
    }
    /* No scheduler's ids are plain words. */
    if (*word && **word && strspn(*word, G_CSET_a_2_z) == strlen(*word) && !fail_on_command(*word, error))
        return NULL;
    return commands_all()[0];
}

static int run(GStrv *words, gboolean *json, GError **error)
{
    const Command *command = take_command(*words, error);
    const CommonFlags *flags = command ? flags_parse(command, words, error) : NULL;
    if (!flags)
        return EXIT_USAGE;
    if (flags->help || flags->version) {
        g_autofree char *text = flags->help ? flags_help(command) : g_strdup("ranktop " RANKTOP_VERSION "\n");
        fputs(text, stdout);
        return EXIT_DONE;
    }
    *json = flags->json;
    const guint count = g_strv_length(*words) - 1;
    if (count > command->most_arguments && command->parse == PARSE_ANYWHERE) {
        fail(error, RANKTOP_ERROR_USAGE, "'%s' is one argument too many: use 'ranktop %s %s'",
             (*words)[command->most_arguments + 1], command->name, command->usage);
        return EXIT_USAGE;
    }
    g_autoptr(Settings) settings =
        command->ignores_settings ? settings_new() : settings_load(flags->config, flags->settings, error);
    if (!settings)
        return EXIT_USAGE;
    if (settings->verbose)
        g_log_set_handler(NULL, G_LOG_LEVEL_DEBUG, log_verbosely, NULL);
    return command->run(&(Invocation){settings, flags->json, *words + 1, count}, error);
}

int command_line_run(char **argv)
{
    g_auto(GStrv) words = g_strdupv(argv);
    g_autoptr(GError) error = NULL;
    gboolean json = FALSE;
    const int code = run(&words, &json, &error);
    if (!error)
        return code;
    output_note("%s", error->message);
    if (json)
        output_json_failure(error->message);
    return g_error_matches(error, RANKTOP_ERROR, RANKTOP_ERROR_USAGE) ? EXIT_USAGE : EXIT_FAILED;
}
