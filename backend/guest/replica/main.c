/* ranktop-replica: runs another process's code on a private copy of its memory, which the agent fills page by
 * page. It travels inside the agent; backend/inspect/replica/ is its other end.
 *
 * All the work is done in one signal handler. Whatever interrupts the job's code is reported from there, and
 * an order to run rewrites the context that the handler returns to. */
#include "backend/guest/replica/kernel.h"
#include "backend/guest/replica/pretend.h"
#include "backend/guest/replica/seal.h"

#include <asm/prctl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <time.h>
#include <ucontext.h>

#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))
#define HANDLED_SIGNALS                                                                                      \
    (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) |                    \
     SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS) | SIGNAL_BIT(SIGALRM))

enum {
    STACK_SIZE = 128 * 1024,
    HAS_RESTORER = 0x04000000,
    SYSCALL_SIZE = 2,
    XSAVE_PRESENT_AT = 512, /* where an XSAVE area says which of its parts are there */
    XSAVE_X87_AND_SSE = 3,
    LEAST_MICROSECONDS = 20,
};

/* As the kernel takes it, which is not as the C library declares it. */
typedef struct {
    void (*handler)(int, siginfo_t *, void *);
    uint64_t flags;
    void (*restorer)(void);
    uint64_t mask;
} SignalAction;

static const int register_places[REPLICA_REGISTER_COUNT] = {
    REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
    REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
};

static char stack[STACK_SIZE];
static Order order;
static ReplicaReport report;
static Pretence pretence;
static long allowed_microseconds;
static long expiry; /* on the clock of its processor time */

void return_from_signal(void);
__asm__(".text\n"
        "return_from_signal: mov $15, %eax\n syscall\n"
        ".globl _start\n"
        "_start: call start\n");

static void tell(ReplicaEvent event, uint64_t value)
{
    report.event = event;
    report.value = value;
    if (kernel(SYS_write, 0, (long)&report, sizeof report) != sizeof report)
        kernel(SYS_exit_group, 0, 0, 0);
}

static void await_order(void)
{
    if (kernel(SYS_read, 0, (long)&order, sizeof order) != sizeof order)
        kernel(SYS_exit_group, 0, 0, 0);
}

static long used_microseconds(void)
{
    struct timespec used = {0};
    kernel(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, (long)&used, 0);
    return used.tv_sec * 1000000 + used.tv_nsec / 1000;
}

/* Timers of processor time fire only at clock ticks, so a real one stands in, and is checked when it fires.
 */
static void set_alarm(long microseconds)
{
    const struct itimerval alarm = {.it_value = {microseconds / 1000000, microseconds % 1000000}};
    kernel(SYS_setitimer, ITIMER_REAL, (long)&alarm, 0);
}

/* Whether it is in the window. To remap no bytes of shared memory is to map it a second time. */
static int map_page(uint64_t page)
{
    volatile ReplicaWindow *window = (ReplicaWindow *)REPLICA_WINDOW;
    for (int i = 0; i < REPLICA_PAGE_LIMIT && window->addresses[i]; i++)
        if (window->addresses[i] == page && !window->used[i]) {
            window->used[i] = 1;
            return kernel6(SYS_mremap, (long)window->pages[i], 0, REPLICA_PAGE_SIZE,
                           MREMAP_MAYMOVE | MREMAP_FIXED, (long)page, 0) == (long)page;
        }
    return 0;
}

static long take_on_thread(const ucontext_t *context)
{
    volatile uint8_t *vectors = (uint8_t *)context->uc_mcontext.fpregs;
    for (int i = 0; order.thread.has_vectors && i < REPLICA_VECTORS_SIZE; i++)
        vectors[i] = order.thread.vectors[i];
    if (order.thread.has_vectors)
        vectors[XSAVE_PRESENT_AT] |= XSAVE_X87_AND_SSE;
    pretence.tid = order.thread.tid;
    return kernel(SYS_arch_prctl, ARCH_SET_FS, (long)order.thread.pointer, 0);
}

static void tell_outcome(long error)
{
    tell(error ? REPLICA_FAILED : REPLICA_DONE, (uint64_t)-error);
}

