#include "rmgr/base/error.h"
#include "rmgr/base/hostlist.h"
#include "tests/unit/replay.h"

#define JOBS "squeue --all --noheader --states=all"

static Replay *cluster_new(void)
{
    Replay *replay = replay_new();
    replay_sample(replay, JOBS, 0, "slurm/squeue.txt");
    replay_sample(replay, "squeue --all --noheader --steps", 0, "slurm/squeue-steps.txt");
    replay_sample(replay, "sinfo", 0, "slurm/sinfo.txt");
    return replay;
}

static void test_jobs(void)
{
    g_autoptr(Replay) replay = cluster_new();
    g_autoptr(Listing) listing = replay_list(replay, "slurm", (Query){.user = "alice"});
    g_assert_cmpuint(listing->jobs->len, ==, 8);
    g_assert_true(strchr(replay->commands->str, '\n')[1] == '\0');
    assert_job(listing, "1", "running|n[01-02]|4|");
    assert_job(listing, "2", "aborted|n01|1|exit code 3");
    assert_job(listing, "4", "held||1|JobHeldUser");
    assert_job(listing, "3_[3-99:3%1]", "pending||1|JobArrayTaskLimit");
    g_assert_cmpstr(listed_job(listing, "1")->name, ==, "two words|pipe\n99@x@RUNNING \033[31m");
    g_assert_cmpint(listed_job(listing, "1")->started_at, ==, 1798235720);
    g_assert_cmpint(listed_job(listing, "1")->ended_at, ==, 0);
    g_assert_cmpint(listed_job(listing, "1")->ends_by, ==, 0);
    g_assert_cmpuint(listed_job(listing, "3")->array_tasks, ==, 33);
    g_assert_cmpstr(listed_job(listing, "8")->array, ==, "3");
    g_assert_cmpstr(listed_job(listing, "6")->leader, ==, "5+0");
    g_assert_null(listed_job(listing, "5")->leader);
    g_assert_cmpstr(listed_job(listing, "2")->output_path, ==, "/home/alice/out-nm-0002.log");
    g_assert_cmpstr(listed_job(listing, "3_0")->output_path, ==, "/home/alice/slurm-3_0.out");
}

static void test_steps_nodes_and_name(void)
{
    g_autoptr(Replay) replay = cluster_new();
    replay_answer(replay, "scontrol show config", 0,
                  "ClusterName   = asked\nSlurmctldHost[0]  = head(10.0.0.1)\n", "");
    g_autoptr(Listing) listing =
        replay_list(replay, "slurm", (Query){.steps = TRUE, .nodes = TRUE, .name = TRUE});
    g_assert_cmpuint(listing->steps->len, ==, 6);
    g_assert_cmpuint(g_array_index(listing->steps, StepInfo, 0).size, ==, 4);
    g_assert_cmpstr(g_array_index(listing->steps, StepInfo, 1).id, ==, "batch");
    assert_nodes(listing->nodes,
                 "n01 up 5/16 bigmem;n02 up 2/16 gpu;n03 up 1/16 bigmem;n04 down 0/16 bigmem,gpu;");
    g_assert_cmpstr(listing->name, ==, "asked");
    g_assert_cmpstr(listing->host, ==, "head");

    g_string_assign(replay_file(replay, "/etc/slurm/slurm.conf"), "#ClusterName=old\nclustername=read\n");
    g_autoptr(Listing) again = replay_list(replay, "slurm", (Query){.name = TRUE});
    g_assert_cmpstr(again->name, ==, "read");
}

static void test_failures(void)
{
    g_autoptr(Replay) replay = cluster_new();
    replay_answer(replay, JOBS, 1, "",
                  "slurm_load_jobs error: Unable to contact slurm controller (connect failure)\n");
    assert_list_fails(replay, "slurm", "Unable to contact");
    replay_answer(replay, JOBS, 0, "", "squeue: error: Invalid user: nosuch\n\n");
    assert_list_fails(replay, "slurm", "Invalid user");
    replay_answer(replay, JOBS, 0, "1 batch heat alice R\n", "");
    assert_list_fails(replay, "slurm", "not asked for");
}

