#include "backend/inspect/unwind/processor.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/ucontext.h>
#include <sys/user.h>

enum {
    SIGNAL_INFO_USED = 48, /* bytes */
};

#if defined(__x86_64__)

enum {
    CALLEE_SAVED = 1 << 3 | 1 << REGISTER_FP | 0xf << 12,
    PROLOGUE_SIZE = 96,
    INSTRUCTION_LIMIT = 16,
    FRAME_SEARCH_LIMIT = 256 * 1024,
    /* The kernel's own codes for a call that it will restart. */
    RESTART_FIRST = 512,
    RESTART_UNLESS_HANDLED = 514,
    RESTART_LAST = 516,
    /* In a signal's frame: the kernel's ucontext, which ends with a mask of 64 bits, and then the siginfo. */
    SIGNAL_CONTEXT_OFFSET = 0,
    SIGNAL_INFO_OFFSET = offsetof(ucontext_t, uc_sigmask) + sizeof(guint64),
    FAULT_TRAPS = 1 << 6 | 1 << 12 | 1 << 13 | 1 << 14 | 1 << 16 | 1 << 17 | 1 << 19,
};

static const guint argument_registers[SYSCALL_ARGUMENT_COUNT] = {5, 4, 1, 10, 8, 9};
static const guint8 signal_return[SIGNAL_RETURN_SIZE] = {0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f};

void registers_from_perf(Registers *registers, const guint64 *values)
{
    static const guint numbers[REGISTER_COUNT] = {0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15};
    for (guint i = 0; i < REGISTER_COUNT; i++)
        registers_set(registers, numbers[i], values[i]);
}

static gboolean has_faulted(const mcontext_t *context)
{
    const guint64 trap = (guint64)context->gregs[REG_TRAPNO];
    return trap < 32 && FAULT_TRAPS >> trap & 1;
}

static void read_user_regs(Registers *registers, const struct user_regs_struct *from)
{
    const guint64 values[REGISTER_COUNT] = {
        from->rax, from->rdx, from->rcx, from->rbx, from->rsi, from->rdi, from->rbp, from->rsp, from->r8,
        from->r9,  from->r10, from->r11, from->r12, from->r13, from->r14, from->r15, from->rip,
    };
    for (guint i = 0; i < REGISTER_COUNT; i++)
        registers_set(registers, i, values[i]);
}

guint64 processor_flags(const void *user_regs)
{
    return ((const struct user_regs_struct *)user_regs)->eflags;
}

guint64 processor_code_address(guint64 address)
{
    return address;
}

gboolean processor_leave_entry(Target *target, Registers *registers)
{
    guint64 *values = registers->values;
    values[REGISTER_SP] += sizeof(guint64);
    return target->read(target, values[REGISTER_SP] - sizeof(guint64), &values[REGISTER_PC], sizeof(guint64));
}

gboolean processor_leave_signal(Target *target G_GNUC_UNUSED, const Registers *registers G_GNUC_UNUSED,
                                Registers *interrupted G_GNUC_UNUSED)
{
    return FALSE;
}

gboolean processor_is_outermost(const Registers *registers G_GNUC_UNUSED)
{
    return FALSE;
}

static guint64 displacement(const guint8 *code)
{
    gint32 value = 0;
    memcpy(&value, code, sizeof value);
    return (guint64)(gint64)value;
}

static gboolean skip(const guint8 **code, const char *instruction)
{
    const gboolean found = memcmp(*code, instruction, strlen(instruction)) == 0;
    *code += found ? strlen(instruction) : 0;
    return found;
}

static gboolean is_among(guint8 byte, const char *bytes)
{
    return byte != 0 && strchr(bytes, byte) != NULL;
}

/* The length of a ModRM byte with the index and displacement that it calls for. */
static gsize operand_length(const guint8 *operand)
{
    const guint mode = operand[0] >> 6;
    const gboolean indexed = mode != 3 && (operand[0] & 7) == 4;
    const gboolean absolute = mode == 0 && (operand[indexed] & 7) == 5;
    return 1 + (gsize)indexed + (mode == 1) + (mode == 2 || absolute ? 4 : 0);
}

