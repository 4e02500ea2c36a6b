/* Start-up for the programs that deadlock, or seem to. */
#pragma once

#include <mpi.h>
#include <stdio.h>

static int rank, size;

static inline void start_mpi(void)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
}

static inline void say_ready(void)
{
    printf("rank %d: ready\n", rank);
    fflush(stdout);
}

/* Takes many minutes. */
static inline double long_sum(void)
{
    double sum = 0;
    for (long term = 1; term < 1000000000000L; term++)
        sum += 1.0 / term;
    return sum;
}
