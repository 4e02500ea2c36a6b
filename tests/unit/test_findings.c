#include "backend/agent/load/control_group.h"
#include "backend/agent/sensors/gpu_nvidia.h"
#include "backend/judge/findings/findings.h"
#include "backend/judge/findings/job_usage.h"
#include "backend/model/model.h"
#include "rmgr/schedulers/fields.h"
#include "tests/unit/scratch.h"
#include "tests/unit/sketch.h"

#include <glib/gstdio.h>

enum {
    STARTED = 1000000,
    MEGA = 1024,
};

/* A healthy job on dedicated nodes of 8 CPUs, with a rank on each CPU that it was given. */
static Job *job_on(Model *model, guint nodes, guint per_node)
{
    JobInfo info = {
        .id = g_strdup("7"), .state = JOB_RUNNING, .started_at = STARTED, .cpus = nodes * per_node};
    Job *job = universe_put_job(model_add_universe(model, "slurm", "lab"), &info);
    Step *step = job_add_step(job, "0");
    step->key = g_strdup("key");
    for (guint node = 0; node < nodes; node++) {
        g_autofree char *name = g_strdup_printf("n%02u", node + 1);
        Host *host = model_host(model, name);
        job_add_host(job, host);
        host->contact = CONTACT_LIVE;
        host->load = (NodeLoad){1, 8, per_node, per_node, .memory_kb = 16000 * MEGA, .free_kb = 9000 * MEGA};
        host->launch_loads = launch_loads_new();
        const LaunchLoad load = {g_strdup("key"),
                                 per_node,
                                 .age = 60,
                                 .busy_cpus = per_node,
                                 .lifetime_cpus = per_node,
                                 .resident_kb = 100 * MEGA,
                                 .crowded_threads = 1,
                                 .crowded_cpus = 1,
                                 .crowded_ranks = rankset_new()};
        rankset_add(load.crowded_ranks, node * per_node);
        g_array_append_val(host->launch_loads, load);
        for (guint i = 0; i < per_node; i++)
            rank_set_look(step_add_rank(step, node * per_node + i, host), &(Look){.state = RANK_RUNNING});
    }
    return job;
}

static Host *host_of(const Job *job, guint node)
{
    return job->hosts->pdata[node];
}

static LaunchLoad *load_of(const Job *job, guint node)
{
    return &g_array_index(host_of(job, node)->launch_loads, LaunchLoad, 0);
}

/* `expected` is the start of "KIND RANKS: MESSAGE", or NULL for no finding. */
static void assert_finding(Job *job, gint64 age, const char *expected)
{
    job_update_usage(job);
    g_autoptr(GPtrArray) findings = findings_of(job, STARTED + age);
    const Finding *finding = findings->len ? findings->pdata[0] : NULL;
    g_autofree char *ranks = finding ? rankset_format(finding->ranks) : NULL;
    g_autofree char *said =
        finding ? g_strdup_printf("%s %s: %s", finding->kind, ranks, finding->message) : NULL;
    if (!said || !expected || !g_str_has_prefix(said, expected))
        g_assert_cmpstr(said, ==, expected);
    g_assert_cmpuint(findings->len, <=, 1);
}

/* Looks a quarter of a second apart, which find it in `frames` by that chance, and else in MPI. */
static void watch(const Job *job, guint number, guint looks, const char *frames, double chance, guint8 cpu)
{
    Rank *rank = step_rank(job->steps->pdata[0], number);
    g_autoptr(Stack) own = sketch_stack(frames);
    g_autoptr(Stack) waiting = sketch_stack("main:9 MPI_Allreduce");
    rank->life = (Life){0};
    for (guint i = 0; i < looks; i++)
        life_record(&rank->life, &(Look){.stack = g_random_double() < chance ? own : waiting}, 1 + i / 4.0);
    memset(rank->cpu_history, cpu, sizeof rank->cpu_history);
}

