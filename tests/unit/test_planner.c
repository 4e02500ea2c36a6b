#include "backend/monitor/planner.h"

static void test_reports_stay_under_their_cap(void)
{
    for (guint hosts = 1; hosts < 20000; hosts += 37) {
        g_assert_cmpuint(hosts * 1000, <=, 2500 * planner_interval_ms(0.25, hosts, FALSE));
        g_assert_cmpuint(hosts * 1000, <=, 10000 * planner_interval_ms(0.25, hosts, TRUE));
    }
    g_assert_cmpuint(planner_interval_ms(1, 100, FALSE), ==, 1000);
    g_assert_cmpuint(planner_interval_ms(1, 5000, FALSE), ==, 2000);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/planner/cap", test_reports_stay_under_their_cap);
    return g_test_run();
}
