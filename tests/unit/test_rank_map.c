#include "backend/judge/layout.h"
#include "rmgr/base/hostlist.h"
#include "rmgr/base/rank_map.h"

static void assert_map(GArray *map, const char *expected)
{
    g_assert_nonnull(map);
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint rank = 0; rank < map->len; rank++)
        g_string_append_printf(text, "%u", g_array_index(map, guint, rank));
    g_assert_cmpstr(text->str, ==, expected);
    g_array_unref(map);
}

static void deals_by_slot_and_by_node(void)
{
    g_autoptr(GArray) nodes = hostfile_parse("a:3\nb:1\nc:2", "hosts", NULL);
    assert_map(rank_map_make(&(MapRoom){nodes, 5}, MAP_BY_SLOT, NULL), "00012");
    assert_map(rank_map_make(&(MapRoom){nodes, 0}, MAP_BY_NODE, NULL), "012020");
    assert_map(rank_map_make(&(MapRoom){nodes, 8, TRUE}, MAP_BY_NODE, NULL), "01202001");
    g_assert_null(rank_map_make(&(MapRoom){nodes, 7}, MAP_BY_SLOT, NULL));
}

static void keeps_within_max_slots(void)
{
    g_autoptr(GArray) nodes = hostfile_parse("a slots=2 max_slots=3\nb max_slots=2", "hosts", NULL);
    assert_map(rank_map_make(&(MapRoom){nodes, 0}, MAP_BY_SLOT, NULL), "0011");
    assert_map(rank_map_make(&(MapRoom){nodes, 5, TRUE}, MAP_BY_NODE, NULL), "01010");
    g_assert_null(rank_map_make(&(MapRoom){nodes, 6, TRUE}, MAP_BY_SLOT, NULL));
    g_assert_null(rank_map_parse(&(MapRoom){nodes, 3, TRUE}, "0-2 b", "map", NULL));
    g_autoptr(GArray) mixed = hostfile_parse("a max_slots=1\nb", "hosts", NULL);
    assert_map(rank_map_make(&(MapRoom){mixed, 4, TRUE}, MAP_BY_SLOT, NULL), "0111");
}

static void reads_what_it_writes(void)
{
    g_autoptr(GArray) nodes = hostfile_parse("n[01-07]:64\n10.0.0.9:64", "hosts", NULL);
    g_autoptr(GRand) random = g_rand_new_with_seed(8);
    for (guint round = 0; round < 200; round++) {
        g_autoptr(GArray) map = g_array_new(FALSE, FALSE, sizeof(guint));
        for (gint count = g_rand_int_range(random, 1, 64); count > 0; count--)
            g_array_append_vals(map, &(guint){(guint)g_rand_int_range(random, 0, (gint)nodes->len)}, 1);
        g_autofree char *text = rank_map_format(map, nodes);
        g_autoptr(GArray) read = rank_map_parse(&(MapRoom){nodes}, text, "map", NULL);
        g_assert_cmpmem(read->data, read->len * sizeof(guint), map->data, map->len * sizeof(guint));
    }
}

static void reads_maps_as_typed(void)
{
    static const char *const files[] = {
        "0,2-3 n02\n1 n01\n",
        "\xEF\xBB\xBF# mine\r\n\r\n  [0, 2 - 3]\tN02.example.org  # big\r\n1:n01",
        "0,n02\r1;n01;\r2-3 = n02\r",
    };
    g_autoptr(GArray) nodes = hostfile_parse("n01:3\nn02:3", "hosts", NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(files); i++)
        assert_map(rank_map_parse(&(MapRoom){nodes, 4}, files[i], "map", NULL), "1011");
}

static void refuses_with_the_line(void)
{
    static const char *const cases[][2] = {
        {"0-1 n01\n3 n02\n", "map, line 2: the map ends, and rank 2 is missing*"},
        {"", "map, line 1: the map ends, and ranks 0-3 are missing*"},
        {"0-1 n01\n\n1-3 n02\n", "map, line 3: rank 1 is placed twice, here and in line 1*"},
        {"0-1 n01\n2-3 n03\n", "map, line 2: no node 'n03': there are n[01-02]"},
        {"0-2 n01\n3 n01\n", "map, line 2: n01 has 3 slots for 4 ranks*"},
        {"0-4 n01\n", "map, line 1: there is no rank 4*"},
        {"n01 0-3\n", "map, line 1: *RANKS NODE*"},
        {"0-3\n", "map, line 1: *RANKS NODE*"},
        {"0-99999999999 n01\n", "map, line 1: *not a set of ranks*"},
    };
    g_autoptr(GArray) nodes = hostfile_parse("n01:3\nn02:3", "hosts", NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(rank_map_parse(&(MapRoom){nodes, 4}, cases[i][0], "map", &error));
        g_test_message("%s", error->message);
        g_assert_true(g_pattern_match_simple(cases[i][1], error->message));
    }
}

static void finds_ranks_that_share_a_core(void)
{
    /* Four cores of two threads each. */
    static const char *const cases[][2] = {
        {"0 1 2 3", "...."},
        {"0 4 2 3", "!!.."},
        {"0-7 0-7 0-7 0-7", "...."},
        {"0-1 0-1 1 3", "!!!."},
        {"0-7 0-7 0-7 0-7 0-7", "!!!!!"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Model) model = model_new("alice", "login");
        Host *host = model_host(model, "n01");
        interned_set(&host->cores, "0,4 1,5 2,6 3,7");
        Job *job =
            universe_put_job(model_add_universe(model, "mpirun", "m"), &(JobInfo){.id = g_strdup("pid:7")});
        Step *step = job_add_step(job, "0");
        g_auto(GStrv) bindings = g_strsplit(cases[i][0], " ", -1);
        for (guint number = 0; bindings[number]; number++)
            interned_set(&step_add_rank(step, number, host)->cpus, bindings[number]);
        g_autoptr(GPtrArray) nodes = layout_of(job->steps);
        const NodeLayout *node = nodes->pdata[0];
        g_assert_cmpuint(node->slots, ==, 8);
        for (guint number = 0; bindings[number]; number++)
            g_assert_cmpint(g_hash_table_contains(node->sharing, step_rank(step, number)), ==,
                            cases[i][1][number] == '!');
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/map/max-slots", keeps_within_max_slots);
    g_test_add_func("/map/deals", deals_by_slot_and_by_node);
    g_test_add_func("/map/round-trip", reads_what_it_writes);
    g_test_add_func("/map/as-typed", reads_maps_as_typed);
    g_test_add_func("/map/refusals", refuses_with_the_line);
    g_test_add_func("/map/sharing", finds_ranks_that_share_a_core);
    return g_test_run();
}
