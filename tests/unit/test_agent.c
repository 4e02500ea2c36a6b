#include "backend/agent/detail.h"
#include "backend/agent/sensors/sockets.h"
#include "backend/agent/server.h"
#include "backend/system/proc.h"

#include <glib-unix.h>

static void test_stat_with_any_name(void)
{
    const char *const names[] = {"app", "", "a) R 9 (b", ") ) ", "two\nlines", "fifteen-letters"};
    for (guint i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *text =
            g_strdup_printf("77 (%s) Z 70 77 31 0 -1 4194368 100 0 5 0 40 2 7 1 20 0 3 0 123456 9000 512 "
                            "18446744073709551615 "
                            "0 0 0 0 0 0 0 0 0 0 0 0 17 1 0 0 0 0 0 0 0 0 0 0 140736 0 9\n",
                            names[i]);
        ProcStat stat;
        g_assert_true(proc_parse_stat(text, &stat));
        g_assert_cmpstr(stat.name, ==, names[i]);
        g_autofree char *seen = g_strdup_printf(
            "%c %d %d %u %u %u %u %u %u %u %d", stat.state, stat.parent, stat.session, (guint)stat.faults,
            (guint)stat.cpu, (guint)stat.child_cpu, stat.thread_count, (guint)stat.start_time,
            (guint)stat.rss_pages, (guint)stat.environment_address, stat.exit_status);
        g_assert_cmpstr(seen, ==, "Z 70 31 105 42 8 3 123456 512 140736 9");
    }
}

static void test_short_stat_is_refused(void)
{
    const char *const texts[] = {"", "77", "77 (app", "77 (app)", "77 (app) ", "77 (app) R 1 2 3", ") R ("};
    ProcStat stat;
    for (guint i = 0; i < G_N_ELEMENTS(texts); i++)
        g_assert_false(proc_parse_stat(texts[i], &stat));
}

static void test_this_process(void)
{
    ProcStat stat;
    g_assert_true(proc_stat(getpid(), 0, &stat));
    g_assert_cmpint(stat.parent, ==, getppid());
    g_autofree char *status = proc_read(getpid(), 0, "status", NULL);
    g_assert_cmpint(proc_number(status, "Pid", -1), ==, getpid());
    g_assert_cmpint(proc_number(status, "Pi", -1), ==, -1);
    g_assert_cmpint(proc_number(status, "State", -1), ==, -1);
}

static void test_words(void)
{
    g_auto(GStrv) words = proc_split("a\0\0b c\0unended", 14);
    g_assert_cmpstrv(words, ((const char *[]){"a", "", "b c", "unended", NULL}));
}

static void test_masks(void)
{
    const char *const shown[] = {"SLURM_JOB_ID=7", "OMPI_MCA_btl=self,tcp", "MASTER_ADDR=n01",
                                 "NCCL_DEBUG=INFO"};
    const char *const masked[] = {
        "HF_HOME=s3cret",
        "RANKING=s3cret",
        "SLURM_JWT=s3cret",
        "PBS_JOBCOOKIE=s3cret",
        "PMI_SHARED_SECRET=s3cret",
        "SLURM_EXPORT_ENV=A=s3cret",
        "LSB_SUB_COMMAND_LINE=s3cret",
        "OMPI_MCA_orte_precondition_transports=s3cret",
        "FI_PSM2_UUID=s3cret",
        "PMIX_MCA_auth_key=s3cret",
        "s3cret",
    };
    for (guint i = 0; i < G_N_ELEMENTS(shown); i++) {
        g_autofree char *text = detail_mask(shown[i]);
        g_assert_cmpstr(text, ==, shown[i]);
    }
    for (guint i = 0; i < G_N_ELEMENTS(masked); i++) {
        g_autofree char *text = detail_mask(masked[i]);
        g_assert_null(strstr(text, "s3cret"));
    }
}

static void test_silence_ends_the_agent(void)
{
    int input[2];
    int output[2];
    g_assert_true(g_unix_open_pipe(input, 0, NULL) && g_unix_open_pipe(output, 0, NULL));
    server_run(input[0], output[1], 0.05);
    char greeting[128] = "";
    g_assert_cmpint(read(output[0], greeting, sizeof greeting - 1), >, 0);
    g_assert_true(g_str_has_prefix(greeting, "\nranktop-agent "));
}

/* As ss showed them on a connection to a node that could send, but dropped all that came in. */
static void test_unanswered_connection(void)
{
    g_assert_false(sockets_is_unanswered(&(struct tcp_info){.tcpi_retransmits = 1, .tcpi_last_ack_recv = 8}));
    g_assert_false(
        sockets_is_unanswered(&(struct tcp_info){.tcpi_retransmits = 2, .tcpi_last_ack_recv = 420}));
    g_assert_true(sockets_is_unanswered(&(struct tcp_info){.tcpi_retransmits = 4, .tcpi_last_ack_recv = 28}));
    g_assert_true(
        sockets_is_unanswered(&(struct tcp_info){.tcpi_retransmits = 7, .tcpi_last_ack_recv = 48980}));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/proc/stat", test_stat_with_any_name);
    g_test_add_func("/proc/short-stat", test_short_stat_is_refused);
    g_test_add_func("/proc/self", test_this_process);
    g_test_add_func("/proc/words", test_words);
    g_test_add_func("/agent/masks", test_masks);
    g_test_add_func("/agent/silence", test_silence_ends_the_agent);
    g_test_add_func("/agent/unanswered", test_unanswered_connection);
    return g_test_run();
}
