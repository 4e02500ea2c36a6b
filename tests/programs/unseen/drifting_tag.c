/* Hangs. Tags come from a counter, and rank 1 draws one too many when it refines its block. */
#include <mpi.h>
#include <stdio.h>

static int next_tag(void)
{
    static int tag;
    return ++tag;
}

static void exchange_halo(int rank, int size, int step)
{
    double out = rank, in;
    MPI_Request requests[2];
    int tag = next_tag();
    MPI_Irecv(&in, 1, MPI_DOUBLE, (rank + size - 1) % size, tag, MPI_COMM_WORLD, &requests[0]);
    if (rank == 1 && step == 4)
        tag = next_tag();
    MPI_Isend(&out, 1, MPI_DOUBLE, (rank + 1) % size, tag, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int step = 0; step < 100; step++) {
        printf("rank %d: step %d\n", rank, step);
        fflush(stdout);
        exchange_halo(rank, size, step);
        double dt = 0.1;
        MPI_Allreduce(MPI_IN_PLACE, &dt, 1, MPI_DOUBLE, MPI_MIN, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
