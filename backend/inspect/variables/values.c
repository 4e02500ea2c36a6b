#include "backend/inspect/variables/values.h"

#include "backend/inspect/variables/value_text.h"

#define VALUE_NOT_SHOWN "<not shown>"

enum {
    AXIS_LIMIT = 15,
    NESTING_LIMIT = 12, /* of types, as opposed to brackets */
    PAGE = 4096,
};

typedef struct {
    const Activation *activation;
    GString *out;
    gboolean fortran;
    guint depth;   /* of brackets */
    guint nesting; /* of calls */
} Printer;

typedef struct {
    gint64 lower;
    gint64 count;  /* -1 if nothing tells it */
    gint64 stride; /* in bytes */
} Axis;

static void print_value(Printer printer, Dwarf_Die *type, const Place *place);

/* Whether something lacks; it has then said what. */
static gboolean lacks(Printer printer, Lack lack)
{
    static const char *const words[] = {"", "<optimised out>", "<register not saved>", VALUE_UNREADABLE};
    g_string_append(printer.out, words[lack]);
    return lack != LACK_NONE;
}

static gboolean fetch(Printer printer, const Place *place, void *buffer, gsize size)
{
    return !lacks(printer, place_read(printer.activation, place, buffer, size));
}

static gint64 encoding_of(Dwarf_Die *type)
{
    gint64 encoding = 0;
    Dwarf_Die base;
    if (!die_constant(type, DW_AT_encoding, &encoding) && dwarf_tag(type) == DW_TAG_enumeration_type &&
        die_plain_type(type, &base))
        die_constant(&base, DW_AT_encoding, &encoding);
    return encoding;
}

static gboolean is_text(Dwarf_Die *type)
{
    return dwarf_tag(type) == DW_TAG_base_type && g_str_equal(die_name(type), "char");
}

static gboolean print_enumerator(Printer printer, Dwarf_Die *type, gint64 number)
{
    Dwarf_Die each;
    FOR_EACH_CHILD (each, type) {
        gint64 value = 0;
        if (die_constant(&each, DW_AT_const_value, &value) && value == number) {
            g_string_append(printer.out, die_name(&each));
            return TRUE;
        }
    }
    return FALSE;
}

/* The number is the low `width` of `bits`. */
static void print_integer(Printer printer, Dwarf_Die *type, guint64 bits, guint width)
{
    const gint64 encoding = encoding_of(type);
    const gboolean is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
    bits <<= 64 - width;
    bits = is_signed ? (guint64)((gint64)bits >> (64 - width)) : bits >> (64 - width);
    if (dwarf_tag(type) == DW_TAG_enumeration_type && print_enumerator(printer, type, (gint64)bits))
        return;
    if (encoding == DW_ATE_boolean && bits <= 1)
        g_string_append_printf(printer.out, printer.fortran ? ".%s." : "%s", bits ? "true" : "false");
    else if (is_text(type))
        value_append_string(printer.out, &(char){(char)bits}, 1, '\'');
    else
        g_string_append_printf(printer.out, is_signed ? "%" G_GINT64_FORMAT : "%" G_GUINT64_FORMAT, bits);
}

static void print_real(Printer printer, Dwarf_Die *type, const Place *place, int size)
{
    union {
        float single;
        double plain;
        long double extended;
    } number = {0};
    const gboolean extended = strstr(die_name(type), "long double") || strstr(die_name(type), "kind=10");
    if (size != sizeof(float) && size != sizeof(double) && (size != sizeof(long double) || !extended))
        g_string_append(printer.out, VALUE_NOT_SHOWN);
    else if (fetch(printer, place, &number, (gsize)size))
        value_append_real(printer.out,
                          size == sizeof(float)    ? number.single
                          : size == sizeof(double) ? number.plain
                                                   : (double)number.extended,
                          size == sizeof(float));
}

