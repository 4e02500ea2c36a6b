/* padb's command line, environment and files, read into ranktop's terms. */
#pragma once

#include "tui/cli/padb/options.h"

/* `words` are those after the program's name. */
PadbOptions *padb_options_read(char **words, GError **error);

/* Appends a line for each flag. */
void padb_describe_flags(GString *out);
