#include "rmgr/base/hostlist.h"
#include "tests/unit/replay.h"
#include "tests/unit/samples.h"

static char *expand_to_words(const char *list)
{
    g_autoptr(GPtrArray) names = hostlist_expand(list, NULL);
    if (!names)
        return NULL;
    g_ptr_array_add(names, NULL);
    return g_strjoinv(" ", (GStrv)names->pdata);
}

/* Slurm's answer is the right one where it has one; it refuses text after a bracket, and nodeset does not. */
static void test_vectors(void)
{
    enum {
        CLASS,
        EXPRESSION,
        SCONTROL,
        NODESET
    };
    g_autoptr(GString) table = sample_read("hostlist/vectors.tsv");
    guint compared = 0;
    for (char *text = table->str, *line; (line = next_line(&text));) {
        g_auto(GStrv) row = g_strsplit(line, "\t", -1);
        g_autofree char *words = expand_to_words(row[EXPRESSION]);
        if (g_strv_contains(WORDS("malformed", "dialect"), row[CLASS]) && *row[EXPRESSION])
            g_assert_cmpstr(words, ==, NULL);
        const gboolean odd = g_strv_contains(
            WORDS("n[1, 2]", "n[01-100]", "n[1-2]a,m[3-4]b", "a[1-2]b[1-2]c[1-2]d[1-2]"), row[EXPRESSION]);
        if (odd ||
            !g_strv_contains(WORDS("plain", "padding", "suffix", "mixed", "multi-bracket"), row[CLASS]))
            continue;
        const gboolean by_nodeset =
            g_str_has_prefix(row[SCONTROL], "ERROR") || g_str_has_prefix(row[EXPRESSION], "x[0-1]");
        g_assert_cmpstr(words, ==, row[by_nodeset ? NODESET : SCONTROL]);
        compared++;
    }
    g_assert_cmpuint(compared, >, 35);
}

static void test_folds_as_slurm_does(void)
{
    g_autoptr(GString) table = sample_read("hostlist/fold.tsv");
    char *text = table->str;
    next_line(&text);
    for (const char *line; (line = next_line(&text));) {
        g_auto(GStrv) row = g_strsplit(line, "\t", -1);
        g_autoptr(GPtrArray) names = hostlist_expand(row[0], NULL);
        g_autofree char *folded = hostlist_fold(names);
        g_assert_cmpstr(folded, ==, row[1]);
    }
}

static void test_limits(void)
{
    g_autofree char *long_name = g_strnfill(HOST_NAME_LIMIT + 1, 'n');
    const char *const *refused = WORDS("n[1-99999999999]", "a[1-1024]b[1-1025]", "n[1-1048576],m",
                                       "-oProxyCommand", "n$(id)", long_name);
    for (const char *const *list = refused; *list; list++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(hostlist_expand(*list, &error));
        g_assert_nonnull(error);
    }
    g_autoptr(GPtrArray) many = hostlist_expand("n[1-100000], fe80::1", NULL);
    g_assert_cmpuint(many->len, ==, 100001);
}

static char *draw_name(GRand *random, guint *number)
{
    static const char *const stems[] = {"n", "n0", "gpu-", "r1n", "", "10.0.0."};
    *number = g_rand_int_range(random, 0, 4) ? *number + 1 : (guint)g_rand_int_range(random, 0, 120);
    const guint style = g_rand_int_range(random, 0, 6) ? *number / 16 : g_rand_int(random);
    return g_strdup_printf("%s%0*u%s", stems[style % G_N_ELEMENTS(stems)], (int)(style % 4), *number,
                           style % 7 == 6 ? "-ib" : "");
}

static void test_expanding_undoes_folding(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (guint round = 0, number = 0; round < 3000; round++) {
        g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
        for (gint count = g_rand_int_range(random, 0, 30); count > 0; count--)
            g_ptr_array_add(names, draw_name(random, &number));
        g_autofree char *folded = hostlist_fold(names);
        g_autofree char *words = expand_to_words(folded);
        g_ptr_array_add(names, NULL);
        g_autofree char *expected = g_strjoinv(" ", (GStrv)names->pdata);
        g_assert_cmpstr(words, ==, expected);
    }
}

static void test_order(void)
{
    const char *const *rising =
        WORDS("gpu9", "n", "n01", "n1", "n1a", "n2", "n10", "n99999999999999999999999", "r1n10", "r2n1");
    for (int i = 0; rising[i]; i++)
        for (int j = 0; rising[j]; j++)
            g_assert_cmpint(CLAMP(host_compare(rising[i], rising[j]), -1, 1), ==, CLAMP(i - j, -1, 1));
    g_autofree char *name = host_key("N01.Cluster.example");
    g_autofree char *address = host_key("10.0.0.7");
    g_assert_cmpstr(name, ==, "n01");
    g_assert_cmpstr(address, ==, "10.0.0.7");
}

static void test_hostfile_spellings(void)
{
    const char *const *spellings = WORDS(
        "n01\nn01\nn02\n", "n01:2\nn02", "n01 slots=2 max_slots=8\nn02 slots=1\n", "n01 2 n02 1", "n01:2,n02",
        "n01\nn02\nN01.example\n", "\xef\xbb\xbf# hosts\r\n\r\n  n01\tSlots = 2 # big\r\nn02 \r\n",
        "n01 : 2\rn02\r", "n[01, 02]\nn01\n", "n01\xc2\xa0slots=2\nn02\n",
        "n01:2:ifhn=a\nn02:ifhn=10.0.0.2\n", "n01:2 binding=user:0,1\nn02\n", "n01:2:Binding=user:0,1\nn02",
        "alice@n01 slots=2,alice@n02", "alice@n01:2\nn02");
    for (const char *const *text = spellings; *text; text++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(GArray) nodes = hostfile_parse(*text, "hosts", &error);
        g_assert_no_error(error);
        assert_nodes(nodes, "n01 unknown 0/2;n02 unknown 0/1;");
    }
}

static void test_hostfile_faults(void)
{
    static const char *const cases[][2] = {
        {"n01\r\nn02:many\r\n", "hosts:2: 'many' is not a number of slots"},
        {"\n\nn01 slot=4", "hosts:3: 'slot' is not a host option"},
        {"n01:2 slots=4", "hosts:1: the slots are given twice"},
        {"n01 slots=4 max_slots=2", "hosts:1: 4 slots are more than max_slots=2"},
        {"slots=4", "hosts:1: a host name must come before"},
        {"n01 slots=0", "hosts:1: '0' is not"},
        {"n[01-", "hosts:1: 'n[01-' is not a host list"},
        {"# nothing\n", "hosts names no host"},
        {"\xff\xfen", "hosts is UTF-16"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(hostfile_parse(cases[i][0], "hosts", &error));
        g_autofree char *start = g_strndup(error->message, strlen(cases[i][1]));
        g_assert_cmpstr(start, ==, cases[i][1]);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/hostlist/vectors", test_vectors);
    g_test_add_func("/hostlist/folds-as-slurm-does", test_folds_as_slurm_does);
    g_test_add_func("/hostlist/limits", test_limits);
    g_test_add_func("/hostlist/expanding-undoes-folding", test_expanding_undoes_folding);
    g_test_add_func("/hostlist/order", test_order);
    g_test_add_func("/hostfile/spellings", test_hostfile_spellings);
    g_test_add_func("/hostfile/faults", test_hostfile_faults);
    return g_test_run();
}
