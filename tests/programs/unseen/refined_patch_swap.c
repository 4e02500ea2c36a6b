/* Mirror-image mesh patches swap their faces with Send followed by Recv.
 * Mistake: this relies on buffering; the refined pair (2 and 5) sends 4 MB head to head. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int mirror = size - 1 - rank;
    int patch = rank < mirror ? rank : mirror;
    int n = patch == 2 ? 1 << 19 : 8;
    double *mine = malloc(n * sizeof *mine), *theirs = malloc(n * sizeof *theirs);
    if (!mine || !theirs)
        MPI_Abort(MPI_COMM_WORLD, 1);
    for (int i = 0; i < n; i++)
        mine[i] = rank + 1e-6 * i;
    MPI_Barrier(MPI_COMM_WORLD);
    printf("rank %d: ready\n", rank);
    fflush(stdout);
    MPI_Send(mine, n, MPI_DOUBLE, mirror, 8, MPI_COMM_WORLD);
    MPI_Recv(theirs, n, MPI_DOUBLE, mirror, 8, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    double jump = theirs[0] - mine[0], worst;
    MPI_Allreduce(&jump, &worst, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    free(mine);
    free(theirs);
    MPI_Finalize();
    return 0;
}
