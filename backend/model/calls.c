#include "backend/model/calls.h"

#include "backend/model/pgas_calls.h"

typedef struct {
    CallKind kind;
    const char *names; /* each between spaces */
} CallRow;

/* MPI's functions, without "MPI_". */
static const CallRow mpi_calls[] = {
    {CALL_INIT, " Init Init_thread Session_init "},
    {CALL_FINALIZE, " Finalize Session_finalize "},
    {CALL_COLLECTIVE,
     " Barrier Bcast Reduce Allreduce Reduce_scatter Reduce_scatter_block Scan Exscan Gather Gatherv Scatter"
     " Scatterv Allgather Allgatherv Alltoall Alltoallv Alltoallw Neighbor_allgather Neighbor_allgatherv"
     " Neighbor_alltoall Neighbor_alltoallv Neighbor_alltoallw Comm_dup Comm_dup_with_info Comm_create"
     " Comm_create_group Comm_split Comm_split_type Comm_free Comm_spawn Comm_spawn_multiple Comm_accept"
     " Comm_connect Comm_disconnect Intercomm_create Intercomm_merge Cart_create Cart_sub Graph_create"
     " Dist_graph_create Dist_graph_create_adjacent Win_create Win_create_dynamic Win_allocate"
     " Win_allocate_shared Win_fence Win_free Comm_create_from_group Intercomm_create_from_groups "
     "Comm_join "},
    {CALL_SEND, " Send Ssend Bsend Rsend "},
    {CALL_RECEIVE, " Recv Mrecv Probe Mprobe Sendrecv Sendrecv_replace "},
    {CALL_WAIT, " Wait Waitall Waitany Waitsome Buffer_detach Win_wait Win_start Win_complete Win_lock"
                " Win_lock_all Win_unlock Win_unlock_all Win_flush Win_flush_all Win_flush_local"
                " Win_flush_local_all "},
    {CALL_POLL, " Test Testall Testany Testsome Iprobe Improbe Win_test Request_get_status Parrived "},
    {CALL_FILE, " File_open File_close File_sync File_set_view File_set_size File_read File_read_all"
                " File_read_at File_read_at_all File_read_ordered File_read_shared File_write File_write_all"
                " File_write_at File_write_at_all File_write_ordered File_write_shared "},
    {CALL_CLOCK, " Wtime "},
    {CALL_OTHER,
     " Abort Comm_rank Comm_size Isend Issend Ibsend Irsend Irecv Imrecv Isendrecv Start"
     " Startall Cancel Put Get Accumulate Get_accumulate Fetch_and_op Compare_and_swap Rput Rget"
     " Pack Unpack Alloc_mem Free_mem Ibarrier Ibcast Ireduce Iallreduce Igather Igatherv Iscatter"
     " Iscatterv Iallgather Iallgatherv Ialltoall Ialltoallv Ialltoallw Ireduce_scatter Iscan "},
    {CALL_NONE, NULL},
};

/* Python functions under torch/distributed/. */
static const CallRow torch_calls[] = {
    {CALL_INIT, " init_process_group "},
    {CALL_FINALIZE, " destroy_process_group "},
    {CALL_COLLECTIVE,
     " barrier monitored_barrier broadcast broadcast_object_list reduce all_reduce all_reduce_coalesced"
     " reduce_scatter reduce_scatter_tensor gather gather_object scatter scatter_object_list all_gather"
     " all_gather_object all_gather_into_tensor all_gather_coalesced all_to_all all_to_all_single"
     " all_gather_single reduce_scatter_single gather_single new_group "},
    {CALL_SEND, " send send_object_list "},
    {CALL_RECEIVE, " recv recv_object_list "},
    {CALL_OTHER, " isend irecv batch_isend_irecv "},
    {CALL_NONE, NULL},
};

/* The last part of a name in the namespace c10d or gloo. */
static const CallRow c10d_calls[] = {
    {CALL_INIT, " connectFullMesh waitForWorkers "},
    {CALL_COLLECTIVE,
     " barrier monitoredBarrier broadcast broadcast_coalesced reduce allreduce allreduce_coalesced"
     " reduce_scatter gather gatherv scatter allgather allgatherv _allgather_base _reduce_scatter_base"
     " alltoall alltoallv alltoall_base verify_params_across_processes finalize_backward "},
    {CALL_SEND, " send waitSend "},
    {CALL_RECEIVE, " recv recvAnysource waitRecv "},
    {CALL_WAIT, " wait synchronize "},
    {CALL_NONE, NULL},
};