static void test_time_kinds(void)
{
    static const struct {
        const char *frames;
        WaitKind wait;
        TimeKind kind;
    } cases[] = {
        {"main:1 solve:2", WAIT_NONE, TIME_COMPUTE},
        {"main:1 solve:2", WAIT_DISK, TIME_IO},
        {"main:1 MPI_Wtime", WAIT_NONE, TIME_COMPUTE},
        {"main:1 MPI_Recv read", WAIT_SOCKET, TIME_COMMUNICATION},
        {"main:1 MPI_Barrier sched_yield", WAIT_NONE, TIME_COMMUNICATION},
        {"main:1 MPI_File_write_all poll", WAIT_POLL, TIME_IO},
        {"main:1 __libc_write", WAIT_NONE, TIME_IO},
        {"main:1 read", WAIT_PIPE, TIME_IDLE},
        {"main:1 read:7", WAIT_NONE, TIME_COMPUTE},
        {"main:1 GOMP_parallel work:5", WAIT_NONE, TIME_COMPUTE},
        {"main:1 GOMP_parallel work:5 gomp_team_barrier_wait_end", WAIT_NONE, TIME_IDLE},
        {"main:1 nanosleep", WAIT_SLEEP, TIME_IDLE},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Stack) stack = sketch_stack(cases[i].frames);
        g_test_message("%s", cases[i].frames);
        g_assert_cmpint(time_kind_at(stack, cases[i].wait), ==, cases[i].kind);
    }
}

static void test_imbalance(void)
{
    g_autoptr(Model) model = model_new("alice", "login");
    Job *job = job_on(model, 3, 2);
    for (guint number = 0; number < 6; number++)
        watch(job, number, 4, "main:5 solve:7", number / 2 == 1, 100);
    assert_finding(job, 60, NULL);
    g_assert_true(findings_need_time(job));
    for (guint number = 0; number < 6; number++)
        watch(job, number, 12, "main:5 solve:7", number / 2 == 1, 100);
    assert_finding(
        job, 60,
        "imbalance 2-3: ranks 2-3, all on n02, hold up the other 4, which wait 100% of the time; with "
        "the work spread evenly, the job could run up to 3.0 times as fast");
    g_assert_cmpfloat_with_epsilon(job->usage.waiting, 4.0 / 6, 1e-6);
    ((Step *)job->steps->pdata[0])->verdict = verdict_new(VERDICT_HUNG, "stuck-rank", "");
    assert_finding(job, 60, NULL);
}

static void test_no_imbalance(void)
{
    g_autoptr(Model) model = model_new("alice", "login");
    Job *job = job_on(model, 2, 2);
    for (guint number = 0; number < 4; number++) /* a master and its workers */
        watch(job, number, 32, "main:5 solve:7", number > 0, 100);
    assert_finding(job, 60, NULL);
    for (guint number = 0; number < 4; number++) /* equal work, but rank 0 gets little CPU */
        watch(job, number, 32, "main:5 solve:7", number ? 0.15 : 1, number ? 100 : 15);
    assert_finding(job, 60, NULL);
}

static void test_chance_is_no_imbalance(void)
{
    for (guint round = 0; round < 200; round++) {
        g_autoptr(Model) model = model_new("alice", "login");
        const guint nodes = round % 10 ? (guint)g_random_int_range(1, 4) : 200;
        Job *job = job_on(model, nodes, 2);
        const double chance = g_random_double();
        const guint looks = (guint)g_random_int_range(11, 40);
        for (guint number = 0; number < 2 * nodes; number++)
            watch(job, number, looks, "main:5 solve:7", chance, 100);
        assert_finding(job, 60, NULL);
    }
}

static void test_io_bound(void)
{
    g_autoptr(Model) model = model_new("alice", "login");
    Job *job = job_on(model, 1, 2);
    for (guint number = 0; number < 2; number++)
        watch(job, number, 12, "main:5 save:7 fsync", 1, 10);
    assert_finding(job, 60, "io-bound : the ranks spend 100% of their time reading and writing files");
}

static void test_idle_cores(void)
{
    g_autoptr(Model) model = model_new("alice", "login");
    Job *job = job_on(model, 1, 1);
    job->info.cpus = 2; /* the two halves of a core */
    assert_finding(job, 60, NULL);
    job->info.cpus = 32;
    assert_finding(job, 60, "idle-cores : 1 process uses at most 1 of the job's 32 CPUs; run more");
    load_of(job, 0)->lifetime_cpus = 20; /* its threads rest for a moment */
    assert_finding(job, 60, NULL);
    Host *spare = model_host(model, "n02");
    job_add_host(job, spare);
    assert_finding(job, 60, NULL);
    spare->contact = CONTACT_LIVE;
    spare->load = host_of(job, 0)->load;
    assert_finding(job, 60, "idle-cores : no rank runs on n02, 1 of the job's 2 nodes");
    load_of(job, 0)->age = 1;
    assert_finding(job, 60, NULL);
}

