/* SSH's binary encoding: big-endian numbers, and strings that follow their length. */
#pragma once

#include <glib.h>

/* Borrowed bytes. Taking from a slice that is too short leaves both it and the result with NULL bytes. */
typedef struct {
    const guint8 *bytes;
    gsize length;
} Slice;

Slice slice_of(GBytes *bytes);
gboolean slice_is(Slice slice, const char *text);

Slice wire_take_bytes(Slice *from, gsize length);
guint32 wire_take_number(Slice *from);
Slice wire_take_string(Slice *from);

void wire_put_number(GByteArray *to, guint32 number);
void wire_put_string(GByteArray *to, const void *bytes, gsize length);

/* The type with which a public key starts, such as "ssh-ed25519". */
Slice key_type(GBytes *key);

/* NULL unless `text` is the base64 of at least one byte. */
GBytes *wire_from_base64(const char *text);
