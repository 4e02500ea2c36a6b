// Front propagation with a neighbourhood all-to-all on a ring-shaped distributed graph.
// Mistake: rank 7 has no active cells in round 3 and leaves out the neighbourhood collective.
#define OMPI_SKIP_MPICXX 1
#include <mpi.h>
#include <cstdio>
#include <vector>

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const int peers[2] = {(rank + size - 1) % size, (rank + 1) % size}, weights[2] = {1, 1};
    MPI_Comm graph;
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 2, peers, weights, 2, peers, weights,
                                   MPI_INFO_NULL, 0, &graph);
    int active = rank == 7 ? 3 : 20;
    for (int round = 0; round < 8; round++, active--) {
        std::vector<int> out(8, active), in(8);
        if (round == 3) {
            std::printf("rank %d: ready\n", rank);
            std::fflush(stdout);
        }
        if (active > 0)
            MPI_Neighbor_alltoall(out.data(), 4, MPI_INT, in.data(), 4, MPI_INT, graph);
        int remaining;
        MPI_Allreduce(&active, &remaining, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        if (remaining == 0) break;
    }
    MPI_Comm_free(&graph);
    MPI_Finalize();
    return 0;
}
