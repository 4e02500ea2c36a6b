/* padb's options: `-O key=value`, PADB_KEY in the environment, and lines of ~/.padbrc. */
#pragma once

#include "tui/cli/padb/options.h"

/* Applies "key=value". A key that is one of ranktop's settings goes to `flags` (key -> value) instead. */
gboolean padb_config_assign(PadbOptions *options, GHashTable *flags, const char *assignment, GError **error);

/* Applies the text of a file; `origin` names it in messages. Keys that mean nothing here are only noted. */
gboolean padb_config_apply_text(PadbOptions *options, GHashTable *flags, const char *text, const char *origin,
                                GError **error);

/* Applies the site's file (NULL for the usual one), the user's unless `no_rc`, and the environment. */
gboolean padb_config_load(PadbOptions *options, GHashTable *flags, const char *site_file, gboolean no_rc,
                          GError **error);
