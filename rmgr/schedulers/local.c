/* Processes of this host, each as a job of one rank: all of them, or those that hold a file open. */
#include "rmgr/base/error.h"
#include "rmgr/schedulers/fields.h"

#define QSNET_DEVICE "/proc/qsnet/elan/user"

enum {
    KERNEL_THREAD_FLAG = 0x00200000,
};

/* The fields of /proc/PID/stat after the name. */
enum {
    STAT_STATE,
    STAT_PARENT,
    STAT_FLAGS = 6
};

static gboolean holds(Io *io, const char *folder, const char *file)
{
    g_autofree char *descriptors = g_build_filename(folder, "fd", NULL);
    g_auto(GStrv) numbers = io->list(io, descriptors, NULL);
    for (GStrv number = numbers; number && *number; number++) {
        g_autofree char *link = g_build_filename(descriptors, *number, NULL);
        g_autofree char *target = io->read_link(io, link);
        if (g_strcmp0(target, file) == 0)
            return TRUE;
    }
    return FALSE;
}

/* NULL for a zombie, a kernel thread or a child of ranktop's. */
static char *program_of(Io *io, const char *folder, const char *self)
{
    g_autofree char *path = g_build_filename(folder, "stat", NULL);
    g_autofree char *stat = io_read_text(io, path, NULL);
    const char *open = stat ? strchr(stat, '(') : NULL;
    const char *close = open ? strrchr(open, ')') : NULL;
    g_auto(GStrv) fields = split_words(close ? close + 1 : "", " ");
    if (!close || g_strv_length(fields) <= STAT_FLAGS || *fields[STAT_STATE] == 'Z' ||
        g_strcmp0(fields[STAT_PARENT], self) == 0 || (field_time(fields[STAT_FLAGS]) & KERNEL_THREAD_FLAG))
        return NULL;
    return g_strndup(open + 1, (gsize)(close - open - 1));
}

static void add_process(Listing *listing, const char *pid, const char *program, const char *user)
{
    JobInfo job = {.id = g_strconcat("pid:", pid, NULL),
                   .name = g_strdup(program),
                   .user = g_strdup(user),
                   .state = JOB_RUNNING};
    job_info_alias(&job, pid);
    job_info_place(&job, 0, listing->host, (gint32)field_count(pid));
    job_info_span_placements(&job);
    g_array_append_val(listing->jobs, job);
}

/* `file` is NULL for all processes. */
static Listing *list_holders(Io *io, const Query *query, const char *file, GError **error)
{
    g_auto(GStrv) pids = io->list(io, "/proc", error);
    g_autofree char *host = pids ? io_read_text(io, "/proc/sys/kernel/hostname", error) : NULL;
    if (!host)
        return NULL;
    g_autofree char *self = io->read_link(io, "/proc/self");
    Listing *listing = listing_new();
    listing->host = g_strdup(g_strchomp(host));
    listing->name = g_strdup(host);
    for (GStrv pid = pids; *pid; pid++) {
        g_autofree char *folder = g_build_filename("/proc", *pid, NULL);
        g_autofree char *user =
            field_count(*pid) && g_strcmp0(*pid, self) != 0 ? io->owner(io, folder) : NULL;
        if (!user || !query_wants(query, user) || (file && !holds(io, folder, file)))
            continue;
        g_autofree char *program = program_of(io, folder, self);
        if (program)
            add_process(listing, *pid, program, user);
    }
    return listing;
}

static gboolean always(G_GNUC_UNUSED Io *io)
{
    return TRUE;
}

static Listing *list_all(Io *io, const Query *query, GError **error)
{
    return list_holders(io, query, NULL, error);
}

static Listing *list_named(Io *io, const Query *query, GError **error)
{
    if (!query->held_file) {
        fail(error, RANKTOP_ERROR_USAGE,
             "local-fd lists the processes that hold a file open: name it with --local-fd-name");
        return NULL;
    }
    g_autofree char *file = g_canonicalize_filename(query->held_file, NULL);
    return list_holders(io, query, file, error);
}

static gboolean has_qsnet(Io *io)
{
    return io->has_path(io, "/proc/qsnet");
}

static Listing *list_qsnet(Io *io, const Query *query, GError **error)
{
    return list_holders(io, query, QSNET_DEVICE, error);
}

const Scheduler local_scheduler = {
    .name = "local",
    .summary = "every process on this host",
    .on_request = TRUE,
    .one_host = TRUE,
    .present = always,
    .list = list_all,
};

const Scheduler local_fd_scheduler = {
    .name = "local-fd",
    .summary = "the processes on this host that hold a given file open",
    .on_request = TRUE,
    .one_host = TRUE,
    .present = always,
    .list = list_named,
};

const Scheduler local_qsnet_scheduler = {
    .name = "local-qsnet",
    .summary = "the processes on this host that use a Quadrics network",
    .on_request = TRUE,
    .one_host = TRUE,
    .present = has_qsnet,
    .list = list_qsnet,
};
