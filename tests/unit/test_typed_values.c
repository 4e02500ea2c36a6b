/* Times, signals and settings as people type them, and outside text as it is shown. */
#include "backend/system/settings.h"
#include "rmgr/base/signals.h"
#include "rmgr/base/text.h"

#include <signal.h>

static void reads_times(void)
{
    static const struct {
        const char *typed;
        double seconds;
    } times[] = {{"90", 90},
                 {"1.5s", 1.5},
                 {" 10M ", 600},
                 {"10 min", 600},
                 {"1h30m", 5400},
                 {"250ms", 0.25},
                 {"2 Hours\r", 7200},
                 {"1d", 86400},
                 {"0", 0},
                 {"5\r\n", 5},
                 {"00:10:00", 600},
                 {" 1:02:03\r", 3723},
                 {"2-00:00:30", 172830},
                 {"48:00:00", 172800}};
    for (gsize i = 0; i < G_N_ELEMENTS(times); i++) {
        double seconds = -1;
        g_assert_true(text_parse_duration(times[i].typed, &seconds, NULL));
        g_assert_cmpfloat_with_epsilon(seconds, times[i].seconds, 1e-9);
    }
    static const char *const wrong[] = {"",      "soon",    "-1",      "1h30",         "1,5",
                                        "1.2.3", "10:00",   "1e9",     "400d",         "m",
                                        ".",     "0:61:00", "1:2:3:4", "400-00:00:00", "::"};
    for (gsize i = 0; i < G_N_ELEMENTS(wrong); i++)
        g_assert_false(text_parse_duration(wrong[i], &(double){0}, NULL));
}

static void assert_text(char *actual, const char *expected)
{
    g_assert_cmpstr(actual, ==, expected);
    g_free(actual);
}

static void shows_amounts(void)
{
    assert_text(text_duration(42.9), "42s");
    assert_text(text_duration(303), "5m03s");
    assert_text(text_duration(8040), "2h14m");
    assert_text(text_duration(-5), "0s");
    assert_text(text_kilobytes(900), "900K");
    assert_text(text_kilobytes(217088), "212M");
    assert_text(text_kilobytes(1572864), "1.5G");
    assert_text(text_utc_time(1769851800), "2026-01-31T09:30:00Z");
}

static void keeps_outside_text_harmless(void)
{
    assert_text(text_printable("a\033[2J\n\x7f\xc2\x9b\xe2\x80\xaez"), "a?[2J????z");
    assert_text(text_printable("caf\xc3\xa9 \xff"), "caf\xc3\xa9 \xef\xbf\xbd");
}

static void reads_signals(void)
{
    static const char *const spellings[] = {"TERM", "sigterm", "15", " SigTerm "};
    for (gsize i = 0; i < G_N_ELEMENTS(spellings); i++)
        g_assert_cmpint(signal_parse(spellings[i], NULL), ==, SIGTERM);
    for (int number = 1; number < NSIG; number++)
        g_assert_cmpint(signal_parse(signal_name(number), NULL), ==, number);
    g_assert_cmpint(signal_parse("sigrtmin+1", NULL), ==, SIGRTMIN + 1);
    g_assert_cmpint(signal_parse("RTMAX", NULL), ==, SIGRTMAX);
    static const char *const wrong[] = {"RTMAX+1", "RTMIN1", "", "SIG", "0", "65", "TERMINATE", "9x"};
    for (gsize i = 0; i < G_N_ELEMENTS(wrong); i++)
        g_assert_cmpint(signal_parse(wrong[i], NULL), ==, 0);
}

static void reads_settings(void)
{
    static const char *const files[] = {
        "timeout = 90\nread-only = true\ntransport = ssh\nagent = /a b/c#1\n",
        "\xEF\xBB\xBF# mine\r\n\r\n[ranktop]\r\n  Timeout=1m30s # slow site\r\nREAD_ONLY: Yes\r\ntransport = "
        "SSH\r\n"
        "agent = \"/a b/c#1\"",
        "; old\rtimeout\t=\t5\rtimeout = 90\rread only = on\r--transport='ssh'\ragent=/a b/c#1  \r",
    };
    for (gsize i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autoptr(Settings) settings = settings_new();
        g_autoptr(GError) error = NULL;
        settings_apply_text(settings, files[i], "conf", &error);
        g_assert_no_error(error);
        g_assert_cmpfloat(settings->timeout, ==, 90);
        g_assert_true(settings->read_only);
        g_assert_cmpstr(settings->transport, ==, "ssh");
        g_assert_cmpstr(settings->agent, ==, "/a b/c#1");
    }
}

static void names_the_line_and_the_cure(void)
{
    static const char *const cases[][2] = {
        {"\ntimeuot = 3", "conf, line 2: no setting 'timeuot': there are *timeout*"},
        {"transport = rsh", "conf, line 1: transport: 'rsh' is not one of auto|libssh2|ssh|srun"},
        {"read-only = maybe", "*neither true nor false"},
        {"timeout 3", "*not of the form 'key = value'"},
        {"timeout = 1,5", "*write 90, 1.5s*"},
        {"window = 0", "conf, line 1: window: give a time above 0"},
        {"rmgr = slrum", "conf, line 1: rmgr: no resource manager 'slrum': there are *slurm*hydra*"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Settings) settings = settings_new();
        g_autoptr(GError) error = NULL;
        g_assert_false(settings_apply_text(settings, cases[i][0], "conf", &error));
        g_assert_true(g_pattern_match_simple(cases[i][1], error->message));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/typed/times", reads_times);
    g_test_add_func("/typed/amounts", shows_amounts);
    g_test_add_func("/typed/outside-text", keeps_outside_text_harmless);
    g_test_add_func("/typed/signals", reads_signals);
    g_test_add_func("/typed/settings", reads_settings);
    g_test_add_func("/typed/wrong-settings", names_the_line_and_the_cure);
    return g_test_run();
}
