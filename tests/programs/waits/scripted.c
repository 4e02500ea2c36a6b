/* scripted FILE: each rank follows its lines of the file, "RANK OPERATION COMM PEER TAG COUNT SIZE".
 * Communicators are numbered as they are made, from the world's 0. A peer or tag of -1 is a wildcard.
 * SIZE is of an element: 4, 8, or 12 for a type with gaps.
 * tests/harness/waits.py writes such files, and knows what the ranks then wait for. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LIMIT = 4096,
    ROOM = 64 << 20
};

static MPI_Comm comms[LIMIT];
static MPI_Request requests[LIMIT];
static int indexes[LIMIT];
static int comm_count, request_count, rank;
static char *out, *in;

static char operation[32];
static int comm_number, peer, tag, count;
static MPI_Comm comm;
static MPI_Datatype type;

static int is(const char *name)
{
    return strcmp(operation, name) == 0;
}

static void set_up(void)
{
    char name[32];
    snprintf(name, sizeof name, "c%d", comm_number);
    if (is("split"))
        MPI_Comm_split(comm, peer, tag, &comms[comm_count++]);
    else if (is("dup"))
        MPI_Comm_dup(comm, &comms[comm_count++]);
    else if (is("inter"))
        MPI_Intercomm_create(comm, 0, MPI_COMM_WORLD, peer, tag, &comms[comm_count++]);
    else if (is("name"))
        MPI_Comm_set_name(comm, name);
    else if (is("ready"))
        printf("rank %d on here pid %d\n", rank, getpid());
    else if (is("finalize"))
        MPI_Finalize();
    else if (is("compute"))
        for (volatile long turns = 0;; turns++)
            continue;
    fflush(stdout);
}

static void begin(void)
{
    MPI_Request *request = &requests[request_count];
    if (is("isend"))
        MPI_Isend(out, count, type, peer, tag, comm, request);
    else if (is("issend"))
        MPI_Issend(out, count, type, peer, tag, comm, request);
    else if (is("irecv"))
        MPI_Irecv(in, count, type, peer, tag, comm, request);
    else if (is("ssend_init"))
        MPI_Ssend_init(out, count, type, peer, tag, comm, request);
    else if (is("recv_init"))
        MPI_Recv_init(in, count, type, peer, tag, comm, request);
    else if (is("ibarrier"))
        MPI_Ibarrier(comm, request);
    else if (is("iallreduce"))
        MPI_Iallreduce(out, in, count, type, MPI_SUM, comm, request);
    else if (is("null"))
        *request = MPI_REQUEST_NULL;
    else
        return;
    if (strstr(operation, "_init"))
        MPI_Start(request);
    request_count++;
}

/* An exchange sends to the next rank after its peer, with the next tag. */
static void exchange(void)
{
    MPI_Message message;
    int size;
    MPI_Comm_size(comm, &size);
    if (is("send"))
        MPI_Send(out, count, type, peer, tag, comm);
    else if (is("ssend"))
        MPI_Ssend(out, count, type, peer, tag, comm);
    else if (is("recv"))
        MPI_Recv(in, count, type, peer, tag, comm, MPI_STATUS_IGNORE);
    else if (is("probe"))
        MPI_Probe(peer, tag, comm, MPI_STATUS_IGNORE);
    else if (is("mprobe"))
        MPI_Mprobe(peer, tag, comm, &message, MPI_STATUS_IGNORE);
    else if (is("sendrecv"))
        MPI_Sendrecv(out, count, type, (peer + 1) % size, tag + 1, in, count, type, peer, tag, comm,
                     MPI_STATUS_IGNORE);
}

/* Those for one request take the last. A loop naps for COUNT microseconds. */
static void await(void)
{
    static MPI_Status statuses[LIMIT];
    int done = 0;
    if (is("wait"))
        MPI_Wait(&requests[request_count - 1], statuses);
    else if (is("waitall"))
        MPI_Waitall(request_count, requests, statuses);
    else if (is("waitany"))
        MPI_Waitany(request_count, requests, indexes, statuses);
    else if (is("waitsome"))
        MPI_Waitsome(request_count, requests, &done, indexes, statuses);
    while (!done && (strstr(operation, "test") || is("iprobe"))) {
        if (is("test"))
            MPI_Test(&requests[request_count - 1], &done, statuses);
        else if (is("testall"))
            MPI_Testall(request_count, requests, &done, statuses);
        else if (is("testany"))
            MPI_Testany(request_count, requests, indexes, &done, statuses);
        else
            MPI_Iprobe(peer, tag, comm, &done, statuses);
        if (count)
            usleep(count);
    }
}

static void collect(void)
{
    if (is("barrier"))
        MPI_Barrier(comm);
    else if (is("bcast"))
        MPI_Bcast(in, count, type, peer, comm);
    else if (is("reduce"))
        MPI_Reduce(out, in, count, type, MPI_SUM, peer, comm);
    else if (is("allreduce"))
        MPI_Allreduce(out, in, count, type, MPI_SUM, comm);
    else if (is("gather"))
        MPI_Gather(out, count, type, in, count, type, peer, comm);
    else if (is("scatter"))
        MPI_Scatter(out, count, type, in, count, type, peer, comm);
    else if (is("allgather"))
        MPI_Allgather(out, count, type, in, count, type, comm);
    else if (is("alltoall"))
        MPI_Alltoall(out, count, type, in, count, type, comm);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    comms[comm_count++] = MPI_COMM_WORLD;
    out = calloc(ROOM, 1);
    in = calloc(ROOM, 1);
    MPI_Datatype gapped;
    MPI_Type_vector(3, 1, 2, MPI_INT, &gapped);
    MPI_Type_commit(&gapped);
    FILE *script = fopen(argv[1], "r");
    int who, size;
    /* NOLINTNEXTLINE(cert-err34-c) */
    while (fscanf(script, "%d %31s %d %d %d %d %d", &who, operation, &comm_number, &peer, &tag, &count,
                  &size) > 0) {
        if (who != rank)
            continue;
        comm = comms[comm_number];
        peer = peer < 0 ? MPI_ANY_SOURCE : peer;
        tag = tag < 0 ? MPI_ANY_TAG : tag;
        type = size == sizeof(int) ? MPI_INT : size == sizeof(double) ? MPI_DOUBLE : gapped;
        set_up();
        begin();
        exchange();
        await();
        collect();
    }
    printf("rank %d is through\n", rank);
    fflush(stdout);
    for (;;)
        pause();
}
