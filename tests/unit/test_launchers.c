/* Replays environments and ancestries captured from real launchers, and builds by hand those of others. */
#include "rmgr/launchers/census.h"
#include "rmgr/launchers/program.h"
#include "tests/unit/samples.h"

#define SRUN "SLURM_JOB_ID=7 SLURM_STEP_ID=2 SLURM_PROCID=3 SLURM_STEP_NUM_TASKS=4"
#define OMPI "OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=8 PMIX_NAMESPACE=prterun-n01-9@1"
#define TORCH "TORCHELASTIC_RUN_ID=none RANK=6 WORLD_SIZE=8 LOCAL_WORLD_SIZE=2 GROUP_RANK=3 MASTER_PORT=29500"

static GPtrArray *processes;
static GPtrArray *roots;
static GPtrArray *launches;

static gboolean communicates(const Process *process)
{
    return g_str_has_prefix(process->executable, "mpi_") || process_variable(process, "HAS_TORCH");
}

static const char *read_file(const Process *process G_GNUC_UNUSED, const char *path, gsize *length)
{
    static const guint64 apinfo[23] = {5, sizeof apinfo, [8] = 12, [9] = 136, [10] = 4};
    if (length) {
        *length = g_str_equal(path, "/apinfo") ? sizeof apinfo : 16;
        return (const char *)apinfo;
    }
    if (g_str_equal(path, "/scratch/ompi.n03.0/pid.100/contact.txt"))
        return "78118912.0;tcp://10.77.0.254:44837\n100\n";
    return g_str_equal(path, "hosts") ? "n07 slots=2\n# n08\n" : NULL;
}

static gboolean only_waits(const Process *process)
{
    return process->cpu == 0;
}

static char *pipe_at(const Process *process, int fd)
{
    return g_strdup(process_variable(process, fd ? "OUT" : "IN"));
}

static gboolean spawned_as(const Process *process, guint *index, guint *count)
{
    return process_number(process, "INDEX", index) && process_number(process, "COUNT", count);
}

static const ProcessSource node = {.host = "n03",
                                   .communicates = communicates,
                                   .read_file = read_file,
                                   .only_waits = only_waits,
                                   .pipe_at = pipe_at,
                                   .spawned_as = spawned_as};

static void process_free(gpointer process)
{
    process_clear(process);
    g_free(process);
}

static void start_afresh(void)
{
    g_clear_pointer(&launches, g_ptr_array_unref);
    g_ptr_array_set_size(roots, 0);
    g_ptr_array_set_size(processes, 0);
}

/* It inherits its parent's variables, and `variables` override them. */
static Process *start(Process *parent, const char *command, const char *variables)
{
    Process *process = g_new(Process, 1);
    process_init(process, &node, 100 + (gint32)processes->len);
    g_strfreev(process->arguments);
    process->arguments = g_strsplit(command, " ", -1);
    g_free(process->executable);
    process->executable = g_strdup(path_tail(process->arguments[0]));
    process->parent = parent;
    process->age = 1000.0 - processes->len;

    g_autoptr(GString) all = g_string_new(variables);
    g_autoptr(GList) names = parent ? g_hash_table_get_keys(parent->environment) : NULL;
    for (const GList *name = names; name; name = name->next)
        g_string_append_printf(all, " %s=%s", (char *)name->data,
                               (char *)g_hash_table_lookup(parent->environment, name->data));
    g_auto(GStrv) assignments = g_strsplit(all->str, " ", -1);
    process_set_environment(process, assignments);
    g_ptr_array_add(parent ? parent->children : roots, process);
    g_ptr_array_add(processes, process);
    return process;
}

static Process *fork_of(Process *parent)
{
    Process *child = start(parent, parent->arguments[0], "");
    child->forked = TRUE;
    return child;
}

static guint count_launches(void)
{
    g_clear_pointer(&launches, g_ptr_array_unref);
    launches = census_take(roots);
    return launches->len;
}

static const FoundLaunch *only_launch(void)
{
    g_assert_cmpuint(count_launches(), ==, 1);
    return launches->pdata[0];
}

