// A coupler on the last rank takes one variable-length flux message from each component.
// Mistake: the ice component (rank 1) sends on MPI_COMM_WORLD, not on the coupling duplicate.
#define OMPI_SKIP_MPICXX 1
#include <mpi.h>
#include <cstdio>
#include <vector>

static void put_flux(const std::vector<float> &flux, int to, MPI_Comm comm = MPI_COMM_WORLD)
{
    MPI_Send(flux.data(), static_cast<int>(flux.size()), MPI_FLOAT, to, 55, comm);
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Comm coupling;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_dup(MPI_COMM_WORLD, &coupling);
    const int coupler = size - 1, ice = 1;
    double balance = 0.0;
    std::printf("rank %d: ready\n", rank);
    std::fflush(stdout);
    if (rank == coupler) {
        for (int from = 0; from < coupler; from++) {
            MPI_Message msg;
            MPI_Status st;
            int n;
            MPI_Mprobe(from, 55, coupling, &msg, &st);
            MPI_Get_count(&st, MPI_FLOAT, &n);
            std::vector<float> flux(n);
            MPI_Mrecv(flux.data(), n, MPI_FLOAT, &msg, &st);
            for (float f : flux) balance += f;
        }
    } else if (rank == ice) {
        put_flux(std::vector<float>(6, -0.5f), coupler);
    } else {
        put_flux(std::vector<float>(10 + rank, 1.5f), coupler, coupling);
    }
    MPI_Bcast(&balance, 1, MPI_DOUBLE, coupler, coupling);
    MPI_Finalize();
    return 0;
}
