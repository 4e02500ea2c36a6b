#include "backend/inspect/variables/value_text.h"

#include <float.h>

static void append_byte(GString *out, char byte, char quote)
{
    if (byte == quote || byte == '\\')
        g_string_append_printf(out, "\\%c", byte);
    else if (byte == '\n' || byte == '\t')
        g_string_append(out, byte == '\n' ? "\\n" : "\\t");
    else if (g_ascii_isprint(byte))
        g_string_append_c(out, byte);
    else
        g_string_append_printf(out, "\\x%02x", (guint8)byte);
}

void value_append_string(GString *out, const char *bytes, gsize length, char quote)
{
    const char *end = bytes + MIN(length, STRING_LENGTH_LIMIT);
    g_string_append_c(out, quote);
    while (bytes < end) {
        const gunichar character = g_utf8_get_char_validated(bytes, end - bytes);
        if (character > 0x7f && g_unichar_validate(character) && g_unichar_isgraph(character) &&
            !g_unichar_isspace(character)) {
            g_string_append_unichar(out, character);
            bytes = g_utf8_next_char(bytes);
        } else {
            append_byte(out, *bytes++, quote);
        }
    }
    g_string_append_c(out, quote);
    if (length > STRING_LENGTH_LIMIT)
        g_string_append(out, "...");
}

void value_append_real(GString *out, double number, gboolean single)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    for (int digits = single ? FLT_DIG : DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        char format[sizeof "%.17g"];
        g_snprintf(format, sizeof format, "%%.%dg", digits);
        const double read = g_ascii_strtod(g_ascii_formatd(text, sizeof text, format, number), NULL);
        if (single ? (float)read == (float)number : read == number)
            break;
    }
    g_string_append(out, text);
    if (!strpbrk(text, ".en"))
        g_string_append(out, ".0");
}

gboolean value_begin_item(GString *out, guint64 index, guint most)
{
    const gboolean fits = index < most && out->len < VALUE_LENGTH_LIMIT;
    g_string_append_printf(out, "%s%s", index ? ", " : "", fits ? "" : "...");
    return fits;
}