static const FoundRank *only_rank(void)
{
    const FoundLaunch *found = only_launch();
    g_assert_cmpuint(found->ranks->len, ==, 1);
    return &g_array_index(found->ranks, FoundRank, 0);
}

static void expect_rank(const char *launcher, guint number, const Process *process)
{
    const FoundRank *rank = only_rank();
    g_assert_cmpstr(((FoundLaunch *)launches->pdata[0])->launch->launcher, ==, launcher);
    g_assert_cmpuint(rank->number, ==, number);
    g_assert_cmpint(rank->process->pid, ==, process->pid);
}

static void expect_hosts(const char *expected)
{
    g_autofree char *hosts = g_strjoinv(" ", only_launch()->launch->hosts);
    g_assert_cmpstr(hosts, ==, expected);
}

/* A sample lists its process and then its ancestors, as "#   PID PGID SID USER COMMAND". */
static Process *replay(const char *name)
{
    g_autofree char *path = g_strdup_printf("environ/%s.txt", name);
    g_autoptr(GString) text = sample_read(path);
    g_auto(GStrv) lines = g_strsplit(text->str, "\n", -1);
    Process *process = NULL;
    for (guint i = g_strv_length(lines); i-- > 0;) {
        if (!g_str_has_prefix(lines[i], "#   "))
            continue;
        g_auto(GStrv) fields = g_strsplit(lines[i] + 4, " ", 5);
        process = start(process, fields[4], "");
        process->pid = (gint32)g_ascii_strtoll(fields[0], NULL, 10);
        process->foreign = g_str_equal(fields[3], "root");
        if (g_str_equal(process->executable, "mpirun.openmpi"))
            g_strlcpy(process->executable, "orterun", sizeof "orterun");
        if (g_str_has_prefix(fields[4], "/apps/r") || strstr(fields[4], "/apps/wrap ") || i == 2)
            process_set_environment(process, lines);
    }
    return process;
}

typedef struct {
    const char *sample, *launcher;
    guint number, size;
    const char *key, *family;
} Replay;

static const Replay replays[] = {
    {"srun-pmix-rank5", "srun", 5, 8, "1.0"},
    {"srun-pmi2-rank5", "srun", 5, 8, "2.0"},
    {"srun-het-rank5", "srun", 5, 8, "7.0"},
    {"srun-multiprog-rank5", "srun", 5, 8, "9.0"},
    {"srun-wrapper-rank1", "srun", 1, 2, "1.0"},
    {"sbatch-srun-rank5", "srun", 5, 8, "1.0"},
    {"hydra-ssh-rank5", "hydra", 5, 8, "login:36671/0", "login:36671"},
    {"hydra-mpmd-rank5", "hydra", 5, 8, "login:46625/0", "login:46625"},
    {"sbatch-hydra-rank5", "hydra", 5, 8, "n01:43959/0", "n01:43959"},
    {"ompi4-ssh-rank5", "mpirun", 5, 8, "74711041:53995", "74711040.0;tcp://10.77.0.254:53995"},
    {"ompi4-mpmd-rank5", "mpirun", 5, 8, "91684865:42761", "91684864.0;tcp://10.77.0.254:42761"},
    {"ompi4-spawn-rank1", "mpirun", 1, 2, "116523009:44463", "116523008.0;tcp://10.77.0.254:44463"},
    {"ompi4-spawn-child-rank1", "mpirun", 1, 2, "116523010:44463", "116523008.0;tcp://10.77.0.254:44463"},
    {"salloc-ompi4-rank5", "mpirun", 5, 8, "111017985:52885", "111017984.0;tcp://10.77.0.254:52885"},
    {"sbatch-ompi4-rank0", "mpirun", 0, 8, "1563230209:44495", "1563230208.0;tcp://10.77.0.1:44495"},
    {"sbatch-ompi4-rank5", "mpirun", 5, 8, "1563230209:44495", "1563230208.0;tcp://10.77.0.1:44495"},
    {"ompi5-ssh-rank5", "mpirun", 5, 8, "prterun-login-162@1", "prterun-login-162"},
    {"ompi5-mpmd-rank5", "mpirun", 5, 8, "prterun-login-409@1", "prterun-login-409"},
    {"ompi5-spawn-rank1", "mpirun", 1, 2, "prterun-login-534@1", "prterun-login-534"},
    {"ompi5-spawn-child-rank1", "mpirun", 1, 2, "prterun-login-534@2", "prterun-login-534"},
    {"sbatch-ompi5-rank0", "mpirun", 0, 8, "prterun-n01-193@1", "prterun-n01-193"},
    {"sbatch-ompi5-rank5", "mpirun", 5, 8, "prterun-n01-193@1", "prterun-n01-193"},
};

