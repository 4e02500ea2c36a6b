/* The jobs of one universe or of all: running first, then waiting, then ended. An array is one row. */
#include "rmgr/base/text.h"
#include "tui/views/engine/navigation.h"
#include "tui/views/engine/scope.h"
#include "tui/views/engine/table.h"
#include "tui/views/parts/banner.h"

/* The row of an array. It is a job as far as the columns can tell. */
typedef struct {
    Job job;
    char *array;
    GPtrArray *tasks; /* Job: those that are listed now */
    gboolean open;
    gboolean placed;
} Fold;

typedef struct {
    GPtrArray *folds;
    GHashTable *by_array; /* Fold, found by its universe and array */
    GHashTable *by_row;
} State;

static guint fold_hash(gconstpointer fold)
{
    return g_str_hash(((const Fold *)fold)->array);
}

static gboolean fold_equal(gconstpointer first, gconstpointer second)
{
    const Fold *a = first;
    const Fold *b = second;
    return a->job.universe == b->job.universe && strcmp(a->array, b->array) == 0;
}

static void fold_free(gpointer data)
{
    Fold *fold = data;
    job_info_clear(&fold->job.info);
    g_ptr_array_unref(fold->job.steps);
    g_ptr_array_unref(fold->tasks);
    g_free(fold->array);
    g_free(fold);
}

static Fold *fold_of_task(const State *state, const Job *task)
{
    if (!task->info.array)
        return NULL;
    return g_hash_table_lookup(state->by_array,
                               &(Fold){.job.universe = task->universe, .array = task->info.array});
}

static Fold *fold_of_row(const View *view, gconstpointer row)
{
    return g_hash_table_lookup(((const State *)view->state)->by_row, row);
}

static void add_task(State *state, Job *task)
{
    Fold *fold = fold_of_task(state, task);
    if (!fold) {
        fold = g_new0(Fold, 1);
        fold->job = (Job){.universe = task->universe, .steps = g_ptr_array_new()};
        fold->array = g_strdup(task->info.array);
        fold->tasks = g_ptr_array_new();
        g_ptr_array_add(state->folds, fold);
        g_hash_table_add(state->by_array, fold);
        g_hash_table_add(state->by_row, fold);
    }
    g_ptr_array_add(fold->tasks, task);
}

/* 0 for jobs with processes, 1 for those that wait, 2 for those that have ended. */
static guint stage_of(JobState state)
{
    return job_state_has_processes(state) ? 0 : job_state_ended(state) ? 2 : 1;
}

static void summarize(Fold *fold)
{
    guint counts[JOB_STATE_COUNT] = {0};
    const JobInfo *lead = &((const Job *)fold->tasks->pdata[0])->info;
    g_ptr_array_set_size(fold->job.steps, 0);
    for (guint i = 0; i < fold->tasks->len; i++) {
        const Job *task = fold->tasks->pdata[i];
        counts[task->info.state] += MAX(task->info.array_tasks, 1);
        lead = stage_of(task->info.state) < stage_of(lead->state) ? &task->info : lead;
        if (task->steps->len && job_state_has_processes(task->info.state))
            g_ptr_array_extend(fold->job.steps, task->steps, NULL, NULL);
    }
    GString *tally = g_string_new(NULL);
    for (JobState state = 0; state < JOB_STATE_COUNT; state++)
        if (counts[state])
            g_string_append_printf(tally, "%s%u %s", tally->len ? ", " : "", counts[state],
                                   job_state_name(state));
    job_info_clear(&fold->job.info);
    fold->job.info = (JobInfo){
        .id = g_strconcat(fold->array, strstr(fold->array, "[]") ? "" : "_*", NULL),
        .name = g_strdup(lead->name),
        .user = g_strdup(lead->user),
        .queue = g_strdup(lead->queue),
        .state = job_state_ended(lead->state) && counts[JOB_ABORTED] ? JOB_ABORTED : lead->state,
        .reason = g_string_free(tally, FALSE),
    };
}

