/* The parts of the dashboard that need no terminal. */
#include "rmgr/base/hostlist.h"
#include "tui/views/engine/layout.h"
#include "tui/views/engine/names.h"
#include "tui/views/engine/order.h"
#include "tui/views/engine/scope.h"
#include "tui/views/parts/grouping.h"
#include "tui/views/parts/map_layout.h"
#include "tui/views/parts/text_file.h"

enum {
    SEED = 7,
    ODD_RANK = 777,
};

/* Ranks wait in MPI_Barrier, but for ODD_RANK; they go round the nodes, and hold random measures. */
static Step *add_step(Model *model, guint size, guint nodes)
{
    static const Frame waiting[] = {{"main", "a.c", "a", 3}, {"MPI_Barrier", NULL, "libmpi.so"}};
    static const Frame stuck[] = {{"main", "a.c", "a", 2}, {"await_halo", "a.c", "a", 88}};
    g_autoptr(Stack) usual = stack_intern(waiting, 2, FALSE);
    g_autoptr(Stack) odd = stack_intern(stuck, 2, FALSE);
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    Job *job = universe_put_job(model_add_universe(model, "slurm", "lab"), &(JobInfo){.id = g_strdup("1")});
    Step *step = job_add_step(job, "0");
    for (guint number = 0; number < size; number++) {
        g_autofree char *name = g_strdup_printf("n%u", nodes - number % nodes);
        Rank *rank = step_add_rank(step, number, model_host(model, name));
        rank->host->contact = CONTACT_LIVE;
        rank->pid = (gint32)(50000 + number);
        rank->rss_kb = g_rand_int(random);
        rank->cpu_percent = (guint16)g_rand_int_range(random, 0, 101);
        rank_set_look(rank, &(Look){.stack = number == ODD_RANK ? odd : usual, .state = RANK_RUNNING});
    }
    return step;
}

static int compare_rows(const Column *column, const ColumnContext *context, gconstpointer a, gconstpointer b)
{
    if (!column->by_text)
        return (column->key(a) > column->key(b)) - (column->key(a) < column->key(b));
    g_autoptr(GString) first = g_string_new(NULL);
    g_autoptr(GString) second = g_string_new(NULL);
    column_text(column, a, context, first);
    column_text(column, b, context, second);
    return host_compare(g_string_ascii_down(first)->str, g_string_ascii_down(second)->str);
}

static void test_every_column_sorts_stably_both_ways(void)
{
    g_autoptr(Model) model = model_new("u", "h");
    const Step *step = add_step(model, 3000, 12);
    for (const Column *column = rank_columns; column->name; column++) {
        for (int descending = 0; descending < 2; descending++) {
            g_autoptr(GPtrArray) rows = g_ptr_array_new();
            step_collect(step, NULL, rows);
            order_sort(rows, column, &(ColumnContext){model}, descending);
            g_assert_cmpuint(rows->len, ==, 3000);
            for (guint i = 1; i < rows->len; i++) {
                const Rank *a = rows->pdata[i - 1];
                const Rank *b = rows->pdata[i];
                const int order = compare_rows(column, &(ColumnContext){model}, a, b) * (descending ? -1 : 1);
                g_assert_true(order < 0 || (order == 0 && a->number < b->number));
            }
        }
    }
}

static void test_filters(void)
{
    static const char *const cases[][2] = {
        {"", "0-999"},  {"  AWAIT  ", "777"},    {"a.c:88", "777"},   {"!barrier", "777"}, {"3-5,9", "3-5,9"},
        {"50004", "4"}, {"0-25 n10", "0,10,20"}, {"!1-998", "0,999"}, {"!", "0-999"},      {"nothing", ""},
    };
    g_autoptr(Model) model = model_new("u", "h");
    const Step *step = add_step(model, 1000, 10);
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GPtrArray) rows = g_ptr_array_new();
        step_collect(step, NULL, rows);
        order_filter(rows, rank_columns, &(ColumnContext){model}, cases[i][0]);
        g_autoptr(RankSet) kept = rankset_new();
        for (guint row = 0; row < rows->len; row++)
            rankset_add(kept, ((const Rank *)rows->pdata[row])->number);
        g_autofree char *text = rankset_format(kept);
        g_assert_cmpstr(text, ==, cases[i][1]);
    }
}

