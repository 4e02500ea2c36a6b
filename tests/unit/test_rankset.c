#include "rmgr/base/rankset.h"

enum {
    SEED = 20261,
    ROUNDS = 300,
    SPAN = 200,
};

static void assert_holds(const RankSet *set, const gboolean *truth)
{
    guint count = 0;
    for (guint rank = 0; rank < SPAN; rank++) {
        g_assert_cmpint(rankset_contains(set, rank), ==, truth[rank]);
        count += truth[rank];
    }
    g_assert_cmpuint(rankset_count(set), ==, count);
    guint length = 0;
    const RankRange *ranges = rankset_ranges(set, &length);
    for (guint i = 1; i < length; i++)
        g_assert_cmpuint(ranges[i].first, >, ranges[i - 1].last + 1);
}

static RankSet *random_set(GRand *random, gboolean *truth)
{
    RankSet *set = rankset_new();
    for (gint i = g_rand_int_range(random, 1, 50); i > 0; i--) {
        const guint first = (guint)g_rand_int_range(random, 0, SPAN - 4);
        const guint last = first + (guint)g_rand_int_range(random, 0, 4);
        rankset_add_range(set, first, last);
        for (guint rank = first; rank <= last; rank++)
            truth[rank] = TRUE;
    }
    return set;
}

static void agrees_with_a_bitmap(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (guint round = 0; round < ROUNDS; round++) {
        gboolean truth[SPAN] = {0};
        g_autoptr(RankSet) first = random_set(random, truth);
        assert_holds(first, truth);
        g_autofree char *text = rankset_format(first);
        g_autoptr(RankSet) again = rankset_parse(text, NULL);
        g_assert_true(rankset_equal(first, again));

        g_autoptr(RankSet) second = random_set(random, truth);
        g_autoptr(GPtrArray) others = g_ptr_array_new();
        g_ptr_array_add(others, second);
        rankset_add_all(first, second);
        rankset_add_sets(again, others);
        assert_holds(first, truth);
        assert_holds(again, truth);
    }
}

static void subtracts_and_walks(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (guint round = 0; round < ROUNDS; round++) {
        gboolean truth[SPAN] = {0};
        gboolean taken[SPAN] = {0};
        gboolean walked[SPAN] = {0};
        g_autoptr(RankSet) first = random_set(random, truth);
        g_autoptr(RankSet) second = random_set(random, taken);
        g_autoptr(RankSet) rest = rankset_without(first, second);
        for (guint rank = 0; rank < SPAN; rank++)
            truth[rank] &= !taken[rank];
        assert_holds(rest, truth);
        RANKSET_FOREACH (rank, rest)
            walked[rank]++;
        g_assert_cmpmem(walked, sizeof walked, truth, sizeof truth);
    }
}

static void reads_what_people_type(void)
{
    static const char *const spellings[] = {"0-2,7",      " 7, 0 - 2 ", "[0-2,7]",
                                            "2,1,0,7,7,", "0-2,7\r\n",  "00-02,07"};
    for (gsize i = 0; i < G_N_ELEMENTS(spellings); i++) {
        g_autoptr(RankSet) set = rankset_parse(spellings[i], NULL);
        g_autofree char *text = rankset_format(set);
        g_assert_cmpstr(text, ==, "0-2,7");
    }
}

static void refuses_the_rest(void)
{
    static const char *const wrong[] = {"",    ",",     "a",       "3-1",           "-1", "1-",
                                        "1 2", "1-2-3", "4194304", "0-99999999999", "[1"};
    for (gsize i = 0; i < G_N_ELEMENTS(wrong); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(rankset_parse(wrong[i], &error));
        g_assert_nonnull(strstr(error->message, "0-7,12"));
    }
}

static void shortens_for_people(void)
{
    g_autoptr(RankSet) set = rankset_parse("0,2-3,5,7", NULL);
    g_autofree char *text = rankset_format_brief(set, 2);
    g_assert_cmpstr(text, ==, "0,2-3,...");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/rankset/agrees-with-a-bitmap", agrees_with_a_bitmap);
    g_test_add_func("/rankset/subtracts-and-walks", subtracts_and_walks);
    g_test_add_func("/rankset/reads-what-people-type", reads_what_people_type);
    g_test_add_func("/rankset/refuses-the-rest", refuses_the_rest);
    g_test_add_func("/rankset/shortens-for-people", shortens_for_people);
    return g_test_run();
}