/* Returns when `context` is to run. */
static void obey(ucontext_t *context)
{
    for (await_order(); order.kind != ORDER_RUN; await_order())
        tell_outcome(take_on_thread(context));
    greg_t *registers = context->uc_mcontext.gregs;
    for (int i = 0; i < REPLICA_REGISTER_COUNT; i++)
        registers[register_places[i]] = (greg_t)order.run.context.registers[i];
    registers[REG_EFL] = (greg_t)order.run.context.flags;
    *(uint64_t *)&context->uc_sigmask = ~HANDLED_SIGNALS;
    pretence.arena_top = order.run.context.arena_top;
    allowed_microseconds = (long)order.run.microseconds;
    expiry = used_microseconds() + allowed_microseconds;
    set_alarm(allowed_microseconds);
}

static ReplicaEvent on_fault(uint64_t address)
{
    const uint64_t page = address & -(uint64_t)REPLICA_PAGE_SIZE;
    if (address == REPLICA_RETURN)
        return REPLICA_RETURNED;
    if (page == 0)
        return REPLICA_CRASHED;
    if (!map_page(page)) {
        tell(REPLICA_FAULT, page);
        await_order();
        if (order.kind != ORDER_FILLED || !map_page(page))
            return REPLICA_CRASHED;
    }
    expiry = used_microseconds() + allowed_microseconds;
    return REPLICA_DONE;
}

static ReplicaEvent on_system_call(greg_t *registers)
{
    const long arguments[] = {registers[REG_RDI], registers[REG_RSI], registers[REG_RDX], registers[REG_R10]};
    long result = 0;
    const ReplicaEvent event = pretend_call(&pretence, registers[REG_RAX], arguments, &result);
    if (event == REPLICA_DONE)
        registers[REG_RAX] = result;
    else
        registers[REG_RIP] -= SYSCALL_SIZE;
    return event;
}

static ReplicaEvent on_alarm(void)
{
    const long left = expiry - used_microseconds();
    if (left < LEAST_MICROSECONDS)
        return REPLICA_EXPIRED;
    set_alarm(left);
    return REPLICA_DONE;
}

static void on_signal(int number, siginfo_t *info, void *data)
{
    ucontext_t *context = data;
    greg_t *registers = context->uc_mcontext.gregs;
    const ReplicaEvent event = number == SIGSEGV   ? on_fault((uint64_t)info->si_addr)
                               : number == SIGSYS  ? on_system_call(registers)
                               : number == SIGALRM ? on_alarm()
                               : number == SIGTRAP ? REPLICA_TRAPPED
                                                   : REPLICA_CRASHED;
    if (event == REPLICA_DONE)
        return;
    for (int i = 0; i < REPLICA_REGISTER_COUNT; i++)
        report.context.registers[i] = (uint64_t)registers[register_places[i]];
    report.context.flags = (uint64_t)registers[REG_EFL];
    report.context.arena_top = pretence.arena_top;
    tell(event, 0);
    obey(context);
}

/* The first signal moves it to its own stack, so that the first one can go. */
static void on_first_signal(int number, siginfo_t *info, void *context)
{
    static const SignalAction action = {on_signal, SA_SIGINFO | SA_ONSTACK | SA_NODEFER | HAS_RESTORER,
                                        return_from_signal, SIGNAL_BIT(SIGALRM)};
    (void)info;
    for (number = 1; number < SIGSYS + 1; number++)
        if (HANDLED_SIGNALS & SIGNAL_BIT(number))
            kernel6(SYS_rt_sigaction, number, (long)&action, 0, sizeof action.mask, 0, 0);
    await_order();
    pretence.pid = order.seal.pid;
    const long error = seal(&order);
    tell_outcome(error);
    if (error)
        kernel(SYS_exit_group, 1, 0, 0);
    obey(context);
}

__attribute__((used)) static void start(void)
{
    static const stack_t own = {.ss_sp = stack, .ss_size = sizeof stack};
    static const SignalAction first = {on_first_signal, SA_SIGINFO | SA_ONSTACK | HAS_RESTORER,
                                       return_from_signal, ~UINT64_C(0)};
    kernel(SYS_sigaltstack, (long)&own, 0, 0);
    kernel6(SYS_rt_sigaction, SIGILL, (long)&first, 0, sizeof first.mask, 0, 0);
    __builtin_trap();
}
