#include "backend/inspect/unwind/names.h"
#include "backend/model/calls.h"

static void test_readable_names(void)
{
    static const struct {
        const char *symbol;
        const char *source_name;
        const char *shown;
    } cases[] = {
        {"PMPI_Barrier", NULL, "MPI_Barrier"},
        {"MPI_Comm_split", NULL, "MPI_Comm_split"},
        {"PMPI_Type_commit", NULL, "MPI_Type_commit"},
        {"PMPI_Allreduce_c", NULL, "MPI_Allreduce"},
        {"pmpi_barrier_", NULL, "MPI_Barrier"},
        {"mpi_recv__", NULL, "MPI_Recv"},
        {"MPI_BARRIER", NULL, "MPI_Barrier"},
        {"ompi_barrier_f", NULL, "MPI_Barrier"},
        {"mpi_recv_f08ts_", "mpi_recv_f08ts", "MPI_Recv"},
        {"pmpir_barrier_f08_", NULL, "MPI_Barrier"},
        {"ompi_mpi_finalize", NULL, "MPI_Finalize"},
        {"ompi_request_default_wait", NULL, "ompi_request_default_wait"},
        {"mpi_setup_", "mpi_setup", "mpi_setup"},
        {"mpi_init", "mpi_init", "mpi_init"},
        {"mpi_", NULL, "mpi_"},
        {"__halo_MOD_exchange", "exchange", "halo::exchange"},
        {"halo_mp_exchange_", NULL, "halo::exchange"},
        {"_QMhaloPexchange", NULL, "halo::exchange"},
        {"MAIN__", "heat", "heat"},
        {"_ZN6solver4GridIdE4stepEi.cold", NULL, "solver::Grid<double>::step"},
        {"relax.constprop.0", NULL, "relax"},
        {"main._omp_fn.0", NULL, "main._omp_fn.0"},
        {"sem_wait@@GLIBC_2.34", NULL, "sem_wait"},
        {"_Zebra", NULL, "_Zebra"},
        {NULL, NULL, "??"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *shown = readable_name(cases[i].symbol, cases[i].source_name);
        g_assert_cmpstr(shown, ==, cases[i].shown);
    }
}

static void test_kinds(void)
{
    static const char c10d[] = "/env/lib/python3.11/site-packages/torch/distributed/distributed_c10d.py";
    static const struct {
        Frame frame;
        CallKind kind;
    } cases[] = {
        {{"MPI_Allreduce", NULL, "app"}, CALL_COLLECTIVE},
        {{"MPI_Iprobe", NULL, "libmpi.so.40"}, CALL_POLL},
        {{"MPI_Type_commit", NULL, "libmpich.so.12"}, CALL_OTHER},
        {{"MPI_File_iwrite", NULL, "libmpi.so.40"}, CALL_FILE},
        {{"MPI_Helper", "/src/app.c", "app"}, CALL_NONE},
        {{"mpi_barrier", "/src/app.c", "app"}, CALL_NONE},
        {{"all_reduce", c10d, NULL, 1, FRAME_PYTHON}, CALL_COLLECTIVE},
        {{"all_reduce", "/src/train.py", NULL, 1, FRAME_PYTHON}, CALL_NONE},
        {{"c10d::Work::wait", NULL, "libtorch_cpu.so"}, CALL_WAIT},
        {{"c10d::ProcessGroupGloo::runLoop", NULL, "libtorch_cpu.so"}, CALL_NONE},
        {{"gloo::allreduce", NULL, "libtorch_cpu.so"}, CALL_COLLECTIVE},
        {{"ncclCommInitRank", NULL, "libnccl.so.2"}, CALL_INIT},
        {{"pncclAlltoAll", NULL, "libnccl.so.2"}, CALL_COLLECTIVE},
        {{"reduce_scatter_single", c10d, NULL, 1, FRAME_PYTHON}, CALL_COLLECTIVE},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++)
        g_assert_cmpint(call_kind(&cases[i].frame), ==, cases[i].kind);
}

static void test_roles(void)
{
    static const struct {
        Frame frame;
        FrameRole role;
    } cases[] = {
        {{"_start", NULL, "app"}, ROLE_STARTUP},
        {{"??", NULL, "libc.so.6"}, ROLE_SYSTEM},
        {{"??", NULL, "libpthread-2.17.so"}, ROLE_SYSTEM},
        {{"??", NULL, "libcool.so"}, ROLE_USER},
        {{"nanosleep", NULL, "static_app"}, ROLE_SYSTEM},
        {{"poll", "/src/app.c", "app"}, ROLE_USER},
        {{"std::mutex::lock", "/usr/include/c++/12/bits/std_mutex.h", "app"}, ROLE_SYSTEM},
        {{"??", NULL, "python3.11"}, ROLE_INTERPRETER},
        {{"wait", "/usr/lib/python3.11/threading.py", NULL, 1, FRAME_PYTHON}, ROLE_SYSTEM},
        {{"fit", "/env/lib/python3.11/site-packages/mine/fit.py", NULL, 1, FRAME_PYTHON}, ROLE_USER},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++)
        g_assert_cmpint(call_plain_role(&cases[i].frame), ==, cases[i].role);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/calls/readable-names", test_readable_names);
    g_test_add_func("/calls/kinds", test_kinds);
    g_test_add_func("/calls/roles", test_roles);
    return g_test_run();
}
