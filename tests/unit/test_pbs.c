#include "tests/unit/replay.h"
#include "tests/unit/samples.h"

#define OPENPBS_JOBS "qstat -f -w -t"
#define TORQUE_JOBS "qstat -x -t"

static Replay *openpbs_new(const char *jobs)
{
    Replay *replay = replay_new();
    replay_sample(replay, "qstat --version", 0, "openpbs/qstat-version.txt");
    replay_sample(replay, OPENPBS_JOBS, 0, jobs);
    replay_sample(replay, "pbsnodes -a", 0, "openpbs/pbsnodes-a.txt");
    return replay;
}

static Replay *torque_new(const char *jobs)
{
    Replay *replay = replay_new();
    g_autoptr(GString) version = sample_read("torque/qstat-version.txt");
    replay_answer(replay, "qstat --version", 0, "", version->str);
    replay_sample(replay, TORQUE_JOBS, 0, jobs);
    replay_sample(replay, "pbsnodes -a", 0, "torque/pbsnodes-a.txt");
    return replay;
}

/* Job 7 has bytes that are not UTF-8 among its variables. */
static void test_openpbs(gconstpointer sample)
{
    g_autoptr(Replay) replay = openpbs_new(sample);
    g_autoptr(Listing) listing = replay_list(replay, "pbs", (Query){.user = "alice", .nodes = TRUE});
    g_assert_cmpuint(listing->jobs->len, ==, 23);
    g_assert_cmpstr(listing->name, ==, "head");
    assert_job(listing, "37.head", "running|node[01-03]|5|");
    assert_job(listing, "7", "running|node01|1|");
    assert_job(listing, "12", "suspended|node02|1|");
    assert_job(listing, "2", "held||1|held by its owner");
    assert_job(listing, "38", "held||1|depends on afterok:13.head@head");
    assert_job(listing, "25", "pending||1|waits for its start time");
    g_assert_true(g_str_has_prefix(listed_job(listing, "24")->reason,
                                   "Can Never Run: Insufficient amount of resource: gpu_model"));
    g_assert_cmpint(listed_job(listing, "37")->started_at, ==, 1798219247);
    g_assert_cmpstr(listed_job(listing, "37")->output_path, ==, "/home/alice/multi.o37");
    assert_nodes(listing->nodes,
                 "node01 up 8/8;node02 up 5/8 gpu_model=a100,ngpus=2;node03 up 6/8 bigmem;node04 down 0/0;");
}

static void test_openpbs_arrays_and_endings(void)
{
    g_autoptr(Replay) replay = openpbs_new("openpbs/qstat-f-w-t-all.txt");
    replay_sample(replay, "qstat -x -f -w 0.head 9.head", 0, "openpbs/qstat-x-f-finished.txt");
    g_autoptr(Listing) listing =
        replay_list(replay, "pbs", (Query){.expected = WORDS("0.head", "12.head", "9.head")});
    g_assert_cmpstr(g_array_index(listing->jobs, JobInfo, 1).id, ==, "41[1].head");
    g_assert_cmpstr(listed_job(listing, "41[2]")->array, ==, "41[].head");
    assert_job(listing, "41[1]", "terminated|node01|1|");
    assert_job(listing, "41[4]", "pending||1|");
    assert_job(listing, "9", "aborted|node01|1|exit code 3");
    assert_job(listing, "10", "aborted|node01|1|signal TERM");
    assert_job(listing, "26", "aborted||1|deleted before it ran");
    assert_job(listing, "27", "aborted|node02|1|over its wall time limit");
    g_autoptr(GString) variables = sample_read("openpbs/env-array.txt");
    replay_variables(replay, variables->str);
    assert_job_of(replay, "pbs", "41[2]");
}

