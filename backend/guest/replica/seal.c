#include "backend/guest/replica/seal.h"

#include "backend/guest/replica/kernel.h"

#include <asm/prctl.h>
#include <errno.h>
#include <linux/audit.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

enum {
    MEMORY_LIMIT = 128 << 20,
    PROCESSOR_SECONDS = 5,
};

#define USER_SPACE_END UINT64_C(0x7ffffffff000)

#define LOAD(offset) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset)
#define FIELD(name) offsetof(struct seccomp_data, name)
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define SKIP_UNLESS(value, count) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, count)
#define TRAP_UNLESS(value) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 1, 0), RETURN(SECCOMP_RET_TRAP)
#define ALLOW(call) SKIP_UNLESS(call, 1), RETURN(SECCOMP_RET_ALLOW)
#define ALLOW_WITH(call, argument, value)                                                                    \
    SKIP_UNLESS(call, 4), LOAD(FIELD(args[argument])), ALLOW(value), RETURN(SECCOMP_RET_KILL)

/* The job's code could jump into the replica's own, so even that may only call what touches nothing else. */
static const struct sock_filter filter[] = {
    LOAD(FIELD(arch)),
    TRAP_UNLESS(AUDIT_ARCH_X86_64),
    LOAD(FIELD(instruction_pointer) + sizeof(uint32_t)),
    TRAP_UNLESS(REPLICA_START >> 32),
    LOAD(FIELD(nr)),
    ALLOW(SYS_rt_sigreturn),
    ALLOW(SYS_clock_gettime),
    ALLOW(SYS_setitimer),
    ALLOW(SYS_mremap),
    ALLOW(SYS_exit_group),
    ALLOW_WITH(SYS_read, 0, 0),
    ALLOW_WITH(SYS_write, 0, 0),

    ALLOW_WITH(SYS_arch_prctl, 0, ARCH_SET_FS),
    RETURN(SECCOMP_RET_KILL),
};

static long become(long user, long group)
{
    if (user == 0)
        return -EPERM;
    long error = 0;
    if (kernel(SYS_geteuid, 0, 0, 0) == 0) {
        error = kernel(SYS_setgroups, 0, 0, 0);
        error = error ? error : kernel(SYS_setresgid, group, group, group);
    }
    error = error ? error : kernel(SYS_setresuid, user, user, user);
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    static const struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3];
    return error ? error : kernel(SYS_capset, (long)&header, (long)none, 0);
}

static void limit(long resource, rlim_t most)
{
    const struct rlimit both = {most, most};
    kernel(SYS_setrlimit, resource, (long)&both, 0); /* it fails only if the limit is lower already */
}

long seal(const Order *order)
{
    const long error = become(order->seal.user, order->seal.group);
    if (error)
        return error;
    const long window =
        kernel6(SYS_mmap, REPLICA_WINDOW, sizeof(ReplicaWindow), PROT_READ | PROT_WRITE | PROT_EXEC,
                MAP_SHARED | MAP_FIXED, REPLICA_WINDOW_DESCRIPTOR, 0);
    if (window < 0)
        return window;
    /* After the change of user, which would undo it. Until now the agent's end closed the socket. */
    kernel(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL, 0);
    kernel(SYS_prctl, PR_SET_NAME, (long)"ranktop-replica", 0);

    kernel(SYS_close, REPLICA_WINDOW_DESCRIPTOR, 0, 0);
    kernel(SYS_close, REPLICA_PROGRAM_DESCRIPTOR, 0, 0);
    limit(RLIMIT_AS, MEMORY_LIMIT);
    limit(RLIMIT_CPU, PROCESSOR_SECONDS);
    limit(RLIMIT_CORE, 1); /* too little for a core file, and unlike 0 it also stops a piped one */
    /* The first stack and the vdso could lie where the original has memory. */
    kernel(SYS_munmap, REPLICA_END, USER_SPACE_END - REPLICA_END, 0);

    const struct sock_fprog program = {sizeof filter / sizeof *filter, (struct sock_filter *)filter};
    kernel(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1, 0);
    return kernel(SYS_prctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, (long)&program);
}
