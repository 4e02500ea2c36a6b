#include "backend/model/look.h"

enum {
    TICKS_PER_SECOND = 16,
};

static char *share(char *interned)
{
    return interned ? g_ref_string_acquire(interned) : NULL;
}

void interned_set(char **slot, const char *text)
{
    if (g_strcmp0(*slot, text) == 0)
        return;
    g_clear_pointer(slot, g_ref_string_release);
    if (text && *text)
        *slot = g_ref_string_new_intern(text);
}

void interned_share(char **slot, char *interned)
{
    if (*slot == interned)
        return;
    g_clear_pointer(slot, g_ref_string_release);
    *slot = share(interned);
}

void look_clear(Look *look)
{
    stack_unref(look->stack);
    mpi_state_unref(look->mpi);
    group_state_unref(look->groups);
    g_clear_pointer(&look->obstacle, g_ref_string_release);
    g_clear_pointer(&look->wait_detail, g_ref_string_release);
    *look = (Look){0};
}

void look_assign(Look *look, const Look *from)
{
    Look copy = *from;
    stack_ref(copy.stack);
    mpi_state_ref(copy.mpi);
    group_state_ref(copy.groups);
    share(copy.obstacle);
    share(copy.wait_detail);
    look_clear(look);
    *look = copy;
}

gboolean look_equal(const Look *a, const Look *b)
{
    return a->stack == b->stack && a->obstacle == b->obstacle && a->wait_detail == b->wait_detail &&
           a->holder_pid == b->holder_pid && a->moved == b->moved && a->marks == b->marks &&
           a->state == b->state && a->wait == b->wait && mpi_state_equal(a->mpi, b->mpi) &&
           group_state_equal(a->groups, b->groups);
}

gboolean look_waits_in_call(const Look *look)
{
    if (look->wait == WAIT_DISK || look->wait == WAIT_FILE_LOCK || look->wait == WAIT_GPU)
        return FALSE;
    return !(look->marks & MARK_CALLBACK) &&
           (look->marks & (MARK_POLLING | MARK_DELEGATED) ||
            (look->stack && look->stack->call && strcmp(look->stack->call->function, "MPI_Wtime") != 0));
}

gboolean look_waits_in_mpi(const Look *look)
{
    return look_waits_in_call(look) && look->state != RANK_INIT && look->state != RANK_UNKNOWN &&
           (!look->stack || !look->stack->call || g_str_has_prefix(look->stack->call->function, "MPI_"));
}

TimeKind time_kind_at(const Stack *stack, WaitKind wait)
{
    if (wait == WAIT_NONE || stack->call || stack->time_kind == TIME_COMMUNICATION)
        return stack->time_kind;
    return wait == WAIT_DISK ? TIME_IO : TIME_IDLE;
}

static void record_time_kind(Life *life, const Look *look)
{
    const TimeKind kind = look->marks & (MARK_POLLING | MARK_DELEGATED)
                              ? TIME_COMMUNICATION
                              : time_kind_at(look->stack, look->wait);
    for (guint bit = 0; bit < G_N_ELEMENTS(life->time_kinds); bit++)
        life->time_kinds[bit] = life->time_kinds[bit] << 1 | (kind >> bit & 1);
    life->timed_looks += life->timed_looks < 8 * sizeof life->time_kinds[0];
}

double life_share(const Life *life, TimeKind kind)
{
    guint32 found = (guint32)((G_GUINT64_CONSTANT(1) << life->timed_looks) - 1);
    for (guint bit = 0; bit < G_N_ELEMENTS(life->time_kinds); bit++)
        found &= kind >> bit & 1 ? life->time_kinds[bit] : ~life->time_kinds[bit];
    return found ? (double)__builtin_popcount(found) / life->timed_looks : 0;
}

double life_waiting(const Life *life)
{
    return life_share(life, TIME_COMMUNICATION) + life_share(life, TIME_IDLE);
}

