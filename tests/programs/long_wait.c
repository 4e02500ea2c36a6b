/* long_wait CALL SECONDS: one timed wait in sleep, select or ppoll, of which the kernel writes back the rest.
 */
#define _GNU_SOURCE
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/select.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc != 3)
        return EXIT_FAILURE;
    const long seconds = strtol(argv[2], NULL, 10);
    puts("waiting");
    fflush(stdout);
    if (strcmp(argv[1], "sleep") == 0)
        sleep((unsigned)seconds);
    else if (strcmp(argv[1], "select") == 0)
        select(0, NULL, NULL, NULL, &(struct timeval){.tv_sec = seconds});
    else
        ppoll(NULL, 0, &(struct timespec){.tv_sec = seconds}, NULL);
    return EXIT_SUCCESS;
}
