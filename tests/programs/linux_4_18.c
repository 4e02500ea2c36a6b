/* linux_4_18 COMMAND...: runs it with the later system calls and requests refused, as Linux 4.18 refuses
 * them. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    LAST_CALL = SYS_rseq,
    LAST_PTRACE_REQUEST = 0x420d, /* PTRACE_SECCOMP_GET_METADATA */
    LAST_WAITID_KIND = 2,         /* P_PGID */
    LAST_PRCTL = 53,              /* PR_SET_SPECULATION_CTRL */
    LAST_ADVICE = 19,             /* MADV_KEEPONFORK */
};

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define ALLOW BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define REFUSE_ABOVE(last, error)                                                                            \
    BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, last, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (error))
#define LIMIT(call, argument, last, error)                                                                   \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 4), LOAD(args[argument]), REFUSE_ABOVE(last, error), ALLOW

int main(int argc, char **argv)
{
    struct sock_filter rules[] = {
        LOAD(nr),
        REFUSE_ABOVE(LAST_CALL, ENOSYS),
        LIMIT(SYS_ptrace, 0, LAST_PTRACE_REQUEST, EIO),
        LIMIT(SYS_waitid, 0, LAST_WAITID_KIND, EINVAL),
        LIMIT(SYS_madvise, 2, LAST_ADVICE, EINVAL),
        /* Yama's option is old, though its number is high. */
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_prctl, 0, 4),
        LOAD(args[0]),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PR_SET_PTRACER, 2, 0),
        REFUSE_ABOVE(LAST_PRCTL, EINVAL),
        ALLOW,
    };
    const struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    /* Root needs no promise to gain no privileges, and sshd could not keep it. */
    if (argc > 1 && (geteuid() == 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0) &&
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0)
        execvp(argv[1], argv + 1);
    perror("linux_4_18");
    return 1;
}
