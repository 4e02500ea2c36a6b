#include "backend/agent/process_table.h"

#include "backend/system/subprocess.h"
#include "rmgr/launchers/census.h"
#include "rmgr/launchers/program.h"

#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    PF_EXITING = 0x4,
    PF_FORKNOEXEC = 0x40,
    PF_KTHREAD = 0x200000,
    MAPS_RECHECK_SECONDS = 30,
    QUIET_SECONDS = 1,
    COMMAND_SECONDS = 3,
    EXEC_SECONDS = 2, /* any task is hidden for a moment while it starts */
};

struct ProcessTable {
    ProcessSource view;
    Unwinder *unwinder;
    GHashTable *entries; /* pid -> Entry */
    GPtrArray *roots;
    GHashTable *outputs; /* command -> what it printed in this scan */
    const Process *unnumbered;
    guint64 scan;
    gint64 uid;
    double uptime;
};

Entry *entry_of(const Process *process)
{
    return (Entry *)process;
}

Entry *entry_ref(Entry *entry)
{
    return g_rc_box_acquire(entry);
}

static void drop_fetches(Entry *entry)
{
    g_clear_pointer(&entry->arguments, errand_free);
    g_clear_pointer(&entry->environment, errand_free);
    g_clear_pointer(&entry->maps, errand_free);
}

static void entry_clear(gpointer data)
{
    Entry *entry = data;
    drop_fetches(entry);
    g_clear_pointer(&entry->files, g_hash_table_unref);
    if (entry->process.parent)
        entry_unref(entry_of(entry->process.parent));
    process_clear(&entry->process);
}

void entry_unref(Entry *entry)
{
    g_rc_box_release_full(entry, entry_clear);
}

static void entry_retire(gpointer entry)
{
    ((Entry *)entry)->process.gone = TRUE;
    entry_unref(entry);
}

static double seconds_of(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + ((double)now.tv_nsec / 1e9);
}

static double start_seconds(const Entry *entry)
{
    return (double)entry->stat.start_time / (double)sysconf(_SC_CLK_TCK);
}

gint64 entry_started_at(const Entry *entry)
{
    /* Worked out once, so that rounding cannot make a launch seem to change. */
    static double booted_at;
    if (booted_at == 0)
        booted_at = seconds_of(CLOCK_REALTIME) - seconds_of(CLOCK_BOOTTIME);
    return (gint64)(booted_at + start_seconds(entry));
}

pid_t entry_live_thread(const Entry *entry)
{
    if (entry->stat.state != 'Z' || entry->stat.thread_count < 2)
        return 0;
    g_autoptr(GArray) threads = proc_list(entry->process.pid, "task");
    return threads->len > 1 ? g_array_index(threads, pid_t, 1) : 0;
}

/* A program may load its libraries at any time, but mostly does so early. */
static gboolean communicates(const Process *process)
{
    Entry *entry = entry_of(process);
    if (entry->communicates || process->gone || process->age < entry->maps_due)
        return entry->communicates;
    if (!entry->maps) {
        entry->maps = fetch_start(process->pid, entry_live_thread(entry), "maps");
        errands_settle();
    }
    if (!errand_result(entry->maps))
        return FALSE;
    const char *maps = fetch_bytes(entry->maps, NULL);
    entry->communicates = maps && program_maps_communication(maps);
    entry->maps_due = process->age + MIN(process->age / 8, MAPS_RECHECK_SECONDS);
    g_clear_pointer(&entry->maps, errand_free);
    return entry->communicates;
}

static const char *read_file(const Process *process, const char *path, gsize *length)
{
    Entry *entry = entry_of(process);
    if (!entry->files)
        entry->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)errand_free);
    Errand *fetch = g_hash_table_lookup(entry->files, path);
    if (!fetch || (errand_result(fetch) && !fetch_bytes(fetch, NULL))) {
        fetch = fetch_start_file(process->pid, path);
        g_hash_table_insert(entry->files, g_strdup(path), fetch);
        errands_settle();
    }
    return fetch_bytes(fetch, length);
}

static const char *run(const Process *process, const char *const *command)
{
    const ProcessTable *table = (const ProcessTable *)process->node;
    g_autofree char *line = g_strjoinv(" ", (GStrv)command);
    if (!g_hash_table_contains(table->outputs, line)) {
        g_autoptr(CommandResult) result = subprocess_run(&(CommandRequest){command}, COMMAND_SECONDS, NULL);
        g_hash_table_insert(table->outputs, g_strdup(line), result ? g_strdup(result->out->str) : NULL);
    }
    return g_hash_table_lookup(table->outputs, line);
}

