/* Three replica pairs: two finish at once and wait in Finalize, the third samples for six
 * minutes, reducing on its own communicator. No mistake: the job is healthy. */
#include <mpi.h>
#include <stdio.h>

static double sample(unsigned long long *state, long n)
{
    long hits = 0;
    for (long i = 0; i < n; i++) {
        *state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
        hits += (*state >> 62) == 0;
    }
    return (double)hits / n;
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Comm pair;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, rank / 2, rank, &pair);
    unsigned long long state = 77 + rank;
    double budget = rank / 2 == 1 ? 360.0 : 0.0, start = MPI_Wtime(), v[2];
    printf("rank %d: ready\n", rank);
    fflush(stdout);
    do {
        v[0] = sample(&state, budget > 0.0 ? 400000000L : 1000L);
        v[1] = MPI_Wtime() - start;
        MPI_Allreduce(MPI_IN_PLACE, v, 2, MPI_DOUBLE, MPI_MAX, pair);
    } while (v[1] < budget);
    MPI_Comm_free(&pair);
    MPI_Finalize();
    return 0;
}
