/* Multigrid whose coarsest level is relaxed on rank 4 alone for six minutes while the rest
 * wait in Scatter. No mistake: the job is healthy. */
#include <mpi.h>
#include <stdio.h>
#include <time.h>
#define N 4096

static double rhs[12 * N], x[12 * N], mine[N];

static void relax(int n, double seconds)
{
    time_t start = time(NULL);
    while (difftime(time(NULL), start) < seconds)
        for (int sweep = 0; sweep < 200; sweep++)
            for (int i = 1; i < n - 1; i++)
                x[i] = 0.5 * (x[i - 1] + x[i + 1] + rhs[i]);
}

int main(int argc, char **argv)
{
    int rank, size;
    const int owner = 4;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int i = 0; i < N; i++)
        mine[i] = 1e-6 * (rank + 1);
    MPI_Gather(mine, N, MPI_DOUBLE, rhs, N, MPI_DOUBLE, owner, MPI_COMM_WORLD);
    printf("rank %d: ready\n", rank);
    fflush(stdout);
    if (rank == owner)
        relax(size * N, 360.0);
    MPI_Scatter(x, N, MPI_DOUBLE, mine, N, MPI_DOUBLE, owner, MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
