#include "backend/inspect/python/objects.h"

#include "backend/inspect/variables/value_text.h"

enum {
    HAS_INLINE_VALUES = 1 << 2,
    HAS_MANAGED_DICT = 1 << 4,
    IS_HEAP_TYPE = 1 << 9,
    IS_INT = 1 << 24,
    IS_LIST = 1 << 25,
    IS_TUPLE = 1 << 26,
    IS_BYTES = 1 << 27,
    IS_STRING = 1 << 28,
    IS_DICT = 1 << 29,

    DIGIT_BITS = 30,
    DIGIT_LIMIT = 12,
    ENTRY_LIMIT = 16384, /* of a dictionary that are looked at, the deleted ones included */
    AXIS_LIMIT = 8,
};

typedef struct {
    Heap *heap;
    GString *out;
    guint depth;
} Printer;

static void print_object(Printer printer, guint64 object);

guint64 object_tuple_items(const Heap *heap, guint64 tuple)
{
    return tuple + heap->layout->at.object_size + (heap->layout->minor < 14 ? 1 : 2) * WORD;
}

/* `values` is the array of a table whose keys are shared, or 0. Such a table may have more keys than that. */
static GArray *list_items(Heap *heap, Entries entries, guint64 values, guint most)
{
    GArray *items = g_array_new(FALSE, FALSE, sizeof(DictItem));
    const Layout *layout = heap->layout;
    guint64 count = MIN(entries.count, ENTRY_LIMIT);
    guint64 order = 0;
    if (values && layout->attributes != ATTRIBUTES_DICT) {
        const gboolean follows = layout->attributes == ATTRIBUTES_INLINE;
        count = heap_byte(heap, follows ? values + 1 : values - 2);
        order = follows ? values + WORD + heap_byte(heap, values) * WORD : values - 3;
        values += follows ? WORD : 0;
    }
    for (guint64 i = 0; i < count && items->len < most && !heap->failed; i++) {
        const guint64 index = !order ? i : heap_byte(heap, order > values ? order + i : order - i);
        const guint64 entry = entries.first_value + index * entries.stride;
        const DictItem item = {heap_word(heap, entry - WORD),
                               heap_word(heap, values ? values + index * WORD : entry)};
        if (item.key && item.value)
            g_array_append_val(items, item);
    }
    return items;
}

GArray *object_dict_items(Heap *heap, guint64 dict, guint most)
{
    return list_items(heap, heap_dict_entries(heap, dict),
                      heap_word(heap, dict + heap->layout->at.object_size + 3 * WORD), most);
}

static guint64 shared_keys(Heap *heap, guint64 object)
{
    const Layout *layout = heap->layout;
    const guint64 type = heap_word(heap, object + layout->at.object_size - WORD);
    return heap_word(heap, type + layout->at.object_size + layout->type_shared_keys);
}

/* NULL for an object that keeps no dictionary of attributes. */
static GArray *list_attributes(Heap *heap, guint64 object, const ObjectType *type)
{
    const AttributesKind kind = heap->layout->attributes;
    guint64 dict = type->dict_offset > 0 ? heap_word(heap, object + (guint64)type->dict_offset) : 0;
    guint64 values = 0;
    if (kind != ATTRIBUTES_DICT && (type->flags & HAS_MANAGED_DICT)) {
        dict = heap_word(heap, object - (heap->layout->free_threaded ? 1 : 3) * WORD);
        if (kind == ATTRIBUTES_POINTER)
            values = heap_word(heap, object - 4 * WORD);
        else if (kind == ATTRIBUTES_TAGGED && dict % 2)
            values = dict + 1;
        else if (kind == ATTRIBUTES_INLINE && !dict && (type->flags & HAS_INLINE_VALUES) &&
                 heap_byte(heap, object + type->basic_size + 3)) /* they are valid */
            values = object + type->basic_size;
    }
    if (values)
        return list_items(heap, heap_keys_entries(heap, shared_keys(heap, object)), values, MEMBER_LIMIT + 1);
    return dict ? object_dict_items(heap, dict, MEMBER_LIMIT + 1) : NULL;
}

static void print_int(Printer printer, guint64 body)
{
    const gint64 size = (gint64)heap_word(printer.heap, body);
    const gboolean tagged = printer.heap->layout->minor >= 12;
    guint64 count = tagged ? (guint64)size >> 3 : size < 0 ? -(guint64)size : (guint64)size;
    guint32 digits[DIGIT_LIMIT] = {0};
    if (count > DIGIT_LIMIT) {
        g_string_append(printer.out, "<a very large int>");
        return;
    }
    heap_read(printer.heap, body + WORD, digits, count * sizeof *digits);
    g_string_append(printer.out, (tagged ? (size & 3) == 2 : size < 0) ? "-" : "");
    const gssize start = (gssize)printer.out->len;
    do {
        guint64 rest = 0;
        for (guint64 i = count; i-- > 0; rest %= 10) {
            rest = rest << DIGIT_BITS | digits[i];
            digits[i] = (guint32)(rest / 10);
        }
        g_string_insert_c(printer.out, start, (char)('0' + rest));
        count -= count > 0 && digits[count - 1] == 0;
    } while (count > 0);
}

