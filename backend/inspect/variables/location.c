#include "backend/inspect/variables/location.h"

#include "backend/inspect/unwind/processor.h"

enum {
    OPERAND_LIMIT = 32,
    OPERATION_LIMIT = 512, /* expressions can loop */
    NESTING_LIMIT = 4,
    VECTOR_SIZE = 16,
};

typedef struct {
    const Activation *activation;
    Dwarf_Attribute *attribute;
    const Place *object; /* may be NULL */
    guint nesting;
    guint64 operands[OPERAND_LIMIT];
    guint count;
    Lack lack;
} Machine;

static Place evaluate(const Activation *activation, Dwarf_Attribute *attribute, const Place *object,
                      guint nesting);

Place place_at(guint64 address)
{
    return (Place){.in_memory = TRUE, .address = address};
}

static Place place_lacking(Lack lack)
{
    Place place = {0};
    memset(place.lacks, lack, sizeof place.lacks);
    return place;
}

static Place place_holding(const void *bytes, gsize size)
{
    Place place = place_lacking(LACK_OPTIMISED_OUT);
    memcpy(place.bytes, bytes, MIN(size, PLACE_SIZE));
    memset(place.lacks, LACK_NONE, MIN(size, PLACE_SIZE));
    return place;
}

Place place_plus(const Place *place, guint64 offset)
{
    Place part = *place;
    part.address += offset;
    return part;
}

Lack place_read(const Activation *activation, const Place *place, void *buffer, gsize size)
{
    Target *memory = activation->memory;
    if (place->in_memory)
        return memory->read(memory, place->address, buffer, size) ? LACK_NONE : LACK_UNREADABLE;
    if (!memory_read_copy(place->bytes, 0, PLACE_SIZE, place->address, buffer, size))
        return LACK_OPTIMISED_OUT;
    for (gsize i = 0; i < size; i++)
        if (place->lacks[place->address + i])
            return place->lacks[place->address + i];
    return LACK_NONE;
}

/* What an expression gives where it stands for a number and not for a place. */
static Lack number_of(const Activation *activation, const Place *place, guint64 *number)
{
    *number = place->address;
    return place->in_memory ? LACK_NONE : place_read(activation, place, number, sizeof *number);
}

static Place place_of_register(const Activation *activation, guint64 number)
{
    if (number < REGISTER_COUNT && registers_have(&activation->registers, (guint)number))
        return place_holding(&activation->registers.values[number], sizeof(guint64));
    guint8 vector[VECTOR_SIZE];
    gsize size = 0;
    const void *vectors = activation->vectors ? g_bytes_get_data(activation->vectors, &size) : NULL;
    const guint64 index = number - REGISTER_FIRST_VECTOR;
    return index < VECTOR_COUNT && memory_read_copy(vectors, 0, size, VECTORS_OFFSET + index * VECTOR_SIZE,
                                                    vector, sizeof vector)
               ? place_holding(vector, sizeof vector)
               : place_lacking(LACK_REGISTER);
}

static void give_up(Machine *machine, Lack lack)
{
    machine->lack = machine->lack ? machine->lack : lack;
}

static void push(Machine *machine, guint64 value)
{
    if (machine->count < OPERAND_LIMIT)
        machine->operands[machine->count++] = value;
    else
        give_up(machine, LACK_OPTIMISED_OUT);
}

static guint64 peek(Machine *machine, guint64 depth)
{
    if (depth < machine->count)
        return machine->operands[machine->count - 1 - depth];
    give_up(machine, LACK_OPTIMISED_OUT);
    return 0;
}

static guint64 pop(Machine *machine)
{
    const guint64 value = peek(machine, 0);
    machine->count -= machine->count > 0;
    return value;
}

static void push_from(Machine *machine, Place place, guint64 size, guint64 offset)
{
    guint64 value = 0;
    give_up(machine, place_read(machine->activation, &place, &value, MIN(size, sizeof value)));
    push(machine, value + offset);
}

/* The register that an operation names as a place, or -1. */
static gint64 register_named(const Dwarf_Op *op)
{
    if (op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31)
        return op->atom - DW_OP_reg0;
    return op->atom == DW_OP_regx ? (gint64)op->number : -1;
}

static gint64 register_of(Dwarf_Attribute *attribute)
{
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    return attribute && dwarf_getlocation(attribute, &ops, &count) == 0 && count == 1 ? register_named(ops)
                                                                                      : -1;
}

/* Past the last instruction of its epilogue, a frame pointer is the caller's. */
static void push_frame_base(Machine *machine, guint64 offset)
{
    const Activation *activation = machine->activation;
    Dwarf_Die function = activation->function;
    Dwarf_Attribute attribute;
    const Place place =
        evaluate(activation, dwarf_attr(&function, DW_AT_frame_base, &attribute), NULL, machine->nesting + 1);
    guint64 base = 0;
    give_up(machine, number_of(activation, &place, &base));
    if (base > activation->frame_address || base < activation->registers.values[REGISTER_SP])
        give_up(machine, LACK_REGISTER);
    push(machine, base + offset);
}

