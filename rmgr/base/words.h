/* The words of a command, and values out of what it prints. */
#pragma once

#include <glib.h>

/* A NULL-terminated list of strings, valid to the end of the block. */
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The number that starts `field`; 0 if there is none. */
guint field_count(const char *field);
gint64 field_time(const char *field);

/* The value of "key = value" in a file of such lines, in any letter case; NULL if it is not there. */
char *config_value(const char *text, const char *key);
