#include "rmgr/starters/starter.h"

#include "rmgr/base/error.h"

extern const Starter srun_starter, mpirun_starter, hydra_starter;

static const Starter *const *starters_all(void)
{
    static const Starter *const all[] = {&srun_starter, &mpirun_starter, &hydra_starter, NULL};
    return all;
}

static const Starter *starter_named(Io *io, const char *typed, const char *scheduler, GError **error)
{
    g_autofree char *name = g_strstrip(g_ascii_strdown(typed, -1));
    g_autoptr(GString) names = g_string_new(NULL);
    for (const Starter *const *each = starters_all(); *each; each++) {
        const Starter *starter = *each;
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", starter->name);
        if (strcmp(starter->name, name) != 0 &&
            !(starter->aliases && g_strv_contains(starter->aliases, name)))
            continue;
        if (!starter->present(io))
            fail(error, RANKTOP_ERROR_FAILED,
                 "%s is not on PATH: load its module, or choose another --launcher", name);
        else if (starter->scheduler && g_strcmp0(starter->scheduler, scheduler) != 0)
            fail(error, RANKTOP_ERROR_USAGE, "%s needs an allocation: run this inside one, or add --submit",
                 name);
        else
            return starter;
        return NULL;
    }
    fail(error, RANKTOP_ERROR_USAGE, "no launcher '%s': there are %s", typed, names->str);
    return NULL;
}

const Starter *starter_choose(Io *io, const char *typed, const char *scheduler, MpiFamily family,
                              GError **error)
{
    if (typed)
        return starter_named(io, typed, scheduler, error);
    for (const Starter *const *each = starters_all(); *each; each++) {
        const Starter *starter = *each;
        const gboolean fits = starter->scheduler ? g_strcmp0(starter->scheduler, scheduler) == 0
                                                 : family == MPI_FAMILY_UNKNOWN || starter->family == family;
        if (fits && starter->present(io))
            return starter;
    }
    fail(error, RANKTOP_ERROR_FAILED,
         "no launcher for this program is on PATH: load its MPI's module, or name one with --launcher");
    return NULL;
}

StartCommand *starter_command(const Starter *starter, Io *io, const StartOrder *order)
{
    StartCommand *command = g_new0(StartCommand, 1);
    GPtrArray **arrays[] = {&command->argv, &command->variables, &command->paths, &command->contents};
    for (gsize i = 0; i < G_N_ELEMENTS(arrays); i++)
        *arrays[i] = g_ptr_array_new_with_free_func(g_free);
    starter->command(io, order, command);
    return command;
}

void start_command_free(StartCommand *command)
{
    if (!command)
        return;
    g_ptr_array_unref(command->argv);
    g_ptr_array_unref(command->variables);
    g_ptr_array_unref(command->paths);
    g_ptr_array_unref(command->contents);
    g_free(command);
}

void start_command_add(StartCommand *command, const char *const *words)
{
    for (; words && *words; words++)
        g_ptr_array_add(command->argv, g_strdup(*words));
}

void start_command_add_count(StartCommand *command, guint count)
{
    g_ptr_array_add(command->argv, g_strdup("-n"));
    g_ptr_array_add(command->argv, g_strdup_printf("%u", count));
}

const char *start_command_add_hosts(StartCommand *command, const StartOrder *order, guint first, guint count)
{
    GString *lines = g_string_new(NULL);
    for (guint rank = first; rank < first + count; rank++)
        g_string_append_printf(lines, "%s\n", order->hosts[rank]);
    char *path = g_strdup_printf("%s/ranktop-hosts.%u", order->folder, command->paths->len);
    g_ptr_array_add(command->paths, path);
    g_ptr_array_add(command->contents, g_string_free(lines, FALSE));
    return path;
}
