/* What a capture gives beside names. The subjects are children of this program. */
#include "backend/agent/capture/capture.h"
#include "backend/agent/capture/capture_perf.h"
#include "backend/agent/capture/capture_target.h"
#include "backend/agent/sensors/sensor.h"
#include "backend/system/proc.h"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/user.h>
#include <sys/wait.h>

typedef struct {
    pid_t pid;
    Capturer *capturer;
    Capture capture;
} Child;

static G_GNUC_NO_INLINE void sleep_long(void)
{
    for (;;)
        g_usleep(G_TIME_SPAN_HOUR);
}

static G_GNUC_NO_INLINE void count_in_floats(void)
{
    for (double sum = 0;; sum++)
        __asm__ volatile("" : : "X"(sum));
}

static const ThreadCapture *look(Child *child)
{
    capture_clear(&child->capture);
    capture_run(child->capturer, &child->capture, 1, 60);
    return child->capture.threads->len ? &g_array_index(child->capture.threads, ThreadCapture, 0) : NULL;
}

static void child_start(Child *child, gconstpointer body)
{
    *child = (Child){.pid = fork()};
    if (child->pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        ((void (*)(void))body)();
    }
    ProcStat stat = {0};
    while (proc_stat(child->pid, 0, &stat) && (body == sleep_long ? stat.state != 'S' : stat.cpu < 2))
        g_usleep(1000);
    child->capturer = capturer_new();
    child->capture.tracee = tracee_new(child->capturer, child->pid, stat.start_time);
}

static void child_end(Child *child, gconstpointer body G_GNUC_UNUSED)
{
    kill(child->pid, SIGKILL);
    waitpid(child->pid, NULL, 0);
    g_assert_null(look(child));
    g_assert_cmpstr(child->capture.obstacle, ==, "the process has ended");
    capture_clear(&child->capture);
    tracee_free(child->capture.tracee);
    capturer_free(child->capturer);
}

static void await_state(pid_t pid, char state)
{
    ProcStat stat = {0};
    while (proc_stat(pid, 0, &stat) && stat.state != state)
        g_usleep(1000);
}

static void test_sleeper_is_not_woken(Child *child, gconstpointer body G_GNUC_UNUSED)
{
    const Sample sample = {.pid = child->pid, .tid = child->pid};
    const ThreadCapture *thread = look(child);
    const guint64 turns = sample_count_turns(&sample);
    g_assert_cmpint(thread->syscall, ==, SYS_clock_nanosleep);
    g_assert_false(thread->trace->stack->cut);
    g_assert_cmpuint(thread->trace->vector_hash, ==, 0);
    g_autoptr(GBytes) copy = g_bytes_ref(look(child)->trace->copy);
    g_assert_true(look(child)->trace->copy == copy);
    g_assert_cmpuint(sample_count_turns(&sample), ==, turns);
}

static void test_restarted_call_keeps_its_number(Child *child, gconstpointer body G_GNUC_UNUSED)
{
    look(child);
    kill(child->pid, SIGSTOP);
    await_state(child->pid, 'T');
    g_assert_cmpint(look(child)->state, ==, 'T');
    kill(child->pid, SIGCONT);
    await_state(child->pid, 'S');
    g_assert_cmpint(look(child)->syscall, ==, SYS_clock_nanosleep);
}

static gboolean read_overwritten(Target *target G_GNUC_UNUSED, guint64 address G_GNUC_UNUSED, void *buffer,
                                 gsize size)
{
    memset(buffer, 0x7f, size);
    return TRUE;
}

static void test_wait_is_read_as_it_was(Child *child, gconstpointer body G_GNUC_UNUSED)
{
    const ThreadCapture *thread = look(child);
    Target gone_on = {.mappings = tracee_target(child->capture.tracee)->mappings, .read = read_overwritten};
    SensorInput input = {child->pid, .target = &gone_on, .thread = thread};
    sensor_read_wait(&input);
    g_assert_cmpint(input.wait.kind, ==, WAIT_SLEEP);
    g_assert_cmpfloat_with_epsilon(input.wait.seconds, 3600, 120);
}

static void test_woken_thread_waits_for_nothing(Child *child, gconstpointer body G_GNUC_UNUSED)
{
    ThreadCapture woken = *look(child);
    woken.state = 'S';
    SensorInput input = {child->pid, .target = tracee_target(child->capture.tracee), .thread = &woken};
    sensor_read_wait(&input);
    g_assert_cmpint(input.wait.kind, ==, WAIT_NONE);
}