/* NCCL's functions without "nccl", and RCCL's own spellings of AllToAll. */
static const CallRow nccl_calls[] = {
    {CALL_INIT, " CommInitRank CommInitRankConfig CommInitRankScalable CommInitAll "},
    {CALL_FINALIZE, " CommDestroy CommFinalize CommAbort "},
    {CALL_COLLECTIVE,
     " AllReduce Broadcast Bcast Reduce AllGather ReduceScatter AlltoAll Gather Scatter AllReduceConfig"
     " BroadcastConfig ReduceConfig AllGatherConfig ReduceScatterConfig AlltoAllConfig GatherConfig "
     "ScatterConfig"
     " CommSplit CommShrink CommGrow CommWindowRegister AllToAll AllToAllv "},
    {CALL_SEND, " Send "},
    {CALL_RECEIVE, " Recv "},
    {CALL_WAIT, " GroupEnd WaitSignal "},
    {CALL_NONE, NULL},
};

static const char startup_functions[] =
    " _start __libc_start_main __libc_start_main_impl __libc_start_call_main generic_start_main start_thread"
    " clone clone3 __clone __clone3 thread_start _dl_start_user ";

/* What a static program has of the C library, beside the names that start with an underscore. */
static const char libc_functions[] =
    " read write open close poll ppoll select pselect epoll_wait epoll_pwait sleep usleep nanosleep pause"
    " clock_nanosleep clock_gettime sched_yield syscall wait waitpid wait4 flock fcntl lockf recv send accept"
    " connect sigwait sigtimedwait sigsuspend sem_wait malloc free memcpy memset raise abort exit ";

static const char *const system_function_prefixes[] = {
    "__", "_IO_", "_dl_", "_int_", "_gfortran_", "pthread_", "futex_", "std::", "GOMP_", "gomp_", NULL,
};

/* Each is followed by ".so" or by a version in a library's name. */
static const char system_libraries[] =
    " libc libm libmvec libdl librt libpthread libutil libresolv ld linux libgcc_s libstdc++ libc++ libc++abi"
    " libgfortran libquadmath libgomp libomp libiomp5 libifcore libifcoremt libasan libtsan libffi libcuda"
    " libcudart libamdhip64 libhsa libnccl librccl libgloo libc10 libc10_cuda libucp libucs libuct libucm"
    " libfabric libibverbs libpsm2 libhwloc libopen libpmix libpmi libpmi2 ";

static const char *const system_library_prefixes[] = {"[vdso]", "libevent", "libtorch", "mca_", NULL};
static const char *const mpi_library_prefixes[] = {"libmpi.",    "libmpi_",   "libmpich",
                                                   "libmpifort", "libmpicxx", NULL};
static const char *const system_source_prefixes[] = {"/usr/include/", "/usr/lib/gcc/", NULL};
static const char *const python_frameworks[] = {"-packages/torch/", "-packages/mpi4py/", "-packages/numpy/",
                                                "-packages/tqdm/", NULL};
static const char *const interpreter_prefixes[] = {"_Py",     "Py_",    "PyEval_", "PyObject_",  "PyRun_",
                                                   "pymain_", "__pyx_", "__Pyx_",  "pybind11::", NULL};

static gboolean has_any_prefix(const char *text, const char *const *prefixes)
{
    for (; text && *prefixes; prefixes++)
        if (g_str_has_prefix(text, *prefixes))
            return TRUE;
    return FALSE;
}

static gboolean contains_any(const char *text, const char *const *parts)
{
    for (; *parts; parts++)
        if (strstr(text, *parts))
            return TRUE;
    return FALSE;
}

static gboolean is_listed(const char *names, const char *name, gsize length)
{
    char word[64];
    if (length == 0 || length + 3 > sizeof word || memchr(name, ' ', length))
        return FALSE;
    word[0] = ' ';
    memcpy(word + 1, name, length);
    strcpy(word + 1 + length, " ");
    return strstr(names, word) != NULL;
}

static CallKind listed_kind(const CallRow *rows, const char *name)
{
    while (rows->names && !is_listed(rows->names, name, strlen(name)))
        rows++;
    return rows->kind;
}