static void test_replay(gconstpointer data)
{
    const Replay *expected = data;
    start_afresh();
    expect_rank(expected->launcher, expected->number, replay(expected->sample));
    g_assert_false(only_rank()->orphan);
    const Launch *launch = only_launch()->launch;
    g_assert_cmpuint(launch->size, ==, expected->size);
    g_assert_cmpstr(launch->key, ==, expected->key);
    g_assert_cmpstr(launch->family, ==, expected->family);
    g_assert_cmpint(launch->head_pid != 0, ==, g_str_has_suffix(expected->sample, "rank0"));
}

static void test_interactive_shells_are_no_ranks(void)
{
    start_afresh();
    start(start(NULL, "salloc", ""), "bash", "SLURM_JOB_ID=6 SLURM_TASK_PID=100");
    start(NULL, "bash", "SLURM_JOB_ID=7 SLURM_STEP_ID=4294967290 SLURM_PROCID=0");
    start(NULL, "bash", "PBS_JOBID=3.head PBS_ENVIRONMENT=PBS_INTERACTIVE PBS_TASKNUM=1 PBS_VNODENUM=0");
    start(start(NULL, "res", ""), "bash", "LSB_JOBID=9 LSB_JOBFILENAME=/j LSB_INTERACTIVE=Y");
    g_assert_cmpuint(count_launches(), ==, 0);
}

static void expect_programs(const char *expected)
{
    const GArray *ranks = only_launch()->ranks;
    g_autoptr(GString) programs = g_string_new(NULL);
    for (guint i = 0; i < ranks->len; i++)
        g_string_append_printf(programs, "%s%s", i ? " " : "",
                               g_array_index(ranks, FoundRank, i).process->executable);
    g_assert_cmpstr(programs->str, ==, expected);
}

static void test_scripts_of_each_scheduler(void)
{
    start_afresh();
    expect_rank("batch", 0, start(replay("batch-script"), "./app -n 3", ""));
    g_assert_cmpstr(only_launch()->launch->key, ==, "1/batch");
    g_assert_cmpstr(only_launch()->launch->program, ==, "./app -n 3");

    start_afresh();
    Process *shell = start(start(NULL, "pbs_mom", ""), "bash",
                           "PBS_JOBID=3.head PBS_ENVIRONMENT=PBS_BATCH PBS_TASKNUM=1 PBS_VNODENUM=0");
    start(shell, "pbs_demux", "");
    expect_rank("batch", 0, start(start(shell, "sh 3.head.SC", ""), "./app", ""));

    start_afresh();
    shell = start(start(NULL, "res", "LSB_JOBID=9 LSB_JOBINDEX=2 LSB_JOBFILENAME=/j"), "sh /j", "");
    expect_rank("batch", 0, start(shell, "./app", ""));
    g_assert_cmpstr(only_launch()->launch->key, ==, "9[2]/batch");
}

static void test_what_a_script_runs(void)
{
    start_afresh();
    Process *shell = replay("batch-script");
    start(shell, "tee log", "IN=pipe:1");
    expect_programs("bash");
    start(start(shell, "ranktop watch", "OUT=pipe:2"), "srun --overlap", "");
    start(shell, "jq .", "IN=pipe:2 OUT=pipe:3");
    start(shell, "cat", "IN=pipe:3");
    g_assert_cmpuint(count_launches(), ==, 0);

    start(shell, "./server", "");
    Process *pool = start(shell, "xargs -P2 work", "");
    start(pool, "work", "");
    Process *second = start(pool, "work", "");
    expect_programs("server work work");
    g_assert_cmpstr(only_launch()->launch->program, ==, "xargs -P2 work");
    second->age = 0.1;
    expect_programs("server work xargs");
    shell->cpu = 1;
    expect_programs("server work bash xargs");

    start(shell, "srun ./app", "")->age = 0.1;
    g_assert_cmpuint(count_launches(), ==, 0);
}

