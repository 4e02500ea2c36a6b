/* Two ranks spawn two more, and all wait. The children report themselves as ranks 100 and 101. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank = 0;
    MPI_Comm parent = MPI_COMM_NULL;
    MPI_Comm children = MPI_COMM_NULL;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_get_parent(&parent);
    if (parent == MPI_COMM_NULL)
        MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &children,
                       MPI_ERRCODES_IGNORE);
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    printf("rank %d on %s pid %d\n", parent == MPI_COMM_NULL ? rank : 100 + rank, host, getpid());
    fflush(stdout);
    for (;;)
        pause();
}
