/* Asks the person at the terminal, while the monitor keeps running. */
#pragma once

#include <glib.h>

gboolean confirm_possible(GError **error);

/* TRUE only for the answer "y". Otherwise, and where nobody can be asked, the error says that nothing was
 * sent. */
gboolean confirm(const char *question, GError **error);
