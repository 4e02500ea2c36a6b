#include "backend/agent/detail.h"

#include "backend/agent/fetch.h"
#include "backend/agent/sensors/holder.h"
#include "backend/agent/sensors/sockets.h"
#include "backend/system/proc.h"
#include "rmgr/launchers/process.h"

#include <fcntl.h>

#define MASK "********"
#define SETTINGS                                                                                             \
    "SLURM_* SLURMD_* SRUN_* PBS_* LSB_* LSF_* FLUX_* SGE_* RMS_* PALS_* OMPI_* OPAL_* PRTE_* PMI_* PMIX_* " \
    "MPI_* MPICH_* MPIR_CVAR_* I_MPI_* MV2_* HYDRA_* UCX_* FI_* NCCL_* GLOO_* OMP_* TORCHELASTIC_* "         \
    "RANKTOP_* "                                                                                             \
    "RANK LOCAL_RANK GROUP_RANK ROLE_RANK WORLD_SIZE LOCAL_WORLD_SIZE GROUP_WORLD_SIZE ROLE_WORLD_SIZE "     \
    "MASTER_ADDR MASTER_PORT CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES"

enum {
    FILE_LIMIT = 4096,
};

/* Settings whose names hold one of these carry credentials, or copies of commands and other variables. */
static const char *const secret_marks[] = {
    "KEY",          "TOKEN", "COOKIE", "SECRET", "PASS", "JWT",      "AUTH",    "CRED",    "VNI",   "CERT",
    "PRECONDITION", "UUID",  "EXPORT", "ENV",    "ARGV", "CMD_LINE", "CMDLINE", "COMMAND", "SPANK",
};

static gboolean is_public(const char *name)
{
    g_autofree char *upper = g_ascii_strup(name, -1);
    for (guint i = 0; i < G_N_ELEMENTS(secret_marks); i++)
        if (strstr(upper, secret_marks[i]))
            return FALSE;
    return word_listed(name, SETTINGS);
}

char *detail_mask(const char *assignment)
{
    const char *equals = strchr(assignment, '=');
    if (!equals)
        return g_strdup(MASK);
    g_autofree char *name = g_strndup(assignment, (gsize)(equals - assignment));
    return is_public(name) ? g_strdup(assignment) : g_strconcat(name, "=" MASK, NULL);
}

static GStrv read_words(pid_t pid, const char *name)
{
    g_autoptr(Errand) fetch = fetch_start(pid, 0, name);
    errands_settle();
    return fetch_words(fetch);
}

