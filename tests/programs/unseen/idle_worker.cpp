/* Hangs. The master stops only the workers that had a task, and rank 3 had none. */
#include "world.h"

enum {
    TASK = 1,
    RESULT,
    STOP
};

static void work()
{
    for (;;) {
        MPI_Status status;
        int task;
        MPI_Probe(0, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
        MPI_Recv(&task, 1, MPI_INT, 0, status.MPI_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (status.MPI_TAG == STOP)
            return;
        MPI_Send(&task, 1, MPI_INT, 0, RESULT, MPI_COMM_WORLD);
    }
}

static void hand_out(int tasks)
{
    for (int task = 0; task < tasks; task++)
        MPI_Send(&task, 1, MPI_INT, task + 1, TASK, MPI_COMM_WORLD);
    for (int done = 0; done < tasks; done++) {
        MPI_Status status;
        int result;
        MPI_Recv(&result, 1, MPI_INT, MPI_ANY_SOURCE, RESULT, MPI_COMM_WORLD, &status);
        MPI_Send(&result, 1, MPI_INT, status.MPI_SOURCE, STOP, MPI_COMM_WORLD);
    }
}

int main()
{
    start_mpi();
    say_ready();
    rank == 0 ? hand_out(2) : work();
    return MPI_Finalize();
}