static gint64 ticks(double time)
{
    return (gint64)(time * TICKS_PER_SECOND);
}

/* Freshness starts at its highest and loses one each tick. Times would take twice the room, in every rank. */
static void record_signs(Life *life, guint moved, float time)
{
    const guint16 passed = (guint16)CLAMP(ticks(time) - ticks(life->last_look), 0, G_MAXUINT16);
    for (guint sign = 0; sign < SIGN_COUNT; sign++)
        life->freshness[sign] -= MIN(life->freshness[sign], passed);
    for (guint sign = 0; moved >> sign && sign < SIGN_COUNT; sign++)
        if (moved & 1U << sign)
            life->freshness[sign] = G_MAXUINT16;
}

guint16 life_signs_since(const Life *life, double time)
{
    const gint64 least = MAX(G_MAXUINT16 - (ticks(life->last_look) - ticks(time)), 1);
    guint16 signs = 0;
    for (guint sign = 0; sign < SIGN_COUNT; sign++)
        signs |= (life->freshness[sign] >= least) << sign;
    return signs;
}

void life_record(Life *life, const Look *look, double now)
{
    const float time = (float)now;
    /* To answer, NCCL's threads in every rank send messages and fill buffers. */
    const guint moved = look->moved & ~(life->asking ? 1U << SIGN_TRAFFIC | 1U << SIGN_DATA : 0);
    if (life->looks++ == 0)
        life->first_look = life->last_look = life->still_since = life->still_until = time;
    record_signs(life, moved, time);
    life->gap = time - life->last_look;
    life->last_look = time;
    if (look->stack)
        record_time_kind(life, look);

    if (moved & SIGNS_OF_PROGRESS) {
        life->pause = MAX(life->pause, life->still_until - life->still_since);
        life->still_since = life->still_until = time;
        life->still_looks = 0;
        life->moves += life->moves < G_MAXUINT8;
    } else if (look->marks & MARK_THOROUGH) {
        life->still_until = time;
        life->still_looks += life->still_looks < G_MAXUINT8;
    }
}

static const struct {
    const char *name;
    const char *label;
} waits[WAIT_COUNT] = {
    [WAIT_NONE] = {"none", ""},
    [WAIT_SLEEP] = {"sleep", "sleep"},
    [WAIT_FUTEX] = {"futex", "futex wait"},
    [WAIT_THREAD] = {"thread", "thread wait"},
    [WAIT_CHILD] = {"child", "child wait"},
    [WAIT_PIPE] = {"pipe", "pipe wait"},
    [WAIT_SOCKET] = {"socket", "socket wait"},
    [WAIT_POLL] = {"poll", "poll"},
    [WAIT_FILE_LOCK] = {"file-lock", "file lock"},
    [WAIT_DISK] = {"file", "file I/O"},
    [WAIT_SIGNAL] = {"signal", "signal wait"},
    [WAIT_GPU] = {"gpu", "GPU wait"},
    [WAIT_TERMINAL] = {"terminal", "input wait"},
    [WAIT_OTHER] = {"other", "kernel wait"},
    [WAIT_STEP] = {"step", "step wait"},
};

const char *wait_label(WaitKind wait)
{
    return waits[wait].label;
}

const char *wait_name(WaitKind wait)
{
    return waits[wait].name;
}

WaitKind wait_named(const char *name)
{
    WaitKind wait = WAIT_NONE;
    while (name && wait < WAIT_OTHER && strcmp(waits[wait].name, name) != 0)
        wait++;
    return wait;
}

static void thread_clear(gpointer thread)
{
    stack_unref(((Thread *)thread)->stack);
    g_clear_pointer(&((Thread *)thread)->variables, g_array_unref);
}

GArray *threads_new(void)
{
    GArray *threads = g_array_new(FALSE, TRUE, sizeof(Thread));
    g_array_set_clear_func(threads, thread_clear);
    return threads;
}