static gboolean strip_suffix(char *name, const char *suffix)
{
    if (!g_str_has_suffix(name, suffix))
        return FALSE;
    name[strlen(name) - strlen(suffix)] = '\0';
    return TRUE;
}

/* "MPI_Comm_split" for "COMM_SPLIT_F08_"; `*fortran` tells whether only a Fortran binding ends like that. */
static char *standard_spelling(const char *bare, gboolean *fortran)
{
    g_autofree char *name = g_ascii_strdown(bare, (gssize)strcspn(bare, ".@"));
    while (strip_suffix(name, "_"))
        continue;
    strip_suffix(name, "_large");
    *fortran = strip_suffix(name, "_f08") || strip_suffix(name, "_f08ts") || strip_suffix(name, "_f");
    strip_suffix(name, "_c");
    name[0] = g_ascii_toupper(name[0]);
    return g_strconcat("MPI_", name, NULL);
}

char *call_canonical_name(const char *symbol)
{
    /* Open MPI's entries end in tail calls to these. */
    if (g_str_has_prefix(symbol, "ompi_mpi_") &&
        is_listed(" finalize abort ", symbol + strlen("ompi_mpi_"), strlen(symbol) - strlen("ompi_mpi_")))
        return call_canonical_name(g_str_has_suffix(symbol, "abort") ? "PMPI_Abort" : "PMPI_Finalize");

    const gboolean profiling =
        g_ascii_strncasecmp(symbol, "pmpi_", 5) == 0 || g_str_has_prefix(symbol, "pmpir_");
    const gboolean open_mpi = g_str_has_prefix(symbol, "ompi_");
    if (!profiling && !open_mpi && g_ascii_strncasecmp(symbol, "mpi_", 4) != 0)
        return pgas_canonical_name(symbol);
    gboolean fortran = FALSE;
    g_autofree char *name = standard_spelling(strchr(symbol, '_') + 1, &fortran);
    if (profiling || open_mpi)
        return profiling || fortran ? g_steal_pointer(&name) : NULL;

    /* Users name their own functions mpi_setup and even mpi_init, so only a binding's exact spelling counts.
     */
    const gboolean spelt_as_binding = symbol[0] == 'M' || g_str_has_suffix(symbol, "_");
    const gboolean known = listed_kind(mpi_calls, name + strlen("MPI_")) != CALL_NONE;
    return spelt_as_binding && (known || strstr(symbol, "_f08")) ? g_steal_pointer(&name) : NULL;
}

static CallKind mpi_kind(const Frame *frame)
{
    const char *name = frame->function + strlen("MPI_");
    const CallKind kind = listed_kind(mpi_calls, name);
    if (kind != CALL_NONE || !has_any_prefix(frame->module, mpi_library_prefixes))
        return kind;
    return g_str_has_prefix(name, "File_") ? CALL_FILE : CALL_OTHER;
}

CallKind call_kind(const Frame *frame)
{
    const char *name = frame->function;
    if (frame->flags & FRAME_PYTHON)
        return frame->file && strstr(frame->file, "torch/distributed/distributed_c10d.py")
                   ? listed_kind(torch_calls, name)
                   : CALL_NONE;
    if (g_str_has_prefix(name, "MPI_"))
        return mpi_kind(frame);
    if (g_str_has_prefix(name, "c10d::") || g_str_has_prefix(name, "gloo::"))
        return listed_kind(c10d_calls, strrchr(name, ':') + 1);
    if (g_str_has_prefix(name, "nccl") || g_str_has_prefix(name, "pnccl"))
        return listed_kind(nccl_calls, strchr(name, 'l') + 1);
    return pgas_call_kind(frame);
}

gboolean call_may_change_communicators(const Frame *frame)
{
    static const char *const libraries[] = {"libnccl", "librccl", NULL};
    static const char *const functions[] = {"nccl", "pnccl", "c10d::NCCLComm::", NULL};
    const CallKind kind = call_kind(frame);
    return kind == CALL_INIT || kind == CALL_FINALIZE || g_str_equal(frame->function, "new_group") ||
           has_any_prefix(frame->module, libraries) || has_any_prefix(frame->function, functions);
}

static gboolean is_in_package(const char *file)
{
    return strstr(file, "/site-packages/") || strstr(file, "/dist-packages/");
}

