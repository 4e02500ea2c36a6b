/* Text for people. What a function returns is new, unless it says otherwise. */
#pragma once

#include <glib.h>

/* Valid UTF-8 that a terminal shows as text: control and direction codes become '?'. NULL gives "". */
char *text_printable(const char *outside);

/* Whether it is all printable ASCII, which needs no such copy. */
gboolean text_is_plain(const char *text);

/* "42s", "5m03s", "2h14m", "3d04h" */
char *text_duration(double seconds);

/* "900K", "212M", "1.5G" */
char *text_kilobytes(guint64 kilobytes);

/* Reads "90", "1.5s", "10m", "2h", "1h30m" or "1d", in any letter case. */
gboolean text_parse_duration(const char *typed, double *seconds, GError **error);

/* "s" unless `count` is 1. Static. */
const char *text_plural(guint64 count);

/* The lines of a file from any editor: LF, CRLF or CR, with or without a byte order mark. */
GStrv text_lines(const char *text);

/* With a plain space for each no-break space and byte order mark, which pasted and joined text brings. */
char *text_plain_spaces(const char *text);

/* "2026-01-31T09:30:00Z", from seconds since the epoch. */
char *text_utc_time(gint64 seconds);

/* Call before any thread starts. GLib sets up its number parsers on first use; a race there sets errno, and
 * a good number is then refused. */
void text_prepare_for_threads(void);

/* In decimal, several times faster than printf: reports hold millions. Returns `text`. */
GString *text_append_number(GString *text, guint64 number);
