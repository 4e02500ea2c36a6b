/* train [ODD HOW]: a rank that waits for its GPU for ever. The rank ODD instead waits for its `loader` on a
 * pipe or a `socket-loader`, is in `init`, or `exits`. Each writes "rank R on NODE pid P". */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static volatile int done;

/* These two stand in for the libraries' functions of the same names. */
__attribute__((noinline)) int cudaStreamSynchronize(void);
int cudaStreamSynchronize(void)
{
    while (!done)
        usleep(20000);
    return done;
}

__attribute__((noinline)) int ncclCommSplit(void);
int ncclCommSplit(void)
{
    return cudaStreamSynchronize() + 1;
}

static void next_batch(int remote)
{
    int ends[2];
    if ((remote ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends) : pipe(ends)) == 0)
        poll(&(struct pollfd){ends[0], POLLIN}, 1, -1); /* the loader */
}

int main(int argc, char **argv)
{
    const char *rank = getenv("SLURM_PROCID");
    const char *how = argc == 3 && rank && strcmp(argv[1], rank) == 0 ? argv[2] : "";
    char host[64] = "";
    gethostname(host, sizeof host - 1);
    printf("rank %s on %s pid %d\n", rank ? rank : "0", host, getpid());
    fflush(stdout);
    if (strstr(how, "loader"))
        next_batch(strcmp(how, "loader"));
    if (strcmp(how, "init") == 0)
        return ncclCommSplit();
    return strcmp(how, "exits") == 0 ? 0 : cudaStreamSynchronize();
}
