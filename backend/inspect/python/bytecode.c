#include "backend/inspect/python/bytecode.h"

enum {
    UNIT = 2, /* an opcode and its argument, or a word of the cache that follows some */
    BYTECODE_LIMIT = 128 * 1024,
};

/* tests/programs/python/opcodes.py prints a row. The letters are: n, g, a and m load a name, global,
 * attribute and method; j jumps, and J has a cache too; x extends an argument; e begins a handler; h hides
 * an instruction. Any other opcode has a digit, the size of its cache. */
static const char *const rows[] = {
    /* 3.9 and 3.10 */
    "0000000000000000000000000000000000000000000000000000000000000000"
    "0000000000000000000000000000000000000n0000a0000jjjjjg0000j000000"
    "0000000000000000x000000000000000m0000000000000000000000000000000"
    "0000000000000000000000000000000000000000000000000000000000000000",
    /* 3.11 */
    "0001111110000110144444444422220000x000jaaaaa000gg000000gmmmm10mm"
    "1111000011001111110000000000100400000n0000a200000100g00001100001"
    "000000j00000j101x000000004400044m000001011140jjjj111100000000000"
    "0000000000000000000000000000000000000000000000000000000000000000",
    /* 3.12 */
    "00000011101001101011111331003300003e0033333333333000000031111011"
    "111100a0aa00aaaaaaa000000000110400000n0000a1000gg400g00000110000"
    "000000j00000j100x00040000400000111000011100300000000000000000000"
    "000000000000000000000000000000000000000000000100030000j010000hh0",
    /* 3.13 */
    "000101000000000000000000000000000e000001300001000000030000110000"
    "000000hx10000Jj000a00000000gn10001111000100040000000010000000000"
    "000000000000000000000011111111111133333333333333333333111111111a"
    "aaaaaaaaaaagg110144411333333111000000000000000000011300h0J1111h0",
    /* 3.14 */
    "00050000000000000000000000000000e0000013000050000000300311000000"
    "00000x10000Jj000a00000000000gn0010001111001000400000000100000000"
    "05555555555555533333333333333333333333111111111JJaaaaaaaaaaaaa00"
    "gg11014441133333311100000000000000000000000001h00111100001330Jhh",
    /* 3.15 */
    "000510000000000000000000000000e000001300005000000030031100000000"
    "000x101000Jj000a00000000000gn00100011110010004000000001000000000"
    "15555555555555553333333113333333333333333111111111111JJaaaaaaaaa"
    "aaaagg111111144411333333111000000000000000001h00111110001331Jhh0",
};

const char *bytecode_letters(guint minor)
{
    const guint row = minor == 9 ? 0 : minor - 10;
    return row < G_N_ELEMENTS(rows) ? rows[row] : NULL;
}

static guint cache_size(char letter, guint minor)
{
    if (minor < 11)
        return 0;
    switch (letter) {
    case 'g':
        return minor == 11 ? 5 : 4;
    case 'a':
        return minor == 11 ? 4 : 9;
    case 'm':
        return 10;
    default:
        return g_ascii_isdigit(letter) ? (guint)g_ascii_digit_value(letter) : letter == 'J';
    }
}

static GBytes *read_units(Heap *heap, guint64 code)
{
    const Offsets *at = &heap->layout->at;
    if (heap->layout->chain == CHAIN_OBJECTS)
        return heap_bytes(heap, heap_word(heap, code + at->code_local_names - 3 * WORD));
    const gsize size = MIN(heap_length(heap, code), BYTECODE_LIMIT / UNIT) * UNIT;
    guint8 *units = g_malloc(size);
    heap_read(heap, code + at->code_bytecode, units, size);
    return g_bytes_new_take(units, size);
}

/* Newer releases keep a flag in the argument's lowest bit. */
static guint64 name_of(Heap *heap, guint64 code, char letter, guint argument)
{
    const Layout *layout = heap->layout;
    const guint64 member = layout->chain == CHAIN_OBJECTS ? layout->at.code_local_names - WORD
                                                          : layout->at.object_size + 2 * WORD;
    const guint64 names = heap_word(heap, code + member);
    const gboolean has_flag =
        (letter == 'g' && layout->minor >= 11) || (letter == 'a' && layout->minor >= 12);
    const guint index = has_flag ? argument >> 1 : argument;
    ObjectType type;
    if (!heap_type(heap, names, &type) || index >= heap_length(heap, names))
        return 0;
    return heap_word(heap, names + type.basic_size + index * WORD);
}

static guint target_of(guint minor, guint argument, guint next)
{
    return minor == 9 ? argument : minor == 10 ? argument * UNIT : next - argument * UNIT;
}

GArray *bytecode_read(Heap *heap, guint64 code)
{
    const guint minor = heap->layout->minor;
    const char *letters = bytecode_letters(minor);
    GArray *operations = g_array_new(FALSE, FALSE, sizeof(Operation));
    g_autoptr(GBytes) bytes = letters ? read_units(heap, code) : NULL;
    if (!bytes)
        return operations;
    gsize size = 0;
    const guint8 *units = g_bytes_get_data(bytes, &size);
    for (guint at = 0, next, extension = 0; at + UNIT <= MIN(size, BYTECODE_LIMIT); at = next) {
        const char letter = letters[units[at]];
        const guint argument = extension << 8 | units[at + 1];
        extension = letter == 'x' ? argument : 0;
        next = at + (1 + cache_size(letter, minor)) * UNIT;
        Operation operation = {.offset = at, .target = target_of(minor, argument, next)};
        if (strchr("ngam", letter)) {
            operation.kind = strchr("ng", letter) ? OPERATION_VARIABLE : OPERATION_ATTRIBUTE;
            operation.name = name_of(heap, code, letter, argument);
        } else if (strchr("jJ", letter) && operation.target <= at) {
            operation.kind = OPERATION_JUMP_BACK;
        } else if (strchr("eh", letter)) {
            operation.kind = letter == 'e' ? OPERATION_HANDLER : OPERATION_HIDDEN;
        } else {
            continue;
        }
        g_array_append_val(operations, operation);
    }
    return operations;
}
