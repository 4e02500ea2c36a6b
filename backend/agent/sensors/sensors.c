#include "backend/agent/sensors/sensors.h"

#include "backend/agent/sensors/sensor.h"
#include "backend/system/proc.h"

#include <unistd.h>

enum {
    CHILD_LIMIT = 1024,
};

static const double capture_seconds = 0.3;

/* Those of one process or thread. */
struct Sensors {
    Source source;
    SensorInput input;
    GHashTable *threads;  /* tid -> Sensors */
    GHashTable *children; /* pid -> Sensors */
    /* A child's own. */
    guint64 start_time;
    Tracee *tracee;
    Capture capture;
};

static void (*const sensor_of[FACT_COUNT])(SensorInput *input) = {
#define FACT(id, name, type, scope, sensor) sensor,
#include "backend/model/facts.def"
#undef FACT
};

static GHashTable *sensors_table_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)sensors_free);
}

static void measure(Source *source, Fact fact)
{
    Sensors *sensors = (Sensors *)source;
    SensorInput *input = &sensors->input;
    const Sensors *focus = g_hash_table_lookup(sensors->threads, GINT_TO_POINTER(source->focus));
    if (focus) {
        input->thread = focus->input.thread;
        input->position = focus->input.position;
    }
    for (Fact other = 0; other < FACT_COUNT; other++)
        input->observation->asked[other] |= sensor_of[other] == sensor_of[fact];
    sensor_of[fact](input);
}

static void capture_child(Source *source, const Wants *wants);

Sensors *sensors_new(pid_t pid)
{
    Sensors *sensors = g_new0(Sensors, 1);
    sensors->source = (Source){measure, capture_child};
    sensors->input = (SensorInput){
        .pid = pid, .kept = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref)};
    sensors->threads = sensors_table_new();
    sensors->children = sensors_table_new();
    return sensors;
}

void sensors_free(Sensors *sensors)
{
    g_hash_table_unref(sensors->children);
    g_hash_table_unref(sensors->threads);
    g_hash_table_unref(sensors->input.kept);
    tracee_free(sensors->tracee);
    g_free(sensors);
}

static Observation *begin(Sensors *sensors, SensorInput *parent, pid_t id)
{
    Observation *observation = sensors->input.observation = observation_new();
    sensors->input.parent = parent;
    observation->source = &sensors->source;
    observation_set_number(observation, FACT_ID, id);
    return observation;
}

static Observation *observe_thread(Sensors *sensors, SensorInput *process, const ThreadCapture *thread)
{
    SensorInput *input = &sensors->input;
    Observation *observation = begin(sensors, process, thread->tid);
    const gboolean was_blocked = input->position.kind == POSITION_BLOCKED;
    observation->stack = thread->trace ? stack_ref(thread->trace->stack) : NULL;
    input->tid = thread->tid;
    input->capture = process->capture;
    input->target = process->target;
    input->thread = thread;
    input->position = position_of(observation->stack, thread->syscall >= 0);
    /* On its way into a sleep or out of it, a thread does not show how long that is. */
    if (!was_blocked || input->position.habit != HABIT_SLEEP || thread->syscall >= 0)
        sensor_read_wait(input);
    observation_set_text(observation, FACT_STATE, (const char[]){thread->state, '\0'});
    observation_set_number(observation, FACT_BLOCKED, thread->syscall >= 0);
    observation_set_number(observation, FACT_SPARED, thread->spared);
    observation_set_digest(observation, FACT_VECTORS, thread->trace ? thread->trace->vector_hash : 0);
    return observation;
}

static Sensors *take_or_make(GHashTable *before, GHashTable *now, pid_t pid, pid_t key)
{
    gpointer sensors = NULL;
    if (!g_hash_table_steal_extended(before, GINT_TO_POINTER(key), NULL, &sensors))
        sensors = sensors_new(pid);
    g_hash_table_insert(now, GINT_TO_POINTER(key), sensors);
    return sensors;
}

