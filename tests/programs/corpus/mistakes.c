/* Mistakes in the use of MPI: `mistakes SCENARIO`. ODD_RANK makes them. */
#include "scenario.h"

#include <mpi.h>

#define WORLD MPI_COMM_WORLD

enum {
    LARGE = 200000, /* elements that no transport sends unasked */
};

static MPI_Comm halo;     /* a copy of the world */
static MPI_Comm reversed; /* the world, from its last rank to its first */
static MPI_Comm half;     /* the even or the odd ranks */
static double out[LARGE], in[LARGE];
static int before, after;

static void residual(void)
{
    MPI_Allreduce(out, in, 1, MPI_DOUBLE, MPI_SUM, WORLD); /* the residual */
}

static void shift(int to, int tag, MPI_Comm comm, int from)
{
    MPI_Send(out, 4, MPI_DOUBLE, to, tag, comm);
    MPI_Recv(in, 4, MPI_DOUBLE, from, 41, halo, MPI_STATUS_IGNORE); /* the shift */
    residual();
}

static void sent_tag(void)
{
    shift(after, rank == odd ? 14 : 41, halo, before);
}

static void sent_elsewhere(void)
{
    shift(after, 41, rank == odd ? WORLD : halo, before);
}

static void sent_astray(void)
{
    shift(rank == odd ? before : after, 41, halo, before);
}

static void named_source(void)
{
    shift(after, 41, halo, rank == odd ? after : before);
}

/* Peers are given in the communicator's numbers, and must be told in the world's. */
static void probed_tag(void)
{
    const int own = size - 1 - rank;
    MPI_Send(out, 1, MPI_DOUBLE, (own + 1) % size, 1000, reversed);
    MPI_Probe((own + size - 1) % size, rank == odd ? 100 : 1000, reversed, MPI_STATUS_IGNORE);
    residual();
}

static void skipped_halo(void)
{
    MPI_Request requests[4];
    MPI_Status statuses[4];
    if (rank != odd) {
        MPI_Irecv(&in[0], 1, MPI_DOUBLE, before, 1, WORLD, &requests[0]);
        MPI_Irecv(&in[1], 1, MPI_DOUBLE, after, 2, WORLD, &requests[1]);
        MPI_Isend(out, 1, MPI_DOUBLE, after, 1, WORLD, &requests[2]);
        MPI_Isend(out, 1, MPI_DOUBLE, before, 2, WORLD, &requests[3]);
        MPI_Waitall(4, requests, statuses);
    }
    residual();
}

static void receive_ring(void)
{
    MPI_Recv(in, 1, MPI_DOUBLE, before, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Send(out, 1, MPI_DOUBLE, after, 0, WORLD);
}

static void send_pair(void)
{
    if (rank == odd || before == odd)
        MPI_Send(out, LARGE, MPI_DOUBLE, rank == odd ? after : before, 5, halo);
    residual();
}

static void broken_chain(void)
{
    if (rank > 0)
        MPI_Recv(in, 1, MPI_DOUBLE, before, 3, WORLD, MPI_STATUS_IGNORE);
    if (after > 0 && rank != odd)
        MPI_Send(out, 1, MPI_DOUBLE, after, 3, WORLD);
    residual();
}

static void unreceived(void)
{
    if (rank == odd)
        MPI_Ssend(out, 2, MPI_DOUBLE, after, 9, WORLD);
    residual();
}

static void silent_worker(void)
{
    if (rank != 0 && rank != odd)
        MPI_Send(out, 1, MPI_DOUBLE, 0, 7, WORLD);
    for (int worker = 1; rank == 0 && worker < size; worker++)
        MPI_Recv(in, 1, MPI_DOUBLE, worker, 7, WORLD, MPI_STATUS_IGNORE);
    residual();
}

static void silent_trainer(void)
{
    for (int worker = 1; rank == 0 && worker < size; worker++)
        MPI_Recv(in, 1, MPI_DOUBLE, worker, 7, WORLD, MPI_STATUS_IGNORE);
    if (rank != 0 && rank != odd)
        MPI_Send(out, 1, MPI_DOUBLE, 0, 7, WORLD);
    MPI_Recv(in, 1, MPI_DOUBLE, 0, 8, WORLD, MPI_STATUS_IGNORE);
}

static void miscounted_results(void)
{
    if (rank != odd)
        MPI_Send(out, 1, MPI_DOUBLE, odd, 7, WORLD);
    for (int results = 0; rank == odd && results < size; results++)
        MPI_Recv(in, 1, MPI_DOUBLE, MPI_ANY_SOURCE, 7, WORLD, MPI_STATUS_IGNORE);
    residual();
}

static void looped_network(void)
{
    if (rank == 0)
        MPI_Send(out, 1, MPI_DOUBLE, 1, 7, WORLD);
    else
        MPI_Recv(in, 1, MPI_DOUBLE, rank == 1 ? size - 1 : before, 7, WORLD, MPI_STATUS_IGNORE);
    residual();
}

static void silent_dealer(void)
{
    if (rank != odd)
        MPI_Recv(in, 1, MPI_DOUBLE, MPI_ANY_SOURCE, 7, WORLD, MPI_STATUS_IGNORE);
    residual();
}

static void polled_tag(void)
{
    MPI_Request request;
    MPI_Irecv(in, 1, MPI_DOUBLE, before, 20, WORLD, &request);
    MPI_Send(out, 1, MPI_DOUBLE, after, rank == odd ? 21 : 20, WORLD);
    for (int done = 0; !done; usleep(1000))
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    residual(); /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker) */
}

