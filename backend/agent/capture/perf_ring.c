#include "backend/agent/capture/perf_ring.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The stack's bytes come next, and then how many of them are real. */
typedef struct {
    guint64 abi;
    guint64 registers[REGISTER_COUNT];
    guint64 stack_room;
} Record;

/* Where the site allows it, a thread is sampled inside its system calls too. */
int perf_timer_open(struct perf_event_attr timer, pid_t tid)
{
    timer.type = PERF_TYPE_SOFTWARE;
    timer.size = sizeof timer;
    timer.config = PERF_COUNT_SW_TASK_CLOCK;
    timer.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    timer.sample_regs_user = PROCESSOR_PERF_REGISTERS;
    const long fd = syscall(SYS_perf_event_open, &timer, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    timer.exclude_kernel = timer.exclude_hv = 1;
    return (int)(fd >= 0 ? fd : syscall(SYS_perf_event_open, &timer, tid, -1, -1, PERF_FLAG_FD_CLOEXEC));
}

struct perf_event_mmap_page *perf_ring_map(int fd, gsize bytes)
{
    const gsize page = (gsize)getpagesize();
    void *ring = mmap(NULL, page + MAX(bytes, page), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    return ring == MAP_FAILED ? NULL : ring;
}

void perf_ring_unmap(struct perf_event_mmap_page *ring)
{
    munmap(ring, ring->data_offset + ring->data_size);
}

guint64 perf_ring_head(const struct perf_event_mmap_page *ring)
{
    return __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
}

void perf_ring_release(struct perf_event_mmap_page *ring, guint64 position)
{
    __atomic_store_n(&ring->data_tail, position, __ATOMIC_RELEASE);
}

void perf_ring_read(const struct perf_event_mmap_page *ring, guint64 position, void *buffer, gsize size)
{
    const guint8 *data = (const guint8 *)ring + ring->data_offset;
    const gsize start = position % ring->data_size;
    const gsize before_end = MIN(size, ring->data_size - start);
    memcpy(buffer, data + start, before_end);
    memcpy((guint8 *)buffer + before_end, data, size - before_end);
}

GBytes *perf_ring_read_stack(const struct perf_event_mmap_page *ring, guint64 position, Registers *registers)
{
    Record record;
    perf_ring_read(ring, position, &record, sizeof record);
    if (record.abi != PERF_SAMPLE_REGS_ABI_64 || record.stack_room >= ring->data_size)
        return NULL;
    guint64 size = 0;
    if (record.stack_room)
        perf_ring_read(ring, position + sizeof record + record.stack_room, &size, sizeof size);
    size = MIN(size, record.stack_room);
    guint8 *stack = g_malloc(size + 1);
    perf_ring_read(ring, position + sizeof record, stack, size);
    registers_from_perf(registers, record.registers);
    return g_bytes_new_take(stack, size);
}

guint64 perf_timer_count(int fd)
{
    guint64 count = 0;
    return read(fd, &count, sizeof count) == sizeof count ? count : 0;
}
