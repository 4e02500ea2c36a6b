/* The verdict from counts of collectives, where no GPU is at hand to make them. */
#include "backend/judge/progress.h"
#include "backend/snapshot/snapshot.h"
#include "tests/unit/world.h"

static ProcessGroup *count(World *world, guint rank, const char *name, const char *members, gint64 begun)
{
    Look *look = look_at(world, rank);
    look->groups = look->groups ? look->groups : group_state_new();
    return group_state_add(look->groups, name, rankset_parse(members, NULL), TRUE, begun);
}

/* Every rank waits for its GPU, and has begun 138 collectives. */
static World *training(void)
{
    World *world = world_new(4, NULL);
    for (guint rank = 0; rank < 4; rank++) {
        stick(world, rank, WAIT_GPU);
        count(world, rank, DEFAULT_GROUP, "0-3", 138);
    }
    return world;
}

static void fall_behind(World *world, guint rank, WaitKind wait)
{
    place(world, rank, "__getitem__", 12, NULL, wait);
    count(world, rank, DEFAULT_GROUP, "0-3", 137);
}

static void test_rank_behind(void)
{
    static const WaitKind waits[] = {WAIT_FUTEX, WAIT_POLL, WAIT_NONE};
    for (guint i = 0; i < G_N_ELEMENTS(waits); i++) {
        g_autoptr(World) world = training();
        fall_behind(world, 1, waits[i]);
        assert_verdict(watch(world, 4), "hung stuck-rank 1");
        g_assert_cmpstr(world->verdict->summary, ==,
                        "rank 1 has begun 137 collectives on the default group, and the others 138; it is in "
                        "__getitem__, heat.c:12");
        g_assert_cmpstr(world->verdict->basis, ==, "observed");
    }
}

static void test_rank_behind_on_its_gpu(void)
{
    g_autoptr(World) world = training();
    fall_behind(world, 2, WAIT_GPU);
    assert_verdict(watch(world, 4), "slow gpu-behind 2");
    assert_verdict(watch(world, 30), "hung gpu-behind 2");
    g_assert_cmpstr(world->verdict->basis, ==, "inferred");
}

static void test_equal_counts(void)
{
    g_autoptr(World) world = training();
    assert_verdict(watch(world, 4), "slow stalled-collective");
    assert_verdict(watch(world, 25), "slow stalled-collective");
    assert_verdict(watch(world, 2), "hung stalled-collective");
    g_assert_cmpstr(world->verdict->basis, ==, "inferred");
    stick(world, 3, WAIT_GPU);
    assert_verdict(watch(world, 1), "unknown gpu-wait");
}

static void enter(World *world, guint rank, const char *function, gint64 begun)
{
    call(world, rank, function);
    count(world, rank, DEFAULT_GROUP, "0-3", begun)->on_device = FALSE;
}

static void test_without_gpus(void)
{
    g_autoptr(World) world = world_new(4, NULL);
    for (guint rank = 0; rank < 4; rank++)
        enter(world, rank, "gloo::allreduce", 138);
    assert_verdict(watch(world, 4), "hung stalled-collective");
    enter(world, 2, "gloo::recv", 137);
    assert_verdict(watch(world, 1), "hung absent-from-collective 2");
    g_assert_cmpstr(world->verdict->basis, ==, "inferred");
}

static void test_blame_crosses_groups(void)
{
    g_autoptr(World) world = training();
    fall_behind(world, 2, WAIT_GPU);
    fall_behind(world, 3, WAIT_FUTEX);
    count(world, 2, "1", "2-3", 6);
    count(world, 3, "1", "2-3", 5);
    assert_verdict(watch(world, 4), "hung stuck-rank 3");
    g_assert_true(g_str_has_prefix(world->verdict->summary,
                                   "rank 3 has begun 5 collectives on group 1, and the other has begun 6"));
    g_assert_true(
        has_evidence(world, "ranks 2-3 have begun 137 collectives on the default group, and the others 138"));
}

