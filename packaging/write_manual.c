/* write_manual FOLDER: writes the man pages from the tables that also give --help. */
#include "tui/cli/flags.h"

#include <stdlib.h>

static const char exit_status[] =
    "0 done, 1 failed, 2 wrong usage, 3 partial: some nodes or ranks did not answer.";

static const char settings_files[] =
    "Settings come from the site's file, etc/ranktop.conf under the install's prefix (/etc/ranktop.conf for "
    "/usr), then from $XDG_CONFIG_HOME/ranktop/ranktop.conf, then from flags of the same names. Only the "
    "site's "
    "poll-floor and read-only cannot be overridden.\n\n"
    "A line is 'key = value', and '#' starts a comment.";

/* Appends plain text, whose paragraphs are parted by blank lines. */
static void append_text(GString *page, const char *text)
{
    g_string_append(page, "\\&");
    for (const char *at = text; *at; at++) {
        if (g_str_has_prefix(at, "\n\n")) {
            g_string_append(page, "\n.PP\n\\&");
            at++;
            continue;
        }
        const char *escaped = *at == '\n'   ? "\n.br\n\\&"
                              : *at == '\\' ? "\\e"
                              : *at == '-'  ? "\\-"
                              : *at == '\'' ? "\\(aq"
                                            : NULL;
        g_string_append_len(page, escaped ? escaped : at, escaped ? -1 : 1);
    }
}

static void append_section(GString *page, const char *title, const char *text)
{
    g_string_append_printf(page, ".SH %s\n", title);
    if (text) {
        append_text(page, text);
        g_string_append_c(page, '\n');
    }
}

/* Frees `term`. */
static void append_item(GString *page, char *term, const char *meaning)
{
    g_string_append(page, ".TP\n\\fB");
    append_text(page, term);
    g_string_append(page, "\\fR\n");
    append_text(page, meaning);
    g_string_append_c(page, '\n');
    g_free(term);
}

static void append_flags(GString *page, const char *title, const GOptionEntry *entries)
{
    if (entries)
        append_section(page, title, NULL);
    for (const GOptionEntry *entry = entries; entry && entry->long_name; entry++)
        if (!(entry->flags & G_OPTION_FLAG_HIDDEN))
            append_item(page, flags_spelling(entry), entry->description);
}

static GString *begin_page(const char *name, int section, const char *summary)
{
    GString *page = g_string_new(NULL);
    g_autofree char *title = g_ascii_strup(name, -1);
    g_string_append_printf(page, ".TH %s %d \"\" \"ranktop " RANKTOP_VERSION "\"\n.nh\n.ad l\n", title,
                           section);
    g_string_append_printf(page, ".SH NAME\n%s \\- ", name);
    append_text(page, summary);
    g_string_append_c(page, '\n');
    return page;
}

/* Frees `page`. */
static void save_page(GString *page, const char *folder, const char *name, int section)
{
    g_autofree char *text = g_string_free(page, FALSE);
    g_autofree char *shelf = g_strdup_printf("%s/man%d", folder, section);
    g_autofree char *path = g_strdup_printf("%s/%s.%d", shelf, name, section);
    g_autoptr(GError) error = NULL;
    g_mkdir_with_parents(shelf, 0755);
    if (!g_file_set_contents(path, text, -1, &error))
        g_error("%s", error->message);
}

static void write_overview(const char *folder)
{
    GString *page = begin_page("ranktop", 1, "top for the ranks of parallel jobs");
    append_section(page, "SYNOPSIS", "ranktop [JOB]\nranktop COMMAND [ARGUMENTS]");
    append_section(page, "DESCRIPTION", commands_all()[0]->description);
    append_section(page, "COMMANDS", NULL);
    for (const Command *const *command = commands_all(); *command; command++)
        append_item(page, g_strdup_printf("ranktop-%s(1)", (*command)->name), (*command)->summary);
    append_flags(page, "OPTIONS OF EVERY COMMAND", flags_common());
    append_section(page, "EXIT STATUS", exit_status);
    append_section(
        page, "SEE ALSO",
        "ranktop.conf(5), and the manual in share/doc/ranktop. In the dashboard, ? lists the keys.");
    save_page(page, folder, "ranktop", 1);
}

static void write_command(const char *folder, const Command *command)
{
    g_autofree char *name = g_strconcat("ranktop-", command->name, NULL);
    g_autofree char *synopsis = g_strjoin(" ", "ranktop", command->name, command->usage, NULL);
    GString *page = begin_page(name, 1, command->summary);
    append_section(page, "SYNOPSIS", synopsis);
    append_section(page, "DESCRIPTION", command->description ? command->description : command->summary);
    append_flags(page, "OPTIONS", command->options);
    append_section(page, "SEE ALSO", "ranktop(1), for JOB and the options of every command.");
    save_page(page, folder, name, 1);
}

static void write_settings(const char *folder)
{
    GString *page = begin_page("ranktop.conf", 5, "the settings of ranktop");
    append_section(page, "DESCRIPTION", settings_files);
    append_section(page, "SETTINGS", NULL);
    for (const Setting *setting = settings_table(); setting->key; setting++) {
        g_autofree char *word = g_strconcat("--", setting->key, NULL);
        const GOptionEntry *flag = flags_find(flags_common(), word);
        const char *value = flag->arg_description ? flag->arg_description : "true|false";
        append_item(page, g_strconcat(setting->key, " = ", value, NULL), flag->description);
    }
    append_section(page, "SEE ALSO", "ranktop(1)");
    save_page(page, folder, "ranktop.conf", 5);
}

int main(int argc, char **argv)
{
    g_return_val_if_fail(argc == 2, EXIT_FAILURE);
    write_overview(argv[1]);
    write_settings(argv[1]);
    for (const Command *const *command = commands_all(); *command; command++)
        write_command(argv[1], *command);
    return EXIT_SUCCESS;
}
