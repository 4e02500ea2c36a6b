/* shares MODE: a loop that keeps in times.RANK how long each of its parts has taken, without the time in
 * which it had no CPU.
 *
 *   balanced   all ranks compute, in two functions, and rest
 *   heavy      rank 0 computes four times as much
 *   late       rank 0 sleeps while the others wait
 *   writing    all ranks compute and write a file
 *   leaking    all ranks take more and more memory */
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    FORCES,
    NEIGHBOURS,
    REST,
    SAVE,
    BARRIER,
    PARTS
};

static double spent[PARTS];
static volatile double sink;
static void *volatile kept;
static char block[4 << 20];

static double seconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void book(int part)
{
    static double before;
    static int schedule;
    char text[96] = "";
    char *rest = text;
    schedule = schedule ? schedule : open("/proc/thread-self/schedstat", O_RDONLY);
    if (pread(schedule, text, sizeof text - 1, 0) > 0)
        strtod(text, &rest);
    const double now = seconds(CLOCK_MONOTONIC) - strtod(rest, NULL) / 1e9;
    spent[part] += before > 0 ? now - before : 0;
    before = now;
}

#define COMPUTE(milliseconds)                                                                                \
    for (double end = seconds(CLOCK_THREAD_CPUTIME_ID) + (milliseconds) / 1e3;                               \
         seconds(CLOCK_THREAD_CPUTIME_ID) < end;)                                                            \
        for (int i = 0; i < 50000; i++)                                                                      \
    sink += i

__attribute__((noipa)) static void forces(int milliseconds)
{
    COMPUTE(milliseconds); /* the forces */
    book(FORCES);
    sink = 0;
}

__attribute__((noipa)) static void neighbours(void)
{
    COMPUTE(11);
    book(NEIGHBOURS);
    sink = 0;
}

__attribute__((noipa)) static void rest(int milliseconds)
{
    usleep(1000 * (unsigned)milliseconds);
    book(REST);
    sink = 0;
}

__attribute__((noipa)) static void save(int file)
{
    for (int i = 0; i < 4; i++)
        if (pwrite(file, block, sizeof block, 0) < 0 || fdatasync(file) != 0)
            exit(EXIT_FAILURE);
    book(SAVE);
    sink = 0;
}

/* 4 MB a second, however late it is woken. */
static void leak(void)
{
    static double until;
    for (until = until > 0 ? until : seconds(CLOCK_MONOTONIC); until < seconds(CLOCK_MONOTONIC);
         until += 0.05)
        memset(kept = malloc(200 << 10), 1, 200 << 10);
}

static void step(const char *mode, int rank, int file)
{
    if (strcmp(mode, "late") == 0) {
        rest(rank == 0 ? 200 : 0);
    } else if (strcmp(mode, "leaking") == 0) {
        leak();
        rest(50);
    } else if (strcmp(mode, "writing") == 0) {
        forces(3);
        save(file);
    } else {
        forces(strcmp(mode, "heavy") == 0 && rank == 0 ? 140 : 23);
        neighbours();
        rest(7);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    book(BARRIER);
}

int main(int argc, char **argv)
{
    int rank = 0;
    char name[64];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    snprintf(name, sizeof name, "times.%d", rank);
    const int times = open(name, O_WRONLY | O_CREAT, 0644);
    snprintf(name, sizeof name, "data.%d", rank);
    const int data = open(name, O_WRONLY | O_CREAT, 0644);
    gethostname(name, sizeof name);
    dprintf(STDOUT_FILENO, "rank %d on %s pid %d\n", rank, name, getpid());
    for (;;) {
        step(argv[1], rank, data);
        lseek(times, 0, SEEK_SET);
        dprintf(times, "forces %12.4f neighbours %12.4f rest %12.4f save %12.4f MPI_Barrier %12.4f\n",
                spent[FORCES], spent[NEIGHBOURS], spent[REST], spent[SAVE], spent[BARRIER]);
    }
}
