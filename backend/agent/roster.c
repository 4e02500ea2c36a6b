#include "backend/agent/roster.h"

#include "backend/agent/capture/capture_obstacle.h"
#include "backend/agent/capture/mapped_files.h"
#include "rmgr/launchers/census.h"
#include "rmgr/launchers/program.h"

typedef struct {
    guint number;
    Subject *subject;
    gboolean orphan;
    gboolean awaits_step;
} Seat;

typedef struct {
    Launch *launch;
    GArray *seats;
    gboolean threads;
    gboolean changed;  /* it is a batch script, and runs other processes than at the survey before */
    gboolean farewell; /* all its ranks here have ended, and this report says how */
} Run;

typedef struct {
    char *key;
    guint rank;
    ProcessId process;
} Adopted;

struct Roster {
    Capturer *capturer;
    MpiReader *reader;
    ProcessTable *table;
    GArray *adopted;
    GPtrArray *runs;
    GHashTable *subjects; /* Entry -> Subject, for the ranks that live */
};

static void seat_clear(gpointer seat)
{
    subject_unref(((Seat *)seat)->subject);
}

static Run *run_new(Launch *launch)
{
    Run *run = g_new0(Run, 1);
    run->launch = launch;
    run->seats = g_array_new(FALSE, FALSE, sizeof(Seat));
    g_array_set_clear_func(run->seats, seat_clear);
    return run;
}

static void run_free(gpointer data)
{
    Run *run = data;
    launch_free(run->launch);
    g_array_unref(run->seats);
    g_free(run);
}

static void adopted_clear(gpointer adopted)
{
    g_free(((Adopted *)adopted)->key);
}

static GHashTable *subjects_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)subject_unref);
}

Roster *roster_new(Capturer *capturer)
{
    Roster *roster = g_new0(Roster, 1);
    roster->capturer = capturer;
    roster->reader = mpi_reader_new(capturer);
    roster->table = process_table_new(capturer_unwinder(capturer));
    roster->adopted = g_array_new(FALSE, FALSE, sizeof(Adopted));
    g_array_set_clear_func(roster->adopted, adopted_clear);
    roster->runs = g_ptr_array_new_with_free_func(run_free);
    roster->subjects = subjects_new();
    return roster;
}

void roster_free(Roster *roster)
{
    g_ptr_array_unref(roster->runs);
    g_hash_table_unref(roster->subjects);
    g_array_unref(roster->adopted);
    process_table_free(roster->table);
    mpi_reader_free(roster->reader);
    g_free(roster);
}

void roster_adopt(Roster *roster, const Adoption *adoption)
{
    for (guint i = 0; i < roster->adopted->len; i++) {
        const Adopted *known = &g_array_index(roster->adopted, Adopted, i);
        if (known->rank != adoption->rank || !g_str_equal(known->key, adoption->key))
            continue;
        if (known->process.pid == adoption->pid)
            return;
        g_array_remove_index(roster->adopted, i);
        break;
    }
    ProcStat stat;
    if (!proc_stat(adoption->pid, 0, &stat))
        return;
    Adopted adopted = {g_strdup(adoption->key), adoption->rank, {adoption->pid, stat.start_time}};
    g_array_append_val(roster->adopted, adopted);
}

static Entry *find_entry(const Roster *roster, const ProcessId *process)
{
    Entry *entry = process_table_find(roster->table, process->pid);
    return entry && entry->stat.start_time == process->start_time ? entry : NULL;
}

Subject *roster_find(const Roster *roster, const ProcessId *process)
{
    return g_hash_table_lookup(roster->subjects, find_entry(roster, process));
}

static GPtrArray *find_launches(Roster *roster, const Plan *plan)
{
    g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    for (guint i = 0; i < roster->adopted->len; i++)
        g_array_append_val(pids, g_array_index(roster->adopted, Adopted, i).process.pid);
    GPtrArray *launches = census_take(process_table_scan(roster->table, plan->uid, pids));
    for (guint i = 0; i < roster->adopted->len; i++) {
        const Adopted *adopted = &g_array_index(roster->adopted, Adopted, i);
        const Entry *entry = find_entry(roster, &adopted->process);
        if (entry)
            census_adopt(launches, adopted->key, adopted->rank, &entry->process);
    }
    return launches;
}

/* Only the link is read: the file may be on a mount that has stalled. */
static char *output_of(const Process *process)
{
    g_autofree char *path = process ? proc_link(process->pid, "fd/1") : NULL;
    gboolean file = path && path[0] == '/' && !g_str_has_suffix(path, " (deleted)") &&
                    (!g_str_has_prefix(path, "/dev/") || g_str_has_prefix(path, "/dev/shm/"));
    return file ? g_steal_pointer(&path) : NULL;
}

static gboolean is_script(const Launch *launch)
{
    return g_str_equal(launch->launcher, LAUNCH_BATCH);
}