static void observe_threads(Sensors *sensors, const Capture *capture, const Wants *wants)
{
    SensorInput *input = &sensors->input;
    if (!wants->closer) {
        g_hash_table_remove_all(input->kept);
        g_hash_table_remove_all(sensors->children);
    }
    input->capture = capture;
    input->target = tracee_target(capture->tracee);
    sensors->source.focus = input->pid;
    observation_set_number(input->observation, FACT_ALL_THREADS, capture->all_threads);
    g_autoptr(GHashTable) before = g_steal_pointer(&sensors->threads);
    sensors->threads = sensors_table_new();
    for (guint i = 0; i < capture->threads->len; i++) {
        const ThreadCapture *thread = &g_array_index(capture->threads, ThreadCapture, i);
        Sensors *own = take_or_make(before, sensors->threads, input->pid, thread->tid);
        g_ptr_array_add(input->observation->threads, observe_thread(own, input, thread));
    }
}

Observation *sensors_observe(Sensors *sensors, const Capture *capture, const Wants *wants)
{
    Observation *observation = begin(sensors, NULL, sensors->input.pid);
    observation_set_number(observation, FACT_TIME, g_get_monotonic_time());
    observe_threads(sensors, capture, wants);
    return observation;
}

static void capture_child(Source *source, const Wants *wants)
{
    Sensors *child = (Sensors *)source;
    Capturer *capturer = tracee_capturer(child->input.parent->capture->tracee);
    if (!child->tracee)
        child->tracee = tracee_new(capturer, child->input.pid, child->start_time);
    child->capture = (Capture){.tracee = child->tracee, .all_threads = wants->closer, .whole = wants->whole};
    capture_run(capturer, &child->capture, 1, capture_seconds);
    observe_threads(child, &child->capture, wants);
}

void sense_children(SensorInput *input)
{
    Sensors *sensors = (Sensors *)input->observation->source;
    g_autoptr(GHashTable) before = g_steal_pointer(&sensors->children);
    sensors->children = sensors_table_new();
    g_autoptr(GArray) pids = proc_children(input->pid);
    for (guint i = 0; i < MIN(pids->len, CHILD_LIMIT); i++) {
        const pid_t pid = g_array_index(pids, pid_t, i);
        const Sensors *known = g_hash_table_lookup(before, GINT_TO_POINTER(pid));
        ProcStat stat;
        /* A watchdog that a script has started is no sign of that script's life. */
        if (pid == getppid() || !proc_stat(pid, 0, &stat) || stat.state == 'Z' ||
            g_hash_table_contains(sensors->children, GINT_TO_POINTER(pid)))
            continue;
        if (known && known->start_time != stat.start_time)
            g_hash_table_remove(before, GINT_TO_POINTER(pid));
        Sensors *child = take_or_make(before, sensors->children, pid, pid);
        child->start_time = stat.start_time;
        g_ptr_array_add(input->observation->children, begin(child, input, pid));
        observation_set_number(child->input.observation, FACT_TIME, g_get_monotonic_time());
    }
    observation_set_number(input->observation, FACT_CHILD_COUNT, input->observation->children->len);
}

static void each_below(Sensors *sensors, void (*act)(Sensors *sensors))
{
    const Observation *observation = sensors->input.observation;
    for (guint i = 0; i < observation->threads->len; i++)
        act((Sensors *)((Observation *)observation->threads->pdata[i])->source);
    for (guint i = 0; i < observation->children->len; i++)
        act((Sensors *)((Observation *)observation->children->pdata[i])->source);
}

void sensors_measure_all(Sensors *sensors)
{
    const SensorInput *input = &sensors->input;
    for (Fact fact = 0; input->capture && fact < FACT_COUNT; fact++)
        if (fact_table[fact].scope & (input->tid ? SCOPE_THREAD : SCOPE_PROCESS))
            observation_has(input->observation, fact);
    each_below(sensors, sensors_measure_all);
}

void sensors_end_look(Sensors *sensors)
{
    each_below(sensors, sensors_end_look);
    sensors->input.observation->source = NULL;
    sensors->input.observation = NULL;
    sensors->input.capture = NULL;
    sensors->input.thread = NULL;
    capture_clear(&sensors->capture);
}
