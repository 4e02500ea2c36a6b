#include "backend/transport/openssh/wire.h"

#include <string.h>

Slice slice_of(GBytes *bytes)
{
    Slice slice;
    slice.bytes = g_bytes_get_data(bytes, &slice.length);
    return slice;
}

gboolean slice_is(Slice slice, const char *text)
{
    return slice.bytes && slice.length == strlen(text) && memcmp(slice.bytes, text, slice.length) == 0;
}

Slice wire_take_bytes(Slice *from, gsize length)
{
    if (!from->bytes || length > from->length)
        return *from = (Slice){0};
    Slice taken = {from->bytes, length};
    from->bytes += length;
    from->length -= length;
    return taken;
}

guint32 wire_take_number(Slice *from)
{
    guint32 number = 0;
    Slice taken = wire_take_bytes(from, sizeof number);
    if (taken.bytes)
        memcpy(&number, taken.bytes, sizeof number);
    return GUINT32_FROM_BE(number);
}

Slice wire_take_string(Slice *from)
{
    guint32 length = wire_take_number(from);
    return wire_take_bytes(from, length);
}

void wire_put_number(GByteArray *to, guint32 number)
{
    guint32 big_endian = GUINT32_TO_BE(number);
    g_byte_array_append(to, (const guint8 *)&big_endian, sizeof big_endian);
}

void wire_put_string(GByteArray *to, const void *bytes, gsize length)
{
    wire_put_number(to, (guint32)length);
    g_byte_array_append(to, bytes, (guint)length);
}

Slice key_type(GBytes *key)
{
    Slice rest = slice_of(key);
    return wire_take_string(&rest);
}

GBytes *wire_from_base64(const char *text)
{
    gsize length;
    g_autofree guchar *bytes = g_base64_decode(text, &length);
    return length > 0 ? g_bytes_new_take(g_steal_pointer(&bytes), length) : NULL;
}
