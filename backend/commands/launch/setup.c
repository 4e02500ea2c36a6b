/* The first stage: the programs, their ranks and the working directory. */
#include "backend/commands/launch/mpi_family.h"
#include "backend/commands/launch/stages.h"
#include "backend/system/system_io.h"
#include "rmgr/base/error.h"
#include "rmgr/base/rankset.h"

#include <errno.h>
#include <unistd.h>

static void program_clear(gpointer data)
{
    Program *program = data;
    g_free(program->name);
    g_strfreev(program->argv);
}

Staging *staging_new(const Settings *settings, const LaunchWishes *wishes)
{
    Staging *staging = g_new0(Staging, 1);
    *staging = (Staging){settings, wishes, system_io_new(settings->timeout)};
    staging->programs = g_array_new(FALSE, TRUE, sizeof(Program));
    g_array_set_clear_func(staging->programs, program_clear);
    return staging;
}

void staging_free(Staging *staging)
{
    if (!staging)
        return;
    g_free(staging->io);
    g_free(staging->directory);
    g_array_unref(staging->programs);
    g_clear_pointer(&staging->nodes, g_array_unref);
    g_clear_pointer(&staging->map, g_array_unref);
    g_free(staging);
}

guint staging_size(const Staging *staging)
{
    const GArray *programs = staging->programs;
    const Program *last = programs->len ? &g_array_index(programs, Program, programs->len - 1) : NULL;
    return last ? last->first + last->count : 0;
}

static gboolean is_count_flag(const char *word)
{
    return g_strcmp0(word, "-n") == 0 || g_strcmp0(word, "-np") == 0;
}

static char *find_program(const char *typed, const char *directory, GError **error)
{
    g_autofree char *here = g_canonicalize_filename(typed, directory);
    g_autofree char *on_path = strchr(typed, '/') ? NULL : g_find_program_in_path(typed);
    if (on_path)
        return g_steal_pointer(&on_path);
    if (!g_file_test(here, G_FILE_TEST_EXISTS))
        fail(error, RANKTOP_ERROR_USAGE, "no program '%s' %sin %s: check its name", typed,
             strchr(typed, '/') ? "" : "on PATH or ", directory);
    else if (g_file_test(here, G_FILE_TEST_IS_DIR) || access(here, X_OK) != 0)
        fail(error, RANKTOP_ERROR_USAGE, "%s cannot be run: it is a folder, or needs 'chmod +x'", here);
    else
        return g_steal_pointer(&here);
    return NULL;
}

static gboolean add_program(Staging *staging, char **words, guint length, const char *count, GError **error)
{
    const guint first = staging_size(staging);
    g_autofree char *digits = g_strstrip(g_strdup(count ? count : "1"));
    guint64 ranks = 0;
    if (first >= RANK_LIMIT || !g_ascii_string_to_unsigned(digits, 10, 1, RANK_LIMIT - first, &ranks, NULL))
        return fail(error, RANKTOP_ERROR_USAGE, "-n takes a number of ranks from 1 to %d in all, not '%s'",
                    RANK_LIMIT, count);
    if (length == 0)
        return fail(error, RANKTOP_ERROR_USAGE, "name a program: 'ranktop launch -n 4 -- ./app ARGS'");
    char *path = find_program(words[0], staging->directory, error);
    if (!path)
        return FALSE;
    const Program program = {g_path_get_basename(path), g_new0(char *, length + 1), first,
                             count ? (guint)ranks : 0};
    for (guint i = 0; i < length; i++)
        program.argv[i] = i ? g_strdup(words[i]) : path;
    g_array_append_val(staging->programs, program);
    if (staging->family == MPI_FAMILY_UNKNOWN)
        staging->family = mpi_family_of(path);
    return TRUE;
}

static gboolean check_variables(char **variables, GError **error)
{
    for (; variables && *variables; variables++)
        if (!g_regex_match_simple("^[A-Za-z_][A-Za-z0-9_]*=", *variables, G_REGEX_RAW, 0))
            return fail(error, RANKTOP_ERROR_USAGE, "--env takes NAME=VALUE, not '%s'", *variables);
    return TRUE;
}

gboolean stage_setup(Staging *staging, GError **error)
{
    const LaunchWishes *wishes = staging->wishes;
    staging->directory = g_canonicalize_filename(wishes->directory ? wishes->directory : ".", NULL);
    g_autofree char *inside = g_strconcat(staging->directory, "/.", NULL);
    if (access(inside, X_OK) != 0)
        return fail(error, RANKTOP_ERROR_USAGE, "cannot work in %s: %s; choose a folder with --wdir",
                    staging->directory, g_strerror(errno));
    if (!check_variables(wishes->variables, error))
        return FALSE;
    const char *count = wishes->count;
    for (char **words = wishes->words;; words++) {
        if (is_count_flag(words[0]) && words[1]) {
            count = words[1];
            words += 2;
        }
        /* Only ": -n" starts another program, so a lone colon stays an argument. */
        guint length = 0;
        while (words[length] && !(strcmp(words[length], ":") == 0 && is_count_flag(words[length + 1])))
            length++;
        if (words[length] && !count)
            return fail(error, RANKTOP_ERROR_USAGE, "with several programs, the first needs its -n too");
        if (!add_program(staging, words, length, count, error))
            return FALSE;
        words += length;
        if (!*words)
            return TRUE;
    }
}
