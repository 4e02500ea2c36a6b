/* read_mpi SECONDS PID...: prints all that the agent's reader tells of each process, as a line of JSON. As an
 * agent would, it first watches them for that long, to learn whether they may be stopped. */
#include "backend/agent/mpi_reader.h"
#include "backend/protocol/json_writer.h"
#include "backend/system/proc.h"

#include <stdio.h>
#include <sys/resource.h>

static void write_ranks(JsonWriter *json, const char *key, const RankSet *ranks)
{
    g_autofree char *text = ranks ? rankset_format(ranks) : NULL;
    json_string(json, key, text);
}

static void write_lists(JsonWriter *json, const MpiState *state)
{
    static const char *const kinds[] = {"receive", "send", "unexpected"};
    json_array_begin(json, "communicators");
    for (guint i = 0; i < state->communicators->len; i++) {
        const Communicator *communicator = mpi_state_communicator(state, (gint32)i);
        json_object_begin(json, NULL);
        json_string(json, "name", communicator->name);
        json_integer(json, "context", communicator->context);
        write_ranks(json, "members", communicator->members);
        write_ranks(json, "remote", communicator->remote);
        json_object_end(json);
    }
    json_array_end(json);
    json_array_begin(json, "messages");
    for (guint i = 0; i < state->messages->len; i++) {
        const Envelope *message = &g_array_index(state->messages, Envelope, i);
        json_object_begin(json, NULL);
        json_string(json, "kind", kinds[message->kind]);
        json_boolean(json, "awaited", message->awaited);
        json_integer(json, "communicator", message->communicator);
        json_integer(json, "peer", message->peer);
        json_integer(json, "tag", message->tag);
        json_integer(json, "bytes", message->bytes);
        json_object_end(json);
    }
    json_array_end(json);
}

/* Its own and its replicas'. */
static gint64 processor_microseconds(void)
{
    gint64 total = 0;
    for (guint i = 0; i < 2; i++) {
        struct rusage usage;
        getrusage(i ? RUSAGE_CHILDREN : RUSAGE_SELF, &usage);
        total += (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * G_USEC_PER_SEC + usage.ru_utime.tv_usec +
                 usage.ru_stime.tv_usec;
    }
    return total;
}

static void print_state(const MpiState *state, gint64 microseconds, gint64 used)
{
    g_autoptr(GString) out = g_string_new(NULL);
    JsonWriter json = {.out = out};
    json_object_begin(&json, NULL);
    json_integer(&json, "microseconds", microseconds);
    json_integer(&json, "processor_microseconds", used);
    json_string(&json, "obstacle", state ? state->obstacle : "no MPI library");
    if (state) {
        json_string(&json, "call", state->call);
        json_integer(&json, "communicator", state->communicator);
        json_integer(&json, "root", state->root);
        json_integer(&json, "bytes", state->bytes);
        json_boolean(&json, "any", state->any);
        json_boolean(&json, "partial", state->partial);
        json_boolean(&json, "queue_read", state->queue_read);
        write_lists(&json, state);
    }
    json_object_end(&json);
    puts(out->str);
}

int main(int argc, char **argv)
{
    const guint count = (guint)argc - 2;
    Capturer *capturer = capturer_new();
    MpiReader *reader = mpi_reader_new(capturer);
    g_autofree Tracee **tracees = g_new0(Tracee *, count);
    g_autofree pid_t *pids = g_new0(pid_t, count);
    for (guint i = 0; i < count; i++) {
        ProcStat stat = {0};
        pids[i] = (pid_t)g_ascii_strtoll(argv[i + 2], NULL, 10);
        proc_stat(pids[i], 0, &stat);
        Capture capture = {.tracee = tracees[i] = tracee_new(capturer, pids[i], stat.start_time)};
        capture_run(capturer, &capture, 1, 1);
        capture_clear(&capture);
        tracee_risk_of_stop(tracees[i], pids[i]);
    }
    g_usleep((gulong)(g_ascii_strtod(argv[1], NULL) * G_USEC_PER_SEC));
    for (guint i = 0; i < count; i++) {
        const gint64 start = g_get_monotonic_time();
        const gint64 used = processor_microseconds();
        g_autoptr(MpiState) state = mpi_reader_read(reader, tracees[i], pids[i]);
        print_state(state, g_get_monotonic_time() - start, processor_microseconds() - used);
        tracee_free(tracees[i]);
    }
    mpi_reader_free(reader);
    capturer_free(capturer);
    return 0;
}
