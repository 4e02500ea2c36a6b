/* Healthy. Rank 3 owns the source region and has nearly all the histories. Its state fits in registers. */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>

static uint64_t count_escapes(uint64_t seed, uint64_t histories)
{
    uint64_t escaped = 0;
    for (uint64_t i = 0; i < histories; i++) {
        seed ^= seed << 13;
        seed ^= seed >> 7;
        seed ^= seed << 17;
        escaped += (seed >> 40) < 1000;
    }
    return escaped;
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    printf("rank %d: tracking\n", rank);
    fflush(stdout);
    uint64_t total, escaped = count_escapes(88172645463325252U + rank, rank == 3 ? 500000000000U : 100000U);
    MPI_Allreduce(&escaped, &total, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
