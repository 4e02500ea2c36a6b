/* awkward MODE [RANK [FILE]]: a program with no MPI that waits for ever. In MODE, that rank (or all)
 *   plain    does no more
 *   workers  has a forked worker and a helper
 *   hidden   is not dumpable
 *   vfork    is in D state
 *   locked   holds its memory lock, waiting for FILE on a stalled_mount.py */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

static const char *own_rank(void)
{
    const char *const names[] = {"RANKTOP_RANK", "PALS_RANKID", "OMPI_COMM_WORLD_RANK",
                                 "PMI_RANK",     "PMI_ID",      "SLURM_PROCID"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (getenv(names[i]))
            return getenv(names[i]);
    return "0";
}

static __attribute__((noinline)) void wait_for_ever(void)
{
    for (;;)
        pause();
}

static void start_workers(void)
{
    if (fork() == 0)
        wait_for_ever();
    if (fork() == 0)
        execlp("tail", "tail", "-f", "/dev/null", NULL);
}

static void *read_a_byte(void *file)
{
    char byte = 0;
    exit(read(*(int *)file, &byte, 1) == 1 ? EXIT_SUCCESS : EXIT_FAILURE);
}

/* To map an uncached FUSE file, the kernel takes the lock and then waits for reads of that file. */
static void lock_memory(const char *path)
{
    int cached = open(path, O_RDONLY);
    int uncached = open(path, O_RDONLY | O_NONBLOCK);
    pthread_t thread;
    pthread_create(&thread, NULL, read_a_byte, &cached);
    for (;; usleep(1000))
        munmap(mmap(NULL, 1, PROT_READ, MAP_PRIVATE, uncached, 0), 1);
}

int main(int argc, char **argv)
{
    const char *mode = argc < 2 || (argc > 2 && strcmp(argv[2], own_rank()) != 0) ? "plain" : argv[1];
    if (strcmp(mode, "workers") == 0)
        start_workers();
    if (strcmp(mode, "hidden") == 0)
        prctl(PR_SET_DUMPABLE, 0);

    char host[256] = "";
    gethostname(host, sizeof host - 1);
    printf("rank %s on %s pid %d\n", own_rank(), host, getpid());
    fflush(stdout);

    if (strcmp(mode, "locked") == 0)
        lock_memory(argv[3]);
    if (strcmp(mode, "vfork") == 0 && vfork() == 0) // NOLINT(*vfork*,*Vfork*): its parent waits in D state
        pause();                                    // NOLINT(*Vfork*)
    wait_for_ever();
}
