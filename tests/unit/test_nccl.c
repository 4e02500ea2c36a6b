/* Reports of NCCL's status service, written after its source, and the verdicts that they lead to. */
#include "backend/judge/judge.h"
#include "backend/model/model.h"
#include "backend/monitor/nccl_report.h"
#include "tests/unit/sketch.h"

enum {
    RANKS = 6,
    STILL_SECONDS = 10,
};

#define HEAD(size) "    0   1   2   3   " #size "   6   RUNNING  MISMATCH\n\nErrors\n======\n\n"
#define WARNINGS "Warnings\n========\n\n"
#define DIFFERENT(hash, operation)                                                                           \
    "#0-0 (" hash ") MISMATCH\n  Communicator ranks have different " operation " operation counts\n"
#define ON(pid, node) " -- GPU 0 managed by process " #pid " on node 10.0.0." #node "\n"

/* Ranks 0-2 are pids 100-102 on 10.0.0.1, and ranks 3-5 have the same pids on 10.0.0.2. All wait for GPUs. */
static Step *add_step(Model *model)
{
    JobInfo info = {.id = g_strdup("7"), .state = JOB_RUNNING};
    Step *step = job_add_step(universe_put_job(model_add_universe(model, "slurm", "lab"), &info), "0");
    Look look = {.stack = sketch_stack("main:10 cudaStreamSynchronize"),
                 .state = RANK_RUNNING,
                 .wait = WAIT_GPU,
                 .marks = MARK_THOROUGH};
    for (guint number = 0; number < RANKS; number++) {
        Host *host = model_host(model, number < 3 ? "n1" : "n2");
        host->contact = CONTACT_LIVE;
        interned_set(&host->addresses, number < 3 ? " 127.0.0.1 10.0.0.1 " : " 127.0.0.1 10.0.0.2 ");
        job_add_host(step->job, host);
        Rank *rank = step_add_rank(step, number, host);
        rank->pid = 100 + (gint32)number % 3;
        rank_set_look(rank, &look);
        for (guint time = 1; time <= STILL_SECONDS + 1; time++)
            life_record(&rank->life, &look, time);
    }
    look_clear(&look);
    step->nccl = g_new0(NcclStatus, 1);
    return step;
}

static void hear(Step *step, const char *report)
{
    g_autoptr(GError) error = NULL;
    NcclAnswer *answer = nccl_report_read(report, step, &error);
    if (answer)
        nccl_status_take(step->nccl, answer);
    else
        nccl_status_fail(step->nccl, error->message);
    nccl_status_make_groups(step->nccl, step->size);
}

static void expect(const Step *step, double hung_for, const char *wanted)
{
    g_autoptr(Verdict) verdict = judge_step(step, STILL_SECONDS + 1, &(JudgeLimits){3, hung_for});
    g_autofree char *suspects = rankset_format(verdict->suspects);
    g_autofree char *got = g_strjoin(" ", verdict_kind_name(verdict->kind), verdict->cause, suspects, NULL);
    g_assert_cmpstr(g_strchomp(got), ==, wanted);
}

