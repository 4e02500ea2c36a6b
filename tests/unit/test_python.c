/* Captures of a real interpreter: RANKTOP_TEST_PYTHON, or the system's. */
#include "backend/agent/capture/capture.h"
#include "backend/inspect/python/bytecode.h"
#include "backend/inspect/python/interpreter.h"
#include "backend/inspect/python/lines.h"
#include "backend/judge/traceback.h"
#include "backend/system/proc.h"

#include <gio/gio.h>
#include <sys/syscall.h>

enum {
    CHURN_LOOKS = 1000,
    PATIENCE = 60,
};

typedef struct {
    GSubprocess *process;
    GDataInputStream *output;
    Capturer *capturer;
    Capture capture;
} Script;

static void start(Script *script, const char *name, const char *argument)
{
    const char *python = g_getenv("RANKTOP_TEST_PYTHON");
    g_autofree char *path = g_build_filename(SOURCE_DIR, "tests/programs/python", name, NULL);
    script->process = g_subprocess_new(G_SUBPROCESS_FLAGS_STDIN_PIPE | G_SUBPROCESS_FLAGS_STDOUT_PIPE, NULL,
                                       python ? python : "/usr/bin/python3", path, argument, NULL);
    g_assert_nonnull(script->process);
    script->output = g_data_input_stream_new(g_subprocess_get_stdout_pipe(script->process));
    script->capturer = capturer_new();
    script->capture = (Capture){0};
}

static char *read_line(Script *script)
{
    return g_data_input_stream_read_line(script->output, NULL, NULL, NULL);
}

static const ThreadCapture *look(Script *script)
{
    if (!script->capture.tracee) {
        const pid_t pid = (pid_t)g_ascii_strtoll(g_subprocess_get_identifier(script->process), NULL, 10);
        ProcStat stat;
        g_assert_true(proc_stat(pid, pid, &stat));
        script->capture.tracee = tracee_new(script->capturer, pid, stat.start_time);
    }
    capture_clear(&script->capture);
    capture_run(script->capturer, &script->capture, 1, PATIENCE);
    const ThreadCapture *thread = &g_array_index(script->capture.threads, ThreadCapture, 0);
    g_assert_nonnull(thread->trace);
    return thread;
}

static void finish(Script *script)
{
    capture_clear(&script->capture);
    tracee_free(script->capture.tracee);
    capturer_free(script->capturer);
    g_subprocess_force_exit(script->process);
    g_subprocess_wait(script->process, NULL, NULL);
    g_object_unref(script->output);
    g_object_unref(script->process);
}

static const Trace *await_read(Script *script)
{
    const ThreadCapture *thread = look(script);
    while (thread->syscall != SYS_read)
        thread = look(script);
    return thread->trace;
}

static void resume(Script *script)
{
    g_output_stream_write(g_subprocess_get_stdin_pipe(script->process), "\n", 1, NULL, NULL);
}

static guint64 fingerprint_and_resume(Script *script)
{
    const guint64 fingerprint = python_fingerprint(await_read(script));
    resume(script);
    return fingerprint;
}

static void test_fingerprint(void)
{
    Script script;
    start(&script, "variables.py", NULL);
    guint changes = 0;
    for (char *kind; (kind = read_line(&script)); g_free(kind), changes++) {
        g_test_message("%s", kind);
        const guint64 before = fingerprint_and_resume(&script);
        g_free(read_line(&script));
        g_assert_cmpint(fingerprint_and_resume(&script) != before, ==, g_str_has_prefix(kind, "moved"));
    }
    g_assert_cmpuint(changes, ==, 19);
    finish(&script);
}

static void test_loops_that_read_the_clock(void)
{
    Script script;
    start(&script, "loops.py", NULL);
    guint loops = 0;
    for (char *kind; (kind = read_line(&script)); g_free(kind), loops++) {
        g_test_message("%s", kind);
        g_assert_cmpint(python_loop_reads_clock(await_read(&script)), ==, g_str_has_prefix(kind, "clock"));
        resume(&script);
    }
    g_assert_cmpuint(loops, ==, 13);
    finish(&script);
}

