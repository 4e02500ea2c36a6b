/* dies HOW: rank 3 fails in that way while the others wait for it. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    printf("step 1: residual error 0.5\n");
    fflush(stdout);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 3 && strcmp(argv[1], "segv") == 0)
        raise(SIGSEGV);
    if (rank == 3) {
        fprintf(stderr, "ERROR: cannot open mesh.dat\n");
        if (strcmp(argv[1], "abort") == 0)
            MPI_Abort(MPI_COMM_WORLD, 5);
        exit(7);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
}
