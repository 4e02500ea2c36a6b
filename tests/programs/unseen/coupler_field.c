/* Hangs. Over an intercommunicator, rank 1 sends ice cover where rank 4 expects temperature. */
#include "world.h"

enum {
    TEMPERATURE = 30,
    ICE = 31
};

int main(void)
{
    start_mpi();
    int half = size / 2, ocean = rank < half, partner = rank % half;
    MPI_Comm model, coupler;
    MPI_Comm_split(MPI_COMM_WORLD, ocean, rank, &model);
    MPI_Intercomm_create(model, 0, MPI_COMM_WORLD, ocean ? half : 0, 99, &coupler);
    say_ready();
    float field[64] = {0};
    if (ocean)
        MPI_Send(field, 64, MPI_FLOAT, partner, rank == 1 ? ICE : TEMPERATURE, coupler);
    else
        MPI_Recv(field, 64, MPI_FLOAT, partner, TEMPERATURE, coupler, MPI_STATUS_IGNORE);
    MPI_Barrier(model);
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
