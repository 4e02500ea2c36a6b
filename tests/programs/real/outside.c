/* One rank waits for something that another job would provide: `outside file|port WAITING_RANK`. */
#include <arpa/inet.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void await_mesh(void)
{
    struct stat status;
    while (stat("mesh.done", &status) != 0)
        sleep(1);
}

/* A port that is bound and not listened on refuses connections, and no other program can take it. */
static struct sockaddr_in closed_port(void)
{
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {0}};
    const int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(fd, (struct sockaddr *)&address, sizeof address) ||
        getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}))
        abort();
    return address;
}

static void await_server(struct sockaddr_in address)
{
    for (;;) {
        const int fd = socket(AF_INET, SOCK_STREAM, 0);
        const int refused = connect(fd, (struct sockaddr *)&address, sizeof address);
        close(fd);
        if (!refused)
            return;
        usleep(250000);
    }
}

int main(int argc, char **argv)
{
    int rank, cells = 0;
    if (argc != 3)
        return 2;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    puts("in phase");
    fflush(stdout);
    const int waiter = atoi(argv[2]);
    if (rank == waiter && strcmp(argv[1], "file") == 0)
        await_mesh();
    else if (rank == waiter)
        await_server(closed_port());
    MPI_Bcast(&cells, 1, MPI_INT, waiter, MPI_COMM_WORLD);
    return MPI_Finalize();
}