static void test_allocation(void)
{
    static const char *const cases[][2] = {
        {"SLURM_TASKS_PER_NODE=2(x3),1", "n001 up 0/2;n002 up 0/2;n003 up 0/2;n7 up 0/1;"},
        {"SLURM_TASKS_PER_NODE=1\nSLURM_STEP_ID=0\nSLURM_JOB_CPUS_PER_NODE=4(x4)",
         "n001 up 0/4;n002 up 0/4;n003 up 0/4;n7 up 0/4;"},
        {"SLURM_TASKS_PER_NODE=2(x3)"},
        {"SLURM_TASKS_PER_NODE=2(x99999999999)"},
        {"SLURM_TASKS_PER_NODE=2(x4"},
        {"SLURM_TASKS_PER_NODE=x"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Replay) replay = replay_new();
        g_autoptr(GError) error = NULL;
        g_assert_null(scheduler_find("slurm")->allocation(&replay->io, &error));
        g_assert_no_error(error);
        replay_variables(replay, "SLURM_NODELIST=n[001-003,7]");
        replay_variables(replay, cases[i][0]);
        g_autoptr(GArray) nodes = scheduler_find("slurm")->allocation(&replay->io, &error);
        if (cases[i][1])
            assert_nodes(nodes, cases[i][1]);
        else
            g_assert_nonnull(error);
    }
}

static void test_actions(void)
{
    g_autoptr(Replay) replay = replay_new();
    assert_acts(replay, "slurm", "4_[2-8:3,10-12%2]", ACTION_CANCEL, "scancel --verbose 4_[2,5,8,10-12]");
    assert_acts(replay, "slurm", "5+1", ACTION_HOLD, "scontrol hold 5+1");
    g_autoptr(GError) error = NULL;
    replay_answer(replay, "scancel", 0, "",
                  "scancel: Terminating job 999\nscancel: error: Kill job error on job id 999: Invalid job "
                  "id specified\n");
    g_assert_false(scheduler_find("slurm")->act(&replay->io, "999", ACTION_CANCEL, &error));
    g_assert_error(error, RANKTOP_ERROR, RANKTOP_ERROR_GONE);
}

static void test_fanout(void)
{
    static const char *const cases[][2] = {{"1", "srun --jobid=1 --nodes=2 "},
                                           {"3_0", "srun --jobid=8 --nodes=2 "},
                                           {"5+1", "srun --jobid=5 --het-group=1 --nodes=2 "}};
    g_autoptr(Replay) replay = cluster_new();
    g_autoptr(Listing) listing = replay_list(replay, "slurm", (Query){0});
    g_autoptr(GPtrArray) hosts = hostlist_expand("n[02-03]", NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Fanout) fanout = scheduler_find("slurm")->fanout(listed_job(listing, cases[i][0]), hosts);
        g_autofree char *line = g_strjoinv(" ", fanout->argv);
        g_assert_true(g_str_has_prefix(line, cases[i][1]));
        g_auto(GStrv) environment =
            split_words("SLURM_NTASKS=64 SLURM_CONF=/x SLURM_CONSTRAINT=y SLURM_SACK_SOCKET=/s HOME=/h", " ");
        environment_drop(environment, (const char *const *)fanout->unset);
        g_assert_cmpstrv(environment, WORDS("SLURM_CONF=/x", "SLURM_SACK_SOCKET=/s", "HOME=/h"));
    }
}