static void test_wrappers(void)
{
    start_afresh();
    Process *script = start(start(NULL, "time ./run.sh", SRUN), "bash ./run.sh", "");
    start(script, "tee log", "")->cpu = 900;
    start(script, "python3 monitor.py", "")->cpu = 5;
    Process *starter = start(script, "starter-suid", "");
    starter->foreign = TRUE;
    Process *app = start(starter, "./app", "");
    app->cpu = 50;
    g_hash_table_remove_all(app->environment);
    fork_of(app)->cpu = 500;
    start(app, "./helper", "")->cpu = 500;
    expect_rank("srun", 3, app);
    g_assert_cmpstr(only_launch()->launch->program, ==, "app");
}

static void test_the_process_that_communicates_wins(void)
{
    start_afresh();
    Process *python = start(NULL, "python3 -u wrap.py", SRUN);
    start(python, "./helper", "");
    expect_rank("srun", 3, python);
    g_assert_cmpstr(only_launch()->launch->program, ==, "wrap.py");
    Process *app = start(python, "mpi_app", "");
    fork_of(app);
    start(app, "mpi_worker", "");
    expect_rank("srun", 3, app);
}

static void test_a_script_with_passing_children_is_the_rank(void)
{
    start_afresh();
    Process *script = start(start(NULL, "time ./loop.sh", SRUN), "sh ./loop.sh", "");
    start(fork_of(script), "sleep 600", "");
    Process *step = start(script, "./step", "");
    step->age = 3;
    expect_rank("srun", 3, script);
    step->age = 30;
    expect_rank("srun", 3, step);

    start_afresh();
    Process *named = start(start(NULL, "sh ./wrap sleep 600", SRUN), "sleep 600", "");
    named->age = 0;
    expect_rank("srun", 3, named);
}

static void test_ranktop_is_no_rank(void)
{
    start_afresh();
    start(NULL, "/opt/libexec/ranktop/ranktop-agent --in-step", SRUN);
    start(NULL, "/tmp/.ranktop-a1B2c3", SRUN " SLURM_JOB_ID=8");
    start(start(NULL, "sh -c script ranktop-agent --in-step", "SLURM_STEP_ID=3 " SRUN), "head -c 9", "");
    Process *ranktop = start(start(NULL, "bash", "SLURM_STEP_ID=4 " SRUN), "ranktop demo", "");
    start(ranktop, "ssh n01", "");
    g_assert_cmpuint(count_launches(), ==, 0);

    g_autofree char *demo = g_strdup_printf("RANKTOP_LAUNCH=%d RANKTOP_RANK=1 RANKTOP_SIZE=4", ranktop->pid);
    expect_rank("demo", 1, start(ranktop, "ranktop", demo));
    g_assert_cmpint(only_launch()->launch->head_pid, ==, ranktop->pid);
}

static void test_the_innermost_launcher_wins(void)
{
    start_afresh();
    Process *head = start(start(NULL, "python3 driver.py", SRUN), "prterun", "");
    Process *outer = start(head, "bash node.sh", OMPI);
    expect_rank("mpirun", 5, outer);

    Process *worker =
        start(start(outer, "python3 /usr/bin/torchrun train.py", ""), "python3 train.py", TORCH);
    fork_of(worker);
    start(worker, "python3 -c spawn_main", "");
    expect_rank("torchrun", 6, worker);
    g_assert_cmpint(only_launch()->launch->head_pid, ==, head->pid);

    start_afresh();
    expect_rank("srun", 3, start(NULL, "./app", OMPI " SLURM_TASK_PID=100 " SRUN));
    start_afresh();
    expect_rank("srun", 3, start(start(NULL, "sh wrap ./app", SRUN), "./app", "PMI_RANK=3"));
}

