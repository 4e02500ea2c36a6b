/* Periodic upwind advection resumed from a checkpoint, with the step number as the halo tag.
 * Mistake: rank 4 restored an older step number for its receives, so its tag never matches. */
#include <mpi.h>
#include <stdio.h>
#define N 256

int main(int argc, char **argv)
{
    int rank, size;
    double u[N + 1], mass = 0.0, total;
    MPI_Request req[2];
    MPI_Status st[2];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int left = (rank + size - 1) % size, right = (rank + 1) % size;
    int send_step = 120, recv_step = rank == 4 ? 110 : 120;
    for (int i = 0; i <= N; i++)
        u[i] = rank + 0.01 * i;
    MPI_Barrier(MPI_COMM_WORLD);
    printf("rank %d: ready\n", rank);
    fflush(stdout);
    for (int it = 0; it < 50; it++) {
        MPI_Irecv(&u[0], 1, MPI_DOUBLE, left, recv_step++, MPI_COMM_WORLD, &req[0]);
        MPI_Isend(&u[N], 1, MPI_DOUBLE, right, send_step++, MPI_COMM_WORLD, &req[1]);
        MPI_Waitall(2, req, st);
        mass = 0.0;
        for (int i = N; i > 0; i--) {
            u[i] -= 0.4 * (u[i] - u[i - 1]);
            mass += u[i];
        }
        MPI_Allreduce(&mass, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