static void test_running_thread_has_all_registers(Child *child, gconstpointer body G_GNUC_UNUSED)
{
    g_autoptr(Trace) first = trace_copy(look(child)->trace);
    const guint depth = first->stack->depth;
    g_assert_cmpstr(first->stack->user->function, ==, "count_in_floats");
    g_assert_cmpuint(first->sites[depth - 1].sp, ==, first->registers.values[REGISTER_SP]);
    g_assert_cmpuint(first->copy_address + g_bytes_get_size(first->copy), ==, first->sites[0].sp);

    /* The later steps follow recipes, and must restore what libunwind did; a stop must show what a perf event
     * did. */
    g_autoptr(GArray) whole = g_array_append_val(g_array_new(FALSE, FALSE, sizeof(pid_t)), child->pid);
    child->capture.whole = whole;
    const Trace *later = NULL;
    do
        later = look(child)->trace;
    while (later->vector_hash == first->vector_hash);
    child->capture.whole = NULL;
    g_assert_cmpuint(later->stack->depth, ==, depth);
    g_assert_cmpmem(later->sites, (depth - 1) * sizeof(FrameSite), first->sites,
                    (depth - 1) * sizeof(FrameSite));
    for (guint i = 0; i < depth; i++)
        g_assert_cmpuint(later->sites[i].saved_known, ==, SAVED_REGISTERS_ALL);
}

static void test_interrupted_stopped_thread_stays_stopped(Child *child, gconstpointer body G_GNUC_UNUSED)
{
    g_autoptr(GArray) whole = g_array_append_val(g_array_new(FALSE, FALSE, sizeof(pid_t)), child->pid);
    kill(child->pid, SIGSTOP);
    await_state(child->pid, 'T');
    child->capture.whole = whole;
    const guint64 vectors = look(child)->trace->vector_hash;
    g_assert_cmpuint(vectors, !=, 0);
    await_state(child->pid, 'T');
    g_assert_cmpuint(look(child)->trace->vector_hash, ==, vectors);
    child->capture.whole = NULL;
}

static void test_any_value_in_the_result_register(void)
{
    struct user_regs_struct registers;
    guint64 arguments[SYSCALL_ARGUMENT_COUNT];
    for (gsize at = 0; at < sizeof registers; at += sizeof(gint64))
        memcpy((char *)&registers + at, &(gint64){G_MININT64}, sizeof(gint64));
    g_assert_cmpint(processor_resume_call(0, &registers, arguments), ==, -1);
}

static void test_sampled_thread_never_sleeps(Child *child, gconstpointer body G_GNUC_UNUSED)
{
    g_autofree char *refusal = perf_events_refusal();
    if (refusal) {
        g_test_skip("this machine refuses perf events");
        return;
    }
    g_autofree char *before = proc_read(child->pid, 0, "status", NULL);
    for (guint i = 0; i < 300; i++)
        g_assert_cmpstr(look(child)->trace->stack->user->function, ==, "count_in_floats");
    g_autofree char *after = proc_read(child->pid, 0, "status", NULL);
    g_assert_cmpint(proc_number(after, "voluntary_ctxt_switches", -1), ==,
                    proc_number(before, "voluntary_ctxt_switches", -2));
}

static void test_maps(void)
{
    g_autoptr(GArray) mappings = mappings_parse("1000-2000 r--p 00000000 103:0a 77     /my app (deleted)\n"
                                                "nonsense\n"
                                                "2000-3000 r-xp 00001000 103:0a 77     /my app (deleted)\n"
                                                "3000-4000 rw-p 00000000 00:00 0 \n");
    const Target target = {.mappings = mappings};
    const Mapping *code = target_mapping_at(&target, 0x2fff);
    g_assert_cmpuint(mappings->len, ==, 3);
    g_assert_cmpstr(code->path, ==, "/my app");
    g_assert_true(code->executable && !code->writable && code->inode == 77 && code->offset == 0x1000);
    g_assert_cmpuint(code->device, ==, makedev(0x103, 0xa));
    g_assert_cmpuint(target_first_mapping(&target, code)->start, ==, 0x1000);
    g_assert_null(target_first_mapping(&target, target_mapping_at(&target, 0x3000)));
    g_assert_null(target_mapping_at(&target, 0x4000));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add("/capture/sleeper", Child, sleep_long, child_start, test_sleeper_is_not_woken, child_end);
    g_test_add("/capture/restarted", Child, sleep_long, child_start, test_restarted_call_keeps_its_number,
               child_end);
    g_test_add("/capture/wait", Child, sleep_long, child_start, test_wait_is_read_as_it_was, child_end);
    g_test_add("/capture/woken", Child, count_in_floats, child_start, test_woken_thread_waits_for_nothing,
               child_end);
    g_test_add("/capture/running", Child, count_in_floats, child_start, test_running_thread_has_all_registers,
               child_end);
    g_test_add("/capture/stopped", Child, count_in_floats, child_start,
               test_interrupted_stopped_thread_stays_stopped, child_end);
    g_test_add("/capture/sampled", Child, count_in_floats, child_start, test_sampled_thread_never_sleeps,
               child_end);
    g_test_add_func("/capture/any-result", test_any_value_in_the_result_register);
    g_test_add_func("/capture/maps", test_maps);
    return g_test_run();
}
