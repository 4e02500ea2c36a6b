#include "backend/inspect/python/lines.h"

enum {
    RANGE_NO_LINE = -128,
    LOCATION_START = 0x80,
    LOCATION_SAME_LINE = 10, /* the next two forms go one and two lines down */
    LOCATION_NO_COLUMNS = 13,
    LOCATION_LONG = 14,
    LOCATION_NONE = 15,
    VARINT_MORE = 0x40,
    VARINT_BITS = 6,
};

static gint64 find_in_steps(const guint8 *table, gsize size, gint64 line, gint64 offset)
{
    for (gsize i = 0; i + 1 < size; i += 2) {
        offset -= table[i];
        if (offset < 0)
            break;
        line += (gint8)table[i + 1];
    }
    return MAX(line, 0);
}

static gint64 find_in_ranges(const guint8 *table, gsize size, gint64 line, gint64 offset)
{
    for (gsize i = 0; i + 1 < size; i += 2) {
        const gint8 step = (gint8)table[i + 1];
        line += step == RANGE_NO_LINE ? 0 : step;
        offset -= table[i];
        if (offset < 0)
            return step == RANGE_NO_LINE ? 0 : MAX(line, 0);
    }
    return -1;
}

static gint64 signed_varint(const guint8 *bytes, gsize size)
{
    gint64 value = 0;
    for (gsize i = 0; i < size && i * VARINT_BITS < 32; i++) {
        value |= (gint64)(bytes[i] % VARINT_MORE) << (i * VARINT_BITS);
        if (!(bytes[i] & VARINT_MORE))
            break;
    }
    return value % 2 ? -(value / 2) : value / 2;
}

static gint64 find_in_locations(const guint8 *table, gsize size, gint64 line, gint64 offset)
{
    for (gsize i = 0; i < size; i++) {
        if (!(table[i] & LOCATION_START))
            continue;
        const int form = table[i] >> 3 & 0xf;
        if (form == LOCATION_NO_COLUMNS || form == LOCATION_LONG)
            line += signed_varint(table + i + 1, size - i - 1);
        else if (form > LOCATION_SAME_LINE && form < LOCATION_NO_COLUMNS)
            line += form - LOCATION_SAME_LINE;
        offset -= 2 * (gint64)(table[i] % 8 + 1);
        if (offset < 0)
            return form == LOCATION_NONE ? 0 : MAX(line, 0);
    }
    return -1;
}

gint64 lines_find(LinesKind kind, GBytes *table, gint64 first_line, gint64 offset)
{
    gsize size;
    const guint8 *bytes = g_bytes_get_data(table, &size);
    if (offset < 0 || size == 0)
        return MAX(first_line, 0);
    if (kind == LINES_STEPS)
        return find_in_steps(bytes, size, first_line, offset);
    if (kind == LINES_RANGES)
        return find_in_ranges(bytes, size, first_line, offset);
    return find_in_locations(bytes, size, first_line, offset);
}
