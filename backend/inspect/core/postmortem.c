#include "backend/inspect/core/postmortem.h"

#include "backend/inspect/core/core.h"
#include "backend/inspect/python/python.h"
#include "backend/inspect/unwind/processor.h"
#include "backend/inspect/variables/variables.h"
#include "rmgr/base/error.h"
#include "rmgr/base/text.h"
#include "rmgr/launchers/launcher.h"

typedef struct {
    Model *model;
    Job *job;
    Unwinder *unwinder;
    const char *program;
    GArray *records;
    gboolean with_variables;
    gboolean any_crashed;
} Reader;

static void record_clear(gpointer record)
{
    g_free(((CoreRecord *)record)->path);
}

static gint compare_file_names(gconstpointer first, gconstpointer second)
{
    /* The C library orders core.9 before core.10. */
    return strverscmp(*(char *const *)first, *(char *const *)second);
}

/* An empty or compressed file with a core's name is taken too, so that the user learns why it is of no use.
 */
static gboolean list_folder(const char *path, GPtrArray *files, GError **error)
{
    g_autoptr(GDir) folder = g_dir_open(path, 0, error);
    if (!folder)
        return FALSE;
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; (name = g_dir_read_name(folder));) {
        g_autofree char *file = g_build_filename(path, name, NULL);
        const gboolean named =
            g_regex_match_simple("^core(\\.[0-9]+|\\..*\\.(zst|lz4|xz|gz))?$", name, G_REGEX_RAW, 0);
        if (core_recognise(file) || (named && g_file_test(file, G_FILE_TEST_IS_REGULAR)))
            g_ptr_array_add(found, g_steal_pointer(&file));
    }
    if (found->len == 0)
        return fail(error, RANKTOP_ERROR_FAILED, "%s holds no core file", path);
    g_ptr_array_sort(found, compare_file_names);
    g_ptr_array_extend_and_steal(files, g_steal_pointer(&found));
    return TRUE;
}

static GPtrArray *list_files(char *const *paths, GError **error)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    for (; *paths; paths++) {
        if (!g_file_test(*paths, G_FILE_TEST_IS_DIR))
            g_ptr_array_add(files, g_strdup(*paths));
        else if (!list_folder(*paths, files, error))
            return NULL;
    }
    return g_steal_pointer(&files);
}

/* The innermost launcher that claims the process, or NULL. */
static const Launcher *find_claim(const Process *process, Claim *claim)
{
    const Launcher *winner = NULL;
    for (const Launcher *const *each = launchers_all(); *each; each++) {
        Claim offer = {0};
        if ((*each)->claim(process, &offer) && (!winner || (offer.certain && !claim->certain))) {
            winner = *each;
            claim_clear(claim);
            *claim = offer;
        } else {
            claim_clear(&offer);
        }
    }
    return winner;
}

/* A number that is taken, as by a rank's forked worker, goes to another step of the same launch. */
static Step *step_for(Job *job, const char *launcher, const char *key, guint number)
{
    for (guint i = 0; i < job->steps->len; i++) {
        Step *step = job->steps->pdata[i];
        if (g_strcmp0(step->key, key) == 0 && (!key || !step_rank(step, number)))
            return step;
    }
    g_autofree char *id = g_strdup_printf("%u", job->steps->len);
    Step *step = job_add_step(job, id);
    step->launcher = g_strdup(launcher);
    step->key = g_strdup(key);
    step->from_cores = TRUE;
    return step;
}

static void place_rank(Reader *reader, const Core *core, CoreRecord *record)
{
    g_auto(GStrv) environment = core_environment(core);
    Process process;
    process_init(&process, &(ProcessSource){.host = "unknown"}, core->pid);
    process_set_environment(&process, environment);
    Claim claim = {0};
    const Launcher *launcher = find_claim(&process, &claim);
    const char *node = process_variable(&process, "SLURMD_NODENAME");
    Host *host =
        model_host(reader->model, node && launcher && g_str_equal(launcher->name, "srun") ? node : "unknown");
    host->contact = CONTACT_LIVE;
    job_add_host(reader->job, host);

    Step *step = step_for(reader->job, launcher ? launcher->name : "local", claim.key, claim.number);
    if (!step->name)
        step->name = g_strdup(core->name);
    record->numbered = !launcher;
    record->rank = step_add_rank(step, launcher ? claim.number : step->ranks->len, host);
    record->rank->pid = core->pid;
    record->rank->thread_count = (guint16)MIN(core->threads->len, G_MAXUINT16);
    interned_set(&record->rank->program, core->name);
    claim_clear(&claim);
    process_clear(&process);
}

/* Returns a note on the Python frames, or NULL. */
static const char *add_thread(Reader *reader, Core *core, Python *python, const CoreThread *from, Rank *rank)
{
    const gboolean is_main = from->tid == core->pid;
    g_autoptr(Trace) trace = unwinder_trace(reader->unwinder, &core->target, &from->registers, 0, NULL);
    g_autoptr(PythonThread) frames =
        python_read_thread(python, from->tid, is_main, from->registers.values[REGISTER_SP]);
    const char *note = python_weave(frames, trace);
    Thread thread = {.tid = from->tid,
                     .state = 'X',
                     .holds_gil = python_holds_gil(python, trace),
                     .stack = stack_ref(trace->stack)};
    g_strlcpy(thread.name, core->name, sizeof thread.name);
    g_array_insert_val(rank->threads, is_main ? 0 : rank->threads->len, thread);
    if (rank->variables) {
        stack_ref(thread.stack);
        thread.variables =
            variables_read(reader->unwinder, &core->target, trace, from->vectors, &rank->variables->note);
        g_array_insert_val(rank->variables->threads, is_main ? 0 : rank->variables->threads->len, thread);
    }
    return note;
}

