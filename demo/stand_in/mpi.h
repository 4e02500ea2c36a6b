/* The few MPI calls that heat.c makes, for machines without MPI. Ranks meet in a file in their folder. */
#pragma once

enum {
    MPI_COMM_WORLD,
    MPI_DOUBLE,
    MPI_SUM,
};

int MPI_Init(const int *argc, char ***argv);
int MPI_Comm_rank(int communicator, int *rank);
int MPI_Comm_size(int communicator, int *size);
int MPI_Barrier(int communicator);

/* Sums one double, whatever its arguments ask for. */
int MPI_Allreduce(const double *part, double *total, int count, int type, int operation, int communicator);
