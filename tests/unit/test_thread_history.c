#include "backend/judge/thread_history.h"

static void test_a_look_is_no_work(void)
{
    static const struct {
        gboolean was_blocked;
        gboolean stopped;
        guint turns;
        guint milliseconds;
        gboolean works;
    } rows[] = {
        {TRUE, TRUE, 2, 6, FALSE}, /* a costly look */
        {TRUE, TRUE, 3, 6, TRUE},  /* it also woke by itself */
        {TRUE, TRUE, 3, 1, FALSE}, /* and went straight back to sleep */
        {TRUE, FALSE, 1, 6, TRUE}, /* the look did not wake it */
        {FALSE, TRUE, 2, 6, TRUE}, /* it finished what it was doing */
    };
    for (guint i = 0; i < G_N_ELEMENTS(rows); i++) {
        const ThreadHistory thread = {.position = {.kind = POSITION_BLOCKED},
                                      .stopped = rows[i].stopped,
                                      .wait = {.kind = WAIT_SLEEP},
                                      .was_blocked = rows[i].was_blocked,
                                      .turns = rows[i].turns,
                                      .cpu = rows[i].milliseconds * G_GUINT64_CONSTANT(1000000)};
        g_assert_cmpint(thread_was_busy_between_waits(&thread), ==, rows[i].works);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/thread-history/a-look-is-no-work", test_a_look_is_no_work);
    return g_test_run();
}