/* What follows "python3.12", "python3.13t" or "python312" at the start of `name`; NULL if it starts
 * otherwise. */
static const char *after_python_version(const char *name)
{
    if (!g_str_has_prefix(name, "python3"))
        return NULL;
    name += strlen("python3");
    name += *name == '.' && g_ascii_isdigit(name[1]);
    name += strspn(name, G_CSET_DIGITS);
    return name + strspn(name, "dmt");
}

const char *call_python_standard_part(const char *file)
{
    if (g_str_has_prefix(file, "<frozen "))
        return file;
    for (const char *at = file; !is_in_package(file) && (at = strstr(at, "/lib")); at++) {
        const char *folder = at + strlen(g_str_has_prefix(at, "/lib64") ? "/lib64" : "/lib");
        const char *rest = *folder == '/' ? after_python_version(folder + 1) : NULL;
        if (rest && rest > folder + strlen("/python3") && (*rest == '/' || g_str_has_prefix(rest, ".zip/")))
            return rest;
    }
    return NULL;
}

static FrameRole python_role(const char *file)
{
    return file && (call_python_standard_part(file) || contains_any(file, python_frameworks)) ? ROLE_SYSTEM
                                                                                              : ROLE_USER;
}

gboolean call_is_installed(const Frame *frame)
{
    if (frame->flags & FRAME_PYTHON)
        return frame->file && (is_in_package(frame->file) || frame->file[0] == '<');
    return !frame->file || (frame->module && strstr(frame->module, ".cpython-"));
}

gboolean call_is_own_python(const Frame *frame)
{
    /* The script that pip writes for an installed program has no suffix. */
    return (frame->flags & FRAME_PYTHON) && frame->file && python_role(frame->file) == ROLE_USER &&
           !call_is_installed(frame) &&
           (g_str_has_suffix(frame->file, ".py") || !strstr(frame->file, "/bin/"));
}

static gboolean is_interpreter(const Frame *frame)
{
    const char *module = frame->module ? frame->module : "";
    const char *after_version = after_python_version(module);
    return (after_version && !*after_version) || strcmp(module, "python") == 0 ||
           g_str_has_prefix(module, "libpython3") || g_str_has_prefix(module, "MPI.cpython-") ||
           (strstr(module, ".cpython-") && (module[0] == '_' || !frame->file)) ||
           has_any_prefix(frame_symbol(frame), interpreter_prefixes);
}

static gboolean is_system_library(const char *module)
{
    return module && ((strstr(module, ".so") && is_listed(system_libraries, module, strcspn(module, ".-"))) ||
                      has_any_prefix(module, system_library_prefixes) ||
                      has_any_prefix(module, mpi_library_prefixes) || pgas_is_library(module));
}

FrameRole call_plain_role(const Frame *frame)
{
    const char *name = frame_symbol(frame);
    if (frame->flags & FRAME_PYTHON)
        return python_role(frame->file);
    if (is_listed(startup_functions, name, strlen(name)))
        return ROLE_STARTUP;
    if (is_interpreter(frame))
        return ROLE_INTERPRETER;
    if (frame->flags & FRAME_SIGNAL || is_system_library(frame->module) ||
        has_any_prefix(frame->file, system_source_prefixes) || g_str_has_prefix(name, "std::"))
        return ROLE_SYSTEM;
    const gboolean linked_in = !frame->file && (has_any_prefix(name, system_function_prefixes) ||
                                                is_listed(libc_functions, name, strlen(name)));
    return linked_in ? ROLE_SYSTEM : ROLE_USER;
}

gboolean call_is_system_module(const char *module)
{
    return is_system_library(module) ||
           is_interpreter(&(Frame){.function = "", .file = "", .module = module});
}

Library call_library(const char *module)
{
    static const char *const cores[] = {"libopen-pal", "mca_pml_", NULL};
    static const char *const networks[] = {"libuc",       "libfabric", "libibverbs", "libpsm",
                                           "libopen-rte", "libpmi",    "libevent",   "mca_",
                                           "libnccl",     "librccl",   "libgloo",    NULL};
    static const char *const gpus[] = {"libcuda.", "libcudart", "libamdhip64", "libhsa-runtime",
                                       "libze_",   "libOpenCL", NULL};
    if (has_any_prefix(module, mpi_library_prefixes) || has_any_prefix(module, cores))
        return LIBRARY_MPI;
    if (has_any_prefix(module, gpus))
        return LIBRARY_GPU;
    return has_any_prefix(module, networks) || pgas_is_library(module) ? LIBRARY_NETWORK : LIBRARY_OTHER;
}

