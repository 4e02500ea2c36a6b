/* Why jobs ended and why they wait: the schedulers' records, and what is made of a job's output. */
#include "backend/judge/ended.h"
#include "backend/model/model.h"
#include "rmgr/base/signals.h"
#include "tests/unit/replay.h"
#include "tests/unit/samples.h"

/* `expected` is "KIND|RANKS|NODE|SIGNAL". */
static EndReport *explain(const JobInfo *job, const char *text, const char *expected)
{
    g_autoptr(GString) output = g_string_new(text);
    EndReport *report = ended_explain(job, output, NULL);
    g_autofree char *actual = g_strjoin("|", end_kind_name(report->end.kind),
                                        report->ranks ? report->ranks : "", report->node ? report->node : "",
                                        report->end.signal ? signal_name((int)report->end.signal) : "", NULL);
    g_assert_cmpstr(actual, ==, expected);
    return report;
}

static const JobInfo failed = {.state = JOB_ABORTED, .nodes = "n[01-02]", .end = {END_FAILED, 1}};

static void assert_summary(const JobInfo *job, const char *sample, const char *expected, const char *summary)
{
    g_autoptr(GString) output = sample ? sample_read(sample) : g_string_new(NULL);
    g_autoptr(EndReport) report = explain(job, output->str, expected);
    g_assert_cmpstr(report->summary, ==, summary);
}

static void test_slurm_history(void)
{
    g_autoptr(Replay) replay = replay_new();
    replay_answer(replay, "squeue", 0, "", "");
    replay_sample(replay, "sacct", 0, "slurm/sacct.txt");
    for (const char *const *typed = WORDS("--all", "0", "1,2", "name", ""); *typed; typed++)
        listing_free(replay_list(replay, "slurm", (Query){.user = "alice", .sought = *typed}));
    g_assert_null(strstr(replay->commands->str, "sacct"));

    g_autoptr(Listing) listing = replay_list(replay, "slurm", (Query){.user = "alice", .ended = TRUE});
    g_assert_cmpstr(listed_job(listing, "24")->name, ==, "a|b\nc");
    g_assert_cmpstr(listed_job(listing, "31")->array, ==, "25");
    assert_summary(listed_job(listing, "23"), NULL, "failed|||", "it failed after 0s, with exit code 3");
    assert_summary(listed_job(listing, "24"), NULL, "failed|||SEGV",
                   "it failed after 0s, with signal SEGV (a bad memory access, or a full stack)");
    assert_summary(listed_job(listing, "26"), "output/time-limit.txt", "out-of-time|||",
                   "it ran out of time after 1m02s");
    assert_summary(listed_job(listing, "27"), "output/node-failure.txt", "node-failed||n04|",
                   "it lost a node, n04, after 6s");
    assert_summary(listed_job(listing, "28"), "output/cancelled.txt", "cancelled|||",
                   "it was cancelled after 6s");
    g_assert_nonnull(strstr(listed_job(listing, "14")->reason, "could not be started"));

    replay_answer(replay, "sacct", 1, "", "Slurm accounting storage is disabled\n");
    g_autoptr(Listing) without = replay_list(replay, "slurm", (Query){.sought = "23"});
    g_assert_cmpuint(without->jobs->len, ==, 0);
}

static void test_pbs_history(void)
{
    g_autoptr(Replay) replay = replay_new();
    replay_sample(replay, "qstat --version", 0, "openpbs/qstat-version.txt");
    replay_answer(replay, "qstat -f -w -t", 0, "", "");
    replay_answer(replay, "qselect -H -u alice -tm.gt.20", 0, "9.head\n27.head\n", "");
    replay_sample(replay, "qstat -x -f -w 27.head 9.head", 0, "openpbs/qstat-x-f-finished.txt");
    g_autoptr(Listing) listing = replay_list(replay, "pbs", (Query){.user = "alice", .ended = TRUE});
    g_assert_cmpstr(listed_job(listing, "9")->error_path, ==, "/home/alice/fails.e9");
    g_assert_cmpuint(listed_job(listing, "9")->end.exit_code, ==, 3);
    end_report_free(explain(listed_job(listing, "11"), "", "failed|||KILL"));
    end_report_free(explain(listed_job(listing, "27"), "", "out-of-time|||"));
    assert_summary(listed_job(listing, "26"), NULL, "cancelled|||", "it was cancelled before it ran");
}