static void print_scalar(Printer printer, Dwarf_Die *type, const Place *place)
{
    const int size = dwarf_bytesize(type);
    guint64 bits = 0;
    if (encoding_of(type) == DW_ATE_float) {
        print_real(printer, type, place, size);
    } else if (encoding_of(type) == DW_ATE_complex_float) {
        const Place imaginary = place_plus(place, (guint64)size / 2);
        g_string_append_c(printer.out, '(');
        print_real(printer, type, place, size / 2);
        g_string_append(printer.out, ", ");
        print_real(printer, type, &imaginary, size / 2);
        g_string_append_c(printer.out, ')');
    } else if (size < 1 || size > (int)sizeof bits || encoding_of(type) == DW_ATE_decimal_float ||
               encoding_of(type) >= DW_ATE_lo_user) {
        g_string_append(printer.out, VALUE_NOT_SHOWN);
    } else if (fetch(printer, place, &bits, (gsize)size)) {
        print_integer(printer, type, bits, 8 * (guint)size);
    }
}

/* Up to a NUL, and at most `most` bytes. It may end just before memory that cannot be read. */
static void print_c_string(Printer printer, const Place *place, guint64 most)
{
    char bytes[STRING_LENGTH_LIMIT + 1];
    gsize length = 0;
    for (gsize part = 0; length < MIN(most, sizeof bytes) && !memchr(bytes, 0, length); length += part) {
        const Place next = place_plus(place, length);
        part = MIN(MIN(most, sizeof bytes) - length, PAGE - next.address % PAGE);
        if (!fetch(printer, &next, bytes + length, part))
            return;
    }
    value_append_string(printer.out, bytes, strnlen(bytes, length), '"');
}

/* Fortran pads with blanks. */
static void print_counted_string(Printer printer, const Place *place, guint64 length)
{
    char bytes[PAGE];
    gsize kept = MIN(length, sizeof bytes);
    if (kept && !fetch(printer, place, bytes, kept))
        return;
    while (printer.fortran && length <= sizeof bytes && kept > 0 && bytes[kept - 1] == ' ')
        kept--;
    value_append_string(printer.out, bytes, kept, printer.fortran ? '\'' : '"');
}

/* Where the data behind a descriptor is. FALSE, having said so, if there is none. */
static gboolean find_data(Printer printer, Dwarf_Die *type, const Place *place, Place *data)
{
    gint64 allocated = TRUE;
    gint64 associated = TRUE;
    gint64 address = 0;
    if (lacks(printer, property_read(printer.activation, type, DW_AT_allocated, place, &allocated)) ||
        lacks(printer, property_read(printer.activation, type, DW_AT_associated, place, &associated)))
        return FALSE;
    if (!allocated || !associated) {
        g_string_append(printer.out, allocated ? "<not associated>" : "<not allocated>");
        return FALSE;
    }
    if (lacks(printer, property_read(printer.activation, type, DW_AT_data_location, place, &address)))
        return FALSE;
    *data = dwarf_hasattr(type, DW_AT_data_location) ? place_at((guint64)address) : *place;
    return TRUE;
}

static void print_fortran_string(Printer printer, Dwarf_Die *type, const Place *place)
{
    Place data;
    gint64 length = 0;
    if (find_data(printer, type, place, &data) &&
        !lacks(printer, property_read_string_length(printer.activation, type, place, &length)))
        print_counted_string(printer, &data, (guint64)MAX(length, 0));
}

/* 0 if it is not known. */
static gint64 size_of(Printer printer, Dwarf_Die *type)
{
    Dwarf_Word size = 0;
    gint64 length = 0;
    if (dwarf_tag(type) == DW_TAG_string_type)
        return property_read_string_length(printer.activation, type, NULL, &length) ? 0 : MAX(length, 0);
    return dwarf_aggregate_size(type, &size) == 0 ? (gint64)size : 0;
}

/* The first axis varies fastest. An array whose extent is not known gives its first element. */
static void print_elements(Printer printer, Dwarf_Die *element, const Place *data, const Axis *axes,
                           guint axis_count)
{
    guint64 total = 1;
    gboolean open_ended = FALSE;
    for (guint i = 0; i < axis_count; i++) {
        open_ended |= axes[i].count < 0 || (axes[i].count > 1 && !axes[i].stride);
        total *= axes[i].count < 0 ? 1 : (guint64)MIN(axes[i].count, ITEM_LIMIT + 1);
    }
    const guint most = ++printer.depth > VALUE_DEPTH_LIMIT ? 0 : open_ended ? 1 : ITEM_LIMIT;
    g_string_append_c(printer.out, '{');
    for (guint64 i = 0; total && (open_ended || i < total) && value_begin_item(printer.out, i, most); i++) {
        Place place = *data;
        for (guint64 axis = 0, rest = i; rest; rest /= (guint64)axes[axis++].count)
            place.address += rest % (guint64)axes[axis].count * (guint64)axes[axis].stride;
        print_value(printer, element, &place);
    }
    g_string_append_c(printer.out, '}');
}

