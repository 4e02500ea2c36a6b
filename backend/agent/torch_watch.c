#include "backend/agent/torch_watch.h"

#include "backend/inspect/torch/flight_recorder.h"

enum {
    READ_MICROSECONDS = 3 * G_USEC_PER_SEC,
    REST_FACTOR = 20, /* times as long as a reading took, before the next */
};

static const double capture_seconds = 1;

void torch_watch_clear(TorchWatch *watch)
{
    g_clear_pointer(&watch->groups, torch_groups_free);
    group_state_unref(watch->counts);
    group_state_unref(watch->recorded);
    mpi_state_unref(watch->message);
    *watch = (TorchWatch){0};
}

static const Trace *main_trace(const Capture *capture)
{
    return capture->threads->len ? g_array_index(capture->threads, ThreadCapture, 0).trace : NULL;
}

void torch_watch_count(TorchWatch *watch, const Capture *capture, Look *look)
{
    const Trace *trace = main_trace(capture);
    g_clear_pointer(&watch->message, mpi_state_unref);
    if (!trace || !trace->python)
        return;
    if (!watch->groups)
        watch->groups = torch_groups_new();
    g_autoptr(GroupState) before = watch->counts;
    watch->counts =
        torch_groups_read(watch->groups, capturer_unwinder(tracee_capturer(capture->tracee)), trace);
    watch->level_looks = group_state_equal(before, watch->counts) ? watch->level_looks + 1 : 0;
    if (!watch->level_looks)
        g_clear_pointer(&watch->recorded, group_state_unref);
    watch->message = watch->counts ? torch_read_message(trace) : NULL;
    look->groups = group_state_ref(watch->recorded ? watch->recorded : watch->counts);
}

static GroupState *ask_recorder(Tracee *tracee, pid_t pid, gboolean on_device)
{
    Capturer *capturer = tracee_capturer(tracee);
    const guint64 function =
        flight_recorder_find(capturer_unwinder(capturer), tracee_target(tracee), on_device);
    if (!function)
        return NULL;
    tracee_refresh_mappings(tracee);
    g_autoptr(Forecast) forecast = forecast_new();
    g_autoptr(Replica) replica =
        replica_new(tracee_target(tracee), pid, forecast, g_get_monotonic_time() + READ_MICROSECONDS, NULL);
    if (!replica)
        return NULL;
    /* The call starts on a stack of its own, so the thread need not be stopped for its registers. */
    replica_next_moment(replica, pid);
    Capture capture = {.tracee = tracee};
    capture_run(capturer, &capture, 1, capture_seconds);
    if (main_trace(&capture))
        replica_begin(replica, main_trace(&capture), -1);
    GroupState *state = main_trace(&capture) ? flight_recorder_ask(replica, function) : NULL;
    capture_clear(&capture);
    return state;
}

/* A recorder that is ahead of the count was read while the rank moved. */
static void copy_recent(ProcessGroup *group, const GroupState *recorder)
{
    for (guint i = 0; recorder && i < recorder->groups->len; i++) {
        const ProcessGroup *kept = group_state_at(recorder, i);
        if (kept->count > group->count || !g_str_equal(kept->communicator.name, group->communicator.name))
            continue;
        for (guint j = 0; j < kept->recent->len; j++)
            process_group_note(group, &g_array_index(kept->recent, Collective, j));
    }
}

static GroupState *add_recorder(const GroupState *counts, Tracee *tracee, pid_t pid)
{
    GroupState *state = group_state_new();
    state->rank = counts->rank;
    for (gboolean on_device = FALSE; on_device <= TRUE; on_device++) {
        g_autoptr(GroupState) recorder = NULL;
        for (guint i = 0, found = 0; i < counts->groups->len; i++) {
            const ProcessGroup *group = group_state_at(counts, i);
            if (group->on_device != on_device)
                continue;
            if (group->count && found++ == 0)
                recorder = ask_recorder(tracee, pid, on_device);
            copy_recent(group_state_add(state, group->communicator.name,
                                        rankset_copy(group->communicator.members), on_device, group->count),
                        recorder);
        }
    }
    return state;
}

void torch_watch_explain(TorchWatch *watch, Tracee *tracee, pid_t pid, gboolean may_replicate, Look *look)
{
    if (!look->groups || !watch->counts || !watch->level_looks || look->moved & SIGNS_OF_PROGRESS)
        return;
    if (!look->mpi)
        look->mpi = mpi_state_ref(watch->message);
    const gint64 start = g_get_monotonic_time();
    if (watch->recorded || !may_replicate || start < watch->rests_until ||
        (!look_waits_in_call(look) && look->wait != WAIT_GPU))
        return;
    watch->recorded = add_recorder(watch->counts, tracee, pid);
    watch->rests_until = start + REST_FACTOR * (g_get_monotonic_time() - start);
    group_state_unref(look->groups);
    look->groups = group_state_ref(watch->recorded);
}