static Launch *describe(FoundLaunch *found, const Plan *plan)
{
    Launch *launch = g_steal_pointer(&found->launch);
    const FoundRank *first = found->ranks->len ? &g_array_index(found->ranks, FoundRank, 0) : NULL;
    const Process *task = first ? first->task : found->daemon;
    const Process *program = first && !is_script(launch) ? first->process : task;
    const Process *head = launch->head_pid ? found->daemon : NULL;
    launch->uid = program->uid;
    launch->started_at = entry_started_at(entry_of(head ? head : task));
    launch->output_path = output_of(head);
    if (!launch->output_path)
        launch->output_path = output_of(program);
    for (char **name = plan->variables; *name; name++) {
        const char *value = process_variable(program, *name);
        if (!value)
            value = process_variable(task, *name);
        /* A head may reach its own node through ssh, which leaves the job's variables behind. */
        if (!value && head)
            value = process_variable(head, *name);
        char *kept = value ? g_strdup(value) : launchers_recover(program, *name);
        if (kept)
            g_hash_table_insert(launch->variables, g_strdup(*name), kept);
    }
    return launch;
}

/* A process may be a rank of two launches, if one is adopted, and is still looked at once. */
static Subject *enlist(Roster *roster, GHashTable *before, Entry *entry, const Watch *watch)
{
    Subject *subject = g_hash_table_lookup(roster->subjects, entry);
    if (!subject) {
        subject = g_hash_table_lookup(before, entry);
        subject = subject ? subject_ref(subject) : subject_new(entry);
        subject->depth = DEPTH_RANKS;
        subject->wants_threads = subject->by_name = subject->recorded = FALSE;
        subject->queues = QUEUES_OF_NONE;
        g_hash_table_insert(roster->subjects, entry, subject);
    }
    if (watch) {
        subject->depth = MAX(subject->depth, watch->depth);
        subject->wants_threads |= watch->threads;
        subject->by_name |= watch->by_name;
        subject->recorded |= watch->recorded;
        subject->queues = MAX(subject->queues, watch->queues);
    }
    return subject_ref(subject);
}

static void add_run(Roster *roster, GHashTable *before, FoundLaunch *found, const Plan *plan)
{
    Run *run = run_new(describe(found, plan));
    const Watch *watch = run->launch->key ? plan_watch(plan, run->launch->key) : NULL;
    run->threads = watch && watch->threads;
    for (guint i = 0; i < found->ranks->len; i++) {
        const FoundRank *rank = &g_array_index(found->ranks, FoundRank, i);
        Seat seat = {rank->number, enlist(roster, before, entry_of(rank->process), watch), rank->orphan,
                     rank->awaits_step};
        g_array_append_val(run->seats, seat);
    }
    g_ptr_array_add(roster->runs, run);
}

static Run *find_run(const Roster *roster, const char *key)
{
    for (guint i = 0; i < roster->runs->len; i++) {
        Run *run = roster->runs->pdata[i];
        if (g_strcmp0(run->launch->key, key) == 0)
            return run;
    }
    return NULL;
}

/* A wrapper that outlives a failed program does not take over its rank. */
static void seat_ended(Run *run, const Seat *ended)
{
    for (guint i = 0; i < run->seats->len; i++) {
        const Seat *seat = &g_array_index(run->seats, Seat, i);
        if (seat->number != ended->number)
            continue;
        if (ended->subject->look.state != RANK_ABORTED || !program_is_wrapper(&seat->subject->entry->process))
            return;
        g_array_remove_index(run->seats, i);
        break;
    }
    Seat kept = {ended->number, subject_ref(ended->subject), FALSE};
    g_array_append_val(run->seats, kept);
}

/* Ranks whose ending is known stay while their launch has others here, and for one report at least. */
static void keep_ended(Roster *roster, Run *old)
{
    if (old->farewell || old->seats->len == 0)
        return;
    Run *run = find_run(roster, old->launch->key);
    for (guint i = 0; i < old->seats->len; i++) {
        const Seat *seat = &g_array_index(old->seats, Seat, i);
        if (!seat->subject->entry->process.gone || !subject_learn_ending(seat->subject))
            continue;
        if (!run) {
            run = run_new(g_steal_pointer(&old->launch));
            run->farewell = TRUE;
            g_ptr_array_add(roster->runs, run);
        }
        seat_ended(run, seat);
    }
}

static void compare_script(const Roster *roster, const Run *old)
{
    Run *run = find_run(roster, old->launch->key);
    if (!run)
        return;
    run->changed = run->seats->len != old->seats->len;
    for (guint i = 0; !run->changed && i < run->seats->len; i++)
        run->changed =
            g_array_index(run->seats, Seat, i).subject != g_array_index(old->seats, Seat, i).subject;
}