/* `code` is NumPy's letter for the type. FALSE for one that is not known. */
static gboolean print_number(Printer printer, char code, guint64 address)
{
    static const char integers[] = "bBhHiIlLqQ";
    const char *integer = code ? strchr(integers, code) : NULL;
    union {
        float single;
        double plain;
        guint64 bits;
    } number = {.bits = 0};
    if (integer) {
        const gsize size = (gsize)1 << MIN((integer - integers) / 2, 3);
        heap_read(printer.heap, address, &number, size);
        const guint unused = 64 - 8 * (guint)size;
        if (g_ascii_islower(code))
            g_string_append_printf(printer.out, "%" G_GINT64_FORMAT,
                                   (gint64)(number.bits << unused) >> unused);
        else
            g_string_append_printf(printer.out, "%" G_GUINT64_FORMAT, number.bits);
    } else if (code == 'f' || code == 'd') {
        heap_read(printer.heap, address, &number, code == 'f' ? sizeof(float) : sizeof(double));
        value_append_real(printer.out, code == 'f' ? number.single : number.plain, code == 'f');
    } else if (code == 'D') {
        g_string_append(printer.out, "complex(");
        print_number(printer, 'd', address);
        g_string_append(printer.out, ", ");
        print_number(printer, 'd', address + sizeof(double));
        g_string_append_c(printer.out, ')');
    } else if (code == '?') {
        g_string_append(printer.out, heap_byte(printer.heap, address) ? "True" : "False");
    } else {
        return FALSE;
    }
    return TRUE;
}

/* It begins with its data, its number of axes, their lengths, their strides, its base and its dtype. That has
 * the class of its scalars, and then a letter each for its kind, its type and its byte order. */
static void print_ndarray(Printer printer, guint64 body)
{
    Heap *heap = printer.heap;
    const guint count = (guint)heap_int(heap, body + WORD);
    guint64 lengths[AXIS_LIMIT] = {0};
    guint64 strides[AXIS_LIMIT] = {0};
    if (count > AXIS_LIMIT) {
        g_string_append(printer.out, "<numpy.ndarray>");
        return;
    }
    heap_read(heap, heap_word(heap, body + 2 * WORD), lengths, count * WORD);
    heap_read(heap, heap_word(heap, body + 3 * WORD), strides, count * WORD);
    char letters[3];
    heap_read(heap, heap_word(heap, body + 5 * WORD) + heap->layout->at.object_size + WORD, letters, 3);
    guint64 total = 1;
    g_string_append_c(printer.out, '[');
    for (guint axis = 0; axis < count; axis++) {
        g_string_append_printf(printer.out, "%s%" G_GUINT64_FORMAT, axis ? "," : "", lengths[axis]);
        total *= MIN(lengths[axis], ITEM_LIMIT + 1);
    }
    g_string_append(printer.out, "]{");
    for (guint64 i = 0; i < total && value_begin_item(printer.out, i, letters[2] == '>' ? 0 : ITEM_LIMIT);
         i++) {
        guint64 address = heap_word(heap, body);
        for (guint64 axis = count, rest = i; axis-- > 0; rest /= lengths[axis])
            address += rest % lengths[axis] * strides[axis];
        if (!print_number(printer, letters[1], address)) {
            g_string_append(printer.out, "...");
            break;
        }
    }
    g_string_append_c(printer.out, '}');
}

static gboolean print_plain_number(Printer printer, const char *type_name, guint64 body)
{
    static const struct {
        const char *name;
        char code;
    } types[] = {{"float", 'd'},       {"complex", 'D'},     {"numpy.float64", 'd'}, {"numpy.float32", 'f'},
                 {"numpy.int64", 'q'}, {"numpy.int32", 'i'}, {"numpy.bool_", '?'},   {"numpy.bool", '?'}};
    for (gsize i = 0; i < G_N_ELEMENTS(types); i++)
        if (g_str_equal(types[i].name, type_name))
            return print_number(printer, types[i].code, body);
    return FALSE;
}

/* A list that was cut ends with its length. */
static void end_items(Printer printer, guint64 shown, guint64 count, char bracket)
{
    if (shown < count)
        g_string_append_printf(printer.out, " %" G_GUINT64_FORMAT " item%s", count, count == 1 ? "" : "s");
    g_string_append_c(printer.out, bracket);
}