/* A bound that is optimised out still leaves the first element. */
static Axis read_axis(Printer printer, Dwarf_Die *range, const Place *place)
{
    const Activation *activation = printer.activation;
    Axis axis = {.lower = printer.fortran, .count = -1};
    gint64 upper = 0;
    if (property_read(activation, range, DW_AT_lower_bound, place, &axis.lower) ||
        property_read(activation, range, DW_AT_count, place, &axis.count) ||
        property_read(activation, range, DW_AT_upper_bound, place, &upper) ||
        property_read(activation, range, DW_AT_byte_stride, place, &axis.stride))
        return (Axis){.lower = printer.fortran, .count = -1};
    if (dwarf_hasattr(range, DW_AT_upper_bound))
        axis.count = upper < axis.lower ? 0 : (gint64)((guint64)upper - (guint64)axis.lower + 1);
    return axis;
}

static void print_shape(Printer printer, const Axis *axes, guint count)
{
    for (guint i = 0; i < count; i++) {
        const Axis *axis = &axes[printer.fortran ? i : count - 1 - i];
        g_string_append_c(printer.out, i ? ',' : '[');
        if (axis->count < 0)
            g_string_append_c(printer.out, '*');
        else if (axis->lower == printer.fortran || axis->count == 0)
            g_string_append_printf(printer.out, "%" G_GINT64_FORMAT, axis->count);
        else
            g_string_append_printf(printer.out, "%" G_GINT64_FORMAT ":%" G_GINT64_FORMAT, axis->lower,
                                   (gint64)((guint64)axis->lower + (guint64)axis->count - 1));
    }
    g_string_append_c(printer.out, ']');
}

/* Fills `axes`, the fastest first. Returns how many there are, or 0 if they are not understood. */
static guint read_axes(Printer printer, Dwarf_Die *type, const Place *place, gint64 size, Axis *axes)
{
    guint count = 0;
    Dwarf_Die range;
    FOR_EACH_CHILD (range, type) {
        if (dwarf_tag(&range) != DW_TAG_subrange_type || count == AXIS_LIMIT)
            return 0;
        if (!printer.fortran)
            memmove(axes + 1, axes, count * sizeof *axes);
        axes[printer.fortran ? count : 0] = read_axis(printer, &range, place);
        count++;
    }
    for (guint i = 0; i < count; i++) {
        axes[i].stride = axes[i].stride ? axes[i].stride : size;
        size = (gint64)((guint64)axes[i].stride * (guint64)MAX(axes[i].count, 0));
    }
    return count;
}

static void print_array(Printer printer, Dwarf_Die *type, const Place *place)
{
    Dwarf_Die element;
    Place data;
    Axis axes[AXIS_LIMIT];
    if (!find_data(printer, type, place, &data))
        return;
    const guint count = die_plain_type(type, &element)
                            ? read_axes(printer, type, place, size_of(printer, &element), axes)
                            : 0;
    if (count == 0) {
        g_string_append(printer.out, VALUE_NOT_SHOWN);
    } else if (count == 1 && is_text(&element)) {
        print_c_string(printer, &data, (guint64)axes[0].count);
    } else {
        print_shape(printer, axes, count);
        print_elements(printer, &element, &data, axes, count);
    }
}