static void test_an_odd_rank_survives_grouping(void)
{
    g_autoptr(Model) model = model_new("u", "h");
    Step *step = add_step(model, 1000, 10);
    Dashboard dashboard = {.model = model};
    Style style = TONE_PLAIN;
    const Grouping *grouping = grouping_of(&dashboard, step);
    g_assert_cmpint(grouping_letter(grouping, grouping_oddest(grouping, 0, ODD_RANK), &style), ==, 'a');
    g_assert_cmpint(grouping_letter(grouping, grouping_oddest(grouping, 0, 1000), &style), ==, 'b');
    g_clear_pointer(&dashboard.groupings, g_hash_table_unref);

    step->verdict = verdict_new(VERDICT_HUNG, "stuck", "");
    rankset_add(step->verdict->suspects, ODD_RANK);
    grouping = grouping_of(&dashboard, step);
    g_assert_cmpint(grouping_letter(grouping, grouping_oddest(grouping, 0, 1000), &style), ==, 'B');
    g_clear_pointer(&dashboard.groupings, g_hash_table_unref);
}

static void check_map(const MapOrder *order, int width, int height)
{
    MapLayout layout = {0};
    map_layout_make(&layout, order, 5, width, height);
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    guint next = 0;
    for (guint i = 0; i < layout.cells->len; i++) {
        const MapCell *cell = &g_array_index(layout.cells, MapCell, i);
        g_assert_cmpuint(cell->first, ==, next);
        g_assert_cmpint(cell->x + layout.cell_width, <=, width);
        g_assert_cmpint(cell->y, <, height);
        g_assert_true(g_hash_table_add(taken, GINT_TO_POINTER(cell->y * width + cell->x)));
        next += cell->count;
    }
    g_assert_cmpuint(next, ==, order->size);
    map_layout_clear(&layout);
}

static void test_the_map_shows_every_rank_once_by_node(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (guint round = 0; round < 60; round++) {
        g_autoptr(Model) model = model_new("u", "h");
        const guint nodes = (guint)g_rand_int_range(random, 1, 60);
        const Step *step = add_step(model, nodes + (guint)g_rand_int_range(random, 0, 2000), nodes);
        MapOrder order = {0};
        map_order_make(&order, step);
        guint changes = 0;
        for (guint i = 1; i < order.size; i++)
            changes += step_rank(step, order.numbers[i])->host != step_rank(step, order.numbers[i - 1])->host;
        g_assert_cmpuint(changes, ==, nodes - 1);
        check_map(&order, g_rand_int_range(random, 10, 200), g_rand_int_range(random, 1, 50));
        map_order_clear(&order);
    }
}

static void test_columns_fit_and_keep_what_matters(void)
{
    int liked[COLUMN_LIMIT] = {0};
    for (const Column *column = rank_columns; column->name; column++)
        liked[column - rank_columns] = column->width ? 40 : 5;
    for (int room = 50; room < 400; room++) {
        int widths[COLUMN_LIMIT] = {0};
        const int gap = layout_columns(rank_columns, liked, NULL, room, widths);
        int total = -gap;
        for (const Column *column = rank_columns; column->name; column++) {
            g_assert_true(column->priority || widths[column - rank_columns]);
            total += widths[column - rank_columns] ? widths[column - rank_columns] + gap : 0;
        }
        g_assert_cmpint(total, <=, room);
    }
}