/* Passes one of the moves and sums that compilers schedule into a prologue. */
static gboolean skip_ordinary(const guint8 **code)
{
    const guint8 *opcode = *code + is_among(**code, "\x66\xf2\xf3");
    const gboolean wide = (*opcode & 0xf8) == 0x48;
    opcode += (*opcode & 0xf0) == 0x40;
    if ((*opcode & 0xf8) == 0xb8)
        *code = opcode + 1 + (wide ? 8 : 4);
    else if (*opcode == 0x0f && is_among(opcode[1], "\x10\x11\x28\x29\x57\x6e\x6f\x7e\xb6\xb7\xbe\xbf\xef"))
        *code = opcode + 2 + operand_length(opcode + 2);
    else if (is_among(*opcode, "\x01\x03\x29\x2b\x31\x33\x63\x85\x89\x8b\x8d"))
        *code = opcode + 1 + operand_length(opcode + 1);
    else if (is_among(*opcode, "\x83\xc1\x81\xc7"))
        *code = opcode + 1 + operand_length(opcode + 1) + (is_among(*opcode, "\x83\xc1") ? 1 : 4);
    else
        return FALSE;
    return TRUE;
}

static gboolean skip_to(const guint8 **code, const guint8 *end, const char *instruction)
{
    while (*code < end && !skip(code, instruction))
        if (!skip_ordinary(code))
            return FALSE;
    return *code < end;
}

/* push %rbx, or one of %r12 to %r15 */
static gboolean skip_save(const guint8 **code)
{
    return skip(code, "\x53") || skip(code, "\x41\x54") || skip(code, "\x41\x55") || skip(code, "\x41\x56") ||
           skip(code, "\x41\x57");
}

/* The least distance from the stack pointer up to the frame pointer, or -1 without a frame pointer. */
static gint64 fixed_frame_size(Target *target, guint64 function)
{
    guint8 prologue[PROLOGUE_SIZE + INSTRUCTION_LIMIT];
    const guint8 *code = prologue;
    const guint8 *end = prologue + PROLOGUE_SIZE;
    if (!target->read(target, function, prologue, sizeof prologue))
        return -1;
    skip(&code, "\xf3\x0f\x1e\xfa");                                          /* endbr64 */
    if (!skip_to(&code, end, "\x55") || !skip_to(&code, end, "\x48\x89\xe5")) /* push %rbp; mov %rsp,%rbp */
        return -1;
    gint64 size = 0;
    while (code < end) {
        if (skip(&code, "\x48\x83\xec")) /* sub $byte,%rsp */
            return size + (*code & 0x7f);
        if (skip(&code, "\x48\x81\xec")) /* sub $long,%rsp */
            return size + (gint64)(displacement(code) & G_MAXINT32);
        if (skip(&code, "\x48\x83\xc4\x80")) /* add $-128,%rsp */
            return size + 128;
        if (skip(&code, "\x4c\x8d\x9c\x24")) /* lea -long(%rsp),%r11, before a loop that probes each page */
            return size + (gint64)(-displacement(code) & G_MAXINT32);
        if (skip_save(&code))
            size += 8;
        else if (!skip_ordinary(&code))
            break;
    }
    return size;
}

gboolean processor_keeps_frame_pointer(Target *target, guint64 function)
{
    return fixed_frame_size(target, function) >= 0;
}

/* Where a call to `address` ends up: there, or where the linkage stub there jumps. */
static guint64 follow_stub(Target *target, guint64 address)
{
    guint8 stub[16];
    const guint8 *code = stub;
    if (!target->read(target, address, stub, sizeof stub))
        return 0;
    skip(&code, "\xf3\x0f\x1e\xfa");
    skip(&code, "\xf2");
    if (!skip(&code, "\xff\x25")) /* jmp *slot(%rip) */
        return address;
    const guint64 slot = address + (guint64)(code - stub) + 4 + displacement(code);
    return target->read(target, slot, &address, sizeof address) ? address : 0;
}

typedef enum {
    CALLS_NOTHING,
    CALLS_SOMETHING,
    CALLS_FUNCTION,
} CallEvidence;