static guint item_limit(Printer printer, guint most)
{
    return printer.depth > VALUE_DEPTH_LIMIT ? 0 : most;
}

static void print_sequence(Printer printer, guint64 items, guint64 count, const char *brackets)
{
    guint64 i = 0;
    g_string_append_c(printer.out, brackets[0]);
    for (; i < count && value_begin_item(printer.out, i, item_limit(printer, ITEM_LIMIT)); i++)
        print_object(printer, heap_word(printer.heap, items + i * WORD));
    g_string_append(printer.out, i == 1 && count == 1 && brackets[0] == '(' ? "," : "");
    end_items(printer, i, count, brackets[1]);
}

static void print_dict(Printer printer, guint64 dict)
{
    g_autoptr(GArray) items = object_dict_items(printer.heap, dict, ITEM_LIMIT + 1);
    guint i = 0;
    g_string_append_c(printer.out, '{');
    for (; i < items->len && value_begin_item(printer.out, i, item_limit(printer, ITEM_LIMIT)); i++) {
        print_object(printer, g_array_index(items, DictItem, i).key);
        g_string_append(printer.out, ": ");
        print_object(printer, g_array_index(items, DictItem, i).value);
    }
    end_items(printer, i, heap_length(printer.heap, dict), '}');
}

/* Only a class written in Python is opened, and only one level deep. */
static void print_instance(Printer printer, guint64 object, const ObjectType *type)
{
    const gboolean opened =
        printer.depth == 1 && (type->flags & IS_HEAP_TYPE) && !(type->flags & OBJECT_TYPE);
    g_autoptr(GArray) attributes = opened ? list_attributes(printer.heap, object, type) : NULL;
    g_autofree char *type_name = heap_type_name(printer.heap, object);
    if (!attributes || attributes->len == 0) {
        g_string_append_printf(printer.out, "<%s>", type_name);
        return;
    }
    g_string_append_printf(printer.out, "%s(", type_name);
    for (guint i = 0; i < attributes->len && value_begin_item(printer.out, i, MEMBER_LIMIT); i++) {
        g_autofree char *name = heap_string(printer.heap, g_array_index(attributes, DictItem, i).key);
        g_string_append_printf(printer.out, "%.*s=", STRING_LENGTH_LIMIT, name ? name : "?");
        print_object(printer, g_array_index(attributes, DictItem, i).value);
    }
    g_string_append_c(printer.out, ')');
}

static void print_string(Printer printer, guint64 object)
{
    g_autoptr(GString) text = heap_whole_string(printer.heap, object);
    printer.heap->failed |= !text;
    if (text)
        value_append_string(printer.out, text->str, text->len, '\'');
}

static void print_bytes(Printer printer, guint64 body)
{
    char bytes[STRING_LENGTH_LIMIT];
    const guint64 length = heap_word(printer.heap, body);
    heap_read(printer.heap, body + 2 * WORD, bytes, MIN(length, sizeof bytes));
    g_string_append_c(printer.out, 'b');
    value_append_string(printer.out, bytes, length, '\'');
}

static void print_object(Printer printer, guint64 object)
{
    Heap *heap = printer.heap;
    const guint64 body = object + heap->layout->at.object_size;
    ObjectType type;
    printer.depth++;
    if (!heap_type(heap, object, &type))
        heap->failed = TRUE;
    else if (g_str_equal(type.name, "NoneType"))
        g_string_append(printer.out, "None");
    else if (g_str_equal(type.name, "bool"))
        print_number(printer, '?', body + WORD);
    else if (type.flags & IS_INT)
        print_int(printer, body);
    else if (type.flags & IS_STRING)
        print_string(printer, object);
    else if (type.flags & IS_BYTES)
        print_bytes(printer, body);
    else if (type.flags & IS_LIST)
        print_sequence(printer, heap_word(heap, body + WORD), heap_length(heap, object), "[]");
    else if (type.flags & IS_TUPLE)
        print_sequence(printer, object_tuple_items(heap, object), heap_length(heap, object), "()");
    else if (type.flags & IS_DICT)
        print_dict(printer, object);
    else if (g_str_equal(type.name, "numpy.ndarray"))
        print_ndarray(printer, body);
    else if (g_str_equal(type.name, "set") || g_str_equal(type.name, "frozenset"))
        g_string_append_printf(printer.out, "<%s of %" G_GUINT64_FORMAT ">", type.name,
                               heap_word(heap, body + WORD));
    else if (!print_plain_number(printer, type.name, body))
        print_instance(printer, object, &type);
}

char *object_describe(Heap *heap, guint64 object)
{
    const Printer printer = {heap, g_string_new(NULL)};
    print_object(printer, object);
    return g_string_free(heap->failed ? g_string_assign(printer.out, VALUE_UNREADABLE) : printer.out, FALSE);
}