static void other_root(void)
{
    MPI_Reduce(out, in, LARGE, MPI_DOUBLE, MPI_SUM, rank == odd ? odd : 0, WORLD);
    residual();
}

static void awaited_root(void)
{
    MPI_Bcast(in, 1, MPI_DOUBLE, rank == 0 ? 1 : 0, halo);
    residual();
}

static void skipped_half(void)
{
    if (rank != odd)
        MPI_Allreduce(out, in, 1, MPI_DOUBLE, MPI_MAX, half);
    residual();
}

static void skipped_reduce(void)
{
    if (rank != odd)
        MPI_Reduce(out, in, 1, MPI_DOUBLE, MPI_MAX, 0, reversed);
    residual();
}

static void skipped_broadcast(void)
{
    if (rank != odd)
        MPI_Bcast(in, 1, MPI_DOUBLE, 0, WORLD);
    residual();
}

static void skipped_nonblocking(void)
{
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank != odd)
        MPI_Iallreduce(out, in, 1, MPI_DOUBLE, MPI_MAX, halo, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    residual();
}

static void lone_reduce(void)
{
    if (rank == odd)
        MPI_Reduce(out, in, 1, MPI_DOUBLE, MPI_MAX, odd, WORLD);
    residual();
}

static void barrier_elsewhere(void)
{
    MPI_Barrier(rank == odd ? WORLD : halo);
}

static void other_collective(void)
{
    if (rank == odd)
        MPI_Barrier(WORLD);
    else
        residual();
}

static void left_early(void)
{
    if (rank != odd)
        shift(after, 41, halo, before);
}

static MPI_Win open_window(void)
{
    MPI_Win window;
    double *base;
    MPI_Win_allocate(sizeof *base, sizeof *base, MPI_INFO_NULL, WORLD, &base, &window);
    return window;
}

static void kept_window(void)
{
    MPI_Win window = open_window();
    if (rank == odd)
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, odd, 0, window);
    MPI_Barrier(WORLD);
    if (rank != odd) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, odd, 0, window);
        MPI_Put(out, 1, MPI_DOUBLE, odd, 0, 1, MPI_DOUBLE, window);
        MPI_Win_unlock(odd, window);
    }
    residual();
}

static void skipped_fence(void)
{
    MPI_Win window = open_window();
    MPI_Win_fence(0, window);
    if (rank != odd)
        MPI_Win_fence(0, window);
    residual();
}

static void *lock_twice(void *unused)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&mutex);
    pthread_mutex_lock(&mutex);
    return unused;
}

static void chain_to_thread(void)
{
    if (rank == odd)
        pthread_join(start_thread(lock_twice), NULL);
    if (rank > 0)
        MPI_Recv(in, 1, MPI_DOUBLE, before, 3, WORLD, MPI_STATUS_IGNORE);
    if (after > 0)
        MPI_Send(out, 1, MPI_DOUBLE, after, 3, WORLD);
    residual();
}

static const Scenario scenarios[] = {
    SCENARIO(sent_tag),           SCENARIO(sent_elsewhere),      SCENARIO(sent_astray),
    SCENARIO(named_source),       SCENARIO(probed_tag),          SCENARIO(skipped_halo),
    SCENARIO(receive_ring),       SCENARIO(send_pair),           SCENARIO(broken_chain),
    SCENARIO(unreceived),         SCENARIO(silent_worker),       SCENARIO(silent_trainer),
    SCENARIO(miscounted_results), SCENARIO(looped_network),      SCENARIO(silent_dealer),
    SCENARIO(polled_tag),         SCENARIO(other_root),          SCENARIO(awaited_root),
    SCENARIO(skipped_half),       SCENARIO(barrier_elsewhere),   SCENARIO(left_early),
    SCENARIO(kept_window),        SCENARIO(other_collective),    SCENARIO(skipped_fence),
    SCENARIO(chain_to_thread),    SCENARIO(skipped_reduce),      SCENARIO(skipped_broadcast),
    SCENARIO(lone_reduce),        SCENARIO(skipped_nonblocking), {NULL, NULL},
};

int main(int argc, char **argv)
{
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    before = (rank + size - 1) % size;
    after = (rank + 1) % size;
    MPI_Comm_dup(WORLD, &halo);
    MPI_Comm_set_name(halo, "halo");
    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    MPI_Comm_split(WORLD, rank % 2, rank, &half);
    MPI_Barrier(WORLD);
    report();
    const int status = run_scenario(scenarios, argv[1]);
    MPI_Finalize();
    return status;
}
