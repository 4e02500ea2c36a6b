#include "mpi.h"

#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MOST_RANKS = 64,
};

typedef struct {
    atomic_int arrived;
    atomic_int round;
} Meeting;

/* Each collective has a meeting of its own, so that mismatched ones hang as they do in MPI. */
static struct {
    Meeting barrier;
    Meeting reduction;
    double parts[MOST_RANKS];
} * shared;
static int my_rank;
static int rank_count;

static int number_in(const char *variable, int fallback)
{
    const char *value = getenv(variable);
    return value ? (int)strtol(value, NULL, 10) : fallback;
}

static void meet(Meeting *meeting)
{
    int round = meeting->round;
    if (++meeting->arrived == rank_count) {
        meeting->arrived = 0;
        meeting->round++;
        syscall(SYS_futex, &meeting->round, FUTEX_WAKE, INT_MAX);
    }
    while (meeting->round == round)
        syscall(SYS_futex, &meeting->round, FUTEX_WAIT, round, NULL);
}

int MPI_Init(const int *argc, char ***argv)
{
    my_rank = number_in("RANKTOP_RANK", 0);
    rank_count = number_in("RANKTOP_SIZE", 1);
    if (my_rank < 0 || my_rank >= rank_count || rank_count > MOST_RANKS)
        errx(EXIT_FAILURE, "there is no rank %d of %d", my_rank, rank_count);
    int file = open("meetings", O_RDWR | O_CREAT, 0600);
    if (file < 0 || ftruncate(file, sizeof *shared) != 0)
        err(EXIT_FAILURE, "meetings");
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (shared == MAP_FAILED)
        err(EXIT_FAILURE, "meetings");
    return close(file);
}

int MPI_Comm_rank(int communicator, int *rank)
{
    *rank = my_rank;
    return 0;
}

int MPI_Comm_size(int communicator, int *size)
{
    *size = rank_count;
    return 0;
}

int MPI_Barrier(int communicator)
{
    meet(&shared->barrier);
    return 0;
}

int MPI_Allreduce(const double *part, double *total, int count, int type, int operation, int communicator)
{
    shared->parts[my_rank] = *part;
    meet(&shared->reduction);
    *total = 0;
    for (int rank = 0; rank < rank_count; rank++)
        *total += shared->parts[rank];
    meet(&shared->reduction);
    return 0;
}
