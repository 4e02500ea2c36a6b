#include "backend/protocol/json_writer.h"

#include "rmgr/base/text.h"

enum {
    FIRST_PRINTABLE = 0x20,
    DELETE_CODE = 0x7f,
    LAST_CONTROL = 0x9f,
};

static void append_quoted(GString *out, const char *text)
{
    const char *plain = text;
    while ((guchar)*text >= FIRST_PRINTABLE && (guchar)*text < DELETE_CODE && *text != '"' && *text != '\\')
        text++;
    g_string_append_len(g_string_append_c(out, '"'), plain, text - plain);
    g_autofree char *mended = !*text || g_utf8_validate(text, -1, NULL) ? NULL : g_utf8_make_valid(text, -1);
    for (const char *at = mended ? mended : text; *at; at = g_utf8_next_char(at)) {
        const gunichar character = g_utf8_get_char(at);
        if (character == '"' || character == '\\')
            g_string_append_c(out, '\\');
        if (character >= FIRST_PRINTABLE && character < DELETE_CODE)
            g_string_append_c(out, *at);
        else if (character <= LAST_CONTROL)
            g_string_append_printf(out, "\\u%04x", character);
        else
            g_string_append_unichar(out, character);
    }
    g_string_append_c(out, '"');
}

static void begin_value(JsonWriter *json, const char *key)
{
    if (json->comma_due)
        g_string_append_c(json->out, ',');
    json->comma_due = TRUE;
    if (key) {
        append_quoted(json->out, key);
        g_string_append_c(json->out, ':');
    }
}

static void put_bracket(JsonWriter *json, char bracket)
{
    g_string_append_c(json->out, bracket);
    json->comma_due = bracket == '}' || bracket == ']';
}

void json_object_begin(JsonWriter *json, const char *key)
{
    begin_value(json, key);
    put_bracket(json, '{');
}

void json_object_end(JsonWriter *json)
{
    put_bracket(json, '}');
}

void json_array_begin(JsonWriter *json, const char *key)
{
    begin_value(json, key);
    put_bracket(json, '[');
}

void json_array_end(JsonWriter *json)
{
    put_bracket(json, ']');
}

void json_string(JsonWriter *json, const char *key, const char *value)
{
    begin_value(json, key);
    if (value)
        append_quoted(json->out, value);
    else
        g_string_append(json->out, "null");
}

void json_string_take(JsonWriter *json, const char *key, char *value)
{
    json_string(json, key, value);
    g_free(value);
}

void json_strings(JsonWriter *json, const char *key, const char *const *values)
{
    json_array_begin(json, key);
    for (; values && *values; values++)
        json_string(json, NULL, *values);
    json_array_end(json);
}

void json_integer(JsonWriter *json, const char *key, gint64 value)
{
    begin_value(json, key);
    if (value < 0)
        g_string_append_c(json->out, '-');
    text_append_number(json->out, value < 0 ? -(guint64)value : (guint64)value);
}

void json_number(JsonWriter *json, const char *key, double value)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    begin_value(json, key);
    g_string_append(json->out, g_ascii_formatd(digits, sizeof digits, "%.3f", value));
}

void json_boolean(JsonWriter *json, const char *key, gboolean value)
{
    begin_value(json, key);
    g_string_append(json->out, value ? "true" : "false");
}

void json_raw(JsonWriter *json, const char *key, const char *text)
{
    begin_value(json, key);
    g_string_append(json->out, text);
}

void json_end_line(JsonWriter *json)
{
    g_string_append_c(json->out, '\n');
    json->comma_due = FALSE;
}
