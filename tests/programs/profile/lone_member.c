/* Of a team of two, the second thread never gets any work. */
#include <stdio.h>

int main(void)
{
    puts("ready");
    fflush(stdout);
    for (;;) {
#pragma omp parallel for num_threads(2) schedule(static)
        for (int part = 0; part < 2; part++)
            for (volatile long i = 0; part == 0 && i < 100000000; i++)
                continue;
    }
}
