/* Small text files that people write: settings, host files, maps. Read before the main loop starts. */
#pragma once

#include <glib.h>

/* The text of a file or pipe of at most `most` bytes. Errors are usage errors that name the file. */
char *typed_file_read(const char *path, gsize most, GError **error);
