#include "backend/judge/wait_list.h"
#include "backend/protocol/mpi_json.h"
#include "tests/unit/world.h"

enum {
    SEED = 20262,
    ROUNDS = 400,
};

static RankSet *span(guint first, guint last)
{
    RankSet *ranks = rankset_new();
    rankset_add_range(ranks, first, last);
    return ranks;
}

/* Its communicator 0 is the world, and 1 a copy named "halo". */
static MpiState *enter(World *world, guint rank, const char *name)
{
    call(world, rank, name);
    MpiState *state = look_at(world, rank)->mpi = mpi_state_new();
    const Communicator both[] = {{g_strdup("MPI_COMM_WORLD"), 0, span(0, world->step->size - 1)},
                                 {g_strdup("halo"), 3, span(0, world->step->size - 1)}};
    g_array_append_vals(state->communicators, both, G_N_ELEMENTS(both));
    state->call = g_strdup(name);
    state->partial = FALSE;
    state->queue_read = TRUE;
    return state;
}

static MpiState *note(MpiState *state, EnvelopeKind kind, gint32 peer, gint32 tag)
{
    g_array_append_vals(state->messages, &(Envelope){kind, kind != ENVELOPE_UNEXPECTED, 0, peer, tag, 8}, 1);
    return state;
}

static MpiState *receive(World *world, guint rank, gint32 from, gint32 tag)
{
    return note(enter(world, rank, "MPI_Recv"), ENVELOPE_RECEIVE, from, tag);
}

static MpiState *collect(World *world, guint rank, const char *name)
{
    MpiState *state = enter(world, rank, name);
    state->communicator = 0;
    return state;
}

static World *reducing(guint size)
{
    World *world = world_new(size, "MPI_Allreduce");
    for (guint rank = 0; rank < size; rank++)
        collect(world, rank, "MPI_Allreduce");
    return world;
}

/* "observed hung wrong-tag 2,6" */
static void expect(World *world, const char *expected)
{
    g_autofree char *verdict = brief(watch(world, 4));
    g_autofree char *actual = g_strjoin(" ", world->verdict->basis, verdict, NULL);
    g_assert_cmpstr(actual, ==, expected);
    g_assert_cmpint(strstr(world->verdict->summary, "probably") != NULL, ==, expected[0] == 'i');
}

static void expect_waits(const World *world, gboolean fold, const char *expected)
{
    g_autoptr(WaitGraph) graph = wait_graph_new(world->step);
    g_autoptr(GPtrArray) waits = wait_list(graph, fold);
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < waits->len; i++) {
        rank_wait_append_sentence(text, waits->pdata[i]);
        g_string_append_c(text, '\n');
    }
    g_assert_cmpstr(text->str, ==, expected);
}

static void test_wrong_tag(void)
{
    g_autoptr(World) world = reducing(8);
    note(receive(world, 2, 6, 41), ENVELOPE_UNEXPECTED, 6, 14);
    receive(world, 3, 2, 41);
    expect(world, "observed hung wrong-tag 2,6");
    g_assert_cmpstr(
        world->verdict->summary, ==,
        "rank 2 waits in MPI_Recv for rank 6, tag 41, on MPI_COMM_WORLD (heat.c:61); rank 6 sent it "
        "tag 14 instead, and is now in MPI_Allreduce on MPI_COMM_WORLD (heat.c:61)");
}

/* The message of a rank that is only ahead is no mistake while its sender can still be freed. */
static void test_an_early_message_accuses_nobody(void)
{
    g_autoptr(World) world = reducing(4);
    note(receive(world, 0, 1, 1), ENVELOPE_UNEXPECTED, 1, 2);
    receive(world, 1, 2, 1);
    stick(world, 2, WAIT_FUTEX);
    expect(world, "observed hung stuck-rank 2");
    g_assert_true(g_str_has_suffix(world->verdict->summary, " for it"));
}

static void test_an_unread_queue_makes_a_guess(void)
{
    g_autoptr(World) world = reducing(4);
    MpiState *state = receive(world, 2, 1, 7);
    expect(world, "observed hung missing-send 1");
    state->queue_read = FALSE;
    expect(world, "inferred hung missing-send 1");
}

static void test_a_stuck_rank_that_nobody_awaits_is_no_suspect(void)
{
    g_autoptr(World) world = reducing(3);
    receive(world, 0, 1, 0);
    receive(world, 1, 0, 0);
    stick(world, 2, WAIT_FUTEX);
    expect(world, "observed hung deadlock 0-1");
}

static void test_a_hidden_receiver_is_found_by_its_queue(void)
{
    g_autoptr(World) world = reducing(3);
    for (guint rank = 0; rank < 3; rank++)
        note(note(enter(world, rank, "MPI_Send"), ENVELOPE_SEND, VALUE_UNKNOWN, 1), ENVELOPE_UNEXPECTED,
             (gint32)(rank + 2) % 3, 1);
    expect(world, "observed hung deadlock 0-2");
    expect_waits(world, TRUE,
                 "ranks 0-2 each wait for the next one, in MPI_Send, tag 1, on MPI_COMM_WORLD (heat.c:61)\n");
}