static const Process *find(const Process *process, gint32 pid)
{
    const Entry *entry = process_table_find((const ProcessTable *)process->node, pid);
    return entry ? &entry->process : NULL;
}

static gboolean only_waits(const Process *process)
{
    const Entry *entry = entry_of(process);
    if (entry->stat.state != 'S' || (entry->ran_at > 0 && process->age - entry->ran_at < QUIET_SECONDS))
        return FALSE;
    g_autoptr(GArray) children = proc_children(process->pid);
    for (guint i = 0; i < children->len; i++)
        if (!find(process, g_array_index(children, pid_t, i)))
            return FALSE;
    g_autofree char *channel = proc_read(process->pid, 0, "wchan", NULL);
    return !channel || !g_regex_match_simple("poll|select|sleep|partner|fifo|lock|answer", channel, 0, 0);
}

static char *pipe_at(const Process *process, int fd)
{
    g_autofree char *entry = g_strdup_printf("fd/%d", fd);
    g_autofree char *object = proc_link(process->pid, entry);
    return object && g_str_has_prefix(object, "pipe:") ? g_steal_pointer(&object) : NULL;
}

/* A worker imports its modules first, which may take minutes. */
static gboolean spawned_as(const Process *process, guint *index, guint *count)
{
    Entry *entry = entry_of(process);
    if (!entry->spawned && !process->gone && process->age >= entry->spawned_due) {
        entry->spawned = torch_spawn_read(((const ProcessTable *)process->node)->unwinder, process->pid,
                                          process->parent->pid, &entry->spawn);
        entry->spawned_due = process->age + MIN(process->age / 8, MAPS_RECHECK_SECONDS);
    }
    *index = entry->spawn.index;
    *count = entry->spawn.count;
    return entry->spawned;
}

ProcessTable *process_table_new(Unwinder *unwinder)
{
    ProcessTable *table = g_new0(ProcessTable, 1);
    table->unwinder = unwinder;
    table->view = (ProcessSource){g_get_host_name(), communicates, read_file, run, find,
                                  only_waits,        pipe_at,      spawned_as};
    table->outputs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    table->entries = g_hash_table_new_full(NULL, NULL, NULL, entry_retire);
    table->roots = g_ptr_array_new();
    return table;
}

void process_table_free(ProcessTable *table)
{
    g_hash_table_unref(table->entries);
    g_ptr_array_unref(table->roots);
    g_hash_table_unref(table->outputs);
    g_free(table);
}

Entry *process_table_find(const ProcessTable *table, pid_t pid)
{
    return g_hash_table_lookup(table->entries, GINT_TO_POINTER(pid));
}

static void begin_reading(Entry *entry)
{
    Process *process = &entry->process;
    g_autofree char *path = process->foreign ? NULL : proc_link(process->pid, "exe");
    if (path && g_str_has_suffix(path, " (deleted)"))
        *strrchr(path, ' ') = '\0';
    g_free(process->executable);
    process->executable = g_strdup(path ? path_tail(path) : entry->stat.name);
    entry->communicates = entry->spawned = FALSE;
    entry->maps_due = entry->spawned_due = 0;
    drop_fetches(entry);
    if (process->foreign)
        return;
    pid_t thread = entry_live_thread(entry);
    entry->arguments = fetch_start(process->pid, thread, "cmdline");
    entry->environment = fetch_start(process->pid, thread, "environ");
}

static void finish_reading(Entry *entry)
{
    if (!entry->arguments)
        return;
    gboolean done = errand_result(entry->arguments) && errand_result(entry->environment);
    entry->process.hidden = !done || !fetch_bytes(entry->environment, NULL);
    if (!done)
        return;
    g_strfreev(entry->process.arguments);
    entry->process.arguments = fetch_words(entry->arguments);
    g_auto(GStrv) assignments = fetch_words(entry->environment);
    process_set_environment(&entry->process, assignments);
    drop_fetches(entry);
}

/* An ending process shows no address, and keeps what was read of it. */
static gboolean runs_another_program(const ProcStat *before, const ProcStat *now)
{
    return ((before->flags ^ now->flags) & PF_FORKNOEXEC) ||
           (now->environment_address && now->environment_address != before->environment_address) ||
           (!before->environment_address && !g_str_equal(before->name, now->name));
}

static gboolean owner_of(pid_t pid, uid_t *uid)
{
    char path[32];
    struct stat about;
    g_snprintf(path, sizeof path, "/proc/%d", pid);
    if (stat(path, &about) != 0)
        return FALSE;
    *uid = about.st_uid;
    return TRUE;
}

