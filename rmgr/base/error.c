#include "rmgr/base/error.h"

G_DEFINE_QUARK(ranktop_error, ranktop_error)

gboolean fail(GError **error, RanktopError code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(RANKTOP_ERROR, (int)code, format, arguments));
    va_end(arguments);
    return FALSE;
}