static gboolean is_call_site(Dwarf_Die *die)
{
    return dwarf_tag(die) == DW_TAG_call_site || dwarf_tag(die) == DW_TAG_GNU_call_site;
}

/* The call that returns to `address`; for 0, any tail call. */
static gboolean find_call(Dwarf_Die *scope, guint64 address, Dwarf_Die *call, guint depth)
{
    Dwarf_Die die;
    FOR_EACH_CHILD (die, scope) {
        Dwarf_Attribute attribute;
        Dwarf_Addr after = 0;
        const int tag = dwarf_tag(&die);
        if (is_call_site(&die)) {
            if (dwarf_formaddr(dwarf_attr(&die, DW_AT_call_return_pc, &attribute), &after) != 0)
                dwarf_lowpc(&die, &after);
            *call = die;
            if (address ? after == address
                        : die_flag(&die, DW_AT_call_tail_call) || die_flag(&die, DW_AT_GNU_tail_call))
                return TRUE;
        } else if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) &&
                   depth < OPERAND_LIMIT && find_call(&die, address, call, depth + 1)) {
            return TRUE;
        }
    }
    return FALSE;
}

static const char *symbol_of(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    const char *symbol = dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
    return symbol ? symbol : die_name(function);
}

/* The caller must have called this very function, and no chain of tail calls may have led back to it. */
static gboolean find_own_call(const Activation *activation, Dwarf_Die *call)
{
    Dwarf_Die function = activation->function;
    Dwarf_Die caller = activation->caller->function;
    Dwarf_Die called;
    return !find_call(&function, 0, call, 0) &&
           find_call(&caller, activation->caller->address + 1, call, 0) &&
           (die_follow(call, DW_AT_call_origin, &called) ||
            die_follow(call, DW_AT_abstract_origin, &called)) &&
           *symbol_of(&function) && g_str_equal(symbol_of(&called), symbol_of(&function));
}

/* What a register held when the function was entered, as the caller's record of the call tells it. */
static void push_entry_value(Machine *machine, const Dwarf_Op *op)
{
    const Activation *activation = machine->activation;
    Dwarf_Attribute attribute;
    const gint64 wanted =
        dwarf_getlocation_attr(machine->attribute, op, &attribute) == 0 ? register_of(&attribute) : -1;
    Dwarf_Die call;
    Dwarf_Die argument;
    if (wanted >= 0 && activation->caller && find_own_call(activation, &call)) {
        FOR_EACH_CHILD (argument, &call) {
            if (register_of(dwarf_attr(&argument, DW_AT_location, &attribute)) != wanted)
                continue;
            const guint name =
                dwarf_hasattr(&argument, DW_AT_call_value) ? DW_AT_call_value : DW_AT_GNU_call_site_value;
            const Place place = evaluate(activation->caller, dwarf_attr(&argument, name, &attribute), NULL,
                                         machine->nesting + 1);
            guint64 value = 0;
            give_up(machine, number_of(activation, &place, &value));
            push(machine, value);
            return;
        }
    }
    give_up(machine, LACK_OPTIMISED_OUT);
}

static void push_indexed_address(Machine *machine, const Dwarf_Op *op)
{
    Dwarf_Attribute attribute;
    Dwarf_Addr address = 0;
    if (dwarf_getlocation_attr(machine->attribute, op, &attribute) != 0 ||
        dwarf_formaddr(&attribute, &address) != 0)
        give_up(machine, LACK_OPTIMISED_OUT);
    push(machine, address + machine->activation->bias);
}

/* FALSE for any operation but one of two operands, and for a division that has no result. */
static gboolean combine(guint atom, guint64 a, guint64 b, guint64 *result)
{
    const gint64 left = (gint64)a;
    const gint64 right = (gint64)b;
    const gboolean divides = b != 0 && (right != -1 || left != G_MININT64);
    // clang-format off
    switch (atom) {
    case DW_OP_plus:  *result = a + b; return TRUE;
    case DW_OP_minus: *result = a - b; return TRUE;
    case DW_OP_mul:   *result = a * b; return TRUE;
    case DW_OP_div:   *result = divides ? (guint64)(left / right) : 0; return divides;
    case DW_OP_mod:   *result = b ? a % b : 0; return b != 0;
    case DW_OP_and:   *result = a & b; return TRUE;
    case DW_OP_or:    *result = a | b; return TRUE;
    case DW_OP_xor:   *result = a ^ b; return TRUE;
    case DW_OP_shl:   *result = b < 64 ? a << b : 0; return TRUE;
    case DW_OP_shr:   *result = b < 64 ? a >> b : 0; return TRUE;
    case DW_OP_shra:  *result = (guint64)(left >> MIN(b, 63)); return TRUE;
    case DW_OP_eq:    *result = left == right; return TRUE;
    case DW_OP_ne:    *result = left != right; return TRUE;
    case DW_OP_lt:    *result = left < right; return TRUE;
    case DW_OP_le:    *result = left <= right; return TRUE;
    case DW_OP_gt:    *result = left > right; return TRUE;
    case DW_OP_ge:    *result = left >= right; return TRUE;
    default:          return FALSE;
    }
    // clang-format on
}