/* Ranks have their memory at different addresses, so what a pointer points at says more than the pointer. */
static void print_pointer(Printer printer, Dwarf_Die *type, const Place *place)
{
    guint64 address = 0;
    if (!fetch(printer, place, &address, sizeof address))
        return;
    Dwarf_Die target;
    const Place pointed = place_at(address);
    const gboolean typed = die_plain_type(type, &target) && dwarf_tag(&target) != DW_TAG_subroutine_type &&
                           !die_flag(&target, DW_AT_declaration);
    const gboolean plain = dwarf_tag(type) == DW_TAG_pointer_type && !printer.fortran;
    if (!address) {
        g_string_append(printer.out, printer.fortran ? "<not associated>" : "NULL");
    } else if (!typed || place_read(printer.activation, &pointed, &(char){0}, 1) ||
               (plain && printer.depth > 0 && !is_text(&target))) {
        g_string_append_printf(printer.out, "0x%" G_GINT64_MODIFIER "x", address);
    } else if (plain && is_text(&target)) {
        print_c_string(printer, &pointed, G_MAXUINT64);
    } else {
        g_string_append(printer.out, plain ? "-> " : "");
        print_value(printer, &target, &pointed);
    }
}

/* A virtual base has no constant offset, and a static member is not in the object. */
static gboolean is_stored(Dwarf_Die *member, gint64 *offset)
{
    *offset = 0;
    return (dwarf_tag(member) == DW_TAG_member || dwarf_tag(member) == DW_TAG_inheritance) &&
           !die_flag(member, DW_AT_declaration) && !die_flag(member, DW_AT_artificial) &&
           (!dwarf_hasattr(member, DW_AT_data_member_location) ||
            die_constant(member, DW_AT_data_member_location, offset));
}

/* Finds a member at any depth, and moves `place` to it. */
static gboolean find_member(Dwarf_Die *type, const char *name, Dwarf_Die *found, Place *place, guint nesting)
{
    Dwarf_Die member;
    FOR_EACH_CHILD (member, type) {
        gint64 offset = 0;
        if (!is_stored(&member, &offset) || !die_plain_type(&member, found))
            continue;
        Dwarf_Die inner = *found;
        Place part = place_plus(place, (guint64)offset);
        if (g_str_equal(die_name(&member), name) ||
            (nesting < VALUE_DEPTH_LIMIT && find_member(&inner, name, found, &part, nesting + 1))) {
            *place = part;
            return TRUE;
        }
    }
    return FALSE;
}

/* libstdc++'s vectors and strings: a pointer, and an end or a length. */
static gboolean print_sequence(Printer printer, Dwarf_Die *type, const Place *place, gboolean is_string)
{
    Dwarf_Die pointer;
    Dwarf_Die element;
    Place start = *place;
    Place end = *place;
    if (!find_member(type, is_string ? "_M_string_length" : "_M_finish", &pointer, &end, 0) ||
        !find_member(type, is_string ? "_M_p" : "_M_start", &pointer, &start, 0) ||
        dwarf_tag(&pointer) != DW_TAG_pointer_type || !die_plain_type(&pointer, &element))
        return FALSE;
    guint64 first = 0;
    guint64 last = 0;
    if (!fetch(printer, &start, &first, sizeof first) || !fetch(printer, &end, &last, sizeof last))
        return TRUE;
    const Place data = place_at(first);
    const gint64 size = size_of(printer, &element);
    if (is_string) {
        print_counted_string(printer, &data, last);
    } else if (size <= 0 || last < first || (last - first) % (guint64)size) {
        lacks(printer, LACK_UNREADABLE);
    } else {
        const Axis axis = {.count = (gint64)((last - first) / (guint64)size), .stride = size};
        print_shape(printer, &axis, 1);
        print_elements(printer, &element, &data, &axis, 1);
    }
    return TRUE;
}

static gboolean print_standard_class(Printer printer, Dwarf_Die *type, const Place *place)
{
    static const char *const wrappers[][2] = {
        {"array<", "_M_elems"}, {"complex<", "_M_value"}, {"atomic<", "_M_i"}};
    const char *name = die_name(type);
    for (gsize i = 0; i < G_N_ELEMENTS(wrappers); i++) {
        Dwarf_Die inner;
        Place part = *place;
        if (g_str_has_prefix(name, wrappers[i][0]) && find_member(type, wrappers[i][1], &inner, &part, 0)) {
            print_value(printer, &inner, &part);
            return TRUE;
        }
    }
    const gboolean is_string = g_str_has_prefix(name, "basic_string<char,");
    return (is_string || g_str_has_prefix(name, "vector<")) &&
           print_sequence(printer, type, place, is_string);
}