static void test_cycle_of_groups(void)
{
    g_autoptr(World) world = training();
    fall_behind(world, 2, WAIT_GPU);
    count(world, 2, "1", "2-3", 6);
    count(world, 3, "1", "2-3", 5);
    assert_verdict(watch(world, 4), "hung wrong-communicator 2-3");
}

static void test_other_numbers_accuse_nobody(void)
{
    g_autoptr(World) world = training();
    fall_behind(world, 1, WAIT_GPU);
    for (guint rank = 0; rank < 4; rank++)
        look_at(world, rank)->groups->rank = (gint32)(3 - rank);
    assert_verdict(watch(world, 4), "unknown gpu-wait");
}

static void test_collectives_that_differ(void)
{
    static const struct {
        const char *usual;
        Collective odd;
        const char *expected;
    } rows[] = {
        {"all_reduce", {137, "broadcast", "Float", "[4]", 4}, "hung mismatched-collectives 1"},
        {"all_reduce", {137, "all_reduce", "Float", "[8]", 8}, "hung mismatched-sizes 1"},
        {"all_reduce", {137, "all_reduce", "Half", "[4]", 4}, "hung mismatched-sizes 1"},
        {"all_reduce", {137, "all_reduce", "Float", "[2,2]", 4}, "slow stalled-collective"},
        {"all_to_all", {137, "all_to_all", "Float", "[8]", 8}, "slow stalled-collective"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(World) world = training();
        const Collective usual = {137, (char *)rows[i].usual, "Float", "[4]", 4};
        for (guint rank = 0; rank < 4; rank++)
            process_group_note(group_state_at(look_at(world, rank)->groups, 0),
                               rank == 1 ? &rows[i].odd : &usual);
        assert_verdict(watch(world, 4), rows[i].expected);
    }
}

static void test_growing_counts_are_progress(void)
{
    static const gint64 counts[] = {5, 5, 5, 6, 6};
    ProcessHistory *history = process_history_new();
    for (guint i = 0; i < G_N_ELEMENTS(counts); i++) {
        g_autoptr(Observation) process = observation_new();
        g_ptr_array_add(process->threads, observation_new());
        observation_set_number(process, FACT_TIME, (gint64)(i + 1) * G_USEC_PER_SEC);
        Look look = {.groups = group_state_new()};
        group_state_add(look.groups, DEFAULT_GROUP, rankset_new(), TRUE, counts[i]);
        process_history_compare(history, process, &look);
        g_assert_cmpuint(look.moved, ==, i == 3 ? 1 << SIGN_TRAFFIC : 0);
        look_clear(&look);
    }
    process_history_free(history);
}

static void test_snapshot(void)
{
    g_autoptr(World) world = training();
    process_group_note(count(world, 2, "1", "0,2", 6),
                       &(Collective){6, "all_reduce", "Float", "[4]", 4, TRUE});
    g_autoptr(GString) text = snapshot_format(world->model, world->step->job, NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(Model) model = snapshot_parse(text->str, text->len, "it", &error);
    g_assert_no_error(error);
    const Job *job = ((Universe *)model->universes->pdata[0])->jobs->pdata[0];
    for (guint rank = 0; rank < 4; rank++)
        g_assert_true(group_state_equal(step_rank(job->steps->pdata[0], rank)->look.groups,
                                        look_at(world, rank)->groups));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/groups/rank-behind", test_rank_behind);
    g_test_add_func("/groups/rank-behind-on-its-gpu", test_rank_behind_on_its_gpu);
    g_test_add_func("/groups/equal-counts", test_equal_counts);
    g_test_add_func("/groups/blame-crosses-groups", test_blame_crosses_groups);
    g_test_add_func("/groups/without-gpus", test_without_gpus);
    g_test_add_func("/groups/cycle", test_cycle_of_groups);
    g_test_add_func("/groups/other-numbers", test_other_numbers_accuse_nobody);
    g_test_add_func("/groups/collectives-that-differ", test_collectives_that_differ);
    g_test_add_func("/groups/growing-counts", test_growing_counts_are_progress);
    g_test_add_func("/groups/snapshot", test_snapshot);
    return g_test_run();
}