static void test_torchrun_nodes_agree(void)
{
    start_afresh();
    start(start(NULL, "python3 accelerate", SRUN), "python3 train.py", TORCH " MASTER_ADDR=N03.cluster");
    g_autofree char *key = g_strdup(only_launch()->launch->key);
    g_autofree char *family = g_strdup(only_launch()->launch->family);
    start_afresh();
    start(start(NULL, "python3 torchrun", SRUN), "python3 train.py", TORCH " MASTER_ADDR=localhost");
    g_assert_cmpstr(only_launch()->launch->key, ==, key);
    g_assert_cmpstr(only_launch()->launch->family, ==, family);
    start_afresh();
    start(start(NULL, "python3 torchrun", ""), "python3 train.py", TORCH " MASTER_ADDR=n01");
    expect_hosts("n01");
}

/* As "torch 8: 6 7" for ranks 6 and 7 of 8. */
static void expect_numbers(const char *expected)
{
    const FoundLaunch *found = only_launch();
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s %u:", found->launch->launcher, found->launch->size);
    for (guint i = 0; i < found->ranks->len; i++)
        g_string_append_printf(text, " %u", g_array_index(found->ranks, FoundRank, i).number);
    g_assert_cmpstr(text->str, ==, expected);
}

static void test_deepspeed(void)
{
    start_afresh();
    Process *command = start(NULL, "python3 /bin/deepspeed train.py", "HAS_TORCH=1 " SRUN);
    Process *head =
        start(command, "python3 -u -m deepspeed.launcher.launch --master_addr=n01 --master_port=9", "");
    fork_of(
        start(head, "python3 train.py", "RANK=3 LOCAL_RANK=0 WORLD_SIZE=4 MASTER_ADDR=n01 MASTER_PORT=9"));
    expect_numbers("torch 4: 3");
    g_autofree char *family = g_strdup(only_launch()->launch->family);

    start_afresh();
    Process *pdsh = start(start(NULL, "python3 /bin/deepspeed train.py", ""),
                          "pdsh -w n01 python --master_addr=n01 --master_port=9", "");
    start(pdsh, "ssh -2 -a -x n01 python --master_addr=n01 --master_port=9", "");
    expect_hosts("n01");
    g_assert_cmpstr(only_launch()->launch->family, ==, family);
}

static void test_lightning(void)
{
    start_afresh();
    Process *first = start(NULL, "python3 train.py", "HAS_TORCH=1 RANK=1 SLURM_TASK_PID=100 " SRUN);
    start(first, "python3 /home/train.py", "LOCAL_RANK=1 NODE_RANK=1 WORLD_SIZE=8");
    start(first, "python3 /home/train.py", "LOCAL_RANK=2 NODE_RANK=1 WORLD_SIZE=8");
    start(first, "python3 -m wandb service", "LOCAL_RANK=0 NODE_RANK=1 WORLD_SIZE=8");
    expect_numbers("torch 8: 4 5 6");
    g_assert_true(g_array_index(only_launch()->ranks, FoundRank, 0).process == first);
}

static void test_a_first_worker_that_sets_rank(void)
{
    start_afresh();
    Process *first = start(NULL, "python3 train.py", "HAS_TORCH=1 " SRUN);
    start(first, "python3 train.py", "RANK=1 WORLD_SIZE=3");
    start(first, "python3 train.py", "RANK=2 WORLD_SIZE=3");
    expect_numbers("torch 3: 0 1 2");

    start_afresh();
    Process *launcher = start(NULL, "python3 launch.py", "RANK=0 " SRUN);
    start(launcher, "python3 train.py", "RANK=0 WORLD_SIZE=3");
    start(launcher, "python3 train.py", "RANK=1 WORLD_SIZE=3");
    start(launcher, "python3 train.py", "RANK=2 WORLD_SIZE=3");
    expect_numbers("torch 3: 0 1 2");
}