static void test_collectives(void)
{
    g_autoptr(World) world = reducing(4);
    look_at(world, 3)->mpi->bytes = 16;
    for (guint rank = 0; rank < 3; rank++)
        look_at(world, rank)->mpi->bytes = 8;
    expect(world, "inferred hung mismatched-sizes 3");
    collect(world, 3, "MPI_Allreduce")->communicator = 1;
    expect(world, "observed hung wrong-communicator 3");
    collect(world, 3, "MPI_Barrier");
    expect(world, "inferred hung mismatched-collectives 3");
    collect(world, 2, "MPI_Barrier");
    expect(world, "inferred hung mismatched-collectives 0-3");
    for (guint rank = 0; rank < 4; rank++)
        collect(world, rank, "MPI_Bcast")->root = rank == 1 ? 2 : 0;
    expect(world, "inferred hung mismatched-roots 1");
}

static void test_a_rank_may_have_left_a_reduction(void)
{
    g_autoptr(World) world = reducing(4);
    collect(world, 0, "MPI_Reduce")->root = 0;
    stick(world, 1, WAIT_FUTEX);
    stick(world, 2, WAIT_FUTEX);
    collect(world, 3, "MPI_Reduce")->root = 0;
    expect_waits(
        world, FALSE,
        "ranks 0,3 wait for some of ranks 1-2, in MPI_Reduce, root 0, on MPI_COMM_WORLD (heat.c:61)\n");
    collect(world, 2, "MPI_Reduce")->root = 0;
    expect_waits(world, FALSE,
                 "ranks 0,2-3 wait for rank 1, in MPI_Reduce, root 0, on MPI_COMM_WORLD (heat.c:61)\n");
}

static void test_between_two_groups_only_the_root_is_awaited(void)
{
    g_autoptr(World) world = reducing(4);
    for (guint rank = 2; rank < 4; rank++) {
        MpiState *state = collect(world, rank, "MPI_Bcast");
        g_array_index(state->communicators, Communicator, 1).remote = span(0, 1);
        state->communicator = 1;
        state->root = 0;
    }
    expect(world, "observed hung absent-from-collective 0");
}

static void test_windows(void)
{
    g_autoptr(World) world = world_new(4, "MPI_Barrier");
    call(world, 2, "MPI_Win_lock");
    expect(world, "observed hung one-sided");
    call(world, 2, "MPI_Win_fence");
    expect(world, "inferred hung one-sided 2");
    call(world, 0, "MPI_Win_fence");
    call(world, 1, "MPI_Win_fence");
    expect(world, "inferred hung one-sided 3");
}

static void test_a_long_chain_is_folded(void)
{
    g_autoptr(World) world = reducing(20000);
    for (guint rank = 4; rank < 20000; rank++)
        receive(world, rank, (gint32)rank - 1, 0);
    expect(world, "observed hung missing-send 3");
    expect_waits(
        world, TRUE,
        "ranks 0-3 wait for ranks 4-19999, in MPI_Allreduce, on MPI_COMM_WORLD (heat.c:61)\n"
        "ranks 4-19999 each wait for the one before, in MPI_Recv, tag 0, on MPI_COMM_WORLD (heat.c:61)\n");
}

/* Any rank may wait for any one other. Following the waits by hand must end at the suspects. */
static void test_suspects_are_where_the_waits_end(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (guint round = 0; round < ROUNDS; round++) {
        const gint32 size = g_rand_int_range(random, 2, 12);
        g_autoptr(World) world = reducing((guint)size);
        gint32 peers[12];
        for (gint32 rank = 0; rank < size; rank++) {
            peers[rank] = (rank + g_rand_int_range(random, 1, size)) % size;
            receive(world, (guint)rank, peers[rank], rank);
        }
        g_autoptr(RankSet) cycles = rankset_new();
        for (gint32 rank = 0; rank < size; rank++)
            for (gint32 steps = 0, at = peers[rank]; steps < size; steps++, at = peers[at])
                if (at == rank)
                    rankset_add(cycles, (guint)rank);
        g_autofree char *ranks = rankset_format(cycles);
        g_autofree char *expected = g_strconcat("observed hung deadlock ", ranks, NULL);
        expect(world, expected);
    }
}

