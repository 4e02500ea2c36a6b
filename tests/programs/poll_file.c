/* Looks for a file a thousand times a second. */
#include <unistd.h>

#ifndef PAUSE
#define PAUSE 1000
#endif

int main(void)
{
    if (write(STDOUT_FILENO, "\n", 1) != 1)
        return 1;
    while (access("address", R_OK) != 0)
        usleep(PAUSE);
    return 0;
}
