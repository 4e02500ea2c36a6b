/* Healthy. Ranks pass a baton and write their checkpoints one at a time, throttled to spare the file server.
 */
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

static char block[512];

static void write_checkpoint(int rank)
{
    char name[32];
    snprintf(name, sizeof name, "restart.%04d", rank);
    int file = open(name, O_WRONLY | O_CREAT | O_TRUNC, 0644);
    for (int i = 0; i < 300; i++) {
        if (write(file, block, sizeof block) < 0 || fdatasync(file) < 0)
            MPI_Abort(MPI_COMM_WORLD, 1);
        usleep(500000);
    }
    close(file);
}

int main(int argc, char **argv)
{
    int rank, size, baton = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    printf("rank %d: checkpoint\n", rank);
    fflush(stdout);
    if (rank > 0)
        MPI_Recv(&baton, 1, MPI_INT, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    write_checkpoint(rank);
    if (rank + 1 < size)
        MPI_Send(&baton, 1, MPI_INT, rank + 1, 0, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
