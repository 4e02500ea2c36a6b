/* A tree of processes with any arguments and variables. A line is "PARENT FLAGS ARGUMENT...|NAME=value...",
 * where PARENT is a digit that counts lines back. */
#include "rmgr/launchers/census.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    PROCESS_LIMIT = 32,
};

static gboolean communicates(const Process *process)
{
    return process->executable[0] == 'm';
}

static const char *read_file(const Process *process, const char *path G_GNUC_UNUSED, gsize *length)
{
    const char *text = process_variable(process, "TEXT");
    if (length)
        *length = text ? strlen(text) : 0;
    return text;
}

static const char *run(const Process *process, const char *const *command G_GNUC_UNUSED)
{
    return process->parent->arguments[0] ? process->parent->arguments[1] : NULL;
}

static gboolean only_waits(const Process *process)
{
    return !process->forked;
}

static char *pipe_at(const Process *process, int fd)
{
    return g_strdup(process_variable(process, fd ? "OUT" : "IN"));
}

static gboolean spawned_as(const Process *process, guint *index, guint *count)
{
    return process_number(process, "INDEX", index) && process_number(process, "COUNT", count);
}

static void describe(Process *process, const char *line)
{
    g_auto(GStrv) halves = g_strsplit(line + 4, "|", 2);
    process->forked = line[2] == 'f';
    process->gone = line[2] == 'g';
    process->hidden = line[2] == 'h';
    process->foreign = line[2] == 'r';
    g_strfreev(process->arguments);
    process->arguments = g_strsplit(halves[0], " ", -1);
    for (char **argument = process->arguments; *argument; argument++)
        g_strdelimit(g_strdelimit(*argument, "~", ' '), "^", '\n');
    g_auto(GStrv) assignments = g_strsplit(halves[1] ? halves[1] : "", " ", -1);
    process_set_environment(process, assignments);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const ProcessSource node = {"n01", communicates, read_file, run,
                                       NULL,  only_waits,   pipe_at,   spawned_as};
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    g_auto(GStrv) lines = g_strsplit(text, "\n", PROCESS_LIMIT);
    g_autoptr(GPtrArray) roots = g_ptr_array_new();
    Process processes[PROCESS_LIMIT];
    int count = 0;
    for (char **line = lines; *line && strlen(*line) > 4; line++, count++) {
        int back = g_ascii_digit_value(**line);
        Process *process = &processes[count];
        process_init(process, &node, count + 1);
        describe(process, *line);
        process->parent = back > 0 && back <= count ? process - back : NULL;
        g_ptr_array_add(process->parent ? process->parent->children : roots, process);
    }
    for (int i = 0; i < count; i++)
        if (processes[i].hidden)
            census_infer(&processes[i]);

    g_autoptr(GPtrArray) launches = census_take(roots);
    for (guint i = 0; i < launches->len; i++) {
        const FoundLaunch *found = launches->pdata[i];
        g_assert_true(found->ranks->len > 0 || found->daemon);
        for (guint j = 0; j < found->ranks->len; j++)
            g_assert_false(g_array_index(found->ranks, FoundRank, j).process->gone);
    }
    for (int i = 0; i < count; i++)
        process_clear(&processes[i]);
    return 0;
}
