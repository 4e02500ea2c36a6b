/* Variables of every kind. The argument "r" makes it wait in a read. */
#include <complex.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef enum {
    RED,
    GREEN = 5,
    BELOW = -2
} Colour;

typedef struct Cell {
    int id;
    double mass;
    const char *label;
    struct Cell *next;
    unsigned flag : 3;
    int tilt : 5;
} Cell;

/* Makes the compiler keep what it is shown, in memory. */
#define KEEP(value) ({ __asm__ volatile("" : : "r"(&(value)) : "memory"); })

/* No stop is allowed in a read, so only the registers that were saved on the way there are known. */
__attribute__((noinline)) static int park(int how)
{
    int ends[2];
    char byte = 0;
    puts("ready");
    fflush(stdout);
    return how == 'r' && pipe(ends) == 0 ? (int)read(ends[0], &byte, 1) : pause();
}

static inline __attribute__((always_inline)) int relay(int hops, int how)
{
    return park(how) + hops;
}

__attribute__((noinline)) int exchange(int step, long tag, int spent, int count, int how)
{
    double halo[count];
    for (int i = 0; i < count; i++)
        halo[i] = i + 0.5;
    KEEP(halo);
    printf("%d\n", spent);
    int result = relay(step + 1, how);
    return result + step + (int)tag + count;
}

int main(int argc, char **argv)
{
    int step = 811 + argc;
    static short calls = -7;
    uint64_t big = UINT64_MAX;
    uint8_t bytes[3] = {0, 200, 255};
    float third = 1.0F / 3;
    long double wide = 2.5L;
    double complex wave = 1.5 - 2.0 * I;
    bool done = true;
    char letter = 'x';
    char name[16] = "tab\there";
    const char *secret = "hunter2 \033[31m\xc2\x9b \xe2\x80\xae größe";
    char longest[300] = {0};
    memset(longest, 'a', sizeof longest - 1);
    Colour colour = BELOW;
    int grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
    int many[100] = {9, 8, 7, 6, 5, 4, 3, 2, 1};
    Cell cell = {7, 0.1, "seven", NULL, 5, -3};
    Cell *pointer = memcpy(malloc(sizeof cell), &cell, sizeof cell);
    double *nothing = NULL;
    int *wild = (int *)16;
    int shadowed = 1;
    KEEP(calls), KEEP(big), KEEP(bytes), KEEP(third), KEEP(wide), KEEP(wave), KEEP(done), KEEP(letter);
    KEEP(name), KEEP(secret), KEEP(longest), KEEP(colour), KEEP(grid), KEEP(many), KEEP(cell), KEEP(pointer);
    KEEP(nothing), KEEP(wild), KEEP(shadowed), KEEP(step);
    {
        int shadowed = 2;
        KEEP(shadowed);
        int unset = exchange(step, 40L + argc, 77, argc + 1, argv[1][0]);
        KEEP(unset);
    }
    int later = 3;
    free(pointer);
    return later;
}