static void test_another_cluster(void)
{
    g_autoptr(Replay) replay = cluster_new();
    g_string_assign(replay_file(replay, "/etc/slurm/slurm.conf"), "ClusterName=near\nSlurmctldHost=head\n");
    replay_variables(replay, "SLURM_CLUSTERS=far,near");
    replay_answer(replay, "squeue --all --noheader --steps", 0, "CLUSTER: far\n", "");
    g_autoptr(Listing) listing = replay_list(replay, "slurm", (Query){.steps = TRUE, .name = TRUE});
    g_assert_cmpstr(listing->name, ==, "far");
    g_assert_null(listing->host);
    g_autoptr(GPtrArray) hosts = hostlist_expand("n01", NULL);
    g_autoptr(Fanout) fanout = scheduler_find("slurm")->fanout(listed_job(listing, "1"), hosts);
    g_assert_true(g_strv_contains((const char *const *)fanout->argv, "--clusters=far"));
    assert_acts(replay, "slurm", "1", ACTION_CANCEL, "scancel --verbose 1");
    g_assert_nonnull(strstr(replay->settings->str, "squeue SLURM_CLUSTERS=far\n"));
    g_assert_nonnull(strstr(replay->settings->str, "scancel SLURM_CLUSTERS=far\n"));

    replay_variables(replay, "SLURM_CLUSTERS=all");
    g_autoptr(Listing) local = replay_list(replay, "slurm", (Query){.name = TRUE});
    g_assert_cmpstr(local->name, ==, "near");
    g_assert_null(listed_job(local, "1")->cluster);
}

#define ROW(id, state, output)                                                                               \
    "9@MARK@" id "@MARK@N/A@MARK@alice@MARK@" state                                                          \
    "@MARK@None@MARK@batch@MARK@1@MARK@1@MARK@2@MARK@0@MARK@n01"                                             \
    "@MARK@1@MARK@" output "@MARK@/w@MARK@heat@MARK@\n"

/* These rows follow the manual of 25.11. */
static void test_newer_versions(void)
{
    g_autoptr(Replay) replay = replay_new();
    replay_answer(
        replay, JOBS, 0,
        ROW("3_27", "RUNNING", "%b/%3b-%a") ROW("4", "RUNNING", "o.%r.%S") ROW("5", "EXPEDITING", "o"), "");
    g_autoptr(Listing) listing = replay_list(replay, "slurm", (Query){0});
    g_assert_cmpstr(listed_job(listing, "3_27")->output_path, ==, "/w/7/007-27");
    assert_job(listing, "5", "pending|n01|1|");
    g_assert_null(listed_job(listing, "4")->output_path);
    replay_answer(replay, "squeue --expand-patterns --jobs=4", 0,
                  ROW("4", "RUNNING", "/w/o.2.s5K1KKYAYG5D00"), "");
    g_autofree char *path = scheduler_find("slurm")->output_path(&replay->io, "4", STREAM_OUTPUT, NULL);
    g_assert_cmpstr(path, ==, "/w/o.2.s5K1KKYAYG5D00");
}

static void test_long_queue(void)
{
    g_autoptr(GString) queue = g_string_new(NULL);
    for (guint job = 1; job <= 100000; job++)
        g_string_append_printf(
            queue,
            "%u@MARK@%u@MARK@N/"
            "A@MARK@alice@MARK@RUNNING@MARK@None@MARK@batch@MARK@64@MARK@1798235720@MARK@1829771720@MARK@"
            "0@MARK@n[01-02]@MARK@1@MARK@out-%%j@MARK@/home/alice@MARK@heat@MARK@\n",
            job, job);
    g_autoptr(Replay) replay = replay_new();
    replay_answer(replay, JOBS, 0, queue->str, "");
    g_autoptr(Listing) listing = replay_list(replay, "slurm", (Query){0});
    g_assert_cmpuint(listing->jobs->len, ==, 100000);
    g_assert_cmpstr(listed_job(listing, "100000")->output_path, ==, "/home/alice/out-100000");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/slurm/jobs", test_jobs);
    g_test_add_func("/slurm/steps-nodes-and-name", test_steps_nodes_and_name);
    g_test_add_func("/slurm/failures", test_failures);
    g_test_add_func("/slurm/allocation", test_allocation);
    g_test_add_func("/slurm/actions", test_actions);
    g_test_add_func("/slurm/fanout", test_fanout);
    g_test_add_func("/slurm/another-cluster", test_another_cluster);
    g_test_add_func("/slurm/newer-versions", test_newer_versions);
    g_test_add_func("/slurm/long-queue", test_long_queue);
    return g_test_run();
}