/* clang-format off */
static const struct {
    const char *report;
    const char *verdict;
} cases[] = {
    {HEAD(6) WARNINGS, "slow stalled-collective"},
    {HEAD(1) WARNINGS, "unknown gpu-wait"},
    {HEAD(6), "unknown gpu-wait"},
    {HEAD(6) WARNINGS DIFFERENT("a", "collective") "  4 ranks have launched up to operation 6650\n"
     "  2 ranks have launched up to operation 6649\n  Rank 0" ON(101, 1) "  Rank 1" ON(101, 2),
     "slow gpu-behind 1,4"},
    /* The unnamed majority is behind. */
    {HEAD(6) WARNINGS DIFFERENT("a", "AllReduce") "  5 ranks have not launched any operations\n"
     "  Rank 0 has launched up to operation 1" ON(100, 1),
     "slow gpu-behind 1-5"},
    /* Rank 1 is behind on one communicator because it waits for rank 5 on another. */
    {HEAD(6) WARNINGS DIFFERENT("a", "AllReduce") "  Rank 0 has launched up to operation 9" ON(100, 1)
     "  Rank 1 has launched up to operation 8" ON(101, 1)
     DIFFERENT("b", "AllGather") "  Rank 0 has launched up to operation 4" ON(101, 1)
     "  Rank 1 has not launched any operations" ON(102, 2),
     "slow gpu-behind 5"},
    /* Nothing says which two these are. */
    {HEAD(6) WARNINGS DIFFERENT("a", "AllReduce") "  2 ranks have launched up to operation 9\n"
     "  Rank 1 has launched up to operation 8" ON(101, 1),
     "unknown gpu-wait"},
    {HEAD(6) WARNINGS DIFFERENT("a", "AllReduce") "  5 ranks have launched up to operation 9\n"
     "  Rank 1 has launched up to operation 8" ON(101, 1)
     DIFFERENT("a", "Broadcast") "  5 ranks have launched up to operation 2\n"
     "  Rank 1 has launched up to operation 3" ON(101, 1),
     "hung wrong-communicator 1"},
    /* Both nodes have this address and this pid. */
    {HEAD(6) WARNINGS DIFFERENT("a", "AllReduce") "  5 ranks have launched up to operation 9\n"
     "  Rank 1 has launched up to operation 8 -- GPU 0 managed by process 101 on node 127.0.0.1\n",
     "unknown gpu-wait"},
    {HEAD(6) "INCOMPLETE\n  Missing communicator data from 1 job process\n"
     "  Process 102 on node 10.0.0.1 managing GPU 2\n\n" WARNINGS,
     "slow network 2"},
    {HEAD(6) "#0-0 (a) ERROR\n  Asynchronous errors on 3 ranks\n  2 ranks reported Remote process error\n"
     "  Rank 0" ON(100, 1) "  Rank 1" ON(101, 1) "  Rank 3 reported System error" ON(100, 2) WARNINGS,
     "hung nccl-error 3"},
};
/* clang-format on */

static void test_text_reports(void)
{
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Model) model = model_new("alice", "login");
        Step *step = add_step(model);
        hear(step, cases[i].report);
        if (step->nccl->answer)
            expect(step, 30, "unknown watching");
        hear(step, cases[i].report);
        expect(step, 30, cases[i].verdict);
    }
}

static void test_ranks_that_have_finished_are_not_missing(void)
{
    static const char report[] = HEAD(6) "DEAD\n  Process 101 on node 10.0.0.1 managing GPU 1\n\n" WARNINGS;
    g_autoptr(Model) model = model_new("alice", "login");
    Step *step = add_step(model);
    hear(step, report);
    hear(step, report);
    for (guint number = 1; number < RANKS; number++) {
        rank_set_look(step_rank(step, number), &(Look){.state = RANK_TERMINATED});
        step_rank(step, number)->life = (Life){0};
        if (number == 1)
            expect(step, 30, "hung missing-rank 1");
    }
    expect(step, 1, "unknown gpu-wait");
}

static void test_damaged_reports_are_judged_or_refused(void)
{
    static const char json[] =
        "{\"communicators\":[{\"hash\":\"0xa\",\"size\":2,\"ranks\":[{\"host\":\"10.0.0.1\",\"pid\":100,"
        "\"status\":{\"init_state\":0,\"async_error\":0},\"collective_counts\":{\"Reduce\":3}}],"
        "\"missing_ranks\":[{\"host\":\"10.0.0.2\",\"pid\":101,\"status\":{\"unresponsive\":true}}]}]}";
    g_autoptr(Model) model = model_new("alice", "login");
    Step *step = add_step(model);
    g_autoptr(GRand) random = g_rand_new_with_seed(16);
    for (guint round = 0; round < 1500; round++) {
        g_autoptr(GString) report =
            g_string_new(round % 2 ? json : cases[round / 2 % G_N_ELEMENTS(cases)].report);
        const gssize place = g_rand_int_range(random, 0, (gint32)report->len - 20);
        g_string_erase(report, place, g_rand_int_range(random, 0, 20));
        g_string_insert_c(report, place, "9-\n\"{ "[round % 7 % 6]);
        hear(step, report->str);
        hear(step, report->str);
        g_autoptr(Verdict) verdict = judge_step(step, STILL_SECONDS + 1, &(JudgeLimits){3, 30});
        g_assert_true(verdict->settled && verdict->kind != VERDICT_PROGRESSING);
        g_assert_cmpuint(rankset_count(verdict->suspects), <=, RANKS);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/nccl/text-reports", test_text_reports);
    g_test_add_func("/nccl/ranks-that-have-finished-are-not-missing",
                    test_ranks_that_have_finished_are_not_missing);
    g_test_add_func("/nccl/damaged-reports-are-judged-or-refused",
                    test_damaged_reports_are_judged_or_refused);
    return g_test_run();
}
