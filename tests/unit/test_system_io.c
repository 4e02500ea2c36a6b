#include "backend/system/subprocess.h"
#include "backend/system/system_io.h"
#include "rmgr/base/error.h"
#include "rmgr/schedulers/fields.h"

#include <signal.h>
#include <unistd.h>

static void test_streams_and_variables(void)
{
    g_autofree Io *io = system_io_new(60);
    g_autofree char *input = g_strnfill(1 << 20, 'x');
    const CommandRequest request = {
        .argv = WORDS("sh", "-c", "cat; echo \"$SQUEUE_STATES,$SQUEUE_KEPT,$SET\" >&2; exit 3"),
        .unset = WORDS("SQUEUE_", "!SQUEUE_KEPT"),
        .set = WORDS("SET=a=b"),
        .input = input};
    g_autoptr(CommandResult) result = io->run(io, &request, NULL);
    g_assert_cmpint(result->status, ==, 3);
    g_assert_true(g_str_equal(result->out->str, input));
    g_assert_cmpstr(result->err->str, ==, ",kept,a=b\n");
}

static void test_failures(void)
{
    g_autofree Io *io = system_io_new(0.1);
    const char *const *scripts = WORDS("sleep 600", "exec >&- 2>&-; sleep 600");
    for (const char *const *script = scripts; *script; script++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(io->run(io, &(CommandRequest){.argv = WORDS("sh", "-c", *script)}, &error));
        g_assert_error(error, RANKTOP_ERROR, RANKTOP_ERROR_TIMEOUT);
    }
    g_autoptr(GError) error = NULL;
    g_assert_null(io_run(io, &(CommandRequest){.argv = WORDS("/no/such/squeue")}, &error));
    g_assert_true(g_str_has_prefix(error->message, "cannot run /no/such/squeue"));
}

static int status_of(const char *script, Subprocess subprocess)
{
    subprocess.argv = WORDS("sh", "-c", script);
    return subprocess_reap(subprocess_start(&subprocess, NULL), 0);
}

static void test_what_a_subprocess_inherits(void)
{
    (void)signal(SIGUSR1, SIG_IGN);
    g_assert_cmpint(status_of("kill -USR1 $$; exit 3", (Subprocess){0}), ==, 3);
    g_assert_cmpint(status_of("kill -USR1 $$; exit 3", (Subprocess){.detached = TRUE}), ==, 128 + SIGUSR1);
    g_assert_cmpint(status_of("test \"$(pwd)\" = /proc", (Subprocess){.directory = "/proc"}), ==, 0);
    g_assert_cmpint(dup2(STDERR_FILENO, 77), ==, 77);
    g_assert_cmpint(status_of("test -e /proc/$$/fd/77", (Subprocess){0}), ==, 1);
    close(77);
}

static gpointer start_sleeper(G_GNUC_UNUSED gpointer data)
{
    return GINT_TO_POINTER(
        subprocess_start(&(Subprocess){WORDS("sleep", "600"), .orphan_signal = SIGTERM}, NULL));
}

static void test_orphan_is_signalled(void)
{
    const pid_t pid = GPOINTER_TO_INT(g_thread_join(g_thread_new("starter", start_sleeper, NULL)));
    g_assert_cmpint(subprocess_reap(pid, 0), ==, 128 + SIGTERM);
}

static void test_part_of_a_file(void)
{
    g_autofree Io *io = system_io_new(60);
    goffset size = 0;
    g_autoptr(GString) part =
        io->read(io, SOURCE_DIR "/tests/samples/torque/nodefile.txt", 7, 6, &size, NULL);
    g_assert_cmpstr(part->str, ==, "node02");
    g_assert_cmpint(size, ==, 35);
}

int main(int argc, char **argv)
{
    g_setenv("SQUEUE_STATES", "PD", TRUE);
    g_setenv("SQUEUE_KEPT", "kept", TRUE);
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/system-io/streams-and-variables", test_streams_and_variables);
    g_test_add_func("/system-io/failures", test_failures);
    g_test_add_func("/system-io/inherited", test_what_a_subprocess_inherits);
    g_test_add_func("/system-io/orphan", test_orphan_is_signalled);
    g_test_add_func("/system-io/part-of-a-file", test_part_of_a_file);
    return g_test_run();
}
