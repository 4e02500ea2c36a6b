/* Passes values round a ring in every way, and checks them, until the file `enough` appears. Each message's
 * tag is 1000 * its sender + 10 * its receiver + its way, and it has 4 * (tag + 1) bytes, or 200 times that.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    WAYS = 8,
    LARGE = 200,
    ROOM = 1 << 20
};

static int in[ROOM], out[ROOM];

static int tag_of(int from, int to, int way)
{
    return 1000 * from + 10 * to + way;
}

static int count_of(int tag)
{
    return (tag + 1) * (tag % 2 ? LARGE : 1);
}

static void pass(int rank, int size, int way, int value)
{
    const int next = (rank + 1) % size, last = (rank + size - 1) % size;
    const int sent = tag_of(rank, next, way), wanted = tag_of(last, rank, way);
    MPI_Request requests[2];
    for (int i = 0; i < count_of(sent); i++)
        out[i] = value + i;
    if (way < 2) {
        MPI_Sendrecv(out, count_of(sent), MPI_INT, next, sent, in, count_of(wanted), MPI_INT, last, wanted,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else if (way < 4) {
        if (rank == 0)
            MPI_Ssend(out, count_of(sent), MPI_INT, next, sent, MPI_COMM_WORLD);
        MPI_Recv(in, count_of(wanted), MPI_INT, last, wanted, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (rank != 0)
            MPI_Send(out, count_of(sent), MPI_INT, next, sent, MPI_COMM_WORLD);
    } else {
        MPI_Status statuses[2];
        MPI_Isend(out, count_of(sent), MPI_INT, next, sent, MPI_COMM_WORLD, &requests[0]);
        MPI_Irecv(in, count_of(wanted), MPI_INT, last, wanted, MPI_COMM_WORLD, &requests[1]);
        for (int done = way < 6; !done;)
            MPI_Testall(2, requests, &done, statuses);
        MPI_Waitall(2, requests, statuses);
    }
    for (int i = 0; i < count_of(wanted); i++)
        if (in[i] != value + i)
            abort();
}

int main(int argc, char **argv)
{
    int rank, size, rounds = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    printf("rank %d on here pid %d\n", rank, getpid());
    fflush(stdout);
    for (int enough = 0; !enough; rounds++) {
        int sum = 0;
        pass(rank, size, rounds % WAYS, rounds);
        MPI_Allreduce(&rounds, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        if (sum != rounds * size)
            abort();
        enough = access("enough", F_OK) == 0;
        MPI_Bcast(&enough, 1, MPI_INT, 1, MPI_COMM_WORLD);
    }
    printf("rank %d is right\n", rank);
    return MPI_Finalize();
}
