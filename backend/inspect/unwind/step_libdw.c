/* libdw gives each of the caller's registers as a small expression, which is worked out here. */
#include "backend/inspect/unwind/step.h"

#include "backend/inspect/unwind/processor.h"

#include <dwarf.h>

/* Rules for ordinary and signal frames only ever take one value, add to it and follow it. */
static gboolean apply(const Cursor *cursor, const Dwarf_Op *op, guint64 frame_address, guint64 *value)
{
    const Registers *registers = &cursor->registers;
    const gboolean numbered = op->atom == DW_OP_bregx || op->atom == DW_OP_regx;
    if (numbered || (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)) {
        const guint number = numbered ? (guint)op->number : (guint)op->atom - DW_OP_breg0;
        if (!registers_have(registers, number))
            return FALSE;
        const guint64 offset = op->atom == DW_OP_bregx ? op->number2 : op->number;
        *value = registers->values[number] + (op->atom == DW_OP_regx ? 0 : offset);
        return TRUE;
    }
    switch (op->atom) {
    case DW_OP_call_frame_cfa:
        *value = frame_address;
        return TRUE;
    case DW_OP_plus_uconst:
        *value += op->number;
        return TRUE;
    case DW_OP_deref:
        return cursor->memory->read(cursor->memory, *value, value, sizeof *value);
    default:
        return op->atom == DW_OP_stack_value;
    }
}

static gboolean evaluate(const Cursor *cursor, const Dwarf_Op *ops, gsize count, guint64 frame_address,
                         guint64 *value)
{
    for (gsize i = 0; i < count; i++)
        if (!apply(cursor, &ops[i], frame_address, value))
            return FALSE;
    return count > 0;
}

static gboolean is_undefined(Dwarf_Frame *rules, int number)
{
    Dwarf_Op space[3];
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    return dwarf_frame_register(rules, number, space, &ops, &count) == 0 && count == 0 && ops;
}

static gboolean restore(const Cursor *cursor, Dwarf_Frame *rules, guint64 frame_address, guint number,
                        guint64 *value)
{
    Dwarf_Op space[3];
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    if (dwarf_frame_register(rules, (int)number, space, &ops, &count) != 0)
        return FALSE;
    if (count == 0) {
        *value = cursor->registers.values[number];
        return registers_have(&cursor->registers, number);
    }
    if (!evaluate(cursor, ops, count, frame_address, value))
        return FALSE;
    const gboolean is_address = ops[count - 1].atom != DW_OP_stack_value && ops[count - 1].atom != DW_OP_regx;
    return !is_address || cursor->memory->read(cursor->memory, *value, value, sizeof *value);
}

static StepResult follow(const Cursor *cursor, Dwarf_Frame *rules, Registers *caller)
{
    const int return_register = dwarf_frame_info(rules, NULL, NULL, NULL);
    if (return_register < 0 || return_register >= REGISTER_COUNT)
        return STEP_FAILED;
    if (is_undefined(rules, return_register))
        return STEP_OUTERMOST;
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    guint64 frame_address = 0;
    if (dwarf_frame_cfa(rules, &ops, &count) != 0 || !evaluate(cursor, ops, count, 0, &frame_address))
        return STEP_FAILED;

    *caller = (Registers){0};
    for (guint number = 0; number < REGISTER_COUNT; number++) {
        guint64 value = 0;
        if (restore(cursor, rules, frame_address, number, &value))
            registers_set(caller, number, value);
    }
    if (!registers_have(caller, (guint)return_register))
        return STEP_FAILED;
    registers_set(caller, REGISTER_PC, caller->values[return_register]);
    registers_set(caller, REGISTER_SP, frame_address);
    return STEP_DONE;
}

StepResult step_by_rules(const Cursor *cursor, Registers *caller)
{
    Dwarf_Frame *rules = module_frame_rules(cursor->module, cursor->address - cursor->bias);
    const StepResult result = rules ? follow(cursor, rules, caller) : STEP_NO_RULES;
    free(rules);
    return result;
}
