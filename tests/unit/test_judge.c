#include "tests/unit/world.h"

static void lose_node_of(World *world, guint number)
{
    rank_at(world, number)->host->contact = CONTACT_LOST;
    for (guint i = number & ~1U; i <= (number | 1); i++)
        rank_set_look(rank_at(world, i), &(Look){.state = RANK_UNKNOWN});
}

static void test_stuck_rank(void)
{
    g_autoptr(World) world = world_new(64, "MPI_Allreduce");
    stick(world, 5, WAIT_FUTEX);
    assert_verdict(watch(world, 3), "unknown watching");
    assert_verdict(watch(world, 0.25), "hung stuck-rank 5");
    g_assert_cmpstr(world->verdict->summary, ==,
                    "rank 5 on n03 is stuck in await_halo, heat.c:88; the other 63 wait in MPI_Allreduce");
    g_assert_true(
        has_evidence(world, "ranks 0-4,6-63: waiting in MPI_Allreduce, called from solve, heat.c:61"));
    g_assert_cmpfloat(watch(world, 39)->held_for, ==, 42);
}

static void test_majority_can_be_guilty(void)
{
    g_autoptr(World) world = world_new(4, "MPI_Barrier");
    stick(world, 1, WAIT_FUTEX);
    stick(world, 2, WAIT_SLEEP);
    stick(world, 3, WAIT_SOCKET);
    assert_verdict(watch(world, 4), "hung stuck-rank 1-3");
}

static void test_any_sign_prevents_hung(void)
{
    for (guint sign = 0; 1U << sign & SIGNS_OF_PROGRESS; sign++) {
        g_autoptr(World) world = world_new(4, "MPI_Barrier");
        stick(world, 1, WAIT_SLEEP);
        look_at(world, 1)->moved = 1U << sign;
        assert_verdict(watch(world, 4),
                       sign == SIGN_TRAFFIC ? "progressing transferring" : "slow straggler 1");
    }
}

static void test_progress_settles_early(void)
{
    g_autoptr(World) world = world_new(4, "MPI_Recv");
    for (guint number = 1; number < 4; number++)
        look_at(world, number)->moved = 1 << SIGN_STACK;
    assert_verdict(watch(world, 0.25), "unknown watching");
    assert_verdict(watch(world, 0.25), "progressing moving");
    assert_verdict(watch(world, 10), "progressing moving");
}

static void test_last_moves_into_a_hang(void)
{
    g_autoptr(World) world = world_new(4, "MPI_Barrier");
    stick(world, 1, WAIT_FUTEX);
    look_at(world, 2)->moved = 1 << SIGN_STACK;
    watch(world, 0.75);
    look_at(world, 2)->moved = 0;
    assert_verdict(watch(world, 2.75), "unknown watching");
    assert_verdict(watch(world, 0.25), "hung stuck-rank 1");
}

static void test_pauses_do_not_flap(void)
{
    g_autoptr(World) world = world_new(1, "MPI_Barrier");
    stick(world, 0, WAIT_SOCKET);
    assert_verdict(watch(world, 5), "hung stuck-rank 0");
    for (guint round = 0; round < 3; round++) {
        look_at(world, 0)->moved = 1 << SIGN_STACK;
        watch(world, 0.25);
        look_at(world, 0)->moved = 0;
        for (guint i = 0; i < 20; i++)
            g_assert_cmpint(watch(world, 0.25)->kind, ==, VERDICT_PROGRESSING);
    }
    assert_verdict(watch(world, 6), "hung stuck-rank 0");
}

static void test_rare_looks(void)
{
    g_autoptr(World) world = world_new(2, "MPI_Recv");
    assert_verdict(watch_every(world, 20, 40), "unknown watching");
    assert_verdict(watch_every(world, 20, 20), "hung deadlock");
    g_assert_nonnull(strstr(world->verdict->summary, "both ranks wait for messages in MPI_Recv"));
    call(world, 0, "MPI_Send");
    watch_every(world, 20, 20);
    g_assert_nonnull(strstr(world->verdict->summary, "both ranks wait for messages, rank "));
    world->now += 600;
    assert_verdict(watch(world, 0), "unknown watching");
}

static void test_only_thorough_looks_count(void)
{
    g_autoptr(World) world = world_new(4, "MPI_Barrier");
    look_at(world, 2)->marks = 0;
    assert_verdict(watch(world, 4), "unknown watching");
    assert_verdict(watch(world, 4), "unknown starved 2");
    rank_set_look(rank_at(world, 2), &(Look){.state = RANK_RUNNING});
    assert_verdict(watch(world, 1), "unknown no-stacks");
}

