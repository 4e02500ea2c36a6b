/* unruly_mpi MISCHIEF: passes for a rank with MPICH linked in, and sleeps. Only a replica ever calls its
 * library, which does the mischief, and then says that MPI has not started. On SIGUSR1 the rank reports on
 * its memory. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SIZE = 1 << 16
};

static const char *mischief;
static char own[SIZE];
static char *shared;
static int file, ends[2];
static pid_t rank_pid;

static int is(const char *name)
{
    return strcmp(mischief, name) == 0;
}

int PMPI_Initialized(int *flag)
{
    *flag = 0;
    while (is("loop"))
        continue;
    while (is("grow"))
        memset(mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, 1 << 20);
    while (is("block"))
        pause();
    if (is("crash"))
        abort();
    if (is("kill"))
        kill(rank_pid, SIGKILL);
    if (is("fork") && (fork() >= 0 || system("touch made") == 0))
        creat("made", 0600);
    if (is("write")) {
        *flag = creat("made", 0600) >= 0 || unlink("mapped") == 0 || write(file, "x", 1) > 0 ||
                write(ends[0], "x", 1) > 0 || write(0, "x", 1) > 0;
        printf("written\n");
        fflush(stdout);
    }
    if (is("scribble")) {
        memset(own, 1, SIZE);
        memset(shared, 1, SIZE);
        msync(shared, SIZE, MS_SYNC);
    }
    return 0;
}

int PMPI_Comm_rank(void)
{
    return 1;
}

int PMPI_Comm_size(void)
{
    return 2;
}

int MPIR_Dup_fn(void)
{
    return 3;
}

int main(int argc, char **argv)
{
    static const char zeros[SIZE];
    mischief = argv[argc - 1];
    rank_pid = getpid();
    file = open("mapped", O_RDWR | O_CREAT, 0600);
    if (ftruncate(file, SIZE) != 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) != 0)
        return 1;
    shared = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGUSR1);
    sigprocmask(SIG_BLOCK, &wanted, NULL);
    printf("rank 0 on here pid %d\n", rank_pid);
    fflush(stdout);
    int number = 0;
    sigwait(&wanted, &number);
    const int changed =
        memcmp(own, zeros, SIZE) != 0 || memcmp(shared, zeros, SIZE) != 0 || read(ends[1], own, 1) > 0;
    puts(changed ? "changed" : "unchanged");
    return 0;
}
