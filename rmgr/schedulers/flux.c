/* Flux. */
#include "rmgr/schedulers/flux.h"

#include "rmgr/base/rankset.h"
#include "rmgr/schedulers/json_fields.h"

/* Other programs are named flux too, and this one is often installed where no instance runs. */
static gboolean present(Io *io)
{
    return io->has_program(io, "flux") &&
           (io->variable(io, "FLUX_URI") || io->has_path(io, "/run/flux/local"));
}

static const char *value_of(GHashTable *variables, const char *name)
{
    const char *value = g_hash_table_lookup(variables, name);
    return value && *value ? value : NULL;
}

/* The script of a batch job has no id of its own. */
static char *job_of(GHashTable *variables)
{
    const char *path = value_of(variables, "FLUX_JOB_ID_PATH");
    path = path ? path : value_of(variables, "FLUX_JOB_ID");
    path = path ? path : value_of(variables, "FLUX_ENCLOSING_ID");
    return path ? flux_spell(path, "f") : NULL;
}

/* Runs `flux WORDS... ID LAST` in the instance that holds `job`. `last` may be NULL. */
static CommandResult *run_on_job(Io *io, const char *job, const char *const *words, const char *last,
                                 GError **error)
{
    if (!check_job_id(job, "^f\\w+(/f\\w+)*$", error))
        return NULL;
    const char *slash = strrchr(job, '/');
    g_autofree char *instance = slash ? g_strndup(job, (gsize)(slash - job)) : NULL;
    g_autofree char *enclosing = flux_enclosing_id(io);
    const char *argv[12] = {"flux", "proxy", instance, "flux"};
    const char **next = argv + 4;
    if (g_strcmp0(job, enclosing) == 0)
        *next++ = "--parent";
    while (*words)
        *next++ = *words++;
    *next++ = slash ? slash + 1 : job;
    *next = last;
    return io_run(io, &(CommandRequest){.argv = slash ? argv : argv + 3}, error);
}

static gboolean act(Io *io, const char *job, JobAction action, GError **error)
{
    g_autoptr(CommandResult) result =
        action == ACTION_CANCEL
            ? run_on_job(io, job, WORDS("cancel"), NULL, error)
            : run_on_job(io, job, WORDS("job", "urgency"), action == ACTION_HOLD ? "0" : "default", error);
    return result != NULL;
}

/* The task map of the job that ranktop is a task of, with lines such as "node01: 0-1". */
static GArray *task_allocation(Io *io, const char *id, GError **error)
{
    g_autofree char *job = flux_spell(id, "f");
    g_autoptr(CommandResult) map = run_on_job(io, job, WORDS("job", "taskmap", "--to=hosts"), NULL, error);
    GArray *nodes = map ? node_infos_new() : NULL;
    for (char *text = map ? map->out->str : NULL, *line; text && (line = next_line(&text));) {
        const char *colon = strchr(line, ':');
        g_autoptr(RankSet) ranks = colon ? rankset_parse(colon + 1, NULL) : NULL;
        if (!ranks)
            continue;
        const NodeInfo node = {.name = g_strndup(line, (gsize)(colon - line)), .slots = rankset_count(ranks)};
        g_array_append_val(nodes, node);
    }
    return nodes;
}

/* A script has its whole instance. In one that Slurm started, SLURMD_NODENAME is all that is left to tell so.
 */
static GArray *allocation(Io *io, GError **error)
{
    const char *id = io->variable(io, "FLUX_JOB_ID");
    if (id)
        return task_allocation(io, id, error);
    const gboolean in_script = io->variable(io, "FLUX_URI") &&
                               (io->variable(io, "FLUX_ENCLOSING_ID") || io->variable(io, "SLURMD_NODENAME"));
    g_autoptr(CommandResult) table = in_script ? io_run(io, &flux_nodes_request, error) : NULL;
    if (!table)
        return NULL;
    GArray *nodes = node_infos_new();
    flux_read_nodes(nodes, table->out->str);
    for (guint i = nodes->len; i-- > 0;)
        if (g_array_index(nodes, NodeInfo, i).state == NODE_DOWN)
            g_array_remove_index(nodes, i);
    return nodes;
}

static const cJSON *member_at(const cJSON *object, const char *const *keys)
{
    for (; *keys; keys++)
        object = cJSON_GetObjectItemCaseSensitive(object, *keys);
    return object;
}

/* Without a name of its own, a job has that of its command. */
static char *name_in(const cJSON *jobspec)
{
    const char *name = json_text(member_at(jobspec, WORDS("attributes", "system", "job")), "name");
    const cJSON *task = cJSON_GetArrayItem(member_at(jobspec, WORDS("tasks")), 0);
    const char *command = cJSON_GetStringValue(cJSON_GetArrayItem(member_at(task, WORDS("command")), 0));
    return *name || !command ? g_strdup(name) : g_path_get_basename(command);
}

/* NULL if the template has a tag that only the job's shell can fill in. */
static char *fill_template(const cJSON *jobspec, JobStream stream, const char *id, const char *letter)
{
    const cJSON *system = member_at(jobspec, WORDS("attributes", "system"));
    const char *template = json_text(
        member_at(system, WORDS("shell", "options", "output", stream == STREAM_ERROR ? "stderr" : "stdout")),
        "path");
    g_autofree char *spelt = flux_spell(id, letter);
    g_autofree char *decimal = flux_id_to_decimal(id);
    g_autofree char *name = name_in(jobspec);
    const char *const tags[][2] = {{"{{id}}", spelt},
                                   {"{{id.f58}}", spelt},
                                   {"{{id.f58plain}}", id},
                                   {"{{id.dec}}", decimal},
                                   {"{{name}}", name}};
    g_autoptr(GString) path = g_string_new(template);
    g_string_replace(path, "{{jobid", "{{id", 0);
    for (gsize i = 0; i < G_N_ELEMENTS(tags); i++)
        if (tags[i][1])
            g_string_replace(path, tags[i][0], tags[i][1], 0);
    if (path->len == 0 || strstr(path->str, "{{"))
        return NULL;
    return *path->str == '/' ? g_strdup(path->str)
                             : g_build_filename(json_text(system, "cwd"), path->str, NULL);
}

static char *output_path(Io *io, const char *job, JobStream stream, GError **error)
{
    g_autoptr(CommandResult) result = run_on_job(io, job, WORDS("job", "info"), "jobspec", error);
    g_autoptr(cJSON) jobspec = result ? cJSON_Parse(result->out->str) : NULL;
    const char *slash = strrchr(job, '/');
    const char *id = slash ? slash + 1 : job;
    /* Which letter starts an id depends on the job's locale, and on how the site built Flux. */
    g_autofree char *ascii = fill_template(jobspec, stream, id, "f");
    return !ascii || io->has_path(io, ascii) ? g_steal_pointer(&ascii)
                                             : fill_template(jobspec, stream, id, FLUX_FLORIN);
}

const Scheduler flux_scheduler = {
    .name = "flux",
    .summary = "Flux, with its nested instances",
    .present = present,
    .list = flux_list,
    .variables = WORDS("FLUX_JOB_ID", "FLUX_JOB_ID_PATH", "FLUX_ENCLOSING_ID"),
    .job_of = job_of,
    .typed_path = flux_typed_path,
    .allocation = allocation,
    .actions = 1 << ACTION_CANCEL | 1 << ACTION_HOLD | 1 << ACTION_RELEASE,
    .act = act,
    .output_path = output_path,
};