static void test_spawned_workers(void)
{
    start_afresh();
    Process *parent = start(NULL, "python3 train.py", "HAS_TORCH=1 " SRUN);
    start(parent, "python3 -c resource_tracker", "");
    fork_of(start(parent, "python3 -c spawn_main --multiprocessing-fork", "INDEX=0 COUNT=2"));
    Process *importing = start(parent, "python3 -c spawn_main --multiprocessing-fork", "COUNT=2");
    expect_numbers("srun 4: 3");
    process_set_variable(importing, "INDEX", "1");
    expect_numbers("torch 8: 6 7");
    importing->gone = importing->zombie = TRUE;
    expect_numbers("torch 8: 6");
}

static void test_workers_of_a_script(void)
{
    start_afresh();
    Process *script = start(NULL, "bash node.sh", SRUN);
    start(script, "python3 train.py", "HAS_TORCH=1 RANK=6 WORLD_SIZE=8");
    expect_numbers("torch 8: 6");
    start(script, "python3 train.py", "RANK=7 WORLD_SIZE=8");
    expect_numbers("torch 8: 6 7");
}

static void test_copied_numbers_make_no_workers(void)
{
    start_afresh();
    Process *rank =
        start(start(NULL, "bash wrap.sh", SRUN), "python3 train.py", "HAS_TORCH=1 RANK=3 WORLD_SIZE=4");
    expect_rank("srun", 3, rank);

    /* It has set the variables in itself, so they show only in its helpers. */
    start_afresh();
    rank = start(NULL, "python3 train.py", "HAS_TORCH=1 " SRUN);
    start(rank, "python3 -c spawn_main --multiprocessing-fork", "RANK=3 LOCAL_RANK=1 WORLD_SIZE=4");
    start(rank, "python3 -m wandb service", "RANK=3 LOCAL_RANK=1 WORLD_SIZE=4");
    expect_rank("srun", 3, rank);
}

static void test_a_task_that_runs_srun(void)
{
    start_afresh();
    Process *driver = start(NULL, "python3 driver.py", SRUN);
    Process *srun = start(driver, "srun hostname", "");
    expect_rank("srun", 3, driver);
    g_assert_true(only_rank()->awaits_step);
    fork_of(srun);
    g_assert_cmpuint(count_launches(), ==, 0);
}

static void test_mpirun_rsh(void)
{
    start_afresh();
    Process *head = start(NULL, "mpirun_rsh -np 4 ./app", "");
    start(head, "ssh -q n04 env MPISPAWN_MPIRUN_ID=100 mpispawn 0", "");
    Process *daemon =
        start(head, "mpispawn 0",
              "MPISPAWN_MPIRUN_HOST=n03.cluster MPISPAWN_MPIRUN_ID=100 MPISPAWN_GLOBAL_NPROCS=4");
    start(daemon, "./app", "PMI_ID=1");
    start(daemon, "./app", "MV2_COMM_WORLD_RANK=2");
    expect_numbers("mpirun_rsh 4: 1 2");
    expect_hosts("n04");
}

static void test_the_size_under_pals(void)
{
    start_afresh();
    Process *rank =
        start(start(NULL, "palsd", ""), "./app", "PALS_APID=ab PALS_RANKID=2 PALS_APINFO=/apinfo");
    expect_numbers("pals 4: 2");
    process_set_variable(rank, "PALS_APINFO", "/cut-short");
    expect_numbers("pals 0: 2");
}

static void test_orphans(void)
{
    start_afresh();
    Process *daemon = start(NULL, "prted", "");
    Process *app = start(daemon, "mpi_app", OMPI);
    g_assert_false(only_rank()->orphan);
    daemon->gone = TRUE;
    g_assert_true(only_rank()->orphan);

    /* What a dead rank leaves behind does not take its place, whether or not the rank was ever seen. */
    daemon->gone = FALSE;
    fork_of(app);
    start(app, "./helper", "");
    app->gone = TRUE;
    g_assert_cmpuint(only_launch()->ranks->len, ==, 0);
    start(NULL, "./helper", "OMPI_COMM_WORLD_RANK=6 " OMPI);
    expect_rank("mpirun", 4, start(daemon, "mpi_app", "OMPI_COMM_WORLD_RANK=4 " OMPI));
}

