/* The caller has saved its own return address, and the call before that address names the caller. It counts
 * only if it calls this very function, and its unwind rules there lead back to that same address. */
#include "backend/inspect/unwind/link_register.h"

#include "backend/inspect/unwind/processor.h"

#if defined(__aarch64__)

enum {
    INSTRUCTION_SIZE = 4,
    FRAME_SEARCH_LIMIT = 4096,
    CALLER_SIZE_LIMIT = 64 * 1024,
};

static guint64 signed_bits(guint64 value, guint count)
{
    const guint64 sign = G_GUINT64_CONSTANT(1) << (count - 1);
    return ((value & (2 * sign - 1)) ^ sign) - sign;
}

/* Where a call to `address` ends up: there, or where the linkage stub there jumps. */
static guint64 follow_stub(Target *memory, guint64 address)
{
    guint32 stub[3];
    if (!memory->read(memory, address, stub, sizeof stub))
        return 0;
    const guint32 *code = stub + (stub[0] == 0xd503245f); /* bti c */
    /* adrp x16, page; ldr x17, [x16, slot] */
    if ((code[0] & 0x9f00001f) != 0x90000010 || (code[1] & 0xffc003ff) != 0xf9400211)
        return address;
    const guint64 pages = signed_bits((code[0] >> 5 & 0x7ffff) << 2 | (code[0] >> 29 & 3), 21);
    const guint64 page = ((address + (guint64)(code - stub) * INSTRUCTION_SIZE) >> 12) + pages;
    const guint64 slot = (page << 12) + (code[1] >> 10 & 0xfff) * sizeof slot;
    return memory->read(memory, slot, &address, sizeof address) ? address : 0;
}

/* What the instruction at `address` calls, or 0 if it is no direct call. */
static guint64 callee_of(Target *memory, guint32 instruction, guint64 address)
{
    const gboolean is_call = instruction >> 26 == 0x25; /* bl */
    return is_call ? follow_stub(memory, address + signed_bits(instruction, 26) * INSTRUCTION_SIZE) : 0;
}

static guint64 callee_before(Target *memory, guint64 return_address)
{
    const guint64 address = return_address - INSTRUCTION_SIZE;
    const Mapping *mapping = target_mapping_at(memory, address);
    guint32 instruction = 0;
    return mapping && mapping->executable && address % INSTRUCTION_SIZE == 0 &&
                   memory->read(memory, address, &instruction, sizeof instruction)
               ? callee_of(memory, instruction, address)
               : 0;
}

/* Whether, with this in the link register, the frame two further out is at `outer`. */
static gboolean leads_to(Cursor leaf, Cursor caller, guint64 link, guint64 outer)
{
    Registers registers;
    registers_set(&leaf.registers, REGISTER_LINK, link);
    caller.address = link - 1;
    return step_by_rules(&leaf, &caller.registers) == STEP_DONE &&
           step_by_rules(&caller, &registers) == STEP_DONE &&
           processor_code_address(registers.values[REGISTER_PC]) == outer;
}

static LinkResult try_caller(Cursor *leaf, guint64 function, const Cursor *caller, guint64 outer)
{
    const Symbol *symbol =
        symbols_function_at(module_symbols(caller->module), caller->address - caller->bias);
    if (!symbol || symbol->start + caller->bias != caller->address || symbol->size > CALLER_SIZE_LIMIT)
        return LINK_UNKNOWN;
    g_autofree guint32 *code = g_malloc(symbol->size);
    if (!leaf->memory->read(leaf->memory, caller->address, code, symbol->size))
        return LINK_UNKNOWN;
    LinkResult result = LINK_UNKNOWN;
    for (gsize i = 0; i < symbol->size / INSTRUCTION_SIZE; i++) {
        const guint64 call = caller->address + i * INSTRUCTION_SIZE;
        if (callee_of(leaf->memory, code[i], call) != function ||
            !leads_to(*leaf, *caller, call + INSTRUCTION_SIZE, outer))
            continue;
        if (result == LINK_EXACT)
            return LINK_IN_CALLER;
        registers_set(&leaf->registers, REGISTER_LINK, call + INSTRUCTION_SIZE);
        result = LINK_EXACT;
    }
    return result;
}

LinkResult link_register_recover(Cursor *cursor, guint64 function, CursorLocator locate, void *data)
{
    if (!function || registers_have(&cursor->registers, REGISTER_LINK))
        return LINK_UNKNOWN;
    const guint64 sp = cursor->registers.values[REGISTER_SP];
    LinkResult result = LINK_UNKNOWN;
    for (guint64 place = sp, word = 0; result == LINK_UNKNOWN && place < sp + FRAME_SEARCH_LIMIT &&
                                       cursor->memory->read(cursor->memory, place, &word, sizeof word);
         place += sizeof word) {
        const guint64 outer = processor_code_address(word);
        Cursor caller = {.memory = cursor->memory, .address = callee_before(cursor->memory, outer)};
        if (caller.address)
            locate(&caller, data);
        if (caller.module)
            result = try_caller(cursor, function, &caller, outer);
    }
    return result;
}

#else

LinkResult link_register_recover(G_GNUC_UNUSED Cursor *cursor, G_GNUC_UNUSED guint64 function,
                                 G_GNUC_UNUSED CursorLocator locate, G_GNUC_UNUSED void *data)
{
    return LINK_UNKNOWN;
}

#endif