/* Moves the top operand down, below `depth` others. */
static void sink(Machine *machine, guint depth)
{
    const guint64 top = peek(machine, 0);
    peek(machine, depth);
    if (machine->lack)
        return;
    guint64 *lowest = machine->operands + machine->count - 1 - depth;
    memmove(lowest + 1, lowest, depth * sizeof *lowest);
    *lowest = top;
}

static void calculate(Machine *machine, const Dwarf_Op *op)
{
    const guint64 top = pop(machine);
    guint64 result = 0;
    if (op->atom == DW_OP_plus_uconst)
        result = top + op->number;
    else if (op->atom == DW_OP_neg || (op->atom == DW_OP_abs && (gint64)top < 0))
        result = -top;
    else if (op->atom == DW_OP_abs || op->atom == DW_OP_not)
        result = op->atom == DW_OP_abs ? top : ~top;
    else if (!combine(op->atom, pop(machine), top, &result))
        give_up(machine, LACK_OPTIMISED_OUT);
    push(machine, result);
}

static void operate(Machine *machine, const Dwarf_Op *op)
{
    const Activation *activation = machine->activation;
    switch (op->atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        push(machine, op->atom - DW_OP_lit0);
        break;
    case DW_OP_const1u ... DW_OP_consts:
        push(machine, op->number);
        break;
    case DW_OP_addr:
        push(machine, op->number + activation->bias);
        break;
    case DW_OP_addrx:
    case DW_OP_GNU_addr_index:
        push_indexed_address(machine, op);
        break;
    case DW_OP_breg0 ... DW_OP_breg31:
        push_from(machine, place_of_register(activation, op->atom - DW_OP_breg0), G_MAXUINT, op->number);
        break;
    case DW_OP_bregx:
        push_from(machine, place_of_register(activation, op->number), G_MAXUINT, op->number2);
        break;
    case DW_OP_fbreg:
        push_frame_base(machine, op->number);
        break;
    case DW_OP_call_frame_cfa:
        give_up(machine, activation->frame_address ? LACK_NONE : LACK_REGISTER);
        push(machine, activation->frame_address);
        break;
    case DW_OP_push_object_address:
        give_up(machine, machine->object && machine->object->in_memory ? LACK_NONE : LACK_OPTIMISED_OUT);
        push(machine, machine->object ? machine->object->address : 0);
        break;
    case DW_OP_entry_value:
    case DW_OP_GNU_entry_value:
        push_entry_value(machine, op);
        break;
    case DW_OP_deref:
    case DW_OP_deref_size:
        push_from(machine, place_at(pop(machine)), op->atom == DW_OP_deref ? G_MAXUINT : op->number, 0);
        break;
    case DW_OP_dup:
    case DW_OP_over:
    case DW_OP_pick:
        push(machine, peek(machine, op->atom == DW_OP_pick ? op->number : op->atom == DW_OP_over));
        break;
    case DW_OP_swap:
    case DW_OP_rot:
        sink(machine, op->atom == DW_OP_swap ? 1 : 2);
        break;
    case DW_OP_drop:
        pop(machine);
        break;
    case DW_OP_nop:
        break;
    default:
        calculate(machine, op);
    }
}

/* The index of the operation that a jump leads to; `count` for the end. */
static gsize jump(const Dwarf_Op *ops, gsize count, const Dwarf_Op *op)
{
    const Dwarf_Word offset = op->offset + 1 + sizeof(gint16) + (Dwarf_Word)(gint16)op->number;
    gsize index = 0;
    while (index < count && ops[index].offset != offset)
        index++;
    return index;
}

