#include "backend/system/script.h"

#include "backend/system/proc.h"
#include "rmgr/launchers/program.h"

#include <sys/stat.h>
#include <unistd.h>

#define LAUNCHERS "srun mpirun* mpiexec* orterun prte* hydra_* aprun blaunch pbsdsh flux flux-job"

enum {
    FAMILY_LIMIT = 4096,
};

typedef struct {
    pid_t pid;
    guint parent; /* its index; the script is its own */
    ProcStat stat;
    gboolean watches; /* it is a watcher, or reads one's output */
    gboolean awaits;  /* it has such a one below it */
    gboolean launches;
} Member;

static gboolean is_ours(pid_t pid, ProcStat *process)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d", pid);
    struct stat about;
    return pid > 1 && stat(folder, &about) == 0 && about.st_uid == geteuid() && proc_stat(pid, 0, process);
}

static gboolean is_wrapper(pid_t pid)
{
    g_autofree char *path = proc_link(pid, "exe");
    return path && program_name_is_wrapper(path_tail(path));
}

pid_t script_find(void)
{
    ProcStat script;
    ProcStat above;
    pid_t pid = getppid();
    if (!is_ours(pid, &script))
        return pid > 1 ? getpid() : 0;
    for (; is_ours(script.parent, &above) && above.session == script.session && is_wrapper(script.parent);
         script = above)
        pid = script.parent;
    return pid;
}

static gboolean is_watcher(pid_t pid, const ProcStat *stat)
{
    gsize length = 0;
    g_autofree char *words =
        g_str_equal(stat->name, "ranktop") ? proc_read(pid, 0, "cmdline", &length) : NULL;
    return pid == getpid() || (words && memmem(words, length, "\0watch", sizeof "\0watch"));
}

static Member *member_at(const GArray *family, guint index)
{
    return &g_array_index(family, Member, index);
}

static void add_member(GArray *family, pid_t pid, guint parent, GHashTable *ranks)
{
    Member member = {.pid = pid, .parent = parent};
    if (!proc_stat(pid, 0, &member.stat) || member.stat.state == 'Z')
        return;
    /* A script that has become ranktop leaves it its children. Ranktop's own have sessions of their own. */
    const Member *above = family->len ? member_at(family, parent) : NULL;
    if (above && above->watches && (parent > 0 || member.stat.session != above->stat.session))
        return;
    member.watches = is_watcher(pid, &member.stat);
    member.launches =
        word_listed(member.stat.name, LAUNCHERS) || g_hash_table_contains(ranks, GINT_TO_POINTER(pid));
    g_array_append_val(family, member);
}

/* Parents come first. What launchers and ranks have started is left out. */
static GArray *list_family(pid_t script, GHashTable *ranks)
{
    GArray *family = g_array_new(FALSE, FALSE, sizeof(Member));
    add_member(family, script, 0, ranks);
    for (guint i = 0; i < MIN(family->len, FAMILY_LIMIT); i++) {
        g_autoptr(GArray) children =
            i && member_at(family, i)->launches ? NULL : proc_children(member_at(family, i)->pid);
        for (guint j = 0; children && j < children->len; j++)
            add_member(family, g_array_index(children, pid_t, j), i, ranks);
    }
    return family;
}

static void add_outputs(GHashTable *pipes, pid_t pid)
{
    static const char *const streams[] = {"fd/1", "fd/2"};
    for (guint i = 0; i < G_N_ELEMENTS(streams); i++) {
        g_autofree char *object = proc_link(pid, streams[i]);
        if (object && g_str_has_prefix(object, "pipe:"))
            g_hash_table_add(pipes, g_steal_pointer(&object));
    }
}

/* In `ranktop watch | tee log`, tee lives only as long as ranktop does. */
static void mark_readers(const GArray *family)
{
    g_autoptr(GHashTable) pipes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    guint known = 0;
    do {
        known = g_hash_table_size(pipes);
        for (guint i = 0; i < family->len; i++) {
            Member *member = member_at(family, i);
            g_autofree char *input = known && !member->watches ? proc_link(member->pid, "fd/0") : NULL;
            member->watches |= input && g_hash_table_contains(pipes, input);
            if (member->watches)
                add_outputs(pipes, member->pid);
        }
    } while (g_hash_table_size(pipes) > known);
}

/* A shell opens files itself, for its redirections, and may stick there with no command running. */
static gboolean is_occupied(const Member *member)
{
    g_autofree char *channel = proc_read(member->pid, 0, "wchan", NULL);
    return member->stat.state == 'R' || member->stat.state == 'D' ||
           (channel && word_listed(channel, "wait_for_partner* fifo_open* request_wait_answer*"));
}

ScriptState script_look(pid_t script, GHashTable *ranks)
{
    g_autoptr(GArray) family = list_family(script, ranks);
    mark_readers(family);
    ScriptState state = {0};
    for (guint i = family->len; i-- > 0;) {
        const Member *member = member_at(family, i);
        member_at(family, member->parent)->awaits |= member->watches || member->awaits;
        if (member->watches)
            continue;
        state.runs_more |= !member->awaits || is_occupied(member);
        if (member->launches)
            continue;
        g_autofree char *io = proc_read(member->pid, 0, "io", NULL);
        state.cpu +=
            (gint64)(member->stat.cpu + member->stat.child_cpu) * G_USEC_PER_SEC / sysconf(_SC_CLK_TCK);
        state.written += proc_number(io, "wchar", 0);
    }
    return state;
}