static void test_flux_history(void)
{
    g_autoptr(Replay) replay = replay_new();
    replay_sample(replay, "flux jobs", 0, "flux/run/jobs-mixed.json");
    replay_sample(replay, "flux jobs --json f2pshiFH", 0, "flux/jobs-one-id.json");
    g_autoptr(Listing) listing = replay_list(replay, "flux", (Query){.sought = "69491228672"});
    g_assert_nonnull(listed_job(listing, "f2pshiFH"));
    end_report_free(explain(listed_job(listing, "fAFPKGALw"), "", "failed|||SEGV"));
    end_report_free(explain(listed_job(listing, "fAFDjJofd"), "", "out-of-time|||"));
    assert_summary(
        listed_job(listing, "fAFUGsm1q"), NULL, "failed|||",
        "it failed before it ran: unsatisfiable request: need 9 exclusive node(s), only 3 eligible");
}

/* The record follows LSF's manual. */
static void test_lsf(void)
{
    const gint64 start = (g_get_real_time() / G_USEC_PER_SEC / 60 + 150) * 60;
    g_autoptr(GDateTime) date = g_date_time_new_from_unix_local(start);
    g_autofree char *records = g_date_time_format(
        date,
        "{\"RECORDS\": [{\"JOBID\": \"1\", \"STAT\": \"PEND\", \"ESTIMATED_START_TIME\": \"%b %d %H:%M\"},"
        "{\"JOBID\": \"2\", \"STAT\": \"EXIT\", \"EXIT_CODE\": \"130\", \"EXIT_REASON\": \"TERM_MEMLIMIT: "
        "job killed\"}]}");
    g_autoptr(Replay) replay = replay_new();
    replay_answer(replay, "bjobs", 0, records, "");
    g_autoptr(Listing) listing = replay_list(replay, "lsf", (Query){0});
    g_autofree char *forecast = waiting_forecast(listed_job(listing, "1"), start - 8040);
    g_assert_true(g_str_has_prefix(forecast, "the scheduler expects it to start in 2h14m, at "));
    end_report_free(explain(listed_job(listing, "2"), "", "out-of-memory|||"));
}

/* These follow the launchers' sources and manuals. Those that run here are in tests/cluster/test_ended.py. */
static void test_notices(void)
{
    static const char *const cases[][2] = {
        {"slurmstepd: error: Detected 1 oom_kill event in StepId=7.0. Some of the step tasks have been OOM "
         "Killed.\n"
         "srun: error: n02: task 3: Out Of Memory\n",
         "out-of-memory|3|n02|KILL"},
        {"terminate called after throwing an instance of 'std::bad_alloc'\n  what():  std::bad_alloc\n"
         "srun: error: n01: tasks 0-1: Aborted (core dumped)\n",
         "out-of-memory|0-1|n01|ABRT"},
        {"=   RANK 0 PID 7 RUNNING AT n01\n=   KILLED BY SIGNAL: 9 (Killed)\n"
         "=   RANK 5 PID 9 RUNNING AT n02\n=   KILLED BY SIGNAL: 8 (Floating point exception)\n",
         "failed|5|n02|FPE"},
        {"x1.hsn: rank 2 died from signal 15\r\nx2.hsn: rank 7 died from signal 11 and dumped core\r\n",
         "failed|7|x2.hsn|SEGV"},
        {"srun: Job step aborted: Waiting up to 32 seconds\nsrun: error: n01: tasks 0-1: Killed\n",
         "failed|||"},
        {"srun: error: n01: task 0: Exited with exit code 143\n", "failed|||"},
        {"slurmstepd: error: *** STEP 7.0 ON n01 CANCELLED AT 2026-01-01T00:00:00 DUE TO TIME LIMIT ***\n"
         "srun: error: n01: task 0: Exited with exit code 1\n",
         "out-of-time|||"}};
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++)
        end_report_free(explain(&failed, cases[i][0], cases[i][1]));
    /* Slurm's task 0 was Hydra's proxy, and the KILL was Hydra's own. */
    assert_summary(&failed, "output/hydra-exit.txt", "failed||n02|", "it failed: a rank on n02 failed first");
}

/* What these launchers print depends on a race between the rank that failed and those that miss it. */
static void test_captured_outputs(void)
{
    static const char *const cases[][3] = {
        {"ompi5-abort", "failed|3||", "ERROR: cannot open mesh.dat"},
        {"ompi5-victim", "failed|||", "ERROR: cannot open mesh.dat"},
        {"hydra-abort", "failed|3||", "ERROR: cannot open mesh.dat"},
        {"hydra-segv", "failed||n02|SEGV", "=   PID 572 RUNNING AT n02"},
        {"torchrun", "failed|||", "ValueError: bad batch"}}; /* it blames rank 0, though rank 1 raised */
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *name = g_strconcat("output/", cases[i][0], ".txt", NULL);
        g_autoptr(GString) output = sample_read(name);
        g_autoptr(EndReport) report = explain(&failed, output->str, cases[i][1]);
        g_assert_true(g_ptr_array_find_with_equal_func(report->lines, cases[i][2], g_str_equal, NULL));
    }
    end_report_free(explain(&failed, "[n02:00324] Signal: Segmentation fault (11)\n", "failed||n02|SEGV"));
    end_report_free(explain(
        &failed,
        "[rank5]: Traceback (most recent call last):\n[rank5]:   File \"a.py\", line 1, in f\n[rank5]: "
        "KeyError: 1\n"
        "RuntimeError: Connection closed by peer\nsrun: error: n01: task 0: Exited with exit code 1\n",
        "failed|5||"));
}

