/* All that depends on the processor: x86-64 and aarch64. */
#pragma once

#include "backend/unwind/trace.h"

#include <elf.h>

enum {
#if defined(__x86_64__)
    PROCESSOR_ELF_MACHINE = EM_X86_64,
    REGISTER_FP = 6,
    REGISTER_SP = 7,
    REGISTER_PC = 16,
    REGISTER_COUNT = 17,
#elif defined(__aarch64__)
    PROCESSOR_ELF_MACHINE = EM_AARCH64,
    REGISTER_FP = 29,
    REGISTER_SP = 31,
    REGISTER_PC = 32,
    REGISTER_COUNT = 33,
#else
#error "ranktop unwinds stacks on x86-64 and aarch64 only"
#endif
};

/* Reads the kernel's user_regs_struct, as in NT_PRSTATUS's pr_reg. FALSE if `size` is too small for one. */
gboolean registers_from_kernel(Registers *registers, const void *user_regs, gsize size);

static inline void registers_set(Registers *registers, guint number, guint64 value)
{
    registers->values[number] = value;
    registers->known |= G_GUINT64_CONSTANT(1) << number;
}

static inline gboolean registers_have(const Registers *registers, guint number)
{
    return number < REGISTER_COUNT && (registers->known >> number & 1);
}
