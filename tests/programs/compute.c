/* Computes until the file "go" appears, and then times a fixed amount of the same work. */
#include <mpi.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum {
    STEPS = 800,
    TERMS = 1000000,
};

static __attribute__((noinline)) double step(double value)
{
    for (int i = 0; i < TERMS; i++)
        value = value * 0.999999 + 1.0 / (value + i + 1);
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return value;
}

static double cpu_seconds(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    int rank = 0;
    char host[256] = "";
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    gethostname(host, sizeof host - 1);
    printf("rank %d on %s pid %d\n", rank, host, getpid());
    fflush(stdout);

    double value = 1;
    for (int go = 0; !go; MPI_Bcast(&go, 1, MPI_INT, 0, MPI_COMM_WORLD)) {
        value = step(value);
        go = access("go", F_OK) == 0;
    }
    const double start = MPI_Wtime();
    const double cpu_start = cpu_seconds();
    for (int i = 0; i < STEPS; i++)
        value = step(value);
    /* MPI spins, so time without a core was taken from the rank, and the others wait for it. */
    double lost = MPI_Wtime() - start - (cpu_seconds() - cpu_start);
    MPI_Allreduce(MPI_IN_PLACE, &lost, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        printf("reached %g, took %f, lost %f\n", value, MPI_Wtime() - start, lost);
    fflush(stdout);
    return MPI_Finalize();
}