static void test_heads_name_their_hosts(void)
{
    start_afresh();
    Process *head = start(NULL, "orterun", "");
    start(head,
          "ssh -x -o Port=22 -p 22 me@n09 orted -mca orte_node_regex \"n[2:1-4,9],gpu[1:9-10]x@0(7)\" "
          "-mca orte_hnp_uri \"7.0;tcp://10.0.0.1:5\"",
          "");
    start(head, "ssh elsewhere date", "");
    expect_hosts("n09 n01 n02 n04 gpu9x gpu10x");
    const Launch *launch = only_launch()->launch;
    g_assert_null(launch->key);
    g_assert_cmpstr(launch->family, ==, "7.0;tcp://10.0.0.1:5");
    g_assert_cmpint(launch->head_pid, ==, head->pid);

    start_afresh();
    Process *daemon = start(NULL, "prted --prtemca prte_hnp_uri prterun-a-1@0.0;tcp://10.0.0.1:5", "");
    start(daemon, "ssh -x n70 prted --prtemca prte_hnp_uri \"prterun-a-1@0.0;tcp://10.0.0.1:5\"", "");
    expect_hosts("n70");
    g_assert_cmpint(only_launch()->launch->head_pid, ==, 0);

    start_afresh();
    Process *script = start(start(NULL, "mpiexec.hydra", ""), "sh rsh.sh n02 proxy --control-port a:1", "");
    start(script, "ssh -x n02 \"proxy\" --control-port a:1", "");
    expect_hosts("n02");
}

static void test_a_head_whose_daemons_detached(void)
{
    start_afresh();
    start(NULL, "orterun -H n01:2,n02 --hostfile hosts ./app", "TMPDIR=/scratch");
    expect_hosts("n01 n02 n07");
    g_assert_cmpstr(only_launch()->launch->family, ==, "78118912.0;tcp://10.77.0.254:44837");
}

/* `numbers` are those of a proxy's ranks in a job of 12, with ? for the hidden one. */
static char *infer_among(const char *numbers)
{
    start_afresh();
    Process *proxy = start(NULL, "hydra_pmi_proxy --control-port a:1", "");
    g_auto(GStrv) each = g_strsplit(numbers, " ", -1);
    Process *hidden = NULL;
    for (guint i = 0; each[i]; i++) {
        g_autofree char *variables = g_strdup_printf(
            "PMI_RANK=%s PMI_SIZE=12 MPI_LOCALRANKID=%u MPI_LOCALNRANKS=%u", each[i], i, g_strv_length(each));
        gboolean hides = each[i][0] == '?';
        Process *rank = start(proxy, "./app", hides ? "" : variables);
        rank->hidden = hides;
        hidden = hides ? rank : hidden;
    }
    return census_infer(hidden) ? g_strdup(process_variable(hidden, "PMI_RANK")) : NULL;
}

static void test_hidden_ranks_are_numbered_only_when_sure(void)
{
    const char *const cases[][2] = {
        {"3 ? 5", "4"}, {"? 5 9", "1"},    {"6 ?", "7"},  {"0 ?", NULL},
        {"1 ?", NULL},  {"0 1 ? 7", NULL}, {"? ?", NULL},
    };
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *number = infer_among(cases[i][0]);
        g_assert_cmpstr(number, ==, cases[i][1]);
    }
}

static void test_intel_hydra(void)
{
    start_afresh();
    Process *head = start(NULL, "mpiexec.hydra", "");
    head->pid = 0x131;
    Process *proxy = start(head, "hydra_pmi_proxy --usize -1", "HYDRA_BSTRAP_PGID=0");
    start(proxy, "ssh -q -x n01 hydra_bstrap_proxy --upstream-host n03 --upstream-port 41941", "");
    expect_rank("hydra", 2,
                start(proxy, "./app", "PMI_RANK=2 I_MPI_HYDRA_UUID=31010000-23c8-d744-7c63-0600c4d4305b"));
    g_assert_cmpint(only_launch()->launch->head_pid, ==, head->pid);
    expect_hosts("n01");
}

