/* Files that ranktop writes: whole or not at all, and for their owner alone. */
#pragma once

#include <glib.h>

gboolean private_file_write(const char *path, const GString *contents, GError **error);
