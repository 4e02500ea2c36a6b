#include "rmgr/launchers/program.h"

#define SHELLS "sh bash dash ash zsh ksh* mksh csh bsd-csh tcsh fish"
#define STARTERS                                                                                             \
    "env time timeout nice nohup setsid stdbuf taskset numactl hwloc-bind likwid-pin chrt ionice flock "     \
    "xargs script sudo su runuser strace ltrace perf gdb cuda-gdb rocgdb nsys nsys-launcher ncu nvprof "     \
    "rocprof* compute-sanitizer heaptrack unshare nsenter bwrap proot fakeroot apptainer singularity "       \
    "starter starter-suid appinit sinit shifter enroot* ch-run podman* docker conmon crun runc tini "        \
    "dumb-init catatonit uv pixi micromamba"
#define WRAPPERS SHELLS " " STARTERS " ranktop-rank"
/* What scripts run on the side. */
#define UTILITIES                                                                                            \
    "sleep usleep tee cat tail head grep sed awk gawk mawk tr cut sort ts logger gzip date inotifywait "     \
    "watch top vmstat iostat mpstat nvidia-smi rocm-smi squashfuse* fuse-overlayfs fuse2fs"

/* A script's child is taken for its real program once it has run for this long, or for half of the script's
 * life. Until then it may be one of a passing series. */
static const double settled_seconds = 10;

gboolean program_is_wrapper(const Process *process)
{
    return process->foreign || process_runs(process, WRAPPERS);
}

gboolean program_is_shell(const Process *process)
{
    return process_runs(process, SHELLS);
}

gboolean program_name_is_wrapper(const char *name)
{
    return word_listed(name, WRAPPERS);
}

gboolean program_is_ranktop(const Process *process)
{
    if (process_runs(process, "ranktop ranktop-agent* .ranktop-*") ||
        (process->arguments[0] && g_strcmp0(process->arguments[1], "--in-step") == 0))
        return TRUE;
    if (!process_runs(process, SHELLS))
        return FALSE;
    for (char **argument = process->arguments; *argument; argument++)
        if (strstr(*argument, "ranktop-agent") || strstr(*argument, "--in-step"))
            return TRUE;
    return FALSE;
}

gboolean program_maps_communication(const char *maps)
{
    for (const char *at = maps; (at = strstr(at, "/lib")); at++)
        if (word_listed(at + strlen("/lib"),
                        "mpi.* mpi_* mpi-* mpich* oshmem* sma.* gasnet* torch.* torch_* nccl* gloo*"))
            return TRUE;
    return FALSE;
}

static gboolean is_named_by_parent(const Process *process)
{
    if (!process->arguments[0] || !process->parent->arguments[0])
        return FALSE;
    for (char **word = process->parent->arguments + 1; *word; word++)
        if (g_str_equal(path_tail(*word), path_tail(process->arguments[0])))
            return TRUE;
    return FALSE;
}

static gboolean is_passing(const Process *process)
{
    const Process *script = process->parent;
    if (!process_runs(script, SHELLS) || is_named_by_parent(process))
        return FALSE;
    return process_runs(process, UTILITIES) || process->age < MIN(settled_seconds, script->age / 2);
}

/* Whether only wrappers lie above it, each of which means to run it. */
static gboolean is_wrapped(const Process *process, const Process *task)
{
    for (; process != task; process = process->parent)
        if (!process->parent || !program_is_wrapper(process->parent) || is_passing(process))
            return FALSE;
    return TRUE;
}

static gboolean is_program(const Process *process)
{
    return !process->gone && !process->forked && !program_is_wrapper(process);
}

/* Of a script's several programs, the one that works. */
static const Process *busiest_wrapped(const GPtrArray *members)
{
    const Process *best = NULL;
    for (guint i = 0; i < members->len; i++) {
        const Process *member = members->pdata[i];
        if (is_program(member) && is_wrapped(member, members->pdata[0]) && (!best || member->cpu > best->cpu))
            best = member;
    }
    return best;
}

/* A script that runs nothing lasting is itself the program, also under `time` or a container's starter. */
static const Process *innermost_script(const GPtrArray *members)
{
    const Process *task = members->pdata[0];
    const Process *best = task;
    for (guint i = 1; i < members->len; i++) {
        const Process *member = members->pdata[i];
        if (!member->gone && !member->forked && process_runs(member, SHELLS) && is_wrapped(member, task))
            best = member;
    }
    return best->gone || best->forked ? NULL : best;
}

const Process *program_choose(const GPtrArray *members)
{
    const Process *task = members->pdata[0];
    guint programs = 0;
    for (guint i = 0; i < members->len; i++)
        programs += is_program(members->pdata[i]);
    if (programs == 1 && is_program(task))
        return task;

    for (guint i = 0; i < members->len; i++) {
        const Process *member = members->pdata[i];
        if (is_program(member) && member->node->communicates(member))
            return member;
    }
    const Process *wrapped = busiest_wrapped(members);
    return wrapped ? wrapped : innermost_script(members);
}
