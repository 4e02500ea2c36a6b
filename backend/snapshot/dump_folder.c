#include "backend/snapshot/dump_folder.h"

#include "backend/inspect/torch/flight_recorder.h"
#include "backend/judge/dumps.h"
#include "rmgr/base/error.h"

/* What all dumps together say of one group. */
typedef struct {
    char *name;
    RankSet *members;
    gboolean on_device;
    gboolean used;
    GHashTable *own; /* rank -> ProcessGroup, from that rank's dump */
} Joined;

typedef struct {
    Model *model;
    Step *step;
    Host *host;
    char *prefix;      /* of the dumps' names */
    GHashTable *flaws; /* the name of a file -> why it could not be read */
    GPtrArray *dumps;  /* GroupState */
    RankSet *whole;    /* the ranks whose dumps go back to the start */
    GPtrArray *groups; /* Joined */
    GHashTable *known; /* the same, by name and first member */
} Folder;

static void joined_free(gpointer data)
{
    Joined *joined = data;
    rankset_free(joined->members);
    g_hash_table_unref(joined->own);
    g_free(joined);
}

static void folder_clear(Folder *folder)
{
    g_free(folder->prefix);
    g_hash_table_unref(folder->flaws);
    g_hash_table_unref(folder->known);
    g_ptr_array_unref(folder->groups);
    g_ptr_array_unref(folder->dumps);
    rankset_free(folder->whole);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Folder, folder_clear)

/* "trace_" and 12 for "trace_12" and "trace_12.pkl"; NULL for a name without a rank. */
static char *split_name(const char *name, guint *rank)
{
    g_auto(GStrv) parts = g_regex_split_simple("([0-9]+)(?:\\.pkl|\\.pickle)?$", name, G_REGEX_RAW, 0);
    guint64 number = 0;
    if (!parts[0] || !parts[1] || !g_ascii_string_to_unsigned(parts[1], 10, 0, RANK_LIMIT - 1, &number, NULL))
        return NULL;
    *rank = (guint)number;
    return g_strdup(parts[0]);
}

static GroupState *read_dump(const char *file, gboolean *whole, GError **error)
{
    g_autoptr(GMappedFile) mapped = g_mapped_file_new(file, FALSE, error);
    if (mapped && g_mapped_file_get_length(mapped) > DUMP_SIZE_LIMIT)
        fail(error, RANKTOP_ERROR_FAILED, "it has over %d MB", DUMP_SIZE_LIMIT >> 20);
    else if (mapped)
        return flight_recorder_parse((const guint8 *)g_mapped_file_get_contents(mapped),
                                     g_mapped_file_get_length(mapped), whole, error);
    return NULL;
}

static void join_group(Folder *folder, ProcessGroup *group, guint rank)
{
    const Communicator *told = &group->communicator;
    const gboolean is_default = g_str_equal(told->name, DEFAULT_GROUP);
    g_autofree char *key =
        g_strdup_printf("%s %u", told->name, is_default ? 0 : rankset_first(told->members));
    Joined *joined = g_hash_table_lookup(folder->known, key);
    if (!joined) {
        joined = g_new(Joined, 1);
        *joined = (Joined){told->name, rankset_new(), .own = g_hash_table_new(NULL, NULL)};
        g_hash_table_insert(folder->known, g_steal_pointer(&key), joined);
        g_ptr_array_add(folder->groups, joined);
    }
    rankset_add_all(joined->members, told->members);
    if (group->recent->len == 0)
        return;
    rankset_add(joined->members, rank);
    joined->on_device = group->on_device;
    joined->used = TRUE;
    g_hash_table_insert(joined->own, GUINT_TO_POINTER(rank), group);
}

static gboolean read_file(Folder *folder, const char *path, const char *name, GError **error)
{
    guint number = 0;
    g_autofree char *prefix = split_name(name, &number);
    g_autofree char *file = g_build_filename(path, name, NULL);
    if (!prefix || !g_file_test(file, G_FILE_TEST_IS_REGULAR))
        return TRUE;
    g_autoptr(GError) flaw = NULL;
    gboolean whole = FALSE;
    GroupState *dump = read_dump(file, &whole, &flaw);
    if (!dump) {
        g_hash_table_insert(folder->flaws, g_strdup(name), g_strdup(flaw->message));
        return TRUE;
    }
    g_ptr_array_add(folder->dumps, dump);
    if (folder->prefix && (!g_str_equal(prefix, folder->prefix) || step_rank(folder->step, number)))
        return fail(error, RANKTOP_ERROR_FAILED,
                    "%s holds the dumps of several jobs, %s and %s*: give each job a folder of its own", path,
                    name, folder->prefix);
    if (!folder->prefix)
        folder->prefix = g_steal_pointer(&prefix);
    rank_set_look(step_add_rank(folder->step, number, folder->host), &(Look){.state = RANK_RUNNING});
    if (whole)
        rankset_add(folder->whole, number);
    for (guint i = 0; i < dump->groups->len; i++)
        join_group(folder, group_state_at(dump, i), number);
    return TRUE;
}