/* One piece of a value, or all of it. */
static Place run(Machine machine, const Dwarf_Op *ops, gsize count)
{
    Dwarf_Block block;
    if (count == 1 && register_named(ops) >= 0)
        return place_of_register(machine.activation, (guint64)register_named(ops));
    if (count == 1 && ops->atom == DW_OP_implicit_value &&
        dwarf_getlocation_implicit_value(machine.attribute, ops, &block) == 0)
        return place_holding(block.data, block.length);
    const gboolean is_value = count > 0 && ops[count - 1].atom == DW_OP_stack_value;
    count -= is_value;
    for (gsize next = 0, steps = 0; next < count && !machine.lack; steps++) {
        const Dwarf_Op *op = &ops[next++];
        if (steps == OPERATION_LIMIT)
            give_up(&machine, LACK_OPTIMISED_OUT);
        else if (op->atom == DW_OP_skip || op->atom == DW_OP_bra)
            next = op->atom == DW_OP_skip || pop(&machine) ? jump(ops, count, op) : next;
        else
            operate(&machine, op);
    }
    const guint64 top = pop(&machine);
    return machine.lack ? place_lacking(machine.lack)
           : is_value   ? place_holding(&top, sizeof top)
                        : place_at(top);
}

static Place evaluate(const Activation *activation, Dwarf_Attribute *attribute, const Place *object,
                      guint nesting)
{
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    Place whole = place_lacking(LACK_OPTIMISED_OUT);
    if (!attribute || nesting > NESTING_LIMIT ||
        dwarf_getlocation_addr(attribute, activation->address, &ops, &count, 1) != 1 || count == 0)
        return whole;
    /* That is how DWARF 4 says "where this other variable is". */
    Dwarf_Attribute called;
    if (count == 1 && ops->atom == DW_OP_call4 && dwarf_getlocation_attr(attribute, ops, &called) == 0)
        return evaluate(activation, &called, object, nesting + 1);
    const Machine machine = {activation, attribute, object, nesting};
    if (ops[count - 1].atom != DW_OP_piece)
        return run(machine, ops, count);
    for (gsize first = 0, end = 0, filled = 0; end < count && ops[end].atom != DW_OP_bit_piece; end++) {
        if (ops[end].atom != DW_OP_piece)
            continue;
        const Place piece = run(machine, ops + first, end - first);
        for (guint64 i = 0; i < ops[end].number && filled < PLACE_SIZE; i++, filled++) {
            const Place byte = place_plus(&piece, i);
            whole.lacks[filled] = (guint8)place_read(activation, &byte, &whole.bytes[filled], 1);
        }
        first = end + 1;
    }
    return whole;
}

Place place_of_variable(const Activation *activation, Dwarf_Die *variable)
{
    Dwarf_Attribute attribute;
    Dwarf_Block block;
    gint64 constant = 0;
    if (dwarf_attr_integrate(variable, DW_AT_location, &attribute))
        return evaluate(activation, &attribute, NULL, 0);
    if (die_constant(variable, DW_AT_const_value, &constant))
        return place_holding(&constant, sizeof constant);
    return dwarf_formblock(dwarf_attr_integrate(variable, DW_AT_const_value, &attribute), &block) == 0
               ? place_holding(block.data, block.length)
               : place_lacking(LACK_OPTIMISED_OUT);
}

static Lack read_integer(const Activation *activation, const Place *place, gint64 size, gint64 *value)
{
    guint64 bits = 0;
    if (size < 1 || size > (gint64)sizeof bits)
        return LACK_OPTIMISED_OUT;
    const Lack lack = place_read(activation, place, &bits, (gsize)size);
    const guint unused = 64 - 8 * (guint)size;
    *value = (gint64)(bits << unused) >> unused;
    return lack;
}

Lack property_read(const Activation *activation, Dwarf_Die *die, guint name, const Place *object,
                   gint64 *value)
{
    Dwarf_Attribute attribute;
    Dwarf_Die variable;
    Dwarf_Die type;
    if (!dwarf_attr_integrate(die, name, &attribute) || die_constant(die, name, value))
        return LACK_NONE;
    if (dwarf_formref_die(&attribute, &variable)) {
        const Place place = place_of_variable(activation, &variable);
        return read_integer(activation, &place, die_plain_type(&variable, &type) ? dwarf_bytesize(&type) : 0,
                            value);
    }
    const Place place = evaluate(activation, &attribute, object, 0);
    return number_of(activation, &place, (guint64 *)value);
}

Lack property_read_string_length(const Activation *activation, Dwarf_Die *type, const Place *object,
                                 gint64 *length)
{
    Dwarf_Attribute attribute;
    Dwarf_Die variable;
    if (!dwarf_attr(type, DW_AT_string_length, &attribute))
        return die_constant(type, DW_AT_byte_size, length) ? LACK_NONE : LACK_OPTIMISED_OUT;
    if (dwarf_formref_die(&attribute, &variable))
        return property_read(activation, type, DW_AT_string_length, object, length);
    /* Unlike other properties, its expression tells where the number is. */
    gint64 size = sizeof size;
    if (!die_constant(type, DW_AT_string_length_byte_size, &size))
        die_constant(type, DW_AT_byte_size, &size);
    const Place place = evaluate(activation, &attribute, object, 0);
    return read_integer(activation, &place, size, length);
}