static void test_torque(void)
{
    g_autoptr(Replay) replay = torque_new("torque/qstat-x.xml");
    g_autoptr(Listing) listing = replay_list(replay, "pbs", (Query){.nodes = TRUE});
    g_assert_cmpuint(listing->jobs->len, ==, 12);
    assert_job(listing, "0.head", "running|node[03,02,01]|5|");
    assert_job(listing, "4", "aborted|node01|1|exit code 3");
    assert_job(listing, "8", "running|node01|1|");
    g_assert_cmpstr(listed_job(listing, "9")->reason, ==,
                    "Not Running: Not enough of the right type of nodes are available");
    g_assert_cmpint(listed_job(listing, "0")->started_at, ==, 1798220065);
    assert_nodes(listing->nodes, "node01 up 6/8;node02 up 2/8;node03 up 1/8 bigmem;node04 down 0/8;");

    replay_sample(replay, TORQUE_JOBS, 0, "torque/qstat-x-t.xml");
    g_autoptr(Listing) array = replay_list(replay, "pbs", (Query){0});
    g_assert_cmpuint(array->jobs->len, ==, 4);
    g_assert_cmpstr(listed_job(array, "2[3]")->array, ==, "2[].head.cluster.example");
    replay_sample(replay, TORQUE_JOBS, 0, "torque/empty-qstat-x.xml");
    g_autoptr(Listing) empty = replay_list(replay, "pbs", (Query){0});
    g_assert_cmpuint(empty->jobs->len, ==, 0);
}

/* The same negative status means different things to the two. */
static void test_limits(void)
{
    g_autoptr(Replay) torque = torque_new("torque/empty-qstat-x.xml");
    replay_answer(torque, TORQUE_JOBS, 0,
                  "<Data><Job><Job_Id>1.head</Job_Id><Job_Owner>alice@head</Job_Owner>"
                  "<job_state>C</job_state><exit_status>-11</exit_status></Job></Data>",
                  "");
    g_autoptr(Listing) over = replay_list(torque, "pbs", (Query){0});
    g_assert_cmpstr(listed_job(over, "1")->reason, ==, "over its wall time limit");
    g_autoptr(Replay) openpbs = openpbs_new("openpbs/qstat-f-w.txt");
    replay_answer(openpbs, OPENPBS_JOBS, 0,
                  "Job Id: 1.head\n    Job_Owner = alice@head\n    job_state = F\n    Exit_status = -11\n",
                  "");
    g_autoptr(Listing) other = replay_list(openpbs, "pbs", (Query){0});
    g_assert_cmpstr(listed_job(other, "1")->reason, ==, "ended by PBS with status -11");
}

static void test_held_array(void)
{
    g_autoptr(Replay) replay = openpbs_new("openpbs/run/qstat-mixed.txt");
    g_autoptr(Listing) listing = replay_list(replay, "pbs", (Query){0});
    assert_job(listing, "10[2]", "held||1|held by its owner");
    g_assert_cmpint(listed_job(listing, "4[2]")->state, ==, JOB_PENDING);
    replay_sample(replay, "qhold", 156, "openpbs/run/qhold-subjob.stderr");
    g_autoptr(GError) error = NULL;
    g_assert_false(scheduler_find("pbs")->act(&replay->io, "28[1].login", ACTION_HOLD, &error));
    g_assert_cmpstr(error->message, ==, "PBS can hold only a whole array: choose all of 28[]");
}

static void test_sought_job(void)
{
    g_autoptr(Replay) replay = openpbs_new("openpbs/run/qstat-mixed.txt");
    replay_sample(replay, "qstat -x -f -w 19", 0, "openpbs/run/qstat-x-finished.txt");
    for (const char *const *typed = WORDS("3", "3.login", "-B", "19@elsewhere", ""); *typed; typed++)
        listing_free(replay_list(replay, "pbs", (Query){.sought = *typed}));
    g_assert_null(strstr(replay->commands->str, "-x"));
    g_autoptr(Listing) listing = replay_list(replay, "pbs", (Query){.sought = "19.login"});
    g_assert_true(g_str_has_suffix(replay->commands->str, "qstat -x -f -w 19\n"));
    assert_job(listing, "19", "terminated|n[01-02]|4|");
    g_assert_null(listed_job(listing, "19")->spool_path);
}

static void test_torque_size(void)
{
    static const char *const cases[][2] = {{"<ncpus>2</ncpus>", "pending||2|"},
                                           {"<ncpus>2</ncpus><nodes>1</nodes>", "pending||2|"},
                                           {"<ncpus>1</ncpus><nodes>2:ppn=4</nodes>", "pending||8|"}};
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Replay) replay = torque_new("torque/empty-qstat-x.xml");
        g_autofree char *xml =
            g_strconcat("<Data><Job><Job_Id>1.head</Job_Id><Job_Owner>alice@head</Job_Owner>"
                        "<job_state>Q</job_state><Resource_List>",
                        cases[i][0], "</Resource_List></Job></Data>", NULL);
        replay_answer(replay, TORQUE_JOBS, 0, xml, "");
        g_autoptr(Listing) listing = replay_list(replay, "pbs", (Query){0});
        assert_job(listing, "1", cases[i][1]);
    }
}

