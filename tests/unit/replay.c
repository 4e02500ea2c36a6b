#include "tests/unit/replay.h"

#include "rmgr/base/error.h"
#include "tests/unit/samples.h"

static const CommandResult *find_answer(const Replay *replay, const char *line)
{
    const char *best = "";
    GHashTableIter each;
    g_hash_table_iter_init(&each, replay->answers);
    for (gpointer start; g_hash_table_iter_next(&each, &start, NULL);)
        if (g_str_has_prefix(line, start) && strlen(start) > strlen(best))
            best = start;
    return g_hash_table_lookup(replay->answers, best);
}

static GString *with_marker(const GString *out, const char *line)
{
    const char *at = strchr(line, '@');
    g_autofree char *marker = g_strndup(at ? at : "", sizeof(Marker) - 1);
    GString *marked = g_string_sized_new(out->len);
    for (const char *from = out->str; *from; from++) {
        const gboolean mark = *from == '@' && strncmp(from, "@MARK@", strlen("@MARK@")) == 0;
        g_string_append_len(marked, mark ? marker : from, mark ? -1 : 1);
        from += mark ? strlen("MARK@") : 0;
    }
    return marked;
}

static CommandResult *run(Io *io, const CommandRequest *request, GError **error)
{
    Replay *replay = (Replay *)io;
    g_autofree char *line = g_strjoinv(" ", (GStrv)request->argv);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&replay->lock);
    g_string_append_printf(replay->commands, "%s\n", line);
    for (const char *const *variable = request->set; variable && *variable; variable++)
        g_string_append_printf(replay->settings, "%s %s\n", request->argv[0], *variable);
    const CommandResult *answer = find_answer(replay, line);
    if (!answer) {
        fail(error, RANKTOP_ERROR_FAILED, "cannot run %s", line);
        return NULL;
    }
    const CommandResult result = {answer->status, with_marker(answer->out, line),
                                  g_string_new(answer->err->str)};
    return g_memdup2(&result, sizeof result);
}

static GString *read_file(Io *io, const char *path, goffset offset, gsize most, goffset *size, GError **error)
{
    const GString *file = g_hash_table_lookup(((Replay *)io)->files, path);
    if (!file) {
        fail(error, RANKTOP_ERROR_GONE, "cannot read %s", path);
        return NULL;
    }
    if (size)
        *size = (goffset)file->len;
    const gsize start = MIN((gsize)offset, file->len);
    return g_string_new_len(file->str + start, (gssize)MIN(most, file->len - start));
}

static void add_names(GHashTable *names, GHashTable *paths, const char *folder)
{
    g_autofree char *lead = g_strconcat(folder, "/", NULL);
    GHashTableIter each;
    g_hash_table_iter_init(&each, paths);
    for (gpointer path; g_hash_table_iter_next(&each, &path, NULL);) {
        const char *name = g_str_has_prefix(path, lead) ? (const char *)path + strlen(lead) : NULL;
        if (name)
            g_hash_table_add(names, g_strndup(name, strcspn(name, "/")));
    }
}

static GStrv list(Io *io, const char *folder, GError **error)
{
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    add_names(names, ((Replay *)io)->files, folder);
    add_names(names, ((Replay *)io)->links, folder);
    g_autofree gpointer *keys = g_hash_table_get_keys_as_array(names, NULL);
    if (!*keys)
        fail(error, RANKTOP_ERROR_GONE, "cannot list %s", folder);
    return *keys ? g_strdupv((GStrv)keys) : NULL;
}

static char *read_link(Io *io, const char *path)
{
    return g_strdup(g_hash_table_lookup(((Replay *)io)->links, path));
}

static char *owner(G_GNUC_UNUSED Io *io, G_GNUC_UNUSED const char *path)
{
    return g_strdup("alice");
}

static gboolean has_path(Io *io, const char *path)
{
    return g_hash_table_contains(((Replay *)io)->files, path) ||
           g_hash_table_contains(((Replay *)io)->links, path);
}

static gboolean has_program(Io *io, const char *name)
{
    g_autofree char *path = g_strconcat("/bin/", name, NULL);
    return has_path(io, path);
}

static const char *variable(Io *io, const char *name)
{
    return g_hash_table_lookup(((Replay *)io)->variables, name);
}

static void file_free(gpointer file)
{
    g_string_free(file, TRUE);
}

Replay *replay_new(void)
{
    Replay *replay = g_new0(Replay, 1);
    replay->io = (Io){run, read_file, list, read_link, owner, has_program, has_path, variable};
    replay->answers =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)command_result_free);
    replay->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, file_free);
    replay->links = g_hash_table_new(g_str_hash, g_str_equal);
    replay->variables = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    replay->commands = g_string_new(NULL);
    replay->settings = g_string_new(NULL);
    g_mutex_init(&replay->lock);
    replay_variables(replay, "PATH=/bin");
    return replay;
}

