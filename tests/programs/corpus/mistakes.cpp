// Mistakes in the use of MPI, behind a class: `mistakes SCENARIO`. ODD_RANK makes them.
#include "scenario.h"

#define OMPI_SKIP_MPICXX
#include <mpi.h>
#include <thread>
#include <vector>

class Channel {
  public:
    explicit Channel(const char *name)
    {
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        MPI_Comm_set_name(comm, name);
    }
    void post(int from, int tag)
    {
        MPI_Irecv(&in[requests.size()], 1, MPI_INT, from, tag, comm, &requests.emplace_back());
    }
    void send(int to, int tag) const { MPI_Send(&rank, 1, MPI_INT, to, tag, comm); }
    void await_all() { MPI_Waitall(static_cast<int>(requests.size()), requests.data(), statuses); }
    void await_any() { MPI_Waitany(static_cast<int>(requests.size()), requests.data(), &index, statuses); }
    void gather() { MPI_Allgather(&rank, 1, MPI_INT, in, 1, MPI_INT, comm); }

  private:
    MPI_Comm comm;
    std::vector<MPI_Request> requests;
    MPI_Status statuses[64];
    int in[64];
    int index;
};

static void tagged_by_sender()
{
    Channel all("all");
    for (int peer = 0; peer < size; peer++)
        if (peer != rank)
            all.post(peer, 100 + peer);
    for (int peer = 0; peer < size; peer++)
        if (peer != rank)
            all.send(peer, 100 + (rank == odd && peer == 0 ? peer : rank));
    all.await_all();
    all.gather();
}

static void any_channel()
{
    Channel data("data"), control("control");
    if (rank == odd)
        control.send(0, 8);
    if (rank == 0) {
        data.post(odd, 8);
        data.post(odd, 9);
        data.await_any();
    }
    data.gather();
}

static void other_channel()
{
    Channel data("data"), control("control");
    (rank == odd ? control : data).gather();
}

static void receiving_thread()
{
    Channel data("data");
    data.send((rank + 1) % size, rank == odd ? 2 : 1);
    std::thread([&] {
        data.post((rank + size - 1) % size, 1);
        data.await_all();
    }).join();
    data.gather();
}

int main(int argc, char **argv)
{
    static const Scenario scenarios[] = {SCENARIO(tagged_by_sender), SCENARIO(any_channel),
                                         SCENARIO(other_channel), SCENARIO(receiving_thread), {}};
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Barrier(MPI_COMM_WORLD);
    report();
    const int status = run_scenario(scenarios, argv[1]);
    MPI_Finalize();
    return status;
}
