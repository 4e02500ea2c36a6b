/* Computes until the file "go" appears, and then times a fixed amount of the same work. */
#include <mpi.h>
#include <stdio.h>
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
    for (int i = 0; i < STEPS; i++)
        value = step(value);
    if (rank == 0)
        printf("reached %g, took %f\n", value, MPI_Wtime() - start);
    fflush(stdout);
    MPI_Finalize();
    pause(); /* so that its agents stay to be measured */
}