static void test_shared_cores(void)
{
    g_autoptr(Model) model = model_new("alice", "login");
    Job *job = job_on(model, 2, 1);
    load_of(job, 1)->crowded_threads = 16;
    assert_finding(job, 60, "shared-cores 1: 16 busy threads of rank 1 are bound to 1 CPU on n02; give each");
    load_of(job, 1)->crowded_cpus = 8;
    assert_finding(job, 60, NULL);
    load_of(job, 1)->crowded_threads = 64;
    assert_finding(job, 60, "shared-cores 1: 64 busy threads of rank 1 share the 8 CPUs on n02; run fewer");
}

static void test_slow_node(void)
{
    g_autoptr(Model) model = model_new("alice", "login");
    Job *job = job_on(model, 2, 4);
    for (guint node = 2; node-- > 0;) {
        host_of(job, node)->load.busy_cpus = 8;
        load_of(job, node)->busy_cpus = load_of(job, node)->lacking_cpus = 2;
        assert_finding(
            job, 60,
            node ? "slow-node 4-7: n02 spends 6 CPUs on other processes, so that the job waits for one 50%"
                 : NULL);
    }
    load_of(job, 0)->throttled = 0.9;
    assert_finding(job, 60, "slow-node 0-3: n01 throttles the job");
    host_of(job, 0)->load.swap_kb_per_second = 30 * MEGA;
    host_of(job, 0)->load.free_kb = 50 * MEGA;
    assert_finding(job, 60, "slow-node 0-3: n01 reads 30M a second back from swap");
}

static void read_memory(Job *job, const guint *megabytes, guint count)
{
    g_clear_pointer(&job->memory_history, g_array_unref);
    for (guint i = 0; i < count; i++) {
        host_of(job, 1)->load.measured_at = 1 + i;
        load_of(job, 1)->group_kb = megabytes[i] * MEGA;
        job_update_usage(job);
    }
}

static void test_memory_limit(void)
{
    g_autoptr(Model) model = model_new("alice", "login");
    Job *job = job_on(model, 2, 1);
    job->info.memory_kb = (guint64)210 * MEGA;
    assert_finding(job, 60,
                   "memory-limit : the job holds 100M of memory on n01, 95% of its 105M; ask for more");
    job->info.memory_kb = 0;
    load_of(job, 1)->group_limit_kb = 500 * MEGA;
    read_memory(job, (const guint[]){100, 100, 260, 260}, 4);
    assert_finding(job, 60, NULL);
    g_assert_false(findings_need_time(job));
    read_memory(job, (const guint[]){258, 260}, 2);
    assert_finding(job, 60, NULL);
    g_assert_true(findings_need_time(job));
    read_memory(job, (const guint[]){254, 256, 258, 260}, 4);
    assert_finding(job, 60,
                   "memory-limit : the job holds 260M of memory on n02, and at this rate will reach 500M in "
                   "about 2 min");
    job->info.ends_by = STARTED + 150;
    assert_finding(job, 60, NULL);
}

static void test_time_limit(void)
{
    g_autoptr(Model) model = model_new("alice", "login");
    Job *job = job_on(model, 1, 1);
    job->info.ends_by = STARTED + 3600;
    assert_finding(job, 3000, NULL);
    assert_finding(job, 3400, "time-limit : 3m20s of the job's 1h00m are left");
    assert_finding(job, 3700, "time-limit : the job has used all of its 1h00m");
}

static void test_sizes(void)
{
    g_assert_cmpuint(field_kilobytes("1.50G,node=2"), ==, 1536 * MEGA);
    g_assert_cmpuint(field_kilobytes("900kb"), ==, 900);
    g_assert_cmpuint(field_kilobytes("2048b"), ==, 2);
    g_assert_cmpuint(field_kilobytes("nan"), ==, 0);
}