void replay_free(Replay *replay)
{
    g_hash_table_unref(replay->answers);
    g_hash_table_unref(replay->files);
    g_hash_table_unref(replay->links);
    g_hash_table_unref(replay->variables);
    g_string_free(replay->commands, TRUE);
    g_string_free(replay->settings, TRUE);
    g_mutex_clear(&replay->lock);
    g_free(replay);
}

void replay_answer(Replay *replay, const char *command, int status, const char *out, const char *err)
{
    const CommandResult answer = {status, g_string_new(out), g_string_new(err)};
    g_hash_table_insert(replay->answers, g_strdup(command), g_memdup2(&answer, sizeof answer));
    g_autofree char *program =
        g_strdup_printf("%s%.*s", *command == '/' ? "" : "/bin/", (int)strcspn(command, " "), command);
    replay_file(replay, program);
}

void replay_sample(Replay *replay, const char *command, int status, const char *name)
{
    g_autoptr(GString) sample = sample_read(name);
    replay_answer(replay, command, status, status ? "" : sample->str, status ? sample->str : "");
}

gboolean replay_public_sample(Replay *replay, const char *command, const char *name)
{
    g_autoptr(GString) sample = sample_read_public(name);
    if (sample)
        replay_answer(replay, command, 0, sample->str, "");
    return sample != NULL;
}

GString *replay_file(Replay *replay, const char *path)
{
    if (!g_hash_table_contains(replay->files, path))
        g_hash_table_insert(replay->files, g_strdup(path), g_string_new(NULL));
    return g_hash_table_lookup(replay->files, path);
}

void replay_variables(Replay *replay, const char *lines)
{
    g_auto(GStrv) assignments = split_words(lines, "\n");
    for (GStrv each = assignments; *each; each++) {
        const gsize length = strcspn(*each, "=");
        if ((*each)[length])
            g_hash_table_insert(replay->variables, g_strndup(*each, length), g_strdup(*each + length + 1));
    }
}

Listing *replay_list(Replay *replay, const char *scheduler, Query query)
{
    g_autoptr(GError) error = NULL;
    Listing *listing = scheduler_find(scheduler)->list(&replay->io, &query, &error);
    g_assert_no_error(error);
    g_assert_nonnull(listing);
    return listing;
}

void assert_list_fails(Replay *replay, const char *scheduler, const char *words)
{
    g_autoptr(GError) error = NULL;
    g_assert_null(
        scheduler_find(scheduler)->list(&replay->io, &(Query){.nodes = TRUE, .name = TRUE}, &error));
    if (!strstr(error->message, words))
        g_assert_cmpstr(error->message, ==, words);
}

void assert_acts(Replay *replay, const char *scheduler, const char *job, JobAction action,
                 const char *command)
{
    g_autoptr(GError) error = NULL;
    replay_answer(replay, command, 0, "", "");
    g_string_truncate(replay->commands, 0);
    g_assert_true(scheduler_find(scheduler)->act(&replay->io, job, action, &error));
    g_assert_cmpstr(g_strchomp(replay->commands->str), ==, command);
}

void assert_job_of(Replay *replay, const char *scheduler, const char *expected)
{
    /* An agent reports only the variables that the scheduler asks for. */
    g_autoptr(GHashTable) reported = g_hash_table_new(g_str_hash, g_str_equal);
    for (const char *const *name = scheduler_find(scheduler)->variables; *name; name++)
        if (variable(&replay->io, *name))
            g_hash_table_insert(reported, (gpointer)*name, (gpointer)variable(&replay->io, *name));
    g_autofree char *job = scheduler_find(scheduler)->job_of(reported);
    g_assert_cmpstr(job ? job : "", ==, expected);
}

const JobInfo *listed_job(const Listing *listing, const char *id)
{
    for (guint i = 0; i < listing->jobs->len; i++) {
        const JobInfo *job = &g_array_index(listing->jobs, JobInfo, i);
        if (g_str_equal(job->id, id) ||
            (job->aliases && g_strv_contains((const char *const *)job->aliases, id)))
            return job;
    }
    g_error("job %s is not listed", id);
}

void assert_job(const Listing *listing, const char *id, const char *expected)
{
    const JobInfo *job = listed_job(listing, id);
    g_autofree char *actual =
        g_strdup_printf("%s|%s|%u|%s", job_state_name(job->state), job->nodes ? job->nodes : "", job->size,
                        job->reason ? job->reason : "");
    g_assert_cmpstr(actual, ==, expected);
}

void assert_nodes(const GArray *nodes, const char *expected)
{
    g_autoptr(GString) actual = g_string_new(NULL);
    for (guint i = 0; i < nodes->len; i++) {
        const NodeInfo *node = &g_array_index(nodes, NodeInfo, i);
        g_string_append_printf(actual, "%s %s %u/%u%s%s;", node->name, node_state_name(node->state),
                               node->slots_in_use, node->slots, node->properties ? " " : "",
                               node->properties ? node->properties : "");
    }
    g_assert_cmpstr(actual->str, ==, expected);
}
