/* A thread in each shape of stack. Each stays on one instruction, so that two tools can be compared. */
#include "common.h"

static volatile int variable_size = 300;

/* Interrupting this call would make it fail, so its callers must be found without the frame pointer. */
static inline __attribute__((always_inline)) void park(void)
{
    struct epoll_event event;
    epoll_wait(epoll_create1(0), &event, 1, -1);
    NO_TAIL_CALL();
}

static OWN_FRAME void with_variable_array(void)
{
    volatile char array[variable_size];
    array[0] = 0;
    park();
    array[1] = array[0];
}

static OWN_FRAME void with_aligned_array(void)
{
    volatile char array[256] __attribute__((aligned(128)));
    array[0] = 0;
    park();
    array[1] = array[0];
}

static OWN_FRAME void with_large_frame(void)
{
    volatile char array[3 << 20];
    array[0] = 0;
    park();
    array[1] = array[0];
}

static OWN_FRAME void recurse(int depth)
{
    if (depth > 0)
        recurse(depth - 1);
    else
        park();
    NO_TAIL_CALL();
}

static void handler(int number)
{
    (void)number;
    park();
}

static inline __attribute__((always_inline)) void spin(void)
{
#ifdef __aarch64__
    __asm__ volatile("1: b 1b");
#else
    __asm__ volatile("1: jmp 1b");
#endif
}

static void *variable(void *unused)
{
    with_variable_array();
    return unused;
}

static void *aligned(void *unused)
{
    with_aligned_array();
    return unused;
}

static void *large(void *unused)
{
    with_large_frame();
    return unused;
}

static void *signalled(void *unused)
{
    signal(SIGUSR2, handler);
    raise(SIGUSR2);
    return unused;
}

static void *running(void *unused)
{
    if (nice(19) >= 0)
        spin();
    return unused;
}

/* Nothing on its stack proves where this frame ends, so it has to be interrupted, which `pause` allows. */
static void *indirect(void *unused)
{
    volatile char array[variable_size];
    array[0] = 0;
    pause();
    return array[0] ? NULL : unused;
}

int main(void)
{
    void *(*const threads[])(void *) = {variable, aligned, large, signalled, running, indirect};
    for (size_t i = 0; i < sizeof threads / sizeof *threads; i++)
        start_thread_at(threads[i]);
    say_ready();
    recurse(3);
    return 0;
}
