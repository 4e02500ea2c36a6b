#include "backend/unwind/processor.h"

#include <sys/user.h>

#if defined(__x86_64__)

static void read_user_regs(Registers *registers, const struct user_regs_struct *from)
{
    const guint64 values[REGISTER_COUNT] = {
        from->rax, from->rdx, from->rcx, from->rbx, from->rsi, from->rdi, from->rbp, from->rsp, from->r8,
        from->r9,  from->r10, from->r11, from->r12, from->r13, from->r14, from->r15, from->rip,
    };
    for (guint i = 0; i < REGISTER_COUNT; i++)
        registers_set(registers, i, values[i]);
}

#elif defined(__aarch64__)

static void read_user_regs(Registers *registers, const struct user_regs_struct *from)
{
    for (guint i = 0; i < G_N_ELEMENTS(from->regs); i++)
        registers_set(registers, i, from->regs[i]);
    registers_set(registers, REGISTER_SP, from->sp);
    registers_set(registers, REGISTER_PC, from->pc);
}

#endif

gboolean registers_from_kernel(Registers *registers, const void *user_regs, gsize size)
{
    struct user_regs_struct aligned;
    if (size < sizeof aligned)
        return FALSE;
    memcpy(&aligned, user_regs, sizeof aligned);
    *registers = (Registers){0};
    read_user_regs(registers, &aligned);
    return TRUE;
}
