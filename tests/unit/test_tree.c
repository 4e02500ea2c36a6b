/* Classes and the merged tree, also after a trip through a snapshot. */
#include "backend/judge/hang_report.h"
#include "backend/judge/tree.h"
#include "backend/snapshot/snapshot.h"
#include "tests/unit/sketch.h"

static const char EXPECTED[] = "[5] 1 rank\n"
                               "  ... (cut: outer frames are missing)\n"
                               "  deep?[1m  heat.c:7\n"
                               "[0-4] 5 ranks\n"
                               "  main  heat.c:90\n"
                               "  [3] 1 rank\n"
                               "    await_halo  heat.c:88\n"
                               "    sem_wait  libc.so.6\n"
                               "  [0-2,4] 4 ranks\n"
                               "    residual  heat.c:61\n"
                               "    MPI_Allreduce  libmpi.so.40\n"
                               "[6] 1 rank with no stack: a debugger is attached\n"
                               "[7] 1 rank with no stack: not seen; n02 is unreachable: timed out\n";

static Model *hung_model(Step **step)
{
    static const char *const stacks[] = {
        "_start main:90 residual:61 MPI_Allreduce poll",
        "_start main:90 residual:61 MPI_Allreduce sched_yield",
        "_start main:90 residual:61 MPI_Allreduce",
        "_start main:90 await_halo:88 sem_wait",
        "_start main:90 residual:61 MPI_Allreduce MPI_Wait a",
        "... deep\033[1m:7",
    };
    Model *model = model_new("alice", "login");
    Job *job = universe_put_job(model_add_universe(model, "slurm", "lab"), &(JobInfo){.id = g_strdup("12")});
    Host *live = model_host(model, "n01");
    Host *lost = model_host(model, "n02");
    live->contact = CONTACT_LIVE;
    lost->contact = CONTACT_LOST;
    lost->reason = g_strdup("timed out");
    job_add_host(job, live);
    job_add_host(job, lost);
    *step = job_add_step(job, "0");
    (*step)->size = 8;
    for (guint number = 0; number <= G_N_ELEMENTS(stacks); number++) {
        Look look = {.state = RANK_RUNNING};
        if (number < G_N_ELEMENTS(stacks))
            look.stack = sketch_stack(stacks[number]);
        else
            interned_set(&look.obstacle, "a debugger is attached");
        rank_set_look(step_add_rank(*step, number, live), &look);
        look_clear(&look);
    }
    return model;
}

static void assert_tree(const Step *step)
{
    g_autoptr(GPtrArray) classes = classes_of(step, NULL);
    g_autoptr(Branch) tree = tree_build(classes, FALSE);
    g_autoptr(GString) text = g_string_new(NULL);
    tree_format(tree, text);
    g_assert_cmpuint(missing_format(step, NULL, text), ==, 2);
    g_assert_cmpstr(text->str, ==, EXPECTED);
}

static void merges_with_odd_branches_first(void)
{
    Step *step = NULL;
    g_autoptr(Model) model = hung_model(&step);
    assert_tree(step);
}

static void opens_the_folds(void)
{
    Step *step = NULL;
    g_autoptr(Model) model = hung_model(&step);
    g_autoptr(RankSet) some = rankset_parse("0-2", NULL);
    g_autoptr(GPtrArray) classes = classes_of(step, &(ClassOptions){.ranks = some, .full = TRUE});
    g_assert_cmpuint(classes->len, ==, 3);
    g_autoptr(Branch) tree = tree_build(classes, TRUE);
    g_autoptr(GString) text = g_string_new(NULL);
    tree_format(tree, text);
    g_assert_true(g_pattern_match_simple(
        "[0-2] 3 ranks\n  _start*MPI_Allreduce*[0] 1 rank\n    poll*[1] 1 rank\n    sched_yield*",
        text->str));
}

static void survives_a_snapshot(void)
{
    Step *step = NULL;
    g_autoptr(Model) model = hung_model(&step);
    g_autoptr(GString) file = snapshot_format(model, step->job, NULL);
    g_autoptr(Model) opened = snapshot_parse(file->str, file->len, "file", NULL);
    assert_tree(universe_find_job(opened->universes->pdata[0], "12")->steps->pdata[0]);
    g_autoptr(GString) again =
        snapshot_format(opened, universe_find_job(opened->universes->pdata[0], "12"), NULL);
    g_assert_cmpstr(again->str, ==, file->str);
}

static void a_snapshot_cut_anywhere_is_refused(void)
{
    Step *step = NULL;
    g_autoptr(Model) model = hung_model(&step);
    g_autoptr(GString) file = snapshot_format(model, step->job, NULL);
    for (gsize length = 0; length + 1 < file->len; length++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(snapshot_parse(file->str, length, "file", &error));
        g_assert_nonnull(strstr(error->message, length < strlen("{\"type\":\"" SNAPSHOT_FORMAT)
                                                    ? "not a ranktop snapshot"
                                                    : "cut short"));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/tree/odd-branches-first", merges_with_odd_branches_first);
    g_test_add_func("/tree/opens-the-folds", opens_the_folds);
    g_test_add_func("/tree/survives-a-snapshot", survives_a_snapshot);
    g_test_add_func("/tree/cut-snapshot", a_snapshot_cut_anywhere_is_refused);
    return g_test_run();
}
