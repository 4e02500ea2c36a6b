#include "backend/inspect/unwind/instruction.h"

#include <errno.h>

#if defined(__x86_64__)

enum {
    PREFIX_LIMIT = 6,
    ESCAPE = 0x100, /* added to an opcode that follows 0x0f */
};

/* What follows each opcode. m: an operand byte and what it implies; b, w, z: an immediate of 1, 2, or 2 or 4
 * bytes; B, Z: both; v: one as wide as the register; t: as m, and an immediate for TEST; .: nothing. */
static const char one_byte_forms[] = "mmmmbz??mmmmbz??mmmmbz??mmmmbz??mmmmbz??mmmmbz??mmmmbz??mmmmbz??"
                                     "????????????????................???m????zZbB????bbbbbbbbbbbbbbbb"
                                     "BZ?Bmmmmmmmmmmmm..........?.....????....bz......bbbbbbbbvvvvvvvv"
                                     "BBw.??BZ?.??????mmmm???.mmmmmmmm????????zz?b?????????.tt......mm";
static const char two_byte_forms[] = "?m???.???????m??mmmmmmmmmmmmmmmm????????mmmmmmmm?.??????????????"
                                     "mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmBBBBmmm.????mmmm"
                                     "zzzzzzzzzzzzzzzzmmmmmmmmmmmmmmmm...mBm?????mBmmmmmmmmmmmm?Bmmmmm"
                                     "mmBmBBBm........mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm?";
G_STATIC_ASSERT(sizeof one_byte_forms == 257 && sizeof two_byte_forms == 257);

typedef struct {
    const guint8 *at;
    guint opcode; /* 0 for the instructions of the longer maps, none of which alters the flow */
    gboolean narrow;
    gboolean wide;
} Reader;

static char form_in_map(guint map, guint8 opcode)
{
    return (char)(map == 1 ? two_byte_forms[opcode] : map == 2 ? 'm' : map == 3 ? 'B' : '?');
}

static char read_opcode(Reader *reader)
{
    for (guint i = 0;
         i < PREFIX_LIMIT && *reader->at && strchr("\x66\x67\xf0\xf2\xf3\x2e\x3e\x64\x65", *reader->at); i++)
        reader->narrow |= *reader->at++ == 0x66;
    if ((*reader->at & 0xf0) == 0x40)
        reader->wide = *reader->at++ & 8;
    const guint8 *code = reader->at;
    if (code[0] == 0xc4 || code[0] == 0xc5 || code[0] == 0x62) { /* VEX and EVEX */
        const guint size = code[0] == 0xc5 ? 2 : code[0] == 0xc4 ? 3 : 4;
        reader->at += size + 1;
        return form_in_map(code[0] == 0xc5 ? 1 : code[1] & 7, code[size]);
    }
    if (code[0] == 0x0f && (code[1] == 0x38 || code[1] == 0x3a)) {
        reader->at += 3;
        return form_in_map(code[1] == 0x38 ? 2 : 3, code[2]);
    }
    reader->opcode = code[0] == 0x0f ? ESCAPE + code[1] : code[0];
    reader->at += code[0] == 0x0f ? 2 : 1;
    return (char)(code[0] == 0x0f ? two_byte_forms[code[1]] : one_byte_forms[code[0]]);
}

static guint operand_size(const guint8 *operand)
{
    const guint mode = operand[0] >> 6;
    const gboolean indexed = mode != 3 && (operand[0] & 7) == 4;
    const guint base = operand[indexed] & 7;
    return 1 + indexed + (mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0);
}

static guint immediate_size(const Reader *reader, char form, guint operation)
{
    const guint full = reader->narrow && !reader->wide ? 2 : 4;
    if (form == 't')
        return operation > 1 ? 0 : reader->opcode & 1 ? full : 1;
    if (form == 'v')
        return reader->wide ? 8 : full;
    return form == 'b' || form == 'B' ? 1 : form == 'w' ? 2 : form == 'z' || form == 'Z' ? full : 0;
}

static Flow flow_of(guint opcode, guint operation)
{
    if ((opcode & ~15U) == 0x70 || (opcode & ~15U) == ESCAPE + 0x80)
        return FLOW_BRANCH;
    if (opcode == 0xe8 || (opcode == 0xff && operation == 2))
        return FLOW_CALL;
    if (opcode == 0xe9 || opcode == 0xeb || (opcode == 0xff && operation == 4))
        return FLOW_JUMP;
    return opcode == 0xc2 || opcode == 0xc3 ? FLOW_RETURN : FLOW_NEXT;
}

Instruction instruction_decode(const guint8 *code, guint64 address)
{
    Reader reader = {.at = code};
    const char form = read_opcode(&reader);
    if (form == '?')
        return (Instruction){.flow = FLOW_UNKNOWN};
    const guint8 operand = strchr("mBZt", form) ? *reader.at : 0;
    const guint operation = operand >> 3 & 7;
    reader.at += strchr("mBZt", form) ? operand_size(reader.at) : 0;
    const guint immediate = immediate_size(&reader, form, operation);
    const guint8 *end = reader.at + immediate;
    Instruction instruction = {flow_of(reader.opcode, operation), (guint)(end - code)};
    instruction.tests_error =
        reader.opcode == 0x83 && operation == 7 && (end[-1] == EINTR || end[-1] == 0xff);
    instruction.reads_clock =
        reader.opcode == ESCAPE + 0x31 || (reader.opcode == ESCAPE + 1 && operand == 0xf9);
    if (instruction.flow == FLOW_NEXT || instruction.flow == FLOW_RETURN)
        return instruction;

    instruction.indirect = reader.opcode == 0xff && (operand & 0xc7) == 5;
    if (reader.opcode == 0xff && !instruction.indirect)
        return (Instruction){instruction.flow == FLOW_CALL ? FLOW_CALL : FLOW_UNKNOWN, instruction.length};
    if (immediate == 2)
        return (Instruction){.flow = FLOW_UNKNOWN};
    gint32 distance = end[-1] < 0x80 ? end[-1] : end[-1] - 0x100;
    if (immediate != 1)
        memcpy(&distance, end - sizeof distance, sizeof distance);
    instruction.target = address + instruction.length + (guint64)distance;
    instruction.if_equal = instruction.flow == FLOW_BRANCH && (reader.opcode & 15) == 4;
    instruction.if_unequal = instruction.flow == FLOW_BRANCH && (reader.opcode & 15) == 5;
    return instruction;
}

#else

Instruction instruction_decode(G_GNUC_UNUSED const guint8 *code, G_GNUC_UNUSED guint64 address)
{
    return (Instruction){.flow = FLOW_UNKNOWN};
}

#endif
