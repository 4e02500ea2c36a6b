/* Aborts if a call fails with EINTR, and never ends if a timeout keeps starting again. Between calls it
 * computes briefly, so that it often enters one just as it is interrupted. */
#include "common.h"

#include <errno.h>
#include <sys/socket.h>

static int epoll;
static int sockets[2];

static void check(long result, const char *call)
{
    if (result < 0 && errno != EAGAIN) {
        perror(call);
        abort();
    }
}

static void compute(void)
{
    for (const long end = microseconds() + random() % 300; microseconds() < end;)
        continue;
}

static OWN_FRAME void wait_in_each_call(int milliseconds)
{
    struct epoll_event event;
    sigset_t none;
    char byte = 0;
    sigemptyset(&none);
    compute();
    check(epoll_wait(epoll, &event, 1, milliseconds), "epoll_wait");
    compute();
    check(sigtimedwait(&none, NULL, &(struct timespec){.tv_nsec = milliseconds * 100000L}), "sigtimedwait");
    compute();
    check(nanosleep(&(struct timespec){.tv_nsec = milliseconds * 100000L}, NULL), "nanosleep");
    compute();
    if (milliseconds > 1)
        check(recv(sockets[0], &byte, 1, 0), "recv");
}

int main(void)
{
    block_request();
    epoll = epoll_create1(0);
    socketpair(AF_UNIX, SOCK_STREAM, 0, sockets);
    setsockopt(sockets[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_usec = 100000},
               sizeof(struct timeval));
    say_ready();
    while (!is_requested())
        wait_in_each_call(1);
    wait_in_each_call(200);
    return 0;
}
