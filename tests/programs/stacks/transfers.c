/* transfers CALL PACE: moves large blocks until the file "stop" exists, and exits 1 if a call returns short.
 * Between two calls it does nothing (PACE "tight"), "computes" or "sleeps". */
#include "common.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/random.h>
#include <sys/socket.h>

enum {
    BLOCK = 4 << 20,
};

static char block[BLOCK];

static void connect_tcp(int ends[2])
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    const int listener = socket(AF_INET, SOCK_STREAM, 0);
    ends[1] = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (struct sockaddr *)&address, size) || listen(listener, 1) ||
        getsockname(listener, (struct sockaddr *)&address, &size) ||
        connect(ends[1], (struct sockaddr *)&address, size))
        abort();
    ends[0] = accept(listener, NULL, NULL);
}

/* A child serves the other end, until this one is closed. */
static int open_for(const char *call)
{
    int ends[2];
    if (*call == '/' || strcmp(call, "getrandom") == 0)
        return open(call, O_RDONLY);
    if (strstr(call, "tcp"))
        connect_tcp(ends);
    else if (strstr(call, "pipe") ? pipe(ends) : socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
        abort();
    if (fork() == 0) {
        close(ends[1]);
        while ((strstr(call, "recv") ? write(ends[0], block, BLOCK) : read(ends[0], block, BLOCK)) > 0)
            continue;
        _exit(0);
    }
    return ends[1];
}

static ssize_t transfer(const char *call, int fd)
{
    return *call == '/'            ? read(fd, block, BLOCK)
           : strstr(call, "recv")  ? recv(fd, block, BLOCK, MSG_WAITALL)
           : strstr(call, "send")  ? send(fd, block, BLOCK, 0)
           : strstr(call, "write") ? write(fd, block, BLOCK)
                                   : getrandom(block, BLOCK, 0);
}

int main(int argc, char **argv)
{
    const int fd = argc > 2 ? open_for(argv[1]) : -1;
    say_ready();
    while (access("stop", F_OK) != 0) {
        const long start = microseconds();
        const ssize_t moved = transfer(argv[1], fd);
        if (moved != BLOCK) {
            printf("%zd of %d bytes\n", moved, BLOCK);
            return 1;
        }
        const long end = 2 * microseconds() - start;
        while (strcmp(argv[2], "computes") == 0 && microseconds() < end)
            continue;
        if (strcmp(argv[2], "sleeps") == 0)
            usleep(1000);
    }
    return 0;
}
