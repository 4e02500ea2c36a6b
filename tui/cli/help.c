/* The text of --help. */
#include "tui/cli/flags.h"

enum {
    HELP_WIDTH = 80,
    FLAG_WIDTH = 26,
};

/* Appends `text` in lines that fit, those after the first indented. */
static void append_wrapped(GString *out, const char *text, int indent)
{
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    gsize column = (gsize)indent;
    for (char **word = words; *word; word++) {
        if (word != words && column + 1 + strcspn(*word, "\n") > HELP_WIDTH) {
            g_string_append_printf(out, "\n%*s", indent, "");
            column = (gsize)indent;
        } else if (word != words) {
            g_string_append_c(out, ' ');
            column++;
        }
        g_string_append(out, *word);
        column = strrchr(*word, '\n') ? strlen(strrchr(*word, '\n') + 1) : column + strlen(*word);
    }
    g_string_append_c(out, '\n');
}

static void append_flags(GString *out, const char *title, const GOptionEntry *entries)
{
    g_string_append_printf(out, "\n%s:\n", title);
    for (const GOptionEntry *entry = entries; entry->long_name; entry++) {
        if (entry->flags & G_OPTION_FLAG_HIDDEN)
            continue;
        g_autofree char *spelling = flags_spelling(entry);
        g_autofree char *flag = g_strconcat("  ", spelling, NULL);
        if (strlen(flag) < FLAG_WIDTH)
            g_string_append_printf(out, "%-*s", FLAG_WIDTH, flag);
        else
            g_string_append_printf(out, "%s\n%*s", flag, FLAG_WIDTH, "");
        append_wrapped(out, entry->description, FLAG_WIDTH);
    }
}

char *flags_help(const Command *command)
{
    enum {
        NAME_WIDTH = 12
    };
    const gboolean overview = command == commands_all()[0];
    GString *out = g_string_new("Usage: ranktop ");
    g_autofree char *usage = overview ? g_strdup("[JOB] | COMMAND [ARGUMENTS]")
                                      : g_strconcat(command->name, " ", command->usage, NULL);
    append_wrapped(out, usage, (int)out->len);
    g_string_append_c(out, '\n');
    append_wrapped(out, command->description ? command->description : command->summary, 0);
    if (overview)
        g_string_append(out, "\nCommands (each has its own --help):\n");
    for (const Command *const *each = commands_all(); overview && *each; each++) {
        g_string_append_printf(out, "  %-*s", NAME_WIDTH - 2, (*each)->name);
        append_wrapped(out, (*each)->summary, NAME_WIDTH);
    }
    if (command->options)
        append_flags(out, "Options", command->options);
    append_flags(out, "Options of every command", flags_common());
    return g_string_free(out, FALSE);
}