static void assert_lines(const char *output, const char *const *expected)
{
    g_autoptr(GString) text = g_string_new(output);
    g_autoptr(EndReport) report = ended_explain(&failed, text, NULL);
    g_ptr_array_add(report->lines, NULL);
    g_assert_cmpstrv(report->lines->pdata, expected);
}

static void test_lines(void)
{
    assert_lines(
        "L2 error: 1e-5\nERROR = 0.3\nerror: 2.5e-3\ncp: in: No such file or directory\nERROR: no input\n",
        WORDS("cp: in: No such file or directory"));
    assert_lines("a\nb\n\nc\nd\n", WORDS("b", "c", "d"));
    assert_lines("1: Traceback (most recent call last):\n0: noise\n1:   File \"a.py\", line 2, in f\n1:     "
                 "f()\n1:     ^^^\n"
                 "1: KeyError: 3\nTraceback (most recent call last):\n  File \"a.py\", line 9, in g\n"
                 "RuntimeError: Connection closed by peer\n",
                 WORDS("1: Traceback (most recent call last):", "1:   File \"a.py\", line 2, in f",
                       "1:     f()", "1: KeyError: 3"));
    g_autoptr(GString) lengthy = g_string_new("ERROR: early\n");
    for (guint i = 0; i < 1000; i++)
        g_string_append(lengthy, "step\n");
    assert_lines(g_string_append(lengthy, "FATAL: late\n")->str, WORDS("ERROR: early", "FATAL: late"));
}

static void test_any_mixture_is_safe(void)
{
    const char *const pieces[] = {"Traceback (most recent call last):",
                                  "\n",
                                  "\n",
                                  "\r",
                                  "  ",
                                  "\xff",
                                  "KeyError: ",
                                  "ERROR",
                                  "srun: error: n1: task 4: ",
                                  "Killed",
                                  "Exited with exit code 999999999",
                                  "1: ",
                                  "=   PID 1 RUNNING AT n2",
                                  "Node failure on ",
                                  "n1: rank 1 died from signal 99"};
    for (guint round = 0; round < 150; round++) {
        g_autoptr(GString) output = g_string_new(NULL);
        for (int i = g_test_rand_int_range(0, 40); i > 0; i--)
            g_string_append_len(
                g_string_append(output, pieces[g_test_rand_int_range(0, G_N_ELEMENTS(pieces))]), "",
                i % 9 == 0);
        g_autoptr(EndReport) report = ended_explain(&failed, output, NULL);
        for (guint i = 0; i < report->lines->len; i++)
            g_assert_true(g_utf8_validate(report->lines->pdata[i], -1, NULL) &&
                          !strpbrk(report->lines->pdata[i], "\r\n"));
    }
}

static void test_abort_told_late(void)
{
    g_autoptr(GString) output = sample_read("output/srun-abort-told-late.txt");
    g_autoptr(EndReport) report = explain(&failed, output->str, "failed|3|n02|");
    g_assert_true(g_str_has_suffix(report->summary, "by calling MPI_Abort with code 7"));
    g_assert_true(g_ptr_array_find_with_equal_func(report->lines, "bad mesh: negative volume in cell 77",
                                                   g_str_equal, NULL));
}

static void test_end_after_start_up(void)
{
    g_autofree char *ended =
        event_describe(&(Event){.kind = EVENT_RANK, .ranks = "1", .from = "init", .to = "aborted"});
    g_assert_cmpstr(ended, ==, "rank 1 aborted (last seen starting up)");
    g_autofree char *began =
        event_describe(&(Event){.kind = EVENT_RANK, .ranks = "1", .from = "init", .to = "running"});
    g_assert_cmpstr(began, ==, "rank 1 init -> running");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/ended/slurm-history", test_slurm_history);
    g_test_add_func("/ended/pbs-history", test_pbs_history);
    g_test_add_func("/ended/flux-history", test_flux_history);
    g_test_add_func("/ended/lsf", test_lsf);
    g_test_add_func("/ended/notices", test_notices);
    g_test_add_func("/ended/captured-outputs", test_captured_outputs);
    g_test_add_func("/ended/lines", test_lines);
    g_test_add_func("/ended/any-mixture-is-safe", test_any_mixture_is_safe);
    g_test_add_func("/ended/after-start-up", test_end_after_start_up);
    g_test_add_func("/ended/abort-told-late", test_abort_told_late);
    return g_test_run();
}
