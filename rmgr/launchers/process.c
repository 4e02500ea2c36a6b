#include "rmgr/launchers/process.h"

#define INTERPRETERS "python* sh bash dash zsh ksh tcsh csh perl* julia ruby*"

enum {
    VARIABLE_NAME_SIZE = 64,
};

void process_init(Process *process, const ProcessSource *node, gint32 pid)
{
    *process = (Process){
        .node = node,
        .pid = pid,
        .children = g_ptr_array_new(),
        .executable = g_strdup(""),
        .arguments = g_new0(char *, 1),
        .environment = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
}

void process_clear(Process *process)
{
    g_ptr_array_unref(process->children);
    g_free(process->executable);
    g_strfreev(process->arguments);
    g_hash_table_unref(process->environment);
}

void process_set_environment(Process *process, char *const *assignments)
{
    g_hash_table_remove_all(process->environment);
    /* Backwards, since getenv finds the first of two that have one name. */
    for (guint i = g_strv_length((GStrv)assignments); i-- > 0;) {
        const char *equals = strchr(assignments[i], '=');
        if (equals)
            g_hash_table_insert(process->environment,
                                g_strndup(assignments[i], (gsize)(equals - assignments[i])),
                                g_strdup(equals + 1));
    }
}

void process_set_variable(Process *process, const char *name, const char *value)
{
    g_hash_table_insert(process->environment, g_strdup(name), g_strdup(value));
}

void process_copy_environment(Process *process, const Process *from)
{
    GHashTableIter all;
    g_hash_table_iter_init(&all, from->environment);
    for (gpointer name, value; g_hash_table_iter_next(&all, &name, &value);)
        process_set_variable(process, name, value);
}

const char *process_variable(const Process *process, const char *name)
{
    const char *value = g_hash_table_lookup(process->environment, name);
    return value && *value ? value : NULL;
}

static const char *next_word(const char *words, gsize length)
{
    return words[length] ? words + length + 1 : NULL;
}

const char *process_first_variable(const Process *process, const char *names)
{
    for (gsize length; names; names = next_word(names, length)) {
        char name[VARIABLE_NAME_SIZE];
        length = strcspn(names, " ");
        g_strlcpy(name, names, MIN(length + 1, sizeof name));
        const char *value = process_variable(process, name);
        if (value)
            return value;
    }
    return NULL;
}

gboolean process_number(const Process *process, const char *names, guint *number)
{
    const char *text = process_first_variable(process, names);
    guint64 value;
    if (!text || !g_ascii_string_to_unsigned(text, 10, 0, G_MAXINT32, &value, NULL))
        return FALSE;
    *number = (guint)value;
    return TRUE;
}

char *process_option(const Process *process, const char *option)
{
    g_autofree char *line = g_strjoinv(" ", process->arguments);
    g_autofree char *spaced = g_strconcat(" ", option, g_str_has_suffix(option, "=") ? "" : " ", NULL);
    const char *value = strstr(g_strdelimit(line, "\"'", ' '), spaced);
    if (!value)
        return NULL;
    value += strlen(spaced);
    value += strspn(value, " ");
    return *value ? g_strndup(value, strcspn(value, " ")) : NULL;
}

gboolean word_listed(const char *word, const char *patterns)
{
    for (gsize length; patterns; patterns = next_word(patterns, length)) {
        length = strcspn(patterns, " ");
        gboolean open_ended = length > 0 && patterns[length - 1] == '*';
        if (strncmp(word, patterns, length - open_ended) == 0 && (open_ended || !word[length]))
            return TRUE;
    }
    return FALSE;
}

const char *path_tail(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

gboolean process_runs(const Process *process, const char *programs)
{
    return word_listed(process->executable, programs) ||
           (process->arguments[0] && word_listed(path_tail(process->arguments[0]), programs));
}

const Process *process_ancestor(const Process *process, const char *programs)
{
    const Process *ancestor = process->parent;
    while (ancestor && !process_runs(ancestor, programs))
        ancestor = ancestor->parent;
    return ancestor;
}

const Process *process_child_given(const Process *process, const char *name)
{
    for (guint i = 0; i < process->children->len; i++) {
        const char *value = process_variable(process->children->pdata[i], name);
        if (value && g_strcmp0(value, process_variable(process, name)) != 0)
            return process->children->pdata[i];
    }
    return NULL;
}

static const char *script_of(char *const *arguments)
{
    for (guint i = 1; arguments[i]; i++) {
        if (arguments[i][0] != '-')
            return strpbrk(arguments[i], " \n") ? NULL : arguments[i];
        if (arguments[i][1] != '-' && g_str_has_suffix(arguments[i], "c"))
            return NULL;
        if (word_listed(arguments[i], "-W -X -o") && arguments[i + 1])
            i++;
        else if (g_strcmp0(arguments[i + 1], "mpi4py") == 0)
            i++;
    }
    return NULL;
}

char *process_program(const Process *process)
{
    const char *command = process->arguments[0];
    if (!command || !*path_tail(command) || strchr(path_tail(command), ' '))
        return g_strdup(process->executable);
    const char *script = process_runs(process, INTERPRETERS) ? script_of(process->arguments) : NULL;
    return g_strdup(path_tail(script ? script : command));
}