static void test_public_samples(void)
{
    g_autoptr(Replay) replay = openpbs_new("openpbs/qstat-f-w.txt");
    if (!replay_public_sample(replay, OPENPBS_JOBS, "pbs/public/aiida-qstat-f.txt") ||
        !replay_public_sample(replay, "pbsnodes -a", "torque/public/qtop-pbsnodes-a.txt"))
        return;
    g_autoptr(Listing) listing = replay_list(replay, "pbs", (Query){.nodes = TRUE});
    assert_job(listing, "69301", "running|b[141-144]|64|");
    g_array_set_size(listing->nodes, 1);
    assert_nodes(listing->nodes, "lcg0835.gridpp.rl.ac.uk up 8/8 sl5;");
}

static void test_server_down(void)
{
    g_autoptr(Replay) openpbs = openpbs_new("openpbs/qstat-f-w.txt");
    replay_sample(openpbs, OPENPBS_JOBS, 255, "openpbs/server-down-qstat-f.stderr");
    replay_sample(openpbs, "pbsnodes -a", 1, "openpbs/server-down-pbsnodes.stderr");
    assert_list_fails(openpbs, "pbs", "cannot connect to server");
    g_autoptr(Replay) torque = torque_new("torque/qstat-x.xml");
    replay_sample(torque, TORQUE_JOBS, 111, "torque/server-down.stderr");
    assert_list_fails(torque, "pbs", "Connection refused");
}

static void test_presence(void)
{
    g_autoptr(Replay) replay = torque_new("torque/qstat-x.xml");
    g_assert_true(scheduler_find("PBS")->present(&replay->io));
    replay_answer(replay, "qstat --version", 1, "SGE 8.1.9\nusage: qstat [options]\n", "");
    g_assert_false(scheduler_find("pbs")->present(&replay->io));

    g_autoptr(Replay) wrappers = openpbs_new("openpbs/qstat-f-w.txt");
    replay_file(wrappers, "/bin/squeue");
    replay_file(wrappers, "/bin/bjobs");
    g_assert_false(scheduler_find("pbs")->present(&wrappers->io));
    g_assert_false(scheduler_find("lsf")->present(&wrappers->io));
    replay_file(wrappers, "/bin/qselect");
    g_assert_true(scheduler_find("pbs")->present(&wrappers->io));
}

static void test_allocation_and_actions(void)
{
    g_autoptr(Replay) replay = replay_new();
    g_autoptr(GString) file = sample_read("torque/nodefile.txt");
    g_string_assign(replay_file(replay, "/aux/0"), file->str);
    replay_variables(replay, "PBS_NODEFILE=/aux/0");
    g_autoptr(GArray) nodes = scheduler_find("pbs")->allocation(&replay->io, NULL);
    assert_nodes(nodes, "node03 unknown 0/1;node02 unknown 0/2;node01 unknown 0/2;");
    assert_acts(replay, "pbs", "3[2].head", ACTION_CANCEL, "qdel 3[2].head");
    replay_answer(replay, "qdel", 0, "", "");
    g_assert_false(scheduler_find("pbs")->act(&replay->io, "all", ACTION_CANCEL, NULL));
}

int main(int argc, char **argv)
{
    g_setenv("TZ", "UTC", TRUE);
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/pbs/openpbs", "openpbs/qstat-f-w.txt", test_openpbs);
    g_test_add_data_func("/pbs/openpbs-wrapped", "openpbs/qstat-f.txt", test_openpbs);
    g_test_add_func("/pbs/openpbs-arrays-and-endings", test_openpbs_arrays_and_endings);
    g_test_add_func("/pbs/torque", test_torque);
    g_test_add_func("/pbs/public-samples", test_public_samples);
    g_test_add_func("/pbs/server-down", test_server_down);
    g_test_add_func("/pbs/presence", test_presence);
    g_test_add_func("/pbs/allocation-and-actions", test_allocation_and_actions);
    g_test_add_func("/pbs/held-array", test_held_array);
    g_test_add_func("/pbs/sought-job", test_sought_job);
    g_test_add_func("/pbs/torque-size", test_torque_size);
    g_test_add_func("/pbs/limits", test_limits);
    return g_test_run();
}
