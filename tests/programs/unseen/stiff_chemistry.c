/* Hangs. A cell of rank 5 has a negative temperature, so its error is NaN and no step is ever accepted. */
#include <math.h>
#include <mpi.h>
#include <stdio.h>

static double integrate(double fuel, double temperature, double span)
{
    double t = 0, dt = span;
    while (t < span) {
        double rate = sqrt(temperature) * exp(-1000 / temperature);
        double error = fuel * rate * rate * dt * dt / 2;
        if (error < 1e-6) {
            fuel -= fuel * rate * dt;
            t += dt;
        } else {
            dt /= 2;
        }
    }
    return fuel;
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    double total, fuel = 1, temperature = 900;
    for (int step = 0; step < 100; step++) {
        printf("rank %d: step %d\n", rank, step);
        fflush(stdout);
        temperature -= rank == 5 ? 250 : 1;
        fuel = integrate(fuel, temperature, 0.01);
        MPI_Allreduce(&fuel, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
