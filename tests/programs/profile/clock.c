/* clock SECONDS: once the file "go" exists, it spins for that long on a deep stack, and prints the part of
 * the time that it lost in gaps of its own clock. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

double lost_in(double seconds);

double lost_in(double seconds)
{
    double lost = 0;
    for (double last = now(), end = last + seconds, next = 0; last < end; last = next) {
        next = now();
        lost += next - last > 1e-6 ? next - last : 0;
    }
    return lost / seconds;
}

__attribute__((noipa)) static double descend(int depth, double seconds)
{
    volatile double room[50] = {0};
    return (depth ? descend(depth - 1, seconds) : lost_in(seconds)) + room[depth];
}

int main(int argc, char **argv)
{
    while (access("go", F_OK) != 0)
        descend(15, 0.01);
    dprintf(STDOUT_FILENO, "lost %f\n", descend(15, strtod(argv[1], NULL)));
    for (;;)
        descend(15, 1);
}