static void test_names_keep_the_half_that_matters(void)
{
    static const struct {
        const char *name;
        int cells;
        const char *wanted;
    } cases[] = {
        {"Grid<double>::step", 18, "Grid<double>::step"},
        {"Grid<std::pair<int, int> >::step<3>", 18, "Grid::step"},
        {"LAMMPS_NS::Input::ifthenelse", 20, "*Input::ifthenelse"},
        {"LAMMPS_NS::Input::ifthenelse", 18, "*Input::ifthenelse"},
        {"LAMMPS_NS::Input::ifthenelse", 17, "*ifthenelse"},
        {"LAMMPS_NS::Input::ifthenelse", 5, "*else"},
        {"io::Log<char>::operator<<", 16, "*Log::operator<<"},
        {"Trainer.fit.<locals>.<lambda>", 18, "*<locals>.<lambda>"},
        {"Eigen::product<Eigen::Matrix<dou...", 20, "Eigen::product"},
        {"liblammps.so.0+0x1a2b", 12, "libl*+0x1a2b"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = name_shorten(cases[i].name, cases[i].cells);
        g_assert_cmpstr(text, ==, cases[i].wanted);
        for (int cells = 1; cells < 40; cells++) {
            g_autofree char *any = name_shorten(cases[i].name, cells);
            g_assert_cmpint(text_cells(any), <=, cells);
        }
    }
}

static Origin origin_of_last(const char *keys, gboolean after_paste)
{
    g_autoptr(GArray) presses = g_array_new(FALSE, FALSE, sizeof(Press));
    for (; *keys; keys++)
        g_array_append_vals(presses, &(Press){(gunichar)*keys, ORIGIN_TYPED}, 1);
    input_judge(presses, after_paste);
    for (guint i = 0; i + 1 < presses->len; i++)
        g_assert_cmpint(g_array_index(presses, Press, i).origin, !=, ORIGIN_DELIBERATE);
    return g_array_index(presses, Press, presses->len - 1).origin;
}

static void test_only_few_keys_are_deliberate(void)
{
    g_assert_cmpint(origin_of_last("y", FALSE), ==, ORIGIN_DELIBERATE);
    g_assert_cmpint(origin_of_last("Ky", FALSE), ==, ORIGIN_DELIBERATE);
    g_assert_cmpint(origin_of_last("xsy", FALSE), ==, ORIGIN_DELIBERATE);
    g_assert_cmpint(origin_of_last("y", TRUE), ==, ORIGIN_TYPED);
    g_assert_cmpint(origin_of_last("sixty", FALSE), ==, ORIGIN_TYPED);
    g_assert_cmpint(origin_of_last("jjjjjjjjjjjjjjjjjjjj", FALSE), ==, ORIGIN_TYPED);
    g_assert_cmpint(origin_of_last("see Kentucky", FALSE), ==, ORIGIN_BURST);
}

static void test_log_lines_are_the_same_however_they_are_cut(void)
{
    static const char bytes[] = "a\tb\r\n10%\r99%\n\033[1;31mred\033[0m \033]0;x\a\0.\nunfinished";
    for (gsize cut = 0; cut < sizeof bytes; cut++) {
        TextFile *file = text_file_new(NULL, "log", TRUE);
        text_file_append(file, bytes, cut);
        text_file_append(file, bytes + cut, sizeof bytes - 1 - cut);
        g_ptr_array_add(file->lines, NULL);
        g_autofree char *joined = g_strjoinv("|", (char **)file->lines->pdata);
        g_assert_cmpstr(joined, ==, "a       b|99%|red \033]0;x\a?.|unfinished");
        text_file_free(file);
    }
}

static void check_columns_are_documented(const char *manual, const Column *columns)
{
    guint count = 0;
    for (const Column *column = columns; column->name; column++, count++) {
        g_autofree char *quoted = g_strdup_printf("`%s`", column_label(column));
        g_assert_nonnull(strstr(manual, quoted));
        g_assert_true(column->key || column->by_text);
    }
    g_assert_cmpuint(count, <, COLUMN_LIMIT);
}

static void test_the_manual_names_every_key_and_column(void)
{
    g_autofree char *manual = NULL;
    g_assert_true(g_file_get_contents(SOURCE_DIR "/docs/dashboard.md", &manual, NULL, NULL));
    const Column *const tables[] = {universe_columns, job_columns, node_columns, rank_columns};
    for (gsize i = 0; i < G_N_ELEMENTS(tables); i++)
        check_columns_are_documented(manual, tables[i]);
    for (const Binding *binding = bindings; binding->verb; binding++) {
        g_auto(GStrv) keys = g_strsplit(binding->name ? binding->name : "", " ", -1);
        for (char **key = keys; *key; key++) {
            g_autofree char *quoted = g_strdup_printf("`%s`", *key);
            g_assert_nonnull(strstr(manual, quoted));
        }
        g_assert_true(binding->verb != VERB_SHOW || view_type_named(binding->shows));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/views/sort", test_every_column_sorts_stably_both_ways);
    g_test_add_func("/views/filter", test_filters);
    g_test_add_func("/views/grouping", test_an_odd_rank_survives_grouping);
    g_test_add_func("/views/map", test_the_map_shows_every_rank_once_by_node);
    g_test_add_func("/views/layout", test_columns_fit_and_keep_what_matters);
    g_test_add_func("/views/names", test_names_keep_the_half_that_matters);
    g_test_add_func("/views/origins", test_only_few_keys_are_deliberate);
    g_test_add_func("/views/log", test_log_lines_are_the_same_however_they_are_cut);
    g_test_add_func("/views/manual", test_the_manual_names_every_key_and_column);
    return g_test_run();
}