/* What the instruction calls that precedes the return address above `fp`. */
static CallEvidence call_evidence(Target *target, guint64 fp, guint64 function)
{
    guint64 address = 0;
    guint8 code[7];
    if (!target->read(target, fp + sizeof fp, &address, sizeof address))
        return CALLS_NOTHING;
    const Mapping *mapping = target_mapping_at(target, address);
    if (!mapping || !mapping->executable || !target->read(target, address - sizeof code, code, sizeof code))
        return CALLS_NOTHING;
    guint64 callee = address + displacement(code + 3);
    if (code[2] == 0xe8) /* call relative */
        return follow_stub(target, callee) == function ? CALLS_FUNCTION : CALLS_SOMETHING;
    if (code[1] == 0xff && code[2] == 0x15 && target->read(target, callee, &callee, sizeof callee) &&
        callee == function) /* call *slot(%rip) */
        return CALLS_FUNCTION;
    for (guint i = 0; i + 1 < sizeof code; i++)
        if (code[i] == 0xff && (code[i + 1] & 0x38) == 0x10) /* call *operand */
            return CALLS_SOMETHING;
    guint8 next[SIGNAL_RETURN_SIZE];
    const gboolean is_handler =
        target->read(target, address, next, sizeof next) && processor_is_signal_return(next);
    return is_handler ? CALLS_SOMETHING : CALLS_NOTHING;
}

/* Whether `fp` holds what could be the caller's frame pointer. */
static gboolean links_upward(Target *target, guint64 fp)
{
    guint64 saved = 0;
    return target->read(target, fp, &saved, sizeof saved) && saved > fp &&
           target_mapping_at(target, saved) == target_mapping_at(target, fp);
}

/* Arrays of variable size and alignment put the frame pointer higher than the prologue says, and the space
 * between may hold stale return addresses. So away from that place only a call of this very function counts.
 */
guint64 processor_find_frame_pointer(Target *target, guint64 function, guint64 sp)
{
    const gint64 size = fixed_frame_size(target, function);
    const guint64 expected = sp + (guint64)MAX(size, 0);
    const Mapping *stack = target_mapping_at(target, sp);
    const guint64 end = MIN(expected + FRAME_SEARCH_LIMIT, stack ? stack->end : 0);
    const gboolean plausible = size >= 0 && call_evidence(target, expected, function) != CALLS_NOTHING;
    for (guint64 fp = expected; fp + 2 * sizeof fp <= end; fp += sizeof fp)
        if (call_evidence(target, fp, function) == CALLS_FUNCTION)
            return plausible && fp != expected && links_upward(target, expected) ? 0 : fp;
    return plausible ? expected : 0;
}

SystemCall processor_read_call(const void *user_regs)
{
    const struct user_regs_struct *regs = user_regs;
    return (SystemCall){
        regs->orig_rax, {regs->rdi, regs->rsi, regs->rdx, regs->r10, regs->r8, regs->r9}, (gint64)regs->rax};
}

glong processor_resume_call(pid_t tid, const void *user_regs, guint64 *arguments)
{
    const struct user_regs_struct *regs = user_regs;
    const glong number = (glong)regs->orig_rax;
    guint64 code = -regs->rax; /* unsigned, since it may hold anything */
    /* A descriptor is closed even when close fails. A real signal's handler still turns this code into EINTR.
     */
    if (number >= 0 && code == EINTR && number != SYS_close) {
        code = RESTART_UNLESS_HANDLED;
        ptrace(PTRACE_POKEUSER, tid, offsetof(struct user_regs_struct, rax), -code);
    }
    if (number < 0 || code < RESTART_FIRST || code > RESTART_LAST)
        return -1;
    const SystemCall call = processor_read_call(user_regs);
    memcpy(arguments, call.arguments, sizeof call.arguments);
    return number;
}

#elif defined(__aarch64__)

enum {
    REGISTER_CALL_NUMBER = 8,
    CALLEE_SAVED = 0x7ff << 19,
    ADDRESS_BITS = 48,
    SIGNAL_INFO_OFFSET = 0,
    SIGNAL_CONTEXT_OFFSET = sizeof(siginfo_t),
};

static const guint argument_registers[SYSCALL_ARGUMENT_COUNT] = {0, 1, 2, 3, 4, 5};
static const guint8 signal_return[SIGNAL_RETURN_SIZE] = {0x68, 0x11, 0x80, 0xd2, 0x01, 0, 0, 0xd4};

void registers_from_perf(Registers *registers, const guint64 *values)
{
    for (guint i = 0; i < REGISTER_COUNT; i++)
        registers_set(registers, i, values[i]);
}

static gboolean has_faulted(const mcontext_t *context)
{
    return context->fault_address != 0;
}

static void read_user_regs(Registers *registers, const struct user_regs_struct *from)
{
    for (guint i = 0; i < G_N_ELEMENTS(from->regs); i++)
        registers_set(registers, i, from->regs[i]);
    registers_set(registers, REGISTER_SP, from->sp);
    registers_set(registers, REGISTER_PC, from->pc);
}