static void test_launchers_known_by_their_variables(void)
{
    const char *const cases[][2] = {
        {"pals", "PBS_JOBID=1.x PALS_APID=ab-12 PALS_RANKID=2 PMI_RANK=2"},
        {"flux", "FLUX_JOB_ID=f2a FLUX_TASK_RANK=2 FLUX_JOB_SIZE=4 PMI_RANK=2"},
        {"rms", "RMS_JOBID=5 RMS_PROCID=2"},
        {"pbsdsh", "PBS_JOBID=1.x PBS_TASKNUM=4 PBS_VNODENUM=2"},
        {"blaunch", "LSB_JOBID=9 LSF_PM_TASKID=3"},
        {"pmi", "LSB_JOBID=9 LSF_PM_TASKID=1 PMI_RANK=2"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        start_afresh();
        expect_rank(cases[i][0], 2, start(NULL, "./app", cases[i][1]));
    }
    start(NULL, "./app", "LSB_JOBID=10 PMI_RANK=2");
    g_assert_cmpuint(count_launches(), ==, 2);
}

static void test_libraries_that_communicate(void)
{
    g_assert_true(program_maps_communication("0-1 r-xp 0 0:0 1 /usr/lib/libmpi.so.40\n"));
    g_assert_true(program_maps_communication("0-1 r-xp 0 0:0 1 /opt/cray/lib/libmpi_gnu_91.so.12\n"));
    g_assert_true(program_maps_communication("0-1 r-xp 0 0:0 1 /lib/libtorch_cpu.so\n"));
    g_assert_false(
        program_maps_communication("0-1 r-xp 0 0:0 1 /lib/openmpi/libm.so\n/lib/libmpir.so\n/lib"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    processes = g_ptr_array_new_with_free_func(process_free);
    roots = g_ptr_array_new();
    for (guint i = 0; i < G_N_ELEMENTS(replays); i++) {
        g_autofree char *name = g_strconcat("/launchers/replay/", replays[i].sample, NULL);
        g_test_add_data_func(name, &replays[i], test_replay);
    }
    g_test_add_func("/launchers/job-shells", test_interactive_shells_are_no_ranks);
    g_test_add_func("/launchers/batch/schedulers", test_scripts_of_each_scheduler);
    g_test_add_func("/launchers/batch/ranks", test_what_a_script_runs);
    g_test_add_func("/launchers/wrappers", test_wrappers);
    g_test_add_func("/launchers/communicating", test_the_process_that_communicates_wins);
    g_test_add_func("/launchers/scripts", test_a_script_with_passing_children_is_the_rank);
    g_test_add_func("/launchers/ranktop", test_ranktop_is_no_rank);
    g_test_add_func("/launchers/nested", test_the_innermost_launcher_wins);
    g_test_add_func("/launchers/torchrun", test_torchrun_nodes_agree);
    g_test_add_func("/launchers/torch/deepspeed", test_deepspeed);
    g_test_add_func("/launchers/torch/lightning", test_lightning);
    g_test_add_func("/launchers/torch/first", test_a_first_worker_that_sets_rank);
    g_test_add_func("/launchers/torch/spawn", test_spawned_workers);
    g_test_add_func("/launchers/torch/script", test_workers_of_a_script);
    g_test_add_func("/launchers/torch/copied", test_copied_numbers_make_no_workers);
    g_test_add_func("/launchers/nested-srun", test_a_task_that_runs_srun);
    g_test_add_func("/launchers/mpirun-rsh", test_mpirun_rsh);
    g_test_add_func("/launchers/pals-size", test_the_size_under_pals);
    g_test_add_func("/launchers/orphans", test_orphans);
    g_test_add_func("/launchers/hosts", test_heads_name_their_hosts);
    g_test_add_func("/launchers/detached", test_a_head_whose_daemons_detached);
    g_test_add_func("/launchers/hidden", test_hidden_ranks_are_numbered_only_when_sure);
    g_test_add_func("/launchers/intel", test_intel_hydra);
    g_test_add_func("/launchers/variables", test_launchers_known_by_their_variables);
    g_test_add_func("/launchers/libraries", test_libraries_that_communicate);
    return g_test_run();
}
