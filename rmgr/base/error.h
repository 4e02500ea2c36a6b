/* The one GError domain. A message is one line that gives the cause and, where there is one, the cure. */
#pragma once

#include <glib.h>

#define RANKTOP_ERROR (ranktop_error_quark())
GQuark ranktop_error_quark(void);

typedef enum {
    RANKTOP_ERROR_FAILED,
    RANKTOP_ERROR_USAGE, /* the user's input is wrong: exit code 2 */
    RANKTOP_ERROR_DENIED,
    RANKTOP_ERROR_TIMEOUT,
    RANKTOP_ERROR_GONE, /* the job or process has ended */
} RanktopError;

/* Sets `error` and returns FALSE. */
gboolean fail(GError **error, RanktopError code, const char *format, ...) G_GNUC_PRINTF(3, 4);
