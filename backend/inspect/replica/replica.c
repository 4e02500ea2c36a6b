#include "backend/inspect/replica/replica.h"

#include "backend/inspect/replica/pages.h"
#include "backend/inspect/replica/process.h"
#include "backend/inspect/unwind/processor.h"

#include <sys/syscall.h>
#include <unistd.h>

/* The arena's plan, in bytes from its start. What the job's code allocates follows these. */
enum {
    LARGE_SCRATCH_SIZE = 256 << 20,
    STACK_TOP = 8 << 20,
    SCRATCH = 9 << 20,
    LARGE_SCRATCH = 16 << 20,
    ALLOCATIONS = LARGE_SCRATCH + 2 * LARGE_SCRATCH_SIZE,
};

enum {
    FORECAST_LIMIT = 1024,
    WIPED_STACK_SIZE = 7 * 1024,
};

/* Of x86-64, the one processor that has a replica. */
enum {
    RAX = 0,
    RSP = 7,
    RIP = 16,
    SYSCALL_SIZE = 2,
    TRAP_FLAG = 0x100,
    BREAKPOINT = 0xcc,
    STACK_ALIGNMENT = 64,
    THREAD_SEARCH_SIZE = 4096,
};
static const guint argument_registers[] = {5, 4, 1, 2, 8, 9};
static const guint8 return_zero[] = {0x31, 0xc0, 0xc3};
static const guint8 undefined[] = {0x0f, 0x0b};

/* For a register that was not captured: no address, and in either half no rank, tag or size. */
static const guint64 poison = 0xdead5eedbad0dead;

struct Replica {
    Target memory;
    Target *original;
    ReplicaProcess *process;
    Pages *pages;
    Forecast *forecast;
    gint64 deadline;
    const char *failure;
    guint fetches_left;
    Moment moment;
    guint64 thread;
    ReplicaContext context;
    ReplicaContext saved;
    GArray *breakpoints; /* guint64 */
};

static gboolean read_copy(Target *memory, guint64 address, void *buffer, gsize length)
{
    return pages_read(((Replica *)memory)->pages, address, buffer, length);
}

static int open_mapped(Target *memory, const Mapping *mapping)
{
    Target *original = ((Replica *)memory)->original;
    return original->open(original, mapping);
}

Replica *replica_new(Target *original, pid_t pid, Forecast *forecast, gint64 deadline, GError **error)
{
    ReplicaProcess *process = replica_process_new(pid, error);
    if (!process)
        return NULL;
    Replica *replica = g_new(Replica, 1);
    *replica = (Replica){
        .memory = {.mappings = original->mappings, .read = read_copy, .open = open_mapped},
        .original = original,
        .process = process,
        .pages = pages_new(original, replica_process_window(process)),
        .forecast = forecast,
        .deadline = deadline,
        .fetches_left = G_MAXUINT,
        .moment = {.pages = g_array_new(FALSE, FALSE, sizeof(guint64))},
        .breakpoints = g_array_new(FALSE, FALSE, sizeof(guint64)),
    };
    g_autoptr(GArray) likely = g_array_new(FALSE, FALSE, sizeof(guint64));
    forecast_apply(forecast, original, likely);
    for (guint i = 0; i < likely->len; i++)
        pages_offer(replica->pages, g_array_index(likely, guint64, i));
    return replica;
}

void replica_free(Replica *replica)
{
    if (!replica)
        return;
    g_autoptr(GArray) used = replica_used_pages(replica);
    forecast_set(replica->forecast, replica->original,
                 g_array_set_size(used, MIN(used->len, FORECAST_LIMIT)));
    pages_free(replica->pages);
    replica_process_free(replica->process);
    g_array_unref(replica->moment.pages);
    g_free(replica->moment.bytes);
    g_array_unref(replica->breakpoints);
    g_free(replica);
}

const char *replica_failure(const Replica *replica)
{
    return replica->failure;
}

static gboolean ask(Replica *replica, const Order *order, ReplicaReport *report)
{
    if (!replica->failure && !replica_process_ask(replica->process, order, report, replica->deadline))
        replica->failure = g_get_monotonic_time() < replica->deadline ? "its replica crashed"
                                                                      : "its replica ran out of time";
    return !replica->failure;
}

Moment *replica_next_moment(Replica *replica, pid_t tid)
{
    Moment *moment = &replica->moment;
    pages_list_writable(replica->pages, g_array_set_size(moment->pages, 0));
    const gsize size = (gsize)moment->pages->len * MOMENT_PAGE_SIZE;
    *moment = (Moment){.tid = tid, .pages = moment->pages, .bytes = g_realloc(moment->bytes, size)};
    /* Touched now, so that the thread does not wait for that. */
    if (size)
        memset(moment->bytes, 0, size);
    return moment;
}

