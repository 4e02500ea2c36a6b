/* abort [GIGABYTES]: aborts, with that much memory of which it has touched the first and the last page. */
#include <stdlib.h>
#include <sys/mman.h>

static void give_up(void)
{
    abort(); /* the end */
}

int main(int argc, char **argv)
{
    const size_t size = 1 + (argc > 1 ? strtoul(argv[1], NULL, 10) << 30 : 0);
    char *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    memory[0] = memory[size - 1] = 1;
    give_up();
}
