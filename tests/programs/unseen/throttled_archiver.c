/* Producers hand records to an archiver that accepts one every 12 s, so they sit in Ssend.
 * No mistake: the job is healthy and takes six minutes. */
#define _POSIX_C_SOURCE 200809L
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank, size;
    double record[128] = {0};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const int archiver = size - 1, each = 10;
    MPI_Barrier(MPI_COMM_WORLD);
    printf("rank %d: ready\n", rank);
    fflush(stdout);
    if (rank == archiver) {
        for (int k = 0; k < each * archiver; k++) {
            for (unsigned left = 12; left > 0;)
                left = sleep(left);
            MPI_Recv(record, 128, MPI_DOUBLE, k % archiver, 6, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            printf("archived record %d\n", k);
            fflush(stdout);
        }
    } else {
        for (int k = 0; k < each; k++) {
            record[k] = rank + k;
            MPI_Ssend(record, 128, MPI_DOUBLE, archiver, 6, MPI_COMM_WORLD);
        }
    }
    MPI_Finalize();
    return 0;
}
