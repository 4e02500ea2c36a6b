/* Never rests. At any one instant inside `check`, all the counters are equal. */
#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) static long check(long copy, const long *heap)
{
    long twice = 2 * copy;
    for (volatile int i = 0; i < 20; i++)
        continue;
    return twice - *heap;
}

int main(int argc, char **argv)
{
    /* With an argument, the counter lies beyond the part of the stack that is copied. */
    volatile long turn = 0;
    volatile char ballast[argc > 1 ? 1 << 20 : 1];
    ballast[0] = argv[0][0];
    puts("ready");
    fflush(stdout);
    for (;; turn++) {
        long *heap = malloc(sizeof *heap);
        *heap = turn;
        check(turn, heap);
        free(heap);
    }
}