guint64 replica_thread(const Replica *replica)
{
    return replica->thread;
}

/* The C library's block for a thread has its own address in its first and third words. */
gboolean replica_is_thread(Replica *replica, guint64 address)
{
    return address % STACK_ALIGNMENT == 0 && replica_is_data(replica, address) &&
           replica_word(replica, address) == address &&
           replica_word(replica, address + 2 * sizeof address) == address;
}

/* That block also holds the list of robust locks, which the kernel tells of even if the thread runs. */
static guint64 find_thread_pointer(Replica *replica, pid_t tid)
{
    guint64 list = 0;
    gsize size = 0;
    syscall(SYS_get_robust_list, tid, &list, &size);
    for (guint64 at = list; list && list - at < THREAD_SEARCH_SIZE; at -= sizeof at)
        if (replica_is_thread(replica, at))
            return at;
    return 0;
}

void replica_begin(Replica *replica, const Trace *trace, glong syscall)
{
    const Moment *moment = &replica->moment;
    replica_clear_breakpoints(replica);
    replica->memory.mappings = replica->original->mappings;
    pages_renew(replica->pages, moment, trace);

    ReplicaContext *context = &replica->context;
    for (guint i = 0; i < REPLICA_REGISTER_COUNT; i++)
        context->registers[i] = registers_have(&trace->registers, i) ? trace->registers.values[i] : poison;
    context->flags = moment->held ? moment->flags & ~(guint64)TRAP_FLAG : 0;
    context->arena_top = REPLICA_ARENA + ALLOCATIONS;
    if (syscall >= 0) {
        context->registers[RAX] = (guint64)syscall;
        context->registers[RIP] -= SYSCALL_SIZE;
    }
    replica->saved = *context;

    replica->thread = find_thread_pointer(replica, moment->tid);
    Order order = {.kind = ORDER_THREAD, .thread = {moment->tid, moment->held, replica->thread}};
    memcpy(order.thread.vectors, moment->vectors, sizeof order.thread.vectors);
    ask(replica, &order, &(ReplicaReport){0});
}

Target *replica_memory(Replica *replica)
{
    return &replica->memory;
}

gboolean replica_write(Replica *replica, guint64 address, const void *bytes, gsize size)
{
    return !replica->failure && pages_write(replica->pages, address, bytes, size);
}

guint64 replica_word(Replica *replica, guint64 address)
{
    guint64 word = 0;
    return pages_read(replica->pages, address, &word, sizeof word) ? word : 0;
}

gint32 replica_int(Replica *replica, guint64 address)
{
    gint32 value = 0;
    return pages_read(replica->pages, address, &value, sizeof value) ? value : 0;
}

gboolean replica_is_data(const Replica *replica, guint64 address)
{
    if (address >= REPLICA_ARENA && address < REPLICA_RETURN)
        return TRUE;
    const Mapping *mapping = target_mapping_at(replica->original, address);
    return mapping && mapping->writable;
}

GArray *replica_used_pages(const Replica *replica)
{
    GArray *addresses = g_array_new(FALSE, FALSE, sizeof(guint64));
    pages_list_used(replica->pages, addresses);
    return addresses;
}

guint64 replica_scratch(const Replica *replica G_GNUC_UNUSED)
{
    return REPLICA_ARENA + SCRATCH;
}

guint64 replica_large_scratch(const Replica *replica G_GNUC_UNUSED, guint which)
{
    return REPLICA_ARENA + LARGE_SCRATCH + (guint64)which * LARGE_SCRATCH_SIZE;
}

void replica_save(Replica *replica)
{
    pages_save(replica->pages);
    replica->saved = replica->context;
}

void replica_restore(Replica *replica)
{
    pages_restore(replica->pages);
    replica->context = replica->saved;
}

void replica_disable(Replica *replica, guint64 function)
{
    if (function)
        replica_write(replica, function, return_zero, sizeof return_zero);
}

void replica_forbid(Replica *replica, guint64 function)
{
    if (function)
        replica_write(replica, function, undefined, sizeof undefined);
}

static void arm(Replica *replica, guint64 address, gboolean armed)
{
    guint8 code = BREAKPOINT;
    if (armed || pages_read(replica->pages, address, &code, 1))
        replica_write(replica, address, &code, 1);
}

static gint find_breakpoint(const Replica *replica, guint64 address)
{
    for (guint i = 0; i < replica->breakpoints->len; i++)
        if (g_array_index(replica->breakpoints, guint64, i) == address)
            return (gint)i;
    return -1;
}