static Stack *leading_stack(const Core *core, const Rank *rank)
{
    const pid_t signalled = g_array_index(core->threads, CoreThread, 0).tid;
    for (guint i = 0; core->signal && i < rank->threads->len; i++)
        if (g_array_index(rank->threads, Thread, i).tid == signalled)
            return g_array_index(rank->threads, Thread, i).stack;
    return g_array_index(rank->threads, Thread, 0).stack;
}

static void look_at(Reader *reader, Core *core, Rank *rank)
{
    g_autoptr(Python) python = python_find(reader->unwinder, &core->target);
    python_begin_look(python);
    rank->threads = threads_new();
    rank->variables = reader->with_variables ? rank_variables_new() : NULL;
    Look look = {.state = core->signal ? RANK_ABORTED : RANK_RUNNING,
                 .marks = core->signal && !core->signal_sent ? MARK_CRASHED : 0};
    for (guint i = 0; i < core->threads->len; i++) {
        const char *note =
            add_thread(reader, core, python, &g_array_index(core->threads, CoreThread, i), rank);
        if (note)
            interned_set(&look.obstacle, note);
    }
    look.stack = stack_ref(leading_stack(core, rank));
    reader->any_crashed |= look.marks != 0;
    rank_set_look(rank, &look);
    look_clear(&look);
}

static void note_flaws(Model *model, const Core *core, const char *path)
{
    GHashTableIter missed;
    gpointer file = NULL;
    gpointer reason = NULL;
    g_hash_table_iter_init(&missed, core->missed);
    while (g_hash_table_iter_next(&missed, &file, &reason))
        model_set_problem(model, file, reason);
    if (core->whole_size <= core->size)
        return;
    g_autofree char *size = text_kilobytes(core->size / 1024);
    g_autofree char *whole = text_kilobytes(core->whole_size / 1024);
    g_autofree char *message = g_strdup_printf(
        "it is cut at %s of %s, so frames and its rank may be missing; raise `ulimit -c` or make room", size,
        whole);
    model_set_problem(model, path, message);
}

static gboolean read_core(Reader *reader, const char *path, GError **error)
{
    g_autoptr(Core) core = core_open(path, error);
    g_autofree char *folder = g_path_get_dirname(path);
    if (!core || !core_find_files(core, folder, reader->program, error))
        return FALSE;
    CoreRecord record = {.path = g_strdup(path), .signal = core->signal};
    place_rank(reader, core, &record);
    look_at(reader, core, record.rank);
    note_flaws(reader->model, core, path);
    g_array_append_val(reader->records, record);
    return TRUE;
}

/* Ranks that were ended from outside lead the tree only where none failed by itself. */
static void finish_job(const Reader *reader)
{
    JobInfo *info = &reader->job->info;
    info->name = g_strdup(g_array_index(reader->records, CoreRecord, 0).rank->program);
    for (guint i = 0; i < reader->records->len; i++) {
        const CoreRecord *record = &g_array_index(reader->records, CoreRecord, i);
        if (record->signal)
            info->state = JOB_ABORTED;
        if (record->signal && !reader->any_crashed)
            record->rank->look.marks |= MARK_CRASHED;
    }
}

static void read_cores(Reader *reader, const GPtrArray *files)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < files->len; i++) {
        g_autoptr(GError) flaw = NULL;
        if (g_hash_table_add(seen, g_canonicalize_filename(files->pdata[i], NULL)) &&
            !read_core(reader, files->pdata[i], &flaw))
            model_set_problem(reader->model, files->pdata[i], flaw->message);
    }
}

GArray *postmortem_read(Model *model, char *const *paths, const char *program, gboolean with_variables,
                        GError **error)
{
    g_autoptr(GPtrArray) files = list_files(paths, error);
    if (!files)
        return NULL;
    Universe *universe = model_add_universe(model, "core", "cores");
    universe->state = UNIVERSE_ENDED;
    JobInfo info = {.id = g_strdup("core"), .user = g_strdup(model->user), .state = JOB_RUNNING};
    g_autoptr(Unwinder) unwinder = unwinder_new();
    g_autoptr(GArray) records = g_array_new(FALSE, FALSE, sizeof(CoreRecord));
    g_array_set_clear_func(records, record_clear);
    Reader reader = {model, universe_put_job(universe, &info), unwinder, program, records, with_variables};
    read_cores(&reader, files);
    if (records->len == 0) {
        const Problem *first = model->problems->pdata[0];
        fail(error, RANKTOP_ERROR_FAILED, "%s: %s", first->source, first->message);
        return NULL;
    }
    finish_job(&reader);
    return g_steal_pointer(&records);
}
