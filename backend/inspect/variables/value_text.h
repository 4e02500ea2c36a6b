/* How values are written, in every language. All of it is printable text. */
#pragma once

#include <glib.h>

enum {
    VALUE_LENGTH_LIMIT = 240, /* bytes; a value takes no further item or member once it is this long */
    STRING_LENGTH_LIMIT = 120,
    ITEM_LIMIT = 8,
    MEMBER_LIMIT = 12,
    VALUE_DEPTH_LIMIT = 3,
};

#define VALUE_UNREADABLE "<unreadable>"

/* In quotes, with escapes. Bytes beyond the limit are not looked at, and become "...". */
void value_append_string(GString *out, const char *bytes, gsize length, char quote);

/* With the fewest digits that read back as the same number, which is a float if `single`. */
void value_append_real(GString *out, double number, gboolean single);

/* Starts item number `index` of a list. FALSE, having ended the list with "...", if no more fit. */
gboolean value_begin_item(GString *out, guint64 index, guint most);
