/* Particle migration between ring neighbours, unpacked as messages arrive with Waitsome.
 * Mistake: empty messages are not sent (rank 5 has none going right) but are still expected. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    int rank, size, pending = 0, owned = 1000, total;
    double in[2][32], out[32] = {0};
    MPI_Request req[4];
    MPI_Status st[4];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int peer[2] = {(rank + size - 1) % size, (rank + 1) % size};
    int leaving[2] = {3 + rank, (rank + 3) % 8};
    MPI_Barrier(MPI_COMM_WORLD);
    printf("rank %d: ready\n", rank);
    fflush(stdout);
    for (int d = 0; d < 2; d++)
        MPI_Irecv(in[d], 32, MPI_DOUBLE, peer[d], 31, MPI_COMM_WORLD, &req[pending++]);
    for (int d = 0; d < 2; d++) {
        if (leaving[d] == 0)
            continue;
        MPI_Isend(out, leaving[d], MPI_DOUBLE, peer[d], 31, MPI_COMM_WORLD, &req[pending++]);
        owned -= leaving[d];
    }
    for (int posted = pending; pending > 0;) {
        int done, which[4], n;
        MPI_Waitsome(posted, req, &done, which, st);
        for (int i = 0; i < done; i++) {
            if (which[i] >= 2)
                continue;
            MPI_Get_count(&st[i], MPI_DOUBLE, &n);
            owned += n;
        }
        pending -= done;
    }
    MPI_Allreduce(&owned, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
