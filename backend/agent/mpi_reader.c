/* The first look learns which pages matter, so that later ones can copy those together with the registers. */
#include "backend/agent/mpi_reader.h"

#include "backend/inspect/mpi/agreement.h"
#include "backend/inspect/mpi/inquiry.h"

enum {
    LOOK_LIMIT = 5,
    READ_MICROSECONDS = 3 * G_USEC_PER_SEC,
};

static const double capture_seconds = 1;

struct MpiReader {
    Capturer *capturer;
    MpiKnowledge *knowledge;
    Forecast *forecast;
};

/* One call of mpi_reader_read. */
typedef struct {
    Capturer *capturer;
    Tracee *tracee;
    pid_t tid;
    Inquiry *inquiry;
    Replica *replica;
} Reading;

MpiReader *mpi_reader_new(Capturer *capturer)
{
    MpiReader *reader = g_new(MpiReader, 1);
    *reader = (MpiReader){capturer, mpi_knowledge_new(capturer_unwinder(capturer)), forecast_new()};
    return reader;
}

void mpi_reader_free(MpiReader *reader)
{
    if (!reader)
        return;
    mpi_knowledge_free(reader->knowledge);
    forecast_free(reader->forecast);
    g_free(reader);
}

/* NULL if it has no stack. */
static const ThreadCapture *take_thread(const Reading *reading, Capture *capture, Moment *moment)
{
    *capture = (Capture){.tracee = reading->tracee, .moment = moment};
    capture_run(reading->capturer, capture, 1, capture_seconds);
    const ThreadCapture *thread =
        capture->threads->len ? &g_array_index(capture->threads, ThreadCapture, 0) : NULL;
    return thread && thread->trace ? thread : NULL;
}

/* All that the stack alone tells. */
static MpiState *name_call(const Reading *reading, const char *obstacle)
{
    g_autoptr(GArray) no_pages = g_array_new(FALSE, FALSE, sizeof(guint64));
    Capture capture;
    const ThreadCapture *thread =
        take_thread(reading, &capture, &(Moment){.tid = reading->tid, .pages = no_pages});
    const Frame *call = thread && thread->state != 'T' ? thread->trace->stack->call : NULL;
    MpiState *state = mpi_state_new();
    state->call = call && g_str_has_prefix(call->function, "MPI_") ? g_strdup(call->function) : NULL;
    state->obstacle = g_strdup(obstacle);
    capture_clear(&capture);
    return state;
}

static MpiState *look(const Reading *reading)
{
    Capture capture;
    const ThreadCapture *thread =
        take_thread(reading, &capture, replica_next_moment(reading->replica, reading->tid));
    MpiState *state = thread ? inquiry_look(reading->inquiry, reading->replica, thread->trace,
                                            thread->awake ? -1 : thread->syscall, thread->state != 'T')
                             : mpi_state_new();
    if (!thread)
        state->obstacle = g_strdup(capture.obstacle ? capture.obstacle : "its thread has ended");
    capture_clear(&capture);
    return state;
}

static gboolean says_enough(const MpiState *state)
{
    return state->queue_read && !state->partial;
}

/* Two looks that agree end it, though two more are taken if they are wanting. */
static MpiState *look_until_sure(const Reading *reading)
{
    g_autoptr(MpiState) last = NULL;
    g_autoptr(MpiState) common = NULL;
    g_autofree char *obstacle = NULL;
    for (guint looks = 1; looks <= LOOK_LIMIT; looks++) {
        g_autoptr(MpiState) state = look(reading);
        const char *failure = replica_failure(reading->replica);
        if (failure || state->obstacle) {
            g_free(obstacle);
            obstacle = g_strdup(failure ? failure : state->obstacle);
            if (failure)
                break;
            continue;
        }
        if (last && mpi_states_agree(last, state) && (says_enough(state) || looks > 3))
            return g_steal_pointer(&state);
        if (last) {
            mpi_state_unref(common);
            common = mpi_states_common(last, state);
        }
        mpi_state_unref(last);
        last = g_steal_pointer(&state);
    }
    if (!common)
        return name_call(reading, obstacle);
    common->obstacle = g_strdup("it is moving, so only what two looks agree on is shown");
    return g_steal_pointer(&common);
}

MpiState *mpi_reader_read(MpiReader *reader, Tracee *tracee, pid_t tid)
{
    tracee_refresh_mappings(tracee);
    g_autoptr(Inquiry) inquiry = inquiry_new(reader->knowledge, tracee_target(tracee));
    if (!inquiry)
        return NULL;
    Reading reading = {reader->capturer, tracee, tid, inquiry};
    if (!inquiry_is_possible(inquiry))
        return name_call(&reading, "its MPI library is neither Open MPI nor of MPICH's family");
    g_autoptr(GError) error = NULL;
    g_autoptr(Replica) replica = reading.replica = replica_new(
        tracee_target(tracee), tid, reader->forecast, g_get_monotonic_time() + READ_MICROSECONDS, &error);
    return replica ? look_until_sure(&reading) : name_call(&reading, error->message);
}
