/* Writes JSON as it goes, with no tree in memory. Any bytes become valid, terminal-safe JSON text. */
#pragma once

#include <glib.h>

/* Start one as `JsonWriter json = {.out = buffer}`. The buffer may be emptied between any two calls. */
typedef struct {
    GString *out;
    gboolean comma_due;
} JsonWriter;

/* `key` is NULL inside an array and at the top. */
void json_object_begin(JsonWriter *json, const char *key);
void json_object_end(JsonWriter *json);
void json_array_begin(JsonWriter *json, const char *key);
void json_array_end(JsonWriter *json);

/* NULL is written as null. */
void json_string(JsonWriter *json, const char *key, const char *value);
/* Frees `value`. */
void json_string_take(JsonWriter *json, const char *key, char *value);
/* NULL is written as an empty array. */
void json_strings(JsonWriter *json, const char *key, const char *const *values);
void json_integer(JsonWriter *json, const char *key, gint64 value);
/* To a thousandth. */
void json_number(JsonWriter *json, const char *key, double value);
void json_boolean(JsonWriter *json, const char *key, gboolean value);

/* `text` is JSON already: one value or, in an array, several with their commas. */
void json_raw(JsonWriter *json, const char *key, const char *text);

/* Ends a document with a newline; another may follow. */
void json_end_line(JsonWriter *json);
