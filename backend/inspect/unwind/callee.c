#include "backend/inspect/unwind/callee.h"

#include "backend/inspect/unwind/instruction.h"

enum {
    DIRECT_CALL_SIZE = 5,
    INDIRECT_CALL_SIZE = 6,
    LANDING_SIZE = 4, /* endbr64 */
};

static Instruction decode_at(Target *target, guint64 address)
{
    guint8 code[INSTRUCTION_BYTES];
    return target->read(target, address, code, sizeof code) ? instruction_decode(code, address)
                                                            : (Instruction){.flow = FLOW_UNKNOWN};
}

static guint64 destination(Target *target, const Instruction *instruction)
{
    guint64 address = instruction->target;
    return !instruction->indirect || target->read(target, address, &address, sizeof address) ? address : 0;
}

static guint64 pass_stub(Target *target, guint64 address)
{
    Instruction first = decode_at(target, address);
    if (first.flow == FLOW_NEXT && first.length == LANDING_SIZE)
        first = decode_at(target, address + LANDING_SIZE);
    return first.flow == FLOW_JUMP && first.indirect ? destination(target, &first) : address;
}

guint64 callee_before(Target *target, guint64 address)
{
    for (guint size = DIRECT_CALL_SIZE; size <= INDIRECT_CALL_SIZE; size++) {
        const Instruction call = decode_at(target, address - size);
        if (call.flow == FLOW_CALL && call.length == size && call.target)
            return call.indirect ? destination(target, &call) : pass_stub(target, call.target);
    }
    return 0;
}