static gint compare_names(gconstpointer first, gconstpointer second)
{
    return strverscmp(*(char *const *)first, *(char *const *)second);
}

static gboolean read_files(Folder *folder, const char *path, GError **error)
{
    g_autoptr(GDir) directory = g_dir_open(path, 0, error);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; directory && (name = g_dir_read_name(directory));)
        g_ptr_array_add(names, g_strdup(name));
    g_ptr_array_sort(names, compare_names);
    for (guint i = 0; i < names->len; i++)
        if (!read_file(folder, path, names->pdata[i], error))
            return FALSE;
    for (guint i = 0; i < names->len; i++) {
        const char *flaw = g_hash_table_lookup(folder->flaws, names->pdata[i]);
        guint number = 0;
        g_autofree char *prefix = flaw ? split_name(names->pdata[i], &number) : NULL;
        if (flaw && !folder->prefix)
            return fail(error, RANKTOP_ERROR_FAILED,
                        "%s holds no flight-recorder dump that can be read; %s: %s", path,
                        (const char *)names->pdata[i], flaw);
        if (!flaw || g_strcmp0(prefix, folder->prefix) != 0)
            continue;
        model_set_problem(folder->model, names->pdata[i], flaw);
        folder->step->size = MAX(folder->step->size, number + 1);
    }
    return directory &&
           (folder->prefix || fail(error, RANKTOP_ERROR_FAILED,
                                   "%s holds no flight-recorder dump, such as comm_lib_trace_rank_0", path));
}

/* A member whose dump lacks the group has begun nothing on it, unless its recorder has forgotten that. */
static void give_group(const Folder *folder, const Joined *joined)
{
    for (guint number = rankset_first(joined->members); number < folder->step->ranks->len;
         number = rankset_next(joined->members, number)) {
        Rank *rank = step_rank(folder->step, number);
        const ProcessGroup *own = g_hash_table_lookup(joined->own, GUINT_TO_POINTER(number));
        if (!rank || (!own && !rankset_contains(folder->whole, number)))
            continue;
        rank->look.groups = rank->look.groups ? rank->look.groups : group_state_new();
        ProcessGroup *group = group_state_add(rank->look.groups, joined->name, rankset_share(joined->members),
                                              joined->on_device, own ? own->count : 0);
        for (guint i = 0; own && i < own->recent->len; i++)
            process_group_note(group, &g_array_index(own->recent, Collective, i));
    }
}

/* Returns whether any rank has begun a collective. */
static gboolean give_groups(const Folder *folder)
{
    Step *step = folder->step;
    gboolean used = FALSE;
    for (guint i = 0; i < folder->groups->len; i++) {
        guint count = 0;
        const RankRange *ranges = rankset_ranges(((Joined *)folder->groups->pdata[i])->members, &count);
        step->size = MAX(step->size, count ? ranges[count - 1].last + 1 : 0);
    }
    for (guint i = 0; i < folder->groups->len; i++) {
        const Joined *joined = folder->groups->pdata[i];
        if (g_str_equal(joined->name, DEFAULT_GROUP))
            rankset_add_range(joined->members, 0, step->size - 1);
        if (joined->used)
            give_group(folder, joined);
        used |= joined->used;
    }
    return used;
}

Model *dump_folder_load(const char *path, GError **error)
{
    g_autoptr(Model) model = model_new(g_get_user_name(), g_get_host_name());
    Universe *universe = model_add_universe(model, "dumps", "dumps");
    universe->state = UNIVERSE_ENDED;
    JobInfo info = {.id = g_strdup("dumps"),
                    .name = g_path_get_basename(path),
                    .user = g_strdup(model->user),
                    .state = JOB_RUNNING};
    Job *job = universe_put_job(universe, &info);
    g_auto(Folder) folder = {model,
                             job_add_step(job, "0"),
                             model_host(model, "unknown"),
                             .flaws = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                             .dumps = g_ptr_array_new_with_free_func((GDestroyNotify)group_state_unref),
                             .whole = rankset_new(),
                             .groups = g_ptr_array_new_with_free_func(joined_free),
                             .known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    folder.host->contact = CONTACT_LIVE;
    job_add_host(job, folder.host);
    folder.step->from_dumps = TRUE;
    if (!read_files(&folder, path, error))
        return NULL;
    if (!give_groups(&folder)) {
        fail(error, RANKTOP_ERROR_FAILED,
             "the dumps in %s hold no collective: run the job with TORCH_FR_BUFFER_SIZE=2000, or before "
             "PyTorch 2.8 with TORCH_NCCL_TRACE_BUFFER_SIZE=2000",
             path);
        return NULL;
    }
    folder.step->verdict = judge_dumps(folder.step);
    model->saved_at = g_get_real_time() / G_USEC_PER_SEC;
    return g_steal_pointer(&model);
}