static void put(const char *root, const char *name, const char *text)
{
    g_autofree char *path = g_build_filename(root, name, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    g_mkdir_with_parents(folder, 0700);
    g_assert_true(g_file_set_contents(path, text, -1, NULL));
}

static void test_control_groups(void)
{
    char *folder = scratch_new();
    put(folder, "slurm/job_7/memory.max", "524288000\n");
    put(folder, "slurm/job_7/memory.stat",
        "inactive_anon 9\nanon 104857600\nfile 400000000\nshmem 1048576\n");
    put(folder, "slurm/job_7/cpu.stat", "usage_usec 5\nnr_periods 40\nnr_throttled 30\n");
    put(folder, "slurm/job_7/step_0/memory.max", "max\n");
    ControlGroup group = control_group_read(folder, "0::/slurm/job_7/step_0\n");
    g_assert_true(group.memory_kb == 101 * MEGA && group.memory_limit_kb == 500 * MEGA && group.of_a_job);
    g_assert_true(group.periods == 40 && group.throttled_periods == 30);

    put(folder, "memory/memory.limit_in_bytes", "9223372036854771712\n");
    put(folder, "memory/user/memory.limit_in_bytes", "2097152\n");
    put(folder, "memory/user/memory.stat", "rss 5\ntotal_rss 1048576\ntotal_shmem 0\n");
    group = control_group_read(folder, "4:memory:/user\n1:cpu,cpuacct:/\n0::/\n");
    g_assert_true(group.memory_kb == MEGA && group.memory_limit_kb == 2 * MEGA && !group.of_a_job);
    g_assert_true(control_group_read(folder, "4:memory:/\n").memory_limit_kb == 0);
    scratch_free(folder);
}

/* Ranks 0 and 1 are pids 10 and 11. The GPUs have been as they are for `seconds`. */
static void show_gpus(const Job *job, const char *first, const char *second, const char *processes,
                      double seconds)
{
    g_autofree char *devices =
        g_strdup_printf("0, a, %s, 500, 80000, H100\n1, b, %s, 500, 80000, H100", first, second);
    Gpus *gpus = gpus_new();
    gpu_nvidia_parse(gpus, devices, processes);
    gpus_follow(gpus, gpus, seconds);
    gpus_free(host_of(job, 0)->gpus);
    host_of(job, 0)->gpus = gpus;
    for (guint number = 0; number < 2; number++)
        step_rank(job->steps->pdata[0], number)->pid = 10 + (gint32)number;
}

static void test_idle_gpus(void)
{
    static const struct {
        const char *first, *second, *processes;
        double seconds;
        const char *expected;
    } cases[] = {
        {"99", "98", "a,10,9000\na,11,400\nb,11,9000", 60, NULL},
        {"99", "0", "a,10,9000\nb,11,9000", 4, NULL},
        {"99", "0", "a,10,9000\nb,11,9000", 12, "idle-gpu 1: rank 1: GPU 1 on n01 has been idle for 12s"},
        {"99", "0", "a,10,9000\na,11,9000", 2,
         "idle-gpu 0-1: ranks 0-1: 2 ranks share GPU 0 on n01, with 1 more"},
        {"99", "0", "a,10,9000\na,11,9000\nb,777,100", 60, NULL},
        {"[N/A]", "0", "a,10,9000\na,11,9000", 60, NULL},
        {"99", "0", "a,10,9000", 60, NULL},
        {"0", "0", "", 60, NULL},
    };
    g_autoptr(Model) model = model_new("alice", "login");
    Job *job = job_on(model, 1, 2);
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        show_gpus(job, cases[i].first, cases[i].second, cases[i].processes, cases[i].seconds);
        assert_finding(job, 60, cases[i].expected);
    }
    g_array_append_vals(host_of(job, 0)->gpus->given, (gint32[]){10, 11}, 2);
    assert_finding(job, 60, "idle-gpu 0-1: ranks 0-1: given GPUs, but none is in use on n01");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_random_set_seed(15);
    g_test_add_func("/findings/time-kinds", test_time_kinds);
    g_test_add_func("/findings/imbalance", test_imbalance);
    g_test_add_func("/findings/no-imbalance", test_no_imbalance);
    g_test_add_func("/findings/chance-is-no-imbalance", test_chance_is_no_imbalance);
    g_test_add_func("/findings/io-bound", test_io_bound);
    g_test_add_func("/findings/idle-cores", test_idle_cores);
    g_test_add_func("/findings/shared-cores", test_shared_cores);
    g_test_add_func("/findings/slow-node", test_slow_node);
    g_test_add_func("/findings/memory-limit", test_memory_limit);
    g_test_add_func("/findings/time-limit", test_time_limit);
    g_test_add_func("/findings/sizes", test_sizes);
    g_test_add_func("/findings/control-groups", test_control_groups);
    g_test_add_func("/findings/idle-gpus", test_idle_gpus);
    return g_test_run();
}