static void arrange(View *view, GPtrArray *rows)
{
    State *state = view->state;
    for (guint i = 0; i < state->folds->len; i++) {
        Fold *fold = state->folds->pdata[i];
        g_ptr_array_set_size(fold->tasks, 0);
        fold->placed = FALSE;
    }
    g_autoptr(GPtrArray) jobs = g_ptr_array_copy(rows, NULL, NULL);
    for (guint i = 0; i < jobs->len; i++)
        if (((const Job *)jobs->pdata[i])->info.array)
            add_task(state, jobs->pdata[i]);
    g_ptr_array_set_size(rows, 0);
    for (guint i = 0; i < jobs->len; i++) {
        Fold *fold = fold_of_task(state, jobs->pdata[i]);
        if (!fold || fold->tasks->len == 1) {
            g_ptr_array_add(rows, jobs->pdata[i]);
        } else if (!fold->placed) {
            fold->placed = TRUE;
            summarize(fold);
            g_ptr_array_add(rows, fold);
            if (fold->open)
                g_ptr_array_extend(rows, fold->tasks, NULL, NULL);
        }
    }
}

static int compare_ends(gconstpointer first, gconstpointer second)
{
    const gint64 a = (*(const Job *const *)first)->info.ended_at;
    const gint64 b = (*(const Job *const *)second)->info.ended_at;
    return (a < b) - (a > b);
}

static void collect(View *view, GPtrArray *rows)
{
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    g_autoptr(GPtrArray) ended = g_ptr_array_new();
    GPtrArray *const stages[] = {rows, waiting, ended};
    for (guint i = 0; i < view->model->universes->len; i++) {
        const Universe *universe = view->model->universes->pdata[i];
        if (view->scope.universe && universe != view->scope.universe)
            continue;
        for (guint j = 0; j < universe->jobs->len; j++) {
            Job *job = universe->jobs->pdata[j];
            if (job->listed || job_ended_lately(job, model_wall_time(view->model)))
                g_ptr_array_add(stages[stage_of(job->info.state)], job);
        }
    }
    g_ptr_array_sort(ended, compare_ends);
    g_ptr_array_extend(rows, waiting, NULL, NULL);
    g_ptr_array_extend(rows, ended, NULL, NULL);
}

static const char *flag(View *view, gpointer row, Style *style)
{
    const Job *job = row;
    const Fold *fold = fold_of_row(view, row);
    const Fold *parent = fold_of_task(view->state, job);
    *style =
        job_state_ended(job->info.state) || job->universe->state == UNIVERSE_DOWN ? TONE_FAINT : TONE_PLAIN;
    if (fold)
        return fold->open ? glyphs()->open : glyphs()->closed;
    return parent && parent->placed ? glyphs()->upright : NULL;
}

static void paint(View *view, Area area)
{
    table_paint(view->table, area);
}

void jobs_view_point_at(View *view, const Job *job)
{
    table_invalidate(view->table);
    table_update(view->table);
    Fold *fold = fold_of_task(view->state, job);
    if (fold) {
        fold->open = TRUE;
        table_invalidate(view->table);
        table_update(view->table);
    }
    g_ptr_array_find(table_rows(view->table), job, &view->scroll.cursor);
}

static gboolean act(View *view, Verb verb)
{
    Job *job = table_current(view->table);
    Fold *fold = fold_of_row(view, job);
    if (fold && (verb == VERB_ENTER || verb == VERB_LEFT || verb == VERB_RIGHT)) {
        fold->open = verb == VERB_ENTER ? !fold->open : verb == VERB_RIGHT;
        table_invalidate(view->table);
        return TRUE;
    }
    if (job && verb == VERB_ENTER)
        view_show(view->dashboard, &ranks_view);
    return verb == VERB_ENTER;
}