void roster_survey(Roster *roster, const Plan *plan)
{
    g_autoptr(GPtrArray) old_runs = roster->runs;
    g_autoptr(GHashTable) old_subjects = roster->subjects;
    roster->runs = g_ptr_array_new_with_free_func(run_free);
    roster->subjects = subjects_new();

    g_autoptr(GPtrArray) launches = find_launches(roster, plan);
    for (guint i = 0; i < launches->len; i++)
        add_run(roster, old_subjects, launches->pdata[i], plan);
    for (guint i = 0; i < old_runs->len; i++) {
        Run *old = old_runs->pdata[i];
        if (is_script(old->launch))
            compare_script(roster, old);
        else
            keep_ended(roster, old);
    }

    g_autoptr(GPtrArray) subjects = g_ptr_array_new();
    GHashTableIter all;
    g_hash_table_iter_init(&all, roster->subjects);
    for (gpointer subject; g_hash_table_iter_next(&all, NULL, &subject);)
        g_ptr_array_add(subjects, subject);
    subjects_look(roster->capturer, roster->reader, subjects);
}

/* As a pool's worker does between two tasks. */
static gboolean awaits_orders(const Look *look)
{
    const gboolean named_pipe = !look->wait_detail || strchr(look->wait_detail, '/');
    return look->marks & MARK_SHARED || (look->wait == WAIT_PIPE && !look->holder_pid && !named_pipe);
}

/* A script's ranks may be each other's parents. An idle worker waits for its parent, and a parent for the
 * worker that is not idle. Returns the pid, or 0. */
static gint32 awaited_relative(const Roster *roster, const Subject *subject)
{
    const Process *process = &subject->entry->process;
    const WaitKind wait = subject->look.wait;
    if (wait == WAIT_PIPE && awaits_orders(&subject->look))
        return g_hash_table_contains(roster->subjects, process->parent) ? process->parent->pid : 0;
    for (guint i = 0; (wait == WAIT_CHILD || wait == WAIT_FUTEX) && i < process->children->len; i++) {
        const Subject *child = g_hash_table_lookup(roster->subjects, process->children->pdata[i]);
        if (child && !awaits_orders(&child->look))
            return child->entry->process.pid;
    }
    return 0;
}

/* The launcher asks again now and then, which is neither progress nor a sleep that will end. */
static void await_step(const Process *process, Look *look)
{
    const gboolean is_launcher = process->children->len == 0;
    if (!is_launcher && look->wait != WAIT_CHILD && look->wait != WAIT_PIPE && look->wait != WAIT_POLL)
        return;
    static char *words;
    interned_set(&words, "a step that it has asked for, which cannot start");
    look->wait = WAIT_STEP;
    look->wait_detail = words;
    look->holder_pid = 0;
    look->moved &= is_launcher ? 0 : ~(1 << SIGN_CHILDREN);
    look->marks &= ~(MARK_LONG_SLEEP | MARK_FAINT | MARK_TICKING | MARK_OUTSIDE);
}

static void report_seat(const Roster *roster, const Run *run, const Seat *seat, Reporter *reporter)
{
    RankSample sample = seat->subject->sample;
    Look look = *sample.look;
    if (seat->orphan)
        look.marks |= MARK_ORPHAN;
    if (seat->awaits_step)
        await_step(&seat->subject->entry->process, &look);
    if (is_script(run->launch) && !look.holder_pid)
        look.holder_pid = awaited_relative(roster, seat->subject);
    /* A command that begins or ends is progress of the script as a whole. */
    if (run->changed && seat->subject->depth == DEPTH_LIFE)
        look.moved |= 1 << SIGN_CHILDREN;
    sample.number = seat->number;
    sample.look = &look;
    if (!run->threads)
        sample.threads = NULL;
    reporter_rank(reporter, &sample);
}

static char *describe_unnumbered(const Process *process)
{
    g_autofree char *program = process_program(process);
    return g_strdup_printf(
        "pid %d (%s) is a rank whose number cannot be read: it is not dumpable, or its memory is "
        "locked; start it from a wrapper script, which keeps the number in sight",
        process->pid, program);
}

void roster_report(const Roster *roster, Reporter *reporter)
{
    const Process *unnumbered = process_table_unnumbered(roster->table);
    const char *stalled = mapped_files_stalled();
    g_autofree char *problem = stalled      ? obstacle_of_stalled_file(stalled)
                               : unnumbered ? describe_unnumbered(unnumbered)
                                            : NULL;
    reporter_problem(reporter, problem);
    for (guint i = 0; i < roster->runs->len; i++) {
        const Run *run = roster->runs->pdata[i];
        reporter_launch(reporter, run->launch);
        for (guint j = 0; j < run->seats->len; j++)
            report_seat(roster, run, &g_array_index(run->seats, Seat, j), reporter);
    }
}

GArray *roster_list(const Roster *roster)
{
    GArray *ranks = g_array_new(FALSE, FALSE, sizeof(RosterRank));
    for (guint i = 0; i < roster->runs->len; i++) {
        const Run *run = roster->runs->pdata[i];
        for (guint j = 0; run->launch->key && j < run->seats->len; j++) {
            const Seat *seat = &g_array_index(run->seats, Seat, j);
            const RosterRank rank = {run->launch->key, seat->number, seat->subject};
            if (!rank_state_ended(seat->subject->look.state))
                g_array_append_val(ranks, rank);
        }
    }
    return ranks;
}