/* The C library's inner names are its public ones behind such prefixes. */
static const char *public_name(const char *name)
{
    static const char *const prefixes[] = {"_", "GI_", "libc_", "vdso_", "kernel_"};
    for (guint i = 0; i < G_N_ELEMENTS(prefixes);) {
        const gboolean found = g_str_has_prefix(name, prefixes[i]);
        name += found ? strlen(prefixes[i]) : 0;
        i = found ? 0 : i + 1;
    }
    return name;
}

Habit call_habit(const Frame *frame)
{
    static const char gpu_waits[] =
        " cudaDeviceSynchronize cudaStreamSynchronize cudaEventSynchronize cudaMemcpy cuCtxSynchronize"
        " cuStreamSynchronize cuEventSynchronize hipDeviceSynchronize hipStreamSynchronize "
        "hipEventSynchronize"
        " hipMemcpy clFinish clWaitForEvents zeEventHostSynchronize zeCommandQueueSynchronize ";
    static const char *const teams[] = {"libgomp", "libomp.", "libiomp", "libnvomp", NULL};
    static const char *const team_functions[] = {"GOMP_", "gomp_", "__kmp", NULL};
    static const struct {
        Habit habit;
        const char *names;
    } rows[] = {
        {HABIT_SLEEP,
         " nanosleep clock_nanosleep usleep sleep select pselect poll ppoll epoll_wait epoll_pwait"
         " pthread_cond_timedwait pthread_cond_clockwait sem_timedwait sem_clockwait "},
        {HABIT_YIELD, " sched_yield pthread_spin_lock "},
        {HABIT_CLOCK,
         " clock_gettime gettimeofday time clock times getrusage omp_get_wtime timespec_get"
         " gfortran_system_clock_4 gfortran_system_clock_8 gfortran_cpu_time_4 gfortran_cpu_time_8"
         " gfortran_time_func gfortran_time8_func gfortran_secnds gfortran_date_and_time "},
        {HABIT_COPY, " process_vm_readv process_vm_writev "},
    };
    if (frame->flags & FRAME_PYTHON)
        return HABIT_NONE;
    const char *name = public_name(frame->function);
    const gsize length = strcspn(name, "@");
    if (call_library(frame->module) == LIBRARY_GPU || is_listed(gpu_waits, name, length))
        return HABIT_GPU;
    for (guint i = 0; i < G_N_ELEMENTS(rows); i++)
        if (is_listed(rows[i].names, name, length))
            return rows[i].habit;
    if (g_str_has_prefix(name, "std::chrono::") && g_str_has_suffix(name, "::now"))
        return HABIT_CLOCK;
    if (has_any_prefix(frame->module, teams) || has_any_prefix(frame->function, team_functions))
        return HABIT_TEAM;
    return has_any_prefix(frame->module, (const char *const[]){"[vdso]", "linux-vdso", NULL}) ? HABIT_CLOCK
                                                                                              : HABIT_NONE;
}

gboolean call_does_io(const Frame *frame)
{
    static const char names[] =
        " read write pread pwrite pread64 pwrite64 readv writev preadv pwritev preadv64 pwritev64 fsync "
        "fdatasync"
        " msync sync open open64 openat openat64 close fopen fopen64 fclose fread fwrite fflush fgets fputs"
        " fprintf fprintf_chk fscanf isoc99_fscanf getline getdelim stat stat64 lstat lstat64 fstatat "
        "fstatat64"
        " statx access mkdir rename unlink ftruncate ftruncate64 opendir readdir readdir64 sendfile "
        "sendfile64"
        " copy_file_range io_getevents aio_suspend ";
    static const char *const prefixes[] = {"IO_file_",     "IO_new_file_", "IO_fwrite", "IO_fread",
                                           "gfortran_st_", "H5D",          "H5F",       NULL};
    const char *name = public_name(frame->function);
    return !(frame->flags & FRAME_PYTHON) &&
           (is_listed(names, name, strcspn(name, "@")) || has_any_prefix(name, prefixes));
}
