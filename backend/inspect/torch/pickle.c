#include "backend/inspect/torch/pickle.h"

#include "rmgr/base/error.h"

enum {
    MEMBER_LIMIT = 64,
};

/* As Python's pickletools names them. */
typedef enum {
    OP_MARK = '(',
    OP_EMPTY_TUPLE = ')',
    OP_STOP = '.',
    OP_BINFLOAT = 'G',
    OP_BININT = 'J',
    OP_BININT1 = 'K',
    OP_BININT2 = 'M',
    OP_NONE = 'N',
    OP_BINUNICODE = 'X',
    OP_EMPTY_LIST = ']',
    OP_APPEND = 'a',
    OP_APPENDS = 'e',
    OP_BINGET = 'h',
    OP_LONG_BINGET = 'j',
    OP_BINPUT = 'q',
    OP_LONG_BINPUT = 'r',
    OP_SETITEM = 's',
    OP_TUPLE = 't',
    OP_SETITEMS = 'u',
    OP_EMPTY_DICT = '}',
    OP_PROTO = 0x80,
    OP_TUPLE1 = 0x85,
    OP_TUPLE2 = 0x86,
    OP_TUPLE3 = 0x87,
    OP_NEWTRUE = 0x88,
    OP_NEWFALSE = 0x89,
    OP_LONG1 = 0x8a,
    OP_SHORT_BINUNICODE = 0x8c,
    OP_MEMOIZE = 0x94,
    OP_FRAME = 0x95,
} Opcode;

struct Pickle {
    GPtrArray *values; /* owns them all */
    const Pickled *root;
};

typedef struct {
    Pickle *pickle;
    const guint8 *at;
    const guint8 *end;
    GPtrArray *stack;
    GArray *marks; /* guint: heights of the stack */
    GHashTable *memo;
    gboolean damaged;
} Machine;

static gboolean is_container(const Pickled *value)
{
    return value && (value->kind == PICKLED_LIST || value->kind == PICKLED_DICT);
}

static void pickled_free(gpointer data)
{
    Pickled *value = data;
    if (value->kind == PICKLED_TEXT)
        g_free(value->text);
    else if (is_container(value))
        g_ptr_array_unref(value->items);
    g_free(value);
}

/* NULL past the end. */
static const guint8 *take(Machine *machine, guint64 size)
{
    machine->damaged |= size > (guint64)(machine->end - machine->at);
    if (machine->damaged)
        return NULL;
    machine->at += size;
    return machine->at - size;
}

/* Only the lowest eight bytes count. */
static guint64 take_number(Machine *machine, guint size, gboolean is_signed)
{
    const guint8 *bytes = take(machine, size);
    guint64 number = bytes && size && is_signed && bytes[size - 1] & 0x80 ? G_MAXUINT64 : 0;
    while (bytes && size-- > 0)
        number = number << 8 | bytes[size];
    return number;
}

static Pickled *push(Machine *machine, Pickled value)
{
    Pickled *kept = g_memdup2(&value, sizeof value);
    g_ptr_array_add(machine->pickle->values, kept);
    g_ptr_array_add(machine->stack, kept);
    return kept;
}

static void push_integer(Machine *machine, guint64 number)
{
    push(machine, (Pickled){PICKLED_INTEGER, .integer = (gint64)number});
}

static void push_text(Machine *machine, guint64 length)
{
    const guint8 *bytes = take(machine, length);
    if (bytes)
        push(machine, (Pickled){PICKLED_TEXT, .text = g_strndup((const char *)bytes, length)});
}

/* How many values lie above the last mark, which it removes. */
static guint take_marked(Machine *machine)
{
    GArray *marks = machine->marks;
    if (marks->len == 0)
        return G_MAXUINT;
    const guint height = g_array_index(marks, guint, marks->len - 1);
    g_array_set_size(marks, marks->len - 1);
    return height <= machine->stack->len ? machine->stack->len - height : G_MAXUINT;
}

static void move_items(Machine *machine, guint count, GPtrArray *items)
{
    GPtrArray *stack = machine->stack;
    machine->damaged |= count > stack->len;
    if (machine->damaged)
        return;
    for (guint i = stack->len - count; i < stack->len; i++)
        g_ptr_array_add(items, stack->pdata[i]);
    g_ptr_array_set_size(stack, (gint)(stack->len - count));
}

static void push_container(Machine *machine, PickledKind kind, guint count)
{
    GPtrArray *items = g_ptr_array_new();
    move_items(machine, count, items);
    push(machine, (Pickled){kind, .items = items});
}

static void extend(Machine *machine, PickledKind kind, guint count)
{
    const GPtrArray *stack = machine->stack;
    const Pickled *container = count < stack->len ? stack->pdata[stack->len - count - 1] : NULL;
    if (container && container->kind == kind && (kind == PICKLED_LIST || count % 2 == 0))
        move_items(machine, count, container->items);
    else
        machine->damaged = TRUE;
}

static void remember(Machine *machine, guint64 key)
{
    machine->damaged |= machine->stack->len == 0;
    if (!machine->damaged)
        g_hash_table_insert(machine->memo, GSIZE_TO_POINTER(key),
                            machine->stack->pdata[machine->stack->len - 1]);
}

static void recall(Machine *machine, guint64 key)
{
    gpointer value = g_hash_table_lookup(machine->memo, GSIZE_TO_POINTER(key));
    machine->damaged |= !value;
    g_ptr_array_add(machine->stack, value);
}