static MpiState *random_state(World *world, GRand *random, guint rank)
{
    static const char *const calls[] = {"MPI_Waitall", "MPI_Bcast", "MPI_Barrier", "MPI_Finalize"};
    const gint32 size = (gint32)world->step->size;
    MpiState *state = enter(world, rank, calls[g_rand_int_range(random, 0, G_N_ELEMENTS(calls))]);
    state->communicator = g_rand_int_range(random, VALUE_UNKNOWN, 2);
    state->root = g_rand_int_range(random, VALUE_UNKNOWN, size + 1);
    state->partner = g_rand_int_range(random, VALUE_UNKNOWN, size + 1);
    state->any = g_rand_boolean(random);
    state->queue_read = g_rand_boolean(random);
    state->partial = g_rand_int_range(random, 0, 8) == 0;
    for (gint32 i = g_rand_int_range(random, -2, 4); i > 0; i--) {
        const Envelope message = {(EnvelopeKind)g_rand_int_range(random, 0, ENVELOPE_KIND_COUNT),
                                  g_rand_boolean(random),
                                  g_rand_int_range(random, VALUE_UNKNOWN, 2),
                                  g_rand_int_range(random, VALUE_ANY, size + 1),
                                  g_rand_int_range(random, VALUE_ANY, 2),
                                  g_rand_int_range(random, VALUE_UNKNOWN, 9)};
        g_array_append_val(state->messages, message);
    }
    return state;
}

static void test_any_states_get_a_verdict(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (guint round = 0; round < 10 * ROUNDS; round++) {
        g_autoptr(World) world = reducing((guint)g_rand_int_range(random, 1, 7));
        for (guint rank = 0; rank < world->step->size; rank++) {
            const gint32 kind = g_rand_int_range(random, 0, 16);
            if (kind == 0)
                stick(world, rank, WAIT_FUTEX);
            else if (kind == 1 && rank > 0)
                rank_set_look(rank_at(world, rank), &(Look){.state = RANK_TERMINATED});
            else
                random_state(world, random, rank);
        }
        const Verdict *verdict = watch(world, 4);
        g_assert_cmpint(verdict->kind, ==, VERDICT_HUNG);
        g_assert_cmpuint(rankset_next(verdict->suspects, world->step->size - 1), ==, G_MAXUINT);
        g_assert_cmpint(strstr(verdict->summary, "probably") != NULL, ==,
                        g_str_equal(verdict->basis, "inferred"));
        g_autoptr(WaitGraph) graph = wait_graph_new(world->step);
        g_autoptr(GPtrArray) waits = wait_list_seen(graph);
        g_autoptr(GString) text = g_string_new(verdict->summary);
        for (guint i = 0; i < waits->len; i++)
            rank_wait_append_sentence(text, waits->pdata[i]);
        g_assert_null(strstr(text->str, " -"));
        g_assert_null(strstr(text->str, "(null)"));
    }
}

static void test_states_survive_json(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    g_autoptr(World) world = reducing(6);
    for (guint round = 0; round < ROUNDS; round++) {
        MpiState *state = random_state(world, random, 0);
        const Communicator odd = {NULL, VALUE_UNKNOWN, span(0, 0), round % 2 ? span(7, 9) : NULL};
        const guint stride = (guint)g_rand_int_range(random, 2, 6);
        for (guint rank = 0; rank < 200; rank++)
            if (rank % stride == 0 || g_rand_int_range(random, 0, 20) == 0)
                rankset_add(odd.members, rank);
        g_array_append_val(state->communicators, odd);
        g_autoptr(GString) text = g_string_new(NULL);
        encode_mpi_state(&(JsonWriter){.out = text}, NULL, state);
        cJSON *document = decode_document(text->str, text->len);
        g_autoptr(Decoder) decoder = decoder_new(1);
        g_autoptr(MpiState) again = decode_mpi_state(decoder, document);
        cJSON_Delete(document);
        g_assert_false(decoder->faulty);
        g_assert_true(mpi_state_equal(state, again));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/waits/wrong-tag", test_wrong_tag);
    g_test_add_func("/waits/an-early-message-accuses-nobody", test_an_early_message_accuses_nobody);
    g_test_add_func("/waits/an-unread-queue-makes-a-guess", test_an_unread_queue_makes_a_guess);
    g_test_add_func("/waits/a-stuck-rank-that-nobody-awaits",
                    test_a_stuck_rank_that_nobody_awaits_is_no_suspect);
    g_test_add_func("/waits/a-hidden-receiver-is-found", test_a_hidden_receiver_is_found_by_its_queue);
    g_test_add_func("/waits/collectives", test_collectives);
    g_test_add_func("/waits/a-rank-may-have-left-a-reduction", test_a_rank_may_have_left_a_reduction);
    g_test_add_func("/waits/between-two-groups", test_between_two_groups_only_the_root_is_awaited);
    g_test_add_func("/waits/windows", test_windows);
    g_test_add_func("/waits/a-long-chain-is-folded", test_a_long_chain_is_folded);
    g_test_add_func("/waits/suspects-are-where-the-waits-end", test_suspects_are_where_the_waits_end);
    g_test_add_func("/waits/any-states-get-a-verdict", test_any_states_get_a_verdict);
    g_test_add_func("/waits/states-survive-json", test_states_survive_json);
    return g_test_run();
}
