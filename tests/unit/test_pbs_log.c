#include "tests/unit/replay.h"
#include "tests/unit/samples.h"

#define TODAY "/pbs/server_logs/20261225"
#define TOMORROW "/pbs/server_logs/20261226"
#define RUN(second, job) "12/25/2026 10:00:" second ";0008;Server@head;Job;" job ";Job Run at request of x\n"

typedef struct {
    Replay *replay;
    LogCursor cursor;
    GString *told; /* "JOB STATE;" for each record */
} Follower;

static gboolean follow(Follower *follower)
{
    g_autoptr(GArray) records = log_records_new();
    g_autoptr(GError) error = NULL;
    const gboolean followed =
        scheduler_find("pbs")->follow(&follower->replay->io, &follower->cursor, records, &error);
    g_assert_true(followed == !error);
    for (guint i = 0; i < records->len; i++) {
        const LogRecord *record = &g_array_index(records, LogRecord, i);
        g_string_append_printf(follower->told, "%s %s%s%s;", record->alias,
                               record->state ? job_state_name(record->state) : record->native_state,
                               record->nodes ? " " : "", record->nodes ? record->nodes : "");
    }
    return followed;
}

static void set_up(Follower *follower, G_GNUC_UNUSED gconstpointer data)
{
    *follower = (Follower){.replay = replay_new(), .told = g_string_new(NULL)};
    g_string_assign(replay_file(follower->replay, "/etc/pbs.conf"), "PBS_EXEC=/opt/pbs\nPBS_HOME=/pbs\n");
    g_string_assign(replay_file(follower->replay, "/pbs/server_logs/20261224"), RUN("00", "900"));
    g_string_assign(replay_file(follower->replay, TODAY), RUN("00", "901"));
    g_assert_true(follow(follower));
}

static void tear_down(Follower *follower, G_GNUC_UNUSED gconstpointer data)
{
    replay_free(follower->replay);
    g_free(follower->cursor.path);
    g_string_free(follower->told, TRUE);
}

static void add_lines(Follower *follower, const char *path, const char *text)
{
    g_string_append(replay_file(follower->replay, path), text);
    g_assert_true(follow(follower));
}

static void assert_history(const Follower *follower, const char *job, const char *expected)
{
    g_auto(GStrv) records = split_words(follower->told->str, ";");
    g_autofree char *lead = g_strconcat(job, " ", NULL);
    g_autoptr(GString) history = g_string_new(NULL);
    for (GStrv record = records; *record; record++)
        if (g_str_has_prefix(*record, lead))
            g_string_append_printf(history, "%s;", *record + strlen(lead));
    g_assert_cmpstr(history->str, ==, expected);
}

static void test_openpbs(Follower *follower, G_GNUC_UNUSED gconstpointer data)
{
    g_autoptr(GString) log = sample_read("openpbs/server_log-20261225");
    add_lines(follower, TODAY, log->str);
    assert_history(follower, "9", "pending;running node01;aborted;");
    assert_history(follower, "10", "pending;running node01;signalled;deleted;aborted;");
    assert_history(follower, "26", "pending;deleted;");
    assert_history(follower, "37", "pending;running node[01-03];signalled;signalled;suspended;running;");
    g_assert_nonnull(strstr(follower->told->str, "13 pending;13 running node01;"));
}

static void test_torque(Follower *follower, G_GNUC_UNUSED gconstpointer data)
{
    g_autoptr(GString) log = sample_read("torque/server_log-20261225");
    add_lines(follower, TODAY, log->str);
    assert_history(follower, "4", "pending;running;aborted;");
    assert_history(follower, "8", "pending;running;pending;running;deleted;signalled;aborted;");
    g_assert_nonnull(strstr(follower->told->str, ";12 held;"));

    g_string_append(replay_file(follower->replay, TODAY),
                    "12/25/2026 23:00:00.000;16;PBS_Server.191;Job;20.head;Exit_status=-10\n");
    g_autoptr(GArray) records = log_records_new();
    g_assert_true(scheduler_find("pbs")->follow(&follower->replay->io, &follower->cursor, records, NULL));
    g_assert_cmpuint(records->len, ==, 1);
    g_assert_cmpstr(g_array_index(records, LogRecord, 0).detail, ==, "over its memory limit");
}