/* The ranks of a job inside another are a step of that one. */
static Scope scope_of_row(Job *job)
{
    const char *leader = job->info.leader;
    Job *outer = leader && job->steps->len == 0 && job_state_has_processes(job->info.state)
                     ? universe_find_job(job->universe, leader)
                     : NULL;
    const char *slash = outer && g_str_has_prefix(job->info.id, leader) ? strchr(job->info.id, '/') : NULL;
    const char *id = slash ? slash + 1 : job->info.id;
    for (guint i = 0; outer && i < outer->steps->len; i++) {
        const Step *step = outer->steps->pdata[i];
        if (step_live_ranks(step) && g_str_has_prefix(step->id, id) && strchr("/-", step->id[strlen(id)]))
            return (Scope){.universe = job->universe, .job = outer, .step = g_intern_string(step->id)};
    }
    return scope_of_job(outer ? outer : job);
}

static void select_job(View *view, Scope *scope)
{
    Job *job = table_current(view->table);
    if (job && !fold_of_row(view, job))
        *scope = scope_of_row(job);
}

/* Appends a job, or an array's tasks that have not ended, unless `seen` has them. */
static void add_jobs(const View *view, gpointer row, GHashTable *seen, GPtrArray *jobs)
{
    const Fold *fold = fold_of_row(view, row);
    for (guint i = 0; i < (fold ? fold->tasks->len : 1); i++) {
        Job *job = fold ? fold->tasks->pdata[i] : row;
        if (!(fold && job_state_ended(job->info.state)) && g_hash_table_add(seen, job))
            g_ptr_array_add(jobs, job);
    }
}

static GPtrArray *jobs_in(const View *view, const GPtrArray *rows)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    GPtrArray *jobs = g_ptr_array_new();
    for (guint i = 0; i < rows->len; i++)
        add_jobs(view, rows->pdata[i], seen, jobs);
    return jobs;
}

static void aim(View *view, GPtrArray *aims)
{
    const GPtrArray *folds = ((const State *)view->state)->folds;
    g_autoptr(GPtrArray) marked = table_marked(view->table);
    for (guint i = 0; i < folds->len; i++)
        if (((const Fold *)folds->pdata[i])->placed && table_is_marked(view->table, folds->pdata[i]))
            g_ptr_array_add(marked, folds->pdata[i]);
    if (marked->len) {
        GPtrArray *jobs = jobs_in(view, marked);
        aims_add(aims, NULL, jobs, "%u marked job%s", jobs->len, text_plural(jobs->len));
    }
    Job *job = table_current(view->table);
    const Fold *fold = fold_of_row(view, job);
    if (job)
        aims_add(aims, NULL, jobs_in(view, &(GPtrArray){(gpointer *)&job, 1}), "%s %s",
                 fold ? "array" : "job", fold ? fold->array : job->info.id);
}

static void want(G_GNUC_UNUSED View *view, Interest *interest)
{
    interest->others = DEPTH_RANKS;
    interest->ended = TRUE;
}

static void open_view(View *view)
{
    *(State *)view->state = (State){g_ptr_array_new_with_free_func(fold_free),
                                    g_hash_table_new(fold_hash, fold_equal), g_hash_table_new(NULL, NULL)};
}

static void close_view(View *view)
{
    State *state = view->state;
    g_hash_table_unref(state->by_array);
    g_hash_table_unref(state->by_row);
    g_ptr_array_unref(state->folds);
}

/* The counts of ranks and the times change without the model's revision. */
static guint64 revision(View *view, gboolean values)
{
    const gboolean arrays = ((const State *)view->state)->folds->len > 0;
    return view->model->revision + (values || arrays ? (guint64)model_now(view->model) : 0);
}

static const TableType table = {
    .columns = job_columns,
    .collect = collect,
    .paint_empty = banner_paint_no_jobs,
    .revision = revision,
    .arrange = arrange,
    .flag = flag,
};

const ViewType jobs_view = {
    .name = "jobs",
    .level = LEVEL_JOBS,
    .state_size = sizeof(State),
    .table = &table,
    .open = open_view,
    .close = close_view,
    .paint = paint,
    .act = act,
    .select = select_job,
    .aim = aim,
    .want = want,
};