/* FALSE for an operation that plain data does not need. */
static gboolean operate(Machine *machine, guint8 code)
{
    // clang-format off
    switch (code) {
    case OP_PROTO:            take(machine, 1); break;
    case OP_FRAME:            take(machine, 8); break;
    case OP_MARK:             g_array_append_val(machine->marks, machine->stack->len); break;
    case OP_NONE:             push(machine, (Pickled){PICKLED_OTHER}); break;
    case OP_BINFLOAT:         take(machine, 8); push(machine, (Pickled){PICKLED_OTHER}); break;
    case OP_NEWTRUE:
    case OP_NEWFALSE:         push_integer(machine, code == OP_NEWTRUE); break;
    case OP_BININT1:          push_integer(machine, take_number(machine, 1, FALSE)); break;
    case OP_BININT2:          push_integer(machine, take_number(machine, 2, FALSE)); break;
    case OP_BININT:           push_integer(machine, take_number(machine, 4, TRUE)); break;
    case OP_LONG1:
        push_integer(machine, take_number(machine, (guint)take_number(machine, 1, FALSE), TRUE));
        break;
    case OP_SHORT_BINUNICODE: push_text(machine, take_number(machine, 1, FALSE)); break;
    case OP_BINUNICODE:       push_text(machine, take_number(machine, 4, FALSE)); break;
    case OP_EMPTY_DICT:       push_container(machine, PICKLED_DICT, 0); break;
    case OP_EMPTY_LIST:
    case OP_EMPTY_TUPLE:      push_container(machine, PICKLED_LIST, 0); break;
    case OP_TUPLE:            push_container(machine, PICKLED_LIST, take_marked(machine)); break;
    case OP_TUPLE1:
    case OP_TUPLE2:
    case OP_TUPLE3:           push_container(machine, PICKLED_LIST, code - OP_TUPLE1 + 1U); break;
    case OP_APPEND:           extend(machine, PICKLED_LIST, 1); break;
    case OP_APPENDS:          extend(machine, PICKLED_LIST, take_marked(machine)); break;
    case OP_SETITEM:          extend(machine, PICKLED_DICT, 2); break;
    case OP_SETITEMS:         extend(machine, PICKLED_DICT, take_marked(machine)); break;
    case OP_MEMOIZE:          remember(machine, g_hash_table_size(machine->memo)); break;
    case OP_BINPUT:           remember(machine, take_number(machine, 1, FALSE)); break;
    case OP_LONG_BINPUT:      remember(machine, take_number(machine, 4, FALSE)); break;
    case OP_BINGET:           recall(machine, take_number(machine, 1, FALSE)); break;
    case OP_LONG_BINGET:      recall(machine, take_number(machine, 4, FALSE)); break;
    default:                  return FALSE;
    }
    // clang-format on
    return TRUE;
}

static gboolean run(Machine *machine, GError **error)
{
    if (machine->at == machine->end || *machine->at != OP_PROTO)
        return fail(error, RANKTOP_ERROR_FAILED, "it is not a pickle");
    for (const guint8 *code = take(machine, 1); code && *code != OP_STOP; code = take(machine, 1)) {
        if (!operate(machine, *code))
            return fail(error, RANKTOP_ERROR_FAILED, "it holds more than plain data, so it is not read");
        if (machine->pickle->values->len + machine->marks->len + g_hash_table_size(machine->memo) >
            PICKLE_VALUE_LIMIT)
            return fail(error, RANKTOP_ERROR_FAILED, "it holds over %d values", PICKLE_VALUE_LIMIT);
    }
    if (machine->damaged || machine->stack->len != 1)
        return fail(error, RANKTOP_ERROR_FAILED, "it is damaged or cut short");
    machine->pickle->root = machine->stack->pdata[0];
    return TRUE;
}

Pickle *pickle_read(const guint8 *bytes, gsize size, GError **error)
{
    g_autoptr(Pickle) pickle = g_new0(Pickle, 1);
    pickle->values = g_ptr_array_new_with_free_func(pickled_free);
    g_autoptr(GPtrArray) stack = g_ptr_array_new();
    g_autoptr(GArray) marks = g_array_new(FALSE, FALSE, sizeof(guint));
    g_autoptr(GHashTable) memo = g_hash_table_new(NULL, NULL);
    return run(&(Machine){pickle, bytes, size ? bytes + size : bytes, stack, marks, memo}, error)
               ? g_steal_pointer(&pickle)
               : NULL;
}

void pickle_free(Pickle *pickle)
{
    g_ptr_array_unref(pickle->values);
    g_free(pickle);
}

const Pickled *pickle_root(const Pickle *pickle)
{
    return pickle->root;
}

guint pickled_length(const Pickled *container)
{
    return is_container(container) ? container->items->len : 0;
}

const Pickled *pickled_item(const Pickled *container, guint index)
{
    return index < pickled_length(container) ? container->items->pdata[index] : NULL;
}

const Pickled *pickled_member(const Pickled *record, const char *key)
{
    for (guint i = 0; i < MIN(pickled_length(record), 2 * MEMBER_LIMIT) && record->kind == PICKLED_DICT;
         i += 2)
        if (g_strcmp0(pickled_text(pickled_item(record, i)), key) == 0)
            return pickled_item(record, i + 1);
    return NULL;
}

const char *pickled_text(const Pickled *value)
{
    return value && value->kind == PICKLED_TEXT ? value->text : NULL;
}

gint64 pickled_integer(const Pickled *value, gint64 otherwise)
{
    return value && value->kind == PICKLED_INTEGER ? value->integer : otherwise;
}
