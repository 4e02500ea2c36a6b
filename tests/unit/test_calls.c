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
        {"pshmem_barrier_all", NULL, "shmem_barrier_all"},
        {"pshmem_quiet__", NULL, "shmem_quiet"},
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
        {{"MPI_Comm_create_from_group", NULL, "app"}, CALL_COLLECTIVE},
        {{"MPI_Intercomm_create_from_groups", NULL, "app"}, CALL_COLLECTIVE},
        {{"shmem_init", NULL, "libsma.so.1"}, CALL_INIT},
        {{"shmem_init", "/src/app.c", "app"}, CALL_NONE},
        {{"shmem_barrier_all", NULL, "static_app"}, CALL_COLLECTIVE},
        {{"shmem_team_sync", NULL, "libsma.so.1"}, CALL_COLLECTIVE},
        {{"shmem_int_test_any", NULL, "libsma.so.1"}, CALL_POLL},
        {{"_gfortran_caf_sync_images", NULL, "app"}, CALL_WAIT},
        {{"gasnete_amdbarrier_wait", NULL, "app"}, CALL_COLLECTIVE},
        {{"gasnete_wait", NULL, "app"}, CALL_WAIT},
        {{"gasnetc_AMPoll", NULL, "app"}, CALL_POLL},
        {{"gasnetc_Client_Init", NULL, "app"}, CALL_INIT},
        {{"gasneti_malloc", NULL, "app"}, CALL_NONE},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++)
        g_assert_cmpint(call_kind(&cases[i].frame), ==, cases[i].kind);
}

/* Each function of the library that matches `pattern` must be of `kind`; CALL_NONE stands for any call. */
typedef struct {
    const char *library, *pattern;
    CallKind kind;
} Exports;

#define MPI_TOGETHER                                                                                         \
    "^MPI_(Barrier|Bcast|(All)?[Rr]educe(_scatter.*k|_scatter)?|(Exs|S)can|(Neighbor_)?([Aa]llgather|[Aa]"   \
    "lltoall|Gather|Scatter)[vw]?|"                                                                          \
    "Comm_(create|dup|split|spawn|accept|connect|join)(?!_errhandler|_keyval).*|Intercomm_.*|.*([Gg]raph|"   \
    "Cart)_create.*|"                                                                                        \
    "Win_(allocate|create)(?!_errhandler|_keyval).*)(_c)?$"

static const Exports exports[] = {
    {"libmpi.so.40", "^PMPI_", CALL_NONE},
    {"libmpi.so.40", MPI_TOGETHER, CALL_COLLECTIVE},
    {"libmpich.so.12", "^PMPI_", CALL_NONE},
    {"libmpich.so.12", MPI_TOGETHER, CALL_COLLECTIVE},
    {"liboshmem.so.40", "^(?i)(p?shmemx?_|start_pes|shmalloc|shfree)", CALL_NONE},
    {"liboshmem.so.40", "^(?i)p?shmem_(barrier|sync|broadcast|f?collect|alltoall|.*_to_all|malloc)",
     CALL_COLLECTIVE},
    {"liboshmem.so.40", "^(?i)p?shmem_(.*wait|set_lock|quiet)", CALL_WAIT},
    {"liboshmem.so.40", "^(?i)p?shmem_.*(put|get|atomic)", CALL_OTHER},
    {"libcaf_openmpi.so.3", "^_gfortran_caf_", CALL_NONE},
    {"libcaf_openmpi.so.3", "^_gfortran_caf_(co_|sync_all|sync_team)", CALL_COLLECTIVE},
};

static void test_exports(gconstpointer data)
{
    const Exports *expected = data;
    const char *const argv[] = {"sh", "-c", "nm --dynamic --defined-only /usr/lib/*/\"$0\"",
                                expected->library, NULL};
    g_autofree char *listing = NULL;
    g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL,
                 &listing, NULL, NULL, NULL);
    if (!listing || !*listing) {
        g_test_skip_printf("%s is absent", expected->library);
        return;
    }
    g_auto(GStrv) words = g_strsplit_set(listing, " \n", -1);
    g_autoptr(GRegex) pattern = g_regex_new(expected->pattern, 0, 0, NULL);
    guint checked = 0;
    for (char **word = words; word[0] && word[1]; word++) {
        if (!(g_str_equal(*word, "T") || g_str_equal(*word, "W")) ||
            !g_regex_match(pattern, word[1], 0, NULL))
            continue;
        g_autofree char *name = readable_name(word[1], NULL);
        const CallKind kind = call_kind(&(Frame){name, NULL, expected->library});
        if (expected->kind == CALL_NONE ? kind == CALL_NONE : kind != expected->kind)
            g_test_fail_printf("%s is of kind %d", word[1], kind);
        checked++;
    }
    g_assert_cmpuint(checked, >, 0);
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
    for (gsize i = 0; i < G_N_ELEMENTS(exports); i++) {
        g_autofree char *name = g_strdup_printf("/calls/exports/%s-%zu", exports[i].library, i);
        g_test_add_data_func(name, &exports[i], test_exports);
    }
    return g_test_run();
}