/* Before DWARF 5, bits are counted from the high end of a unit of storage. */
static void print_bit_field(Printer printer, Dwarf_Die *member, Dwarf_Die *type, const Place *place)
{
    const gint64 width = dwarf_bitsize(member);
    gint64 first = 0;
    if (!die_constant(member, DW_AT_data_bit_offset, &first) &&
        die_constant(member, DW_AT_bit_offset, &first))
        first = 8 * (gint64)dwarf_bytesize(member) - (gint32)first - width;
    const Place start = place_plus(place, (guint64)first / 8);
    guint64 bits = 0;
    if (first < 0 || first % 8 + width > 64)
        g_string_append(printer.out, VALUE_NOT_SHOWN);
    else if (fetch(printer, &start, &bits, (gsize)(first % 8 + width + 7) / 8))
        print_integer(printer, type, bits >> first % 8, (guint)width);
}

/* FALSE once the list has been ended. The insides of the C++ library mean nothing to a reader. */
static gboolean print_members(Printer printer, Dwarf_Die *type, const Place *place, guint *count)
{
    Dwarf_Die member;
    FOR_EACH_CHILD (member, type) {
        gint64 offset = 0;
        Dwarf_Die inner;
        if (!is_stored(&member, &offset) || !die_plain_type(&member, &inner))
            continue;
        const Place part = place_plus(place, (guint64)offset);
        const char *name = die_name(&member);
        if (dwarf_tag(&member) == DW_TAG_inheritance) {
            if (++printer.nesting < NESTING_LIMIT && !print_members(printer, &inner, &part, count))
                return FALSE;
            printer.nesting--;
            continue;
        }
        const gboolean hidden = printer.depth > VALUE_DEPTH_LIMIT || g_str_has_prefix(name, "_M_");
        if (!value_begin_item(printer.out, (*count)++, hidden ? 0 : MEMBER_LIMIT))
            return FALSE;
        g_string_append_printf(printer.out, "%s%s", name, *name ? " = " : "");
        if (dwarf_bitsize(&member) > 0)
            print_bit_field(printer, &member, &inner, &part);
        else
            print_value(printer, &inner, &part);
    }
    return TRUE;
}

static void print_structure(Printer printer, Dwarf_Die *type, const Place *place)
{
    if (die_flag(type, DW_AT_declaration)) {
        g_string_append(printer.out, "<incomplete type>");
    } else if (!print_standard_class(printer, type, place)) {
        printer.depth++;
        g_string_append_c(printer.out, '{');
        print_members(printer, type, place, &(guint){0});
        g_string_append_c(printer.out, '}');
    }
}

static void print_value(Printer printer, Dwarf_Die *type, const Place *place)
{
    switch (++printer.nesting > NESTING_LIMIT ? DW_TAG_invalid : dwarf_tag(type)) {
    case DW_TAG_base_type:
    case DW_TAG_enumeration_type:
        print_scalar(printer, type, place);
        break;
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
        print_pointer(printer, type, place);
        break;
    case DW_TAG_array_type:
        print_array(printer, type, place);
        break;
    case DW_TAG_string_type:
        print_fortran_string(printer, type, place);
        break;
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
        print_structure(printer, type, place);
        break;
    default:
        g_string_append(printer.out, VALUE_NOT_SHOWN);
    }
}

char *value_of_variable(const Activation *activation, Dwarf_Die *variable)
{
    const Printer printer = {activation, g_string_new(NULL), die_is_fortran(variable)};
    const Place place = place_of_variable(activation, variable);
    Dwarf_Die type;
    if (!place.in_memory && !memchr(place.lacks, LACK_NONE, sizeof place.lacks))
        lacks(printer, place.lacks[0]);
    else if (place.in_memory && !place.address && printer.fortran)
        g_string_append(printer.out, "<not present>");
    else if (die_plain_type(variable, &type))
        print_value(printer, &type, &place);
    else
        g_string_append(printer.out, VALUE_NOT_SHOWN);
    return g_string_free(printer.out, FALSE);
}