static void test_opcodes(void)
{
    Script script;
    start(&script, "opcodes.py", NULL);
    g_autofree char *letters = read_line(&script);
    g_assert_cmpstr(bytecode_letters(await_read(&script)->python->python->layout.minor), ==, letters);
    finish(&script);
}

static char *python_frames(const Stack *stack)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < stack->depth; i++)
        if (stack->frames[i].flags & FRAME_PYTHON)
            g_string_append_printf(text, "%s ", stack->frames[i].function);
    return g_string_free(text, FALSE);
}

/* A thread that calls and returns all the time shows a chain that really occurs, or a note. */
static void test_running_thread(void)
{
    Script script;
    start(&script, "nested.py", "churn");
    g_free(read_line(&script));
    guint deep = 0;
    guint noted = 0;
    for (guint i = 0; i < CHURN_LOOKS || deep == 0; i++) {
        g_autofree char *frames = python_frames(look(&script)->trace->stack);
        g_assert_cmpint(*frames == '\0', ==, script.capture.obstacle != NULL);
        if (!g_str_has_prefix("<module> report ", frames) &&
            !g_str_has_prefix("<module> first second third ", frames))
            g_error("a chain that never occurs: %s", frames);
        deep += strstr(frames, "second") != NULL;
        noted += *frames == '\0';
        g_assert_cmpuint(noted, <, CHURN_LOOKS / 2);
        g_usleep(200);
    }
    finish(&script);
}

static void test_offset_beyond_the_table(void)
{
    g_autoptr(GBytes) ranges = g_bytes_new_static("\x04\x01\x02\x80", 4);
    g_assert_cmpint(lines_find(LINES_RANGES, ranges, 10, 2), ==, 11);
    g_assert_cmpint(lines_find(LINES_RANGES, ranges, 10, 4), ==, 0);
    g_assert_cmpint(lines_find(LINES_RANGES, ranges, 10, 6), ==, -1);
    g_autoptr(GBytes) locations = g_bytes_new_static("\xe9\x05\xf8", 3);
    g_assert_cmpint(lines_find(LINES_LOCATIONS, locations, 10, 2), ==, 8);
    g_assert_cmpint(lines_find(LINES_LOCATIONS, locations, 10, 4), ==, 0);
    g_assert_cmpint(lines_find(LINES_LOCATIONS, locations, 10, 6), ==, -1);
}

static void assert_traceback(const char *output, const char *expected)
{
    g_autoptr(GString) text = g_string_new(output);
    g_autofree char *description = traceback_describe(text);
    g_assert_cmpstr(description, ==, expected);
}

static void test_traceback(void)
{
    assert_traceback("step 1\n", NULL);
    assert_traceback("Traceback (most recent call last):\n  File \"a.py\", line 1, in <module>\n", NULL);
    assert_traceback("1: Traceback (most recent call last):\r\n"
                     "1:   File \"/home/a/train.py\", line 9, in load\r\n"
                     "0: loss: 0.3\r\n"
                     "1:     json.load(file)\r\n"
                     "1:   File \"/usr/lib/python3.11/json/__init__.py\", line 293, in load\r\n"
                     "1: json.decoder.JSONDecodeError: Expecting value\r\n",
                     "json.decoder.JSONDecodeError: Expecting value, in load, train.py:9");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/python/fingerprint", test_fingerprint);
    g_test_add_func("/python/clock-loops", test_loops_that_read_the_clock);
    g_test_add_func("/python/opcodes", test_opcodes);
    g_test_add_func("/python/running-thread", test_running_thread);
    g_test_add_func("/python/offset-beyond-the-table", test_offset_beyond_the_table);
    g_test_add_func("/python/traceback", test_traceback);
    return g_test_run();
}