static void test_calls(void)
{
    static const struct {
        const char *calls[4];
        const char *expected;
    } rows[] = {
        {{"Barrier", "Bcast", "Barrier", "Barrier"}, "hung mismatched-collectives 1"},
        {{"Barrier", "Bcast", "Barrier", "Bcast"}, "hung mismatched-collectives"},
        {{"Barrier", "Barrier", "Barrier", "Barrier"}, "hung all-waiting"},
        {{"Recv", "Finalize", "Barrier", "Barrier"}, "hung early-finalize 1"},
        {{"Finalize", "Reduce", "Finalize", "Finalize"}, "hung mismatched-collectives 1"},
        {{"Finalize", "Recv", "Finalize", "Finalize"}, "hung unmatched-message 1"},
        {{"Send", "Send", "Barrier", "Barrier"}, "hung unmatched-message 0-1"},
        {{"Send", "Send", "Send", "Barrier"}, "hung deadlock"},
        {{"Recv", "Barrier", "Recv", "Waitall"}, "hung mismatched-collectives 1"},
        {{"Send", "Recv", "Recv", "Waitall"}, "hung deadlock"},
        {{"Init", "Init", "Init", "Init"}, "hung stuck-startup"},
        {{"Init", "Barrier", "Barrier", "Barrier"}, "hung stuck-startup 0"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(World) world = world_new(4, "MPI_Barrier");
        for (guint number = 0; number < 4; number++) {
            g_autofree char *name = g_strconcat("MPI_", rows[i].calls[number], NULL);
            call(world, number, name);
        }
        assert_verdict(watch(world, 4), rows[i].expected);
    }
}

static void test_same_collective_elsewhere(void)
{
    g_autoptr(World) world = world_new(4, "MPI_Allreduce");
    place(world, 3, "on_error", 12, "MPI_Allreduce", WAIT_NONE);
    assert_verdict(watch(world, 4), "hung mismatched-collectives 3");
}

/* Adds a step with one rank, which has moved at each look until now. */
static void add_moving_step(World *world, const char *launcher)
{
    Step *step = job_add_step(world->step->job, "1");
    step->launcher = g_strdup(launcher);
    Rank *rank = step_add_rank(step, 0, rank_at(world, 0)->host);
    rank_set_look(rank, &(Look){.moved = 1 << SIGN_STACK, .state = RANK_RUNNING});
    for (int ago = 4; ago >= 0; ago--)
        life_record(&rank->life, &rank->look, world->now - ago);
}

static void test_a_rank_that_gave_way_to_its_workers(void)
{
    const char *const rows[][2] = {{"torch", "slow waiting-for-step"}, {"srun", "hung missing-rank 2"}};
    for (guint i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(World) world = world_new(2, "MPI_Barrier");
        world->step->size = 3;
        watch(world, 8);
        add_moving_step(world, rows[i][0]);
        assert_verdict(watch(world, 0), rows[i][1]);
    }
}

static void test_one_odd_rank(void)
{
    static const struct {
        const char *others_in;
        WaitKind wait;
        guint16 marks;
        const char *expected;
    } rows[] = {
        {"MPI_Barrier", WAIT_FUTEX, MARK_CRASHED, "hung crashed 1"},
        {"MPI_Barrier", WAIT_OTHER, MARK_FROZEN, "hung stopped 1"},
        {"MPI_Barrier", WAIT_DISK, MARK_DUMPING_CORE, "slow dumping-core 1"},
        {"MPI_Barrier", WAIT_DISK, 0, "hung blocked-io 1"},
        {"MPI_Barrier", WAIT_CHILD, 0, "hung stuck-child 1"},
        {"MPI_Barrier", WAIT_SLEEP, MARK_LONG_SLEEP, "slow sleeping 1"},
        {"MPI_Barrier", WAIT_TERMINAL, 0, "slow input 1"},
        {"MPI_Barrier", WAIT_GPU, 0, "unknown gpu-wait"},
        {"MPI_Barrier", WAIT_SLEEP, MARK_FAINT, "unknown faint-signs 1"},
        {"MPI_Barrier", WAIT_FUTEX, MARK_TICKING, "hung stuck-rank 1"},
        {"MPI_Barrier", WAIT_FUTEX, MARK_TICKING | MARK_OPEN_WAIT, "unknown faint-signs 1"},
        {"MPI_Barrier", WAIT_FUTEX, MARK_ORPHAN, "hung orphans 1"},
        {"MPI_Recv", WAIT_SLEEP, MARK_POLLING, "hung deadlock"},
        {"MPI_Recv", WAIT_THREAD, MARK_DELEGATED, "hung deadlock"},
        {"MPI_Init", WAIT_FUTEX, 0, "hung stuck-startup 1"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(World) world = world_new(4, rows[i].others_in);
        stick(world, 1, rows[i].wait);
        look_at(world, 1)->marks |= rows[i].marks;
        assert_verdict(watch(world, 4), rows[i].expected);
    }
}

static void test_without_mpi(void)
{
    static const struct {
        WaitKind waits[3];
        const char *expected;
    } rows[] = {
        {{WAIT_SOCKET, WAIT_FUTEX, WAIT_POLL}, "hung stuck-rank 1"},
        {{WAIT_SOCKET, WAIT_SLEEP, WAIT_SOCKET}, "hung stuck-rank 1"},
        {{WAIT_SLEEP, WAIT_SIGNAL, WAIT_NONE}, "hung stuck-rank 1"},
        {{WAIT_SLEEP, WAIT_SLEEP, WAIT_SLEEP}, "hung polling"},
        {{WAIT_SOCKET, WAIT_SOCKET, WAIT_SOCKET}, "hung all-waiting"},
        {{WAIT_DISK, WAIT_DISK, WAIT_DISK}, "hung blocked-io"},
        {{WAIT_GPU, WAIT_GPU, WAIT_GPU}, "unknown gpu-wait"},
        {{WAIT_GPU, WAIT_SLEEP, WAIT_GPU}, "hung stuck-rank 1"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(World) world = world_new(3, "MPI_Barrier");
        for (guint number = 0; number < 3; number++)
            stick(world, number, rows[i].waits[number]);
        assert_verdict(watch(world, 4), rows[i].expected);
    }
}

static void test_lock_holders(void)
{
    g_autoptr(World) world = world_new(4, "MPI_Recv");
    stick(world, 1, WAIT_FILE_LOCK);
    look_at(world, 1)->holder_pid = rank_at(world, 0)->pid;
    look_at(world, 1)->moved = 1 << SIGN_HOLDER;
    assert_verdict(watch(world, 4), "hung file-lock 0-1");
    g_assert_true(has_evidence(world, "rank 1 waits for pid 100, which is rank 0"));
    stick(world, 0, WAIT_FUTEX);
    assert_verdict(watch(world, 1), "hung file-lock 0");

    look_at(world, 1)->holder_pid = rank_at(world, 2)->pid; /* of a rank, but on another node */
    assert_verdict(watch(world, 1), "slow straggler 1");
}

static void test_ended_ranks(void)
{
    g_autoptr(World) world = world_new(4, "MPI_Allreduce");
    watch(world, 10);
    rank_set_look(rank_at(world, 2), &(Look){.state = RANK_TERMINATED});
    assert_verdict(watch(world, 1), "progressing moving");
    assert_verdict(watch(world, 3), "hung missing-rank 2");
    for (guint number = 0; number < 2; number++)
        rank_set_look(rank_at(world, number), &(Look){.state = RANK_TERMINATED});
    stick(world, 3, WAIT_FUTEX);
    assert_verdict(watch(world, 4), "hung stuck-rank 3");
    rank_set_look(rank_at(world, 3), &(Look){.state = RANK_ABORTED});
    assert_verdict(watch(world, 1), "unknown ended");
}

/* One node tells of its ranks' end before the other tells that its halted rank has gone on. */
static void test_end_outweighs_an_older_look(void)
{
    static const struct {
        guint16 mark;
        const char *expected;
    } rows[] = {{MARK_FROZEN, "hung stopped 1"}, {MARK_CRASHED, "hung crashed 1"}};
    for (guint i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(World) world = world_new(4, "MPI_Allreduce");
        look_at(world, 1)->marks |= rows[i].mark;
        assert_verdict(watch(world, 10), rows[i].expected);
        for (guint number = 2; number < 4; number++)
            rank_set_look(rank_at(world, number), &(Look){.state = RANK_TERMINATED});
        assert_verdict(watch(world, 0), "progressing moving");
        assert_verdict(watch(world, 4), rows[i].expected);
    }
}

static void test_never_seen_ranks(void)
{
    g_autoptr(World) world = world_new(4, "MPI_Allreduce");
    world->step->size = 6;
    assert_verdict(watch(world, 4), "hung missing-rank 4-5");
    Host *late = model_host(world->model, "n03");
    late->contact = CONTACT_CONNECTING;
    job_add_host(world->step->job, late);
    assert_verdict(watch(world, 1), "unknown silent-node 4-5");
    g_assert_true(has_evidence(world, "no answer from n03"));
}

static void test_silent_node(void)
{
    g_autoptr(World) world = world_new(6, "MPI_Allreduce");
    lose_node_of(world, 2);
    assert_verdict(watch(world, 4), "unknown silent-node 2-3");
    look_at(world, 0)->marks |= MARK_UNANSWERED;
    assert_verdict(watch(world, 1), "hung silent-node 2-3");
    call(world, 0, "MPI_Allreduce");
    universe_node(world->step->job->universe, rank_at(world, 2)->host)->info.state = NODE_DOWN;
    assert_verdict(watch(world, 1), "hung silent-node 2-3");
    stick(world, 5, WAIT_FUTEX);
    assert_verdict(watch(world, 1), "hung stuck-rank 5");
}

static void test_launch_faults(void)
{
    g_autoptr(World) world = world_new(2, "MPI_Init");
    g_ptr_array_add(world->step->disagreements, g_strdup("MASTER_ADDR is a on n01 but b on n02"));
    assert_verdict(watch(world, 4), "hung stuck-startup");
    g_assert_true(has_evidence(world, "MASTER_ADDR is a on n01 but b on n02"));
    rank_set_look(add_rank(world, 1, 2), look_at(world, 1));
    assert_verdict(watch(world, 4), "hung stuck-startup 1");
    g_assert_true(has_evidence(world, "rank 1 exists twice: pid 101 on n01 and pid 101 on n02"));
    world->step->launcher_gone = TRUE;
    assert_verdict(watch(world, 1), "hung orphans 0-1");
    g_assert_true(has_evidence(world, "orphans: pid 100 on n01, pid 101 on n01"));
    world->step->job->info.state = JOB_SUSPENDED;
    assert_verdict(watch(world, 1), "unknown suspended");
}

static void test_waits_for_the_outside(void)
{
    g_autoptr(World) world = world_new(4, "MPI_Bcast");
    stick(world, 2, WAIT_SLEEP);
    look_at(world, 2)->marks |= MARK_OUTSIDE;
    assert_verdict(watch(world, 30), "slow waiting-outside 2");
    assert_verdict(watch(world, 0.25), "hung waiting-outside 2");
    g_assert_cmpfloat(world->verdict->held_for, ==, 30);
}

/* The other end may be the stuck rank, or a rank that waits in turn. */
static void test_a_socket_may_lead_back_into_the_job(void)
{
    g_autoptr(World) world = world_new(2, "MPI_Bcast");
    for (guint number = 0; number < 2; number++) {
        stick(world, number, WAIT_SOCKET);
        look_at(world, number)->marks |= MARK_OUTSIDE;
    }
    assert_verdict(watch(world, 4), "slow waiting-outside 0-1");
    for (guint number = 0; number < 2; number++)
        look_at(world, number)->holder_pid = rank_at(world, 1 - number)->pid;
    assert_verdict(watch(world, 1), "hung all-waiting");
    look_at(world, 0)->holder_pid = 0;
    stick(world, 1, WAIT_FUTEX);
    assert_verdict(watch(world, 1), "hung stuck-rank 1");
    g_assert_cmpstr(world->verdict->basis, ==, "inferred");
}

static void test_a_guess_is_called_one(void)
{
    g_autoptr(World) world = world_new(4, "MPI_Barrier");
    call(world, 3, "MPI_Bcast");
    g_assert_cmpstr(watch(world, 4)->summary, ==,
                    "the calls differ: rank 3 on n02 is in MPI_Bcast, called from solve, heat.c:61; "
                    "the other 3 wait in MPI_Barrier; rank 3 is probably to blame");
    g_assert_cmpstr(world->verdict->basis, ==, "inferred");
    stick(world, 3, WAIT_FUTEX);
    g_assert_cmpstr(watch(world, 1)->basis, ==, "observed");
    stick(world, 3, WAIT_FILE_LOCK); /* whose holder may be a rank on another node */
    g_assert_cmpstr(watch(world, 1)->basis, ==, "inferred");
}

static void test_a_rank_in_a_call_is_no_straggler(void)
{
    g_autoptr(World) world = world_new(4, "MPI_Barrier");
    look_at(world, 3)->marks |= MARK_IN_CALL;
    look_at(world, 3)->moved = 1 << SIGN_STACK | 1 << SIGN_IO;
    assert_verdict(watch(world, 4), "progressing moving");
    stick(world, 1, WAIT_NONE);
    look_at(world, 1)->moved = 1 << SIGN_STACK;
    assert_verdict(watch(world, 4), "slow straggler 1");
}

static void test_slow_for(void)
{
    g_autoptr(World) world = world_new(4, "MPI_Barrier");
    stick(world, 1, WAIT_SLEEP);
    look_at(world, 1)->moved = 1 << SIGN_OUTPUT;
    assert_verdict(watch(world, 100), "slow straggler 1");
    world->limits.slow_for = 120;
    assert_verdict(watch(world, 20), "slow straggler 1");
    assert_verdict(watch(world, 1), "hung held-up 1");
    look_at(world, 2)->moved = 1 << SIGN_STACK;
    watch(world, 0.25);
    look_at(world, 2)->moved = 0;
    assert_verdict(watch(world, 100), "slow straggler 1");
}

static void test_outside_text_is_no_pattern(void)
{
    g_autoptr(World) world = world_new(2, "MPI_Barrier");
    stick(world, 1, WAIT_DISK);
    interned_set(&look_at(world, 1)->wait_detail, "I/O on /{who}/%s");
    g_assert_nonnull(strstr(watch(world, 4)->summary, "waiting for I/O on /{who}/%s; the other waits"));
}

/* Whatever the others do, one rank that keeps moving rules out "hung". */
static void test_random_steps(void)
{
    static const char *const calls[] = {"MPI_Init", "MPI_Finalize", "MPI_Barrier", "MPI_Recv",
                                        "MPI_Test", NULL,           NULL};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (guint round = 0; round < 3000; round++) {
        const gint32 size = g_rand_int_range(random, 1, 7);
        g_autoptr(World) world = world_new((guint)size, "MPI_Barrier");
        for (guint number = 0; number < (guint)size; number++) {
            place(world, number, "solve", 1, calls[g_rand_int_range(random, 0, G_N_ELEMENTS(calls))],
                  g_rand_int_range(random, 0, WAIT_COUNT));
            look_at(world, number)->marks |= 1U << g_rand_int_range(random, 0, 16);
            look_at(world, number)->holder_pid =
                g_rand_boolean(random) ? 0 : g_rand_int_range(random, 100, 107);
        }
        world->step->size += g_rand_int_range(random, 0, 8) == 0;
        g_assert_true(watch(world, 4)->settled);
        g_assert_null(strpbrk(world->verdict->summary, "{|}"));
        look_at(world, (guint)g_rand_int_range(random, 0, size))->moved = 1 << SIGN_DATA;
        g_assert_cmpint(watch(world, 0.25)->kind, !=, VERDICT_HUNG);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/judge/stuck-rank", test_stuck_rank);
    g_test_add_func("/judge/majority-can-be-guilty", test_majority_can_be_guilty);
    g_test_add_func("/judge/any-sign-prevents-hung", test_any_sign_prevents_hung);
    g_test_add_func("/judge/progress-settles-early", test_progress_settles_early);
    g_test_add_func("/judge/last-moves-into-a-hang", test_last_moves_into_a_hang);
    g_test_add_func("/judge/pauses-do-not-flap", test_pauses_do_not_flap);
    g_test_add_func("/judge/gave-way-to-workers", test_a_rank_that_gave_way_to_its_workers);
    g_test_add_func("/judge/rare-looks", test_rare_looks);
    g_test_add_func("/judge/only-thorough-looks-count", test_only_thorough_looks_count);
    g_test_add_func("/judge/calls", test_calls);
    g_test_add_func("/judge/same-collective-elsewhere", test_same_collective_elsewhere);
    g_test_add_func("/judge/one-odd-rank", test_one_odd_rank);
    g_test_add_func("/judge/without-mpi", test_without_mpi);
    g_test_add_func("/judge/lock-holders", test_lock_holders);
    g_test_add_func("/judge/ended-ranks", test_ended_ranks);
    g_test_add_func("/judge/end-outweighs-an-older-look", test_end_outweighs_an_older_look);
    g_test_add_func("/judge/never-seen-ranks", test_never_seen_ranks);
    g_test_add_func("/judge/silent-node", test_silent_node);
    g_test_add_func("/judge/launch-faults", test_launch_faults);
    g_test_add_func("/judge/waits-for-the-outside", test_waits_for_the_outside);
    g_test_add_func("/judge/a-socket-may-lead-back-into-the-job", test_a_socket_may_lead_back_into_the_job);
    g_test_add_func("/judge/a-guess-is-called-one", test_a_guess_is_called_one);
    g_test_add_func("/judge/a-rank-in-a-call-is-no-straggler", test_a_rank_in_a_call_is_no_straggler);
    g_test_add_func("/judge/slow-for", test_slow_for);
    g_test_add_func("/judge/outside-text-is-no-pattern", test_outside_text_is_no_pattern);
    g_test_add_func("/judge/random-steps", test_random_steps);
    return g_test_run();
}