guint64 processor_flags(const void *user_regs)
{
    return ((const struct user_regs_struct *)user_regs)->pstate;
}

guint64 processor_code_address(guint64 address)
{
    return address & ((G_GUINT64_CONSTANT(1) << ADDRESS_BITS) - 1);
}

gboolean processor_leave_entry(Target *target G_GNUC_UNUSED, Registers *registers)
{
    registers->values[REGISTER_PC] = registers->values[REGISTER_LINK];
    return registers_have(registers, REGISTER_LINK);
}

/* The kernel's return code has no unwind rules. */
gboolean processor_leave_signal(Target *target, const Registers *registers, Registers *interrupted)
{
    struct user_regs_struct saved;
    const guint64 context = registers->values[REGISTER_SP] + SIGNAL_CONTEXT_OFFSET;
    return target->read(target, context + offsetof(ucontext_t, uc_mcontext.regs), &saved, sizeof saved) &&
           registers_from_kernel(interrupted, &saved, sizeof saved);
}

/* The chain of frames ends with a zero. glibc 2.28 has no rules for _start. */
gboolean processor_is_outermost(const Registers *registers)
{
    return registers_have(registers, REGISTER_FP) && registers->values[REGISTER_FP] == 0;
}

/* A frame record lies anywhere in its frame here, so it does not give the caller's stack pointer. */
gboolean processor_keeps_frame_pointer(Target *target G_GNUC_UNUSED, guint64 function G_GNUC_UNUSED)
{
    return FALSE;
}

guint64 processor_find_frame_pointer(Target *target G_GNUC_UNUSED, guint64 function G_GNUC_UNUSED,
                                     guint64 sp G_GNUC_UNUSED)
{
    return 0;
}

SystemCall processor_read_call(const void *user_regs)
{
    const struct user_regs_struct *regs = user_regs;
    SystemCall call = {.number = regs->regs[REGISTER_CALL_NUMBER], .result = (gint64)regs->regs[0]};
    memcpy(call.arguments, regs->regs, sizeof call.arguments);
    return call;
}

/* By the time of the stop, this kernel has put the thread back before a call that it will restart. A call
 * that failed with EINTR has lost its first argument, so it cannot be started again. */
glong processor_resume_call(pid_t tid, const void *user_regs, guint64 *arguments)
{
    static const guint32 system_call = 0xd4000001; /* svc #0 */
    const struct user_regs_struct *regs = user_regs;
    if ((guint32)ptrace(PTRACE_PEEKTEXT, tid, regs->pc, NULL) != system_call)
        return -1;
    const SystemCall call = processor_read_call(user_regs);
    memcpy(arguments, call.arguments, sizeof call.arguments);
    return (glong)call.number;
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

SignalFrame processor_read_signal_frame(const Trace *trace, guint64 sp)
{
    SignalFrame frame = {0};
    mcontext_t context = {0};
    const guint64 start = sp + SIGNAL_CONTEXT_OFFSET;
    trace_read_copy(trace, start + offsetof(ucontext_t, uc_sigmask), &frame.blocked, sizeof frame.blocked);
    trace_read_copy(trace, start + offsetof(ucontext_t, uc_mcontext), &context, sizeof context);
    frame.faulted = has_faulted(&context);
    /* Unless the handler asked for it, this place keeps what was there. The kernel pads a real one with
     * zeros. */
    static const guint8 padding[sizeof(siginfo_t) - SIGNAL_INFO_USED];
    siginfo_t info = {0};
    trace_read_copy(trace, sp + SIGNAL_INFO_OFFSET, &info, sizeof info);
    if (info.si_signo > 0 && info.si_signo < NSIG && info.si_errno == 0 &&
        memcmp((const guint8 *)&info + SIGNAL_INFO_USED, padding, sizeof padding) == 0)
        frame.number = info.si_signo;
    return frame;
}

gboolean register_is_callee_saved(guint number)
{
    return number < 31 && (CALLEE_SAVED >> number & 1);
}

void registers_set_arguments(Registers *registers, const guint64 *arguments)
{
    for (guint i = 0; i < SYSCALL_ARGUMENT_COUNT; i++)
        registers_set(registers, argument_registers[i], arguments[i]);
}

gboolean processor_is_signal_return(const guint8 *code)
{
    return memcmp(code, signal_return, sizeof signal_return) == 0;
}