static int compare_assignments(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static GStrv read_environment(pid_t pid, gboolean reveal)
{
    GStrv environment = read_words(pid, "environ");
    for (char **assignment = environment; *assignment && !reveal; assignment++) {
        g_autofree char *whole = *assignment;
        *assignment = detail_mask(whole);
    }
    qsort((void *)environment, g_strv_length(environment), sizeof *environment, compare_assignments);
    return environment;
}

static GStrv list_files(pid_t pid)
{
    g_autoptr(GArray) descriptors = proc_list(pid, "fd");
    GStrv files = g_new0(char *, descriptors->len + 1);
    for (guint i = 0, count = 0; i < MIN(descriptors->len, FILE_LIMIT); i++) {
        int descriptor = g_array_index(descriptors, int, i);
        g_autofree char *name = g_strdup_printf("fd/%d", descriptor);
        g_autofree char *path = proc_link(pid, name);
        if (path)
            files[count++] = g_strdup_printf("%d %s", descriptor, path);
    }
    return files;
}

static char *socket_note(pid_t pid, guint64 inode)
{
    const Connection *connection = sockets_find(inode);
    if (connection)
        return connection->listening ? g_strconcat("TCP, listening on ", connection->local, NULL)
                                     : g_strconcat("TCP to ", connection->remote, NULL);
    const pid_t peer = holder_of_socket(inode, pid);
    ProcStat stat;
    return peer && proc_stat(peer, 0, &stat) ? g_strdup_printf("to pid %d (%s)", peer, stat.name) : NULL;
}

/* The file's size is not asked for, since that waits for its file system. */
static char *position_note(pid_t pid, int descriptor)
{
    static const char *const uses[O_ACCMODE + 1] = {[O_RDONLY] = "reading",
                                                    [O_WRONLY] = "writing",
                                                    [O_RDWR] = "reading and writing",
                                                    [O_ACCMODE] = "open"};
    g_autofree char *name = g_strdup_printf("fdinfo/%d", descriptor);
    g_autofree char *info = proc_read(pid, 0, name, NULL);
    g_autofree char *flags = proc_field(info, "flags");
    return flags ? g_strdup_printf("%s at byte %" G_GINT64_FORMAT,
                                   uses[g_ascii_strtoull(flags, NULL, 8) & O_ACCMODE],
                                   proc_number(info, "pos", 0))
                 : NULL;
}

static GStrv list_file_notes(pid_t pid, char *const *files)
{
    g_autoptr(GStrvBuilder) notes = g_strv_builder_new();
    for (; *files; files++) {
        char *path = NULL;
        const int descriptor = (int)g_ascii_strtoll(*files, &path, 10);
        const guint64 inode = sockets_inode_of(++path);
        g_autofree char *note = inode ? socket_note(pid, inode)
                                : *path == '/' && !g_str_has_prefix(path, "/dev/")
                                    ? position_note(pid, descriptor)
                                    : NULL;
        g_autofree char *line = note ? g_strdup_printf("%d %s", descriptor, note) : NULL;
        if (line)
            g_strv_builder_add(notes, line);
    }
    return g_strv_builder_end(notes);
}

static GStrv list_children(pid_t pid)
{
    g_autoptr(GArray) pids = proc_children(pid);
    GStrv children = g_new0(char *, pids->len + 1);
    for (guint i = 0, count = 0; i < pids->len; i++) {
        ProcStat stat;
        if (proc_stat(g_array_index(pids, pid_t, i), 0, &stat))
            children[count++] = g_strdup_printf("%d %s", g_array_index(pids, pid_t, i), stat.name);
    }
    return children;
}

/* The lines of `status`, and a few more in their form. */
static GStrv read_status(pid_t pid)
{
    enum {
        STATE = 1,
        PROCESSOR = 37
    }; /* of the words of `stat`, counted from the ')' */
    g_autofree char *status = proc_read(pid, 0, "status", NULL);
    g_autofree char *stat = proc_read(pid, 0, "stat", NULL);
    g_autofree char *program = proc_link(pid, "exe");
    const char *name_end = stat ? strrchr(stat, ')') : NULL;
    g_auto(GStrv) words = g_strsplit(name_end ? name_end : "", " ", -1);
    g_autoptr(GString) text = g_string_new(status);
    double load = 0;
    if (program)
        g_string_append_printf(text, "exe: %s\n", g_strdelimit(program, "\n", '?'));
    if (g_strv_length(words) > PROCESSOR)
        g_string_append_printf(text, "stat.state: %s\nstat.processor: %s\n", words[STATE], words[PROCESSOR]);
    if (getloadavg(&load, 1) == 1)
        g_string_append_printf(text, "load1: %.2f\n", load);
    return g_strsplit(g_strchomp(g_strdelimit(text->str, "\t", ' ')), "\n", -1);
}

RankDetail *detail_read(pid_t pid, gboolean readable, gboolean reveal)
{
    RankDetail *detail = g_new0(RankDetail, 1);
    detail->command = readable ? read_words(pid, "cmdline") : g_new0(char *, 1);
    detail->environment = readable ? read_environment(pid, reveal) : g_new0(char *, 1);
    detail->revealed = reveal;
    detail->files = list_files(pid);
    detail->file_notes = list_file_notes(pid, detail->files);
    detail->children = list_children(pid);
    detail->status = read_status(pid);
    char *directory = proc_link(pid, "cwd");
    detail->directory = directory ? directory : g_strdup("");
    return detail;
}
