/* All that depends on the processor: x86-64 and aarch64. */
#pragma once

#include "backend/inspect/unwind/trace.h"

#include <elf.h>
#include <sys/types.h>

enum {
    SYSCALL_ARGUMENT_COUNT = 6,
    SIGNAL_RETURN_SIZE = 8,
#if defined(__x86_64__)
    PROCESSOR_ELF_MACHINE = EM_X86_64,
    REGISTER_FP = 6,
    REGISTER_SP = 7,
    REGISTER_PC = 16,
    REGISTER_COUNT = 17,
    REGISTER_FIRST_VECTOR = 17,
    VECTOR_COUNT = 16,
    VECTORS_OFFSET = 160, /* in NT_PRFPREG */
    RED_ZONE_SIZE = 128,  /* what a function may use below the stack pointer */
    PROCESSOR_USES_LIBUNWIND = TRUE,
#elif defined(__aarch64__)
    PROCESSOR_ELF_MACHINE = EM_AARCH64,
    REGISTER_FP = 29,
    REGISTER_LINK = 30,
    REGISTER_SP = 31,
    REGISTER_PC = 32,
    REGISTER_COUNT = 33,
    REGISTER_FIRST_VECTOR = 64,
    VECTOR_COUNT = 32,
    VECTORS_OFFSET = 0,
    RED_ZONE_SIZE = 0,
    PROCESSOR_USES_LIBUNWIND = FALSE, /* it guesses where a return address is signed or has no rule */
#else
#error "ranktop unwinds stacks on x86-64 and aarch64 only"
#endif
};

/* The same registers, as bits of perf_event_attr.sample_regs_user. */
#if defined(__x86_64__)
#define PROCESSOR_PERF_REGISTERS G_GUINT64_CONSTANT(0xff01ff)
#else
#define PROCESSOR_PERF_REGISTERS G_GUINT64_CONSTANT(0x1ffffffff)
#endif

/* Reads the REGISTER_COUNT values of a perf sample that asked for those. */
void registers_from_perf(Registers *registers, const guint64 *values);

/* Reads the kernel's user_regs_struct, as in NT_PRSTATUS's pr_reg. FALSE if `size` is too small for one. */
gboolean registers_from_kernel(Registers *registers, const void *user_regs, gsize size);

/* The condition flags in that struct. */
guint64 processor_flags(const void *user_regs);

static inline void registers_set(Registers *registers, guint number, guint64 value)
{
    registers->values[number] = value;
    registers->known |= G_GUINT64_CONSTANT(1) << number;
}

static inline gboolean registers_have(const Registers *registers, guint number)
{
    return number < REGISTER_COUNT && (registers->known >> number & 1);
}

/* Whether a function must give this register back to its caller as it found it. */
gboolean register_is_callee_saved(guint number);

/* Sets the registers that carry a system call's arguments. */
void registers_set_arguments(Registers *registers, const guint64 *arguments);

/* Whether these SIGNAL_RETURN_SIZE bytes are the code that a signal handler returns to. */
gboolean processor_is_signal_return(const guint8 *code);

/* What the kernel saved on the stack when it called a signal's handler. */
typedef struct {
    guint64 blocked;  /* the signals that were blocked until then, a bit each from 1 up */
    int number;       /* 0 unless the handler asked for it with SA_SIGINFO */
    gboolean faulted; /* the thread's latest trap was a bad access or instruction */
} SignalFrame;

/* `sp` is that of the frame that the handler returns to. */
SignalFrame processor_read_signal_frame(const Trace *trace, guint64 sp);

/* A return address without the bits that sign it. */
guint64 processor_code_address(guint64 address);

/* Turns the registers at a function's first instruction into its caller's. */
gboolean processor_leave_entry(Target *target, Registers *registers);

/* From the frame that a handler returns to, gives the registers that the signal interrupted. FALSE where the
 * unwind rules do that. */
gboolean processor_leave_signal(Target *target, const Registers *registers, Registers *interrupted);

/* Whether these are the registers of a thread's first function, judged without unwind rules. */
gboolean processor_is_outermost(const Registers *registers);

/* Whether the function that starts at this address sets up a frame pointer. */
gboolean processor_keeps_frame_pointer(Target *target, guint64 function);

/* Works out that function's frame pointer from its code and its stack, which starts at `sp`; or gives 0. */
guint64 processor_find_frame_pointer(Target *target, guint64 function, guint64 sp);

typedef struct {
    guint64 number; /* these two hold on the way into the call */
    guint64 arguments[SYSCALL_ARGUMENT_COUNT];
    gint64 result; /* on the way out: a value, or minus an errno */
} SystemCall;

/* Reads the user_regs_struct of a thread that ptrace has stopped at a system call. */
SystemCall processor_read_call(const void *user_regs);

/* For a thread in a ptrace stop, given its user_regs_struct: makes a system call that the stop has failed
 * with EINTR start again instead. Returns the number of the call that the thread will go back to, or -1. */
glong processor_resume_call(pid_t tid, const void *user_regs, guint64 *arguments);