void replica_set_breakpoint(Replica *replica, guint64 address)
{
    if (!address || replica_is_data(replica, address) || find_breakpoint(replica, address) >= 0)
        return;
    g_array_append_val(replica->breakpoints, address);
    arm(replica, address, TRUE);
}

void replica_clear_breakpoint(Replica *replica, guint64 address)
{
    const gint index = find_breakpoint(replica, address);
    if (index < 0)
        return;
    g_array_remove_index_fast(replica->breakpoints, (guint)index);
    arm(replica, address, FALSE);
}

void replica_clear_breakpoints(Replica *replica)
{
    while (replica->breakpoints->len > 0)
        replica_clear_breakpoint(replica, g_array_index(replica->breakpoints, guint64, 0));
}

void replica_limit_fetches(Replica *replica, guint count)
{
    replica->fetches_left = count;
}

static gboolean fill(Replica *replica, guint64 page)
{
    if (replica->fetches_left == 0)
        return FALSE;
    replica->fetches_left -= replica->fetches_left != G_MAXUINT;
    return pages_offer(replica->pages, page);
}

static ReplicaEvent run(Replica *replica, guint microseconds)
{
    Order order = {.kind = ORDER_RUN, .run = {replica->context, microseconds}};
    ReplicaReport report;
    while (ask(replica, &order, &report) && report.event == REPLICA_FAULT)
        order.kind = fill(replica, report.value) ? ORDER_FILLED : ORDER_REFUSED;

    if (replica->failure || report.event < REPLICA_TRAPPED || report.event > REPLICA_CRASHED)
        return REPLICA_CRASHED;
    replica->context = report.context;
    return (ReplicaEvent)report.event;
}

static ReplicaEvent pass_breakpoint(Replica *replica)
{
    const guint64 address = replica->context.registers[RIP];
    arm(replica, address, FALSE);
    replica->context.flags |= TRAP_FLAG;
    const ReplicaEvent event = run(replica, REPLICA_CALL_MICROSECONDS);
    replica->context.flags &= ~(guint64)TRAP_FLAG;
    arm(replica, address, TRUE);
    return event;
}

ReplicaEvent replica_run(Replica *replica, guint microseconds)
{
    guint64 *pc = &replica->context.registers[RIP];
    ReplicaEvent event = find_breakpoint(replica, *pc) < 0 ? REPLICA_TRAPPED : pass_breakpoint(replica);
    if (event == REPLICA_TRAPPED)
        event = run(replica, microseconds);
    if (event == REPLICA_TRAPPED)
        return find_breakpoint(replica, --*pc) < 0 ? REPLICA_CRASHED : event;
    return event;
}

Registers replica_registers(const Replica *replica)
{
    Registers registers = {0};
    for (guint i = 0; i < REPLICA_REGISTER_COUNT; i++)
        registers_set(&registers, i, replica->context.registers[i]);
    return registers;
}

guint64 replica_argument(const Replica *replica, guint index)
{
    return replica->context.registers[argument_registers[index]];
}

guint64 replica_return_address(Replica *replica)
{
    return replica_word(replica, replica->context.registers[RSP]);
}

guint64 replica_prepare_call(Replica *replica, guint64 function, const guint64 *arguments, guint count,
                             guint64 like)
{
    const guint64 caller_sp = REPLICA_ARENA + STACK_TOP - 4 * STACK_ALIGNMENT + like % STACK_ALIGNMENT;
    guint64 pushed[1 + REPLICA_ARGUMENT_LIMIT] = {REPLICA_RETURN};
    ReplicaContext *context = &replica->context;
    for (guint i = 0; i < REPLICA_REGISTER_COUNT; i++)
        context->registers[i] = poison;
    for (guint i = 0; i < count; i++) {
        if (i < G_N_ELEMENTS(argument_registers))
            context->registers[argument_registers[i]] = arguments[i];
        else
            pushed[1 + i - G_N_ELEMENTS(argument_registers)] = arguments[i];
    }
    context->registers[RAX] = 0; /* no vector arguments */
    context->registers[RSP] = caller_sp - sizeof *pushed;
    context->registers[RIP] = function;
    context->flags = 0;
    /* What an earlier call left there could be taken for this one's. */
    static const guint8 zeros[WIPED_STACK_SIZE];
    replica_write(replica, context->registers[RSP] - sizeof zeros, zeros, sizeof zeros);
    replica_write(replica, context->registers[RSP], pushed, sizeof pushed);
    return caller_sp;
}

gboolean replica_call(Replica *replica, guint64 function, const guint64 *arguments, guint count,
                      guint64 *result)
{
    replica_prepare_call(replica, function, arguments, count, 0);
    const gboolean returned = replica_run(replica, REPLICA_CALL_MICROSECONDS) == REPLICA_RETURNED;
    *result = replica->context.registers[RAX];
    return returned;
}