static void test_public_torque(Follower *follower, G_GNUC_UNUSED gconstpointer data)
{
    g_autoptr(GString) log = sample_read_public("torque/public/server_log-20160928");
    if (!log)
        return;
    add_lines(follower, TODAY, log->str);
    g_assert_nonnull(strstr(follower->told->str, " running;"));
    g_assert_nonnull(strstr(follower->told->str, " aborted;"));
}

static void test_midnight(Follower *follower, G_GNUC_UNUSED gconstpointer data)
{
    g_autoptr(GString) before = sample_read("openpbs/midnight/20261225");
    g_autoptr(GString) after = sample_read("openpbs/midnight/20261226");
    g_string_append(g_string_append(replay_file(follower->replay, TODAY), RUN("01", "1")), before->str);
    add_lines(follower, TOMORROW, after->str);
    g_assert_true(follow(follower));
    g_assert_cmpstr(follower->told->str, ==, "1 running;13 signalled;39 deleted;37 signalled;37 deleted;");
}

static void test_any_pieces(Follower *follower, G_GNUC_UNUSED gconstpointer data)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    g_autoptr(GString) log = g_string_new(NULL);
    g_autoptr(GString) expected = g_string_new(NULL);
    for (guint job = 0; job < 500; job++) {
        g_string_append_printf(log, RUN("01", "%u"), job);
        g_string_append_printf(expected, "%u running;", job);
    }
    for (const char *rest = log->str; *rest;) {
        g_autofree char *piece = g_strndup(rest, (gsize)g_rand_int_range(random, 0, 200));
        add_lines(follower, TODAY, piece);
        rest += strlen(piece);
    }
    g_assert_cmpstr(follower->told->str, ==, expected->str);
}

static void test_truncation(Follower *follower, G_GNUC_UNUSED gconstpointer data)
{
    GString *file = replay_file(follower->replay, TODAY);
    add_lines(follower, TODAY, RUN("01", "1") RUN("02", "2"));
    g_string_truncate(file, strlen(RUN("00", "901") RUN("01", "1")));
    add_lines(follower, TODAY, RUN("03", "3"));
    g_string_truncate(file, 0);
    add_lines(follower, TODAY, RUN("03", "4") RUN("05", "5") RUN("06", "6") RUN("07", "7"));
    g_string_truncate(file, 0);
    add_lines(follower, TODAY, "");
    add_lines(follower, TODAY, RUN("08", "8"));
    g_assert_cmpstr(follower->told->str, ==,
                    "1 running;2 running;3 running;4 running;5 running;6 running;7 running;8 running;");
}

static void test_absence(Follower *follower, G_GNUC_UNUSED gconstpointer data)
{
    add_lines(follower, TODAY, RUN("01", "1"));
    g_hash_table_remove(follower->replay->files, TODAY);
    g_assert_false(follow(follower));
    add_lines(follower, TODAY, RUN("00", "901") RUN("01", "1") RUN("01", "2"));
    g_hash_table_remove(follower->replay->files, TODAY);
    add_lines(follower, "/pbs/server_logs/20261228", RUN("02", "3"));
    g_assert_cmpstr(follower->told->str, ==, "1 running;2 running;3 running;");
}

static void add(const char *path, void (*test)(Follower *, gconstpointer))
{
    g_test_add(path, Follower, NULL, set_up, test, tear_down);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add("/pbs-log/openpbs", test_openpbs);
    add("/pbs-log/torque", test_torque);
    add("/pbs-log/public-torque", test_public_torque);
    add("/pbs-log/midnight", test_midnight);
    add("/pbs-log/any-pieces", test_any_pieces);
    add("/pbs-log/truncation", test_truncation);
    add("/pbs-log/absence", test_absence);
    return g_test_run();
}
