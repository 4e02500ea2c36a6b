#include "backend/agent/mpi_reader.h"

#include "backend/model/calls.h"

static const double capture_seconds = 1;

struct MpiReader {
    Capturer *capturer;
};

MpiReader *mpi_reader_new(Capturer *capturer)
{
    MpiReader *reader = g_new0(MpiReader, 1);
    reader->capturer = capturer;
    return reader;
}

void mpi_reader_free(MpiReader *reader)
{
    g_free(reader);
}

static gboolean has_mpi_library(const Target *target)
{
    for (guint i = 0; i < target->mappings->len; i++) {
        const char *path = g_array_index(target->mappings, Mapping, i).path;
        if (path && strchr(path, '/') && call_library(strrchr(path, '/') + 1) == LIBRARY_MPI)
            return TRUE;
    }
    return FALSE;
}

MpiState *mpi_reader_read(MpiReader *reader, Tracee *tracee, pid_t tid)
{
    Capture capture = {.tracee = tracee, .all_threads = TRUE};
    capture_run(reader->capturer, &capture, 1, capture_seconds);
    MpiState *state = has_mpi_library(tracee_target(tracee)) ? mpi_state_new() : NULL;
    for (guint i = 0; state && i < capture.threads->len; i++) {
        const ThreadCapture *thread = &g_array_index(capture.threads, ThreadCapture, i);
        if (thread->tid == tid && thread->trace && thread->trace->stack->call)
            state->call = g_strdup(thread->trace->stack->call->function);
    }
    if (state)
        state->obstacle = g_strdup("only the name of the call can be read");
    capture_clear(&capture);
    return state;
}