static Entry *refresh(ProcessTable *table, pid_t pid, gboolean whoever_owns_it);

static Entry *add_entry(ProcessTable *table, pid_t pid, const ProcStat *stat)
{
    Entry *entry = g_rc_box_new0(Entry);
    process_init(&entry->process, &table->view, pid);
    Entry *parent = stat->parent > 0 ? refresh(table, stat->parent, TRUE) : NULL;
    if (parent && parent->stat.start_time <= stat->start_time)
        entry->process.parent = &entry_ref(parent)->process;
    g_hash_table_insert(table->entries, GINT_TO_POINTER(pid), entry);
    return entry;
}

static Entry *refresh(ProcessTable *table, pid_t pid, gboolean whoever_owns_it)
{
    Entry *entry = process_table_find(table, pid);
    if (entry && entry->seen_in == table->scan)
        return entry;
    uid_t uid;
    ProcStat stat;
    if (!owner_of(pid, &uid))
        return NULL;
    gboolean foreign = table->uid >= 0 && uid != table->uid;
    if ((foreign && !entry && !whoever_owns_it) || !proc_stat(pid, 0, &stat) || (stat.flags & PF_KTHREAD))
        return NULL;

    gboolean is_new = !entry || entry->stat.start_time != stat.start_time;
    if (is_new)
        entry = add_entry(table, pid, &stat);
    gboolean stale = is_new || foreign != entry->process.foreign || runs_another_program(&entry->stat, &stat);
    /* A shell takes page faults with each command that it starts, however little time that costs. */
    const gboolean ran = !is_new && (stat.faults != entry->stat.faults || stat.cpu != entry->stat.cpu);
    entry->stat = stat;
    entry->process.zombie = stat.state == 'Z' && stat.thread_count < 2;
    entry->process.uid = uid;
    entry->seen_in = table->scan;
    entry->process.foreign = foreign;
    entry->process.forked = (stat.flags & PF_FORKNOEXEC) != 0;
    entry->process.cpu = stat.cpu;
    entry->process.age = MAX(table->uptime - start_seconds(entry), 0);
    entry->ran_at = ran ? entry->process.age : entry->ran_at;
    if (stale)
        begin_reading(entry);
    return entry;
}

static gboolean is_unseen(gpointer pid G_GNUC_UNUSED, gpointer entry, gpointer table)
{
    return ((Entry *)entry)->seen_in != ((ProcessTable *)table)->scan;
}

static void link_to_parent(ProcessTable *table, Entry *entry)
{
    if (entry->linked_in == table->scan)
        return;
    entry->linked_in = table->scan;
    Process *process = &entry->process;
    g_ptr_array_set_size(process->children, 0);
    if (process->parent)
        link_to_parent(table, entry_of(process->parent));
    g_ptr_array_add(process->parent ? process->parent->children : table->roots, process);
}

static void infer_hidden(ProcessTable *table)
{
    table->unnumbered = NULL;
    GHashTableIter all;
    g_hash_table_iter_init(&all, table->entries);
    for (Entry *entry; g_hash_table_iter_next(&all, NULL, (gpointer *)&entry);)
        if (entry->process.hidden && !(entry->stat.flags & PF_EXITING) && !census_infer(&entry->process) &&
            entry->process.age > EXEC_SECONDS)
            table->unnumbered = &entry->process;
    g_hash_table_remove_all(table->outputs);
}

const Process *process_table_unnumbered(const ProcessTable *table)
{
    return table->unnumbered;
}

const GPtrArray *process_table_scan(ProcessTable *table, gint64 uid, const GArray *also)
{
    table->scan++;
    table->uid = uid;
    table->uptime = seconds_of(CLOCK_BOOTTIME);
    g_autoptr(GArray) pids = proc_all();
    guint listed = pids->len;
    g_array_append_vals(pids, also->data, also->len);
    for (guint i = 0; i < pids->len; i++)
        refresh(table, g_array_index(pids, pid_t, i), i >= listed);
    g_hash_table_foreach_remove(table->entries, is_unseen, table);
    errands_settle();

    g_ptr_array_set_size(table->roots, 0);
    for (guint i = 0; i < pids->len; i++) {
        Entry *entry = process_table_find(table, g_array_index(pids, pid_t, i));
        if (entry) {
            finish_reading(entry);
            link_to_parent(table, entry);
        }
    }
    infer_hidden(table);
    return table->roots;
}
