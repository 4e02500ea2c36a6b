#include "backend/agent/capture/capture_obstacle.h"

#include "backend/system/proc.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

static char *debugger_obstacle(pid_t tracer)
{
    g_autofree char *name = proc_read(tracer, 0, "comm", NULL);
    return g_strdup_printf("a debugger is attached, pid %d (%s); detach it", tracer,
                           name ? g_strchomp(name) : "?");
}

/* The kernel gives such a process's files to root. */
static gboolean is_non_dumpable(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", pid);
    struct stat info;
    return geteuid() != 0 && stat(path, &info) == 0 && info.st_uid != geteuid();
}

static gint64 yama_scope(void)
{
    g_autofree char *text = NULL;
    g_file_get_contents("/proc/sys/kernel/yama/ptrace_scope", &text, NULL, NULL);
    return text ? g_ascii_strtoll(text, NULL, 10) : 0;
}

char *obstacle_to_memory(const Sample *sample)
{
    g_autofree char *status = proc_read(sample->pid, 0, "status", NULL);
    const gint64 owner = proc_number(status, "Uid", geteuid());
    if (owner != geteuid() && geteuid() != 0)
        return g_strdup_printf("the process belongs to another user (uid %" G_GINT64_FORMAT
                               "); run ranktop as that user or as root",
                               owner);
    if (is_non_dumpable(sample->pid))
        return g_strdup(
            "the process is not dumpable (setuid, file capabilities or PR_SET_DUMPABLE); start it "
            "without those, or run ranktop as root");
    const gint64 scope = yama_scope();
    if (scope == 1)
        return g_strdup("Yama forbids ptrace (kernel.yama.ptrace_scope is 1); start the program as "
                        "`ranktop allow PROGRAM`");
    if (scope > 1)
        return g_strdup_printf("Yama forbids ptrace (kernel.yama.ptrace_scope is %" G_GINT64_FORMAT
                               "); ask the site to set it to 0 or 1",
                               scope);
    return g_strdup(
        "ptrace is refused, by a security module or a container's rules; ask the site to allow it");
}

char *obstacle_to_sample(const Sample *sample)
{
    ProcStat stat;
    if (sample->result == SAMPLE_GONE)
        return g_strdup(proc_stat(sample->pid, 0, &stat) && stat.state == 'Z' && stat.thread_count > 1
                            ? "its main thread has ended; --threads shows the others"
                            : "the process has ended");
    if (sample->result == SAMPLE_SPARED)
        return g_strdup(
            "the thread seems to be moving bulk data, which a stop for its stack could cut short");
    if (sample->result != SAMPLE_REFUSED)
        return g_strdup(
            "the thread did not stop in time: it is busy in the kernel, or the node is overloaded; "
            "try again");
    if (sample->error == ENOEXEC)
        return g_strdup("the program is not a 64-bit one for this processor, so ranktop cannot unwind it");
    if (sample->error != EPERM && sample->error != EACCES)
        return g_strdup_printf("cannot read the thread: %s", g_strerror(sample->error));
    return tracer_is_brief(sample->tracer) ? obstacle_to_memory(sample) : debugger_obstacle(sample->tracer);
}

char *obstacle_to_whole_stack(const Sample *sample)
{
    if (!tracer_is_brief(sample->tracer))
        return debugger_obstacle(sample->tracer);
    if (sample->state == 'D')
        return g_strdup("the thread is in an uninterruptible wait (D state), so its outer frames cannot be "
                        "read; look at the file system or device that it waits for");
    return NULL;
}

char *obstacle_of_stalled_file(const char *path)
{
    return g_strdup_printf("the file system of %s does not answer; stacks will be whole once it does", path);
}
