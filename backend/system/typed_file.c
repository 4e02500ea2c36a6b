#include "backend/system/typed_file.h"

#include "rmgr/base/error.h"

#include <errno.h>
#include <stdio.h>

char *typed_file_read(const char *path, gsize most, GError **error)
{
    g_autofree char *text = g_malloc(most + 1);
    FILE *file = fopen(path, "re");
    const gsize length = file ? fread(text, 1, most + 1, file) : 0;
    const int cause = !file || ferror(file) ? errno : 0;
    if (file)
        fclose(file);
    if (cause)
        fail(error, RANKTOP_ERROR_USAGE, "cannot read %s: %s", path, g_strerror(cause));
    else if (length > most)
        fail(error, RANKTOP_ERROR_USAGE, "%s is over the limit of %zu bytes: is it the right file?", path,
             most);
    else if (memchr(text, '\0', length))
        fail(error, RANKTOP_ERROR_USAGE, "%s is not plain text: save it as UTF-8, not UTF-16", path);
    else
        return g_strndup(text, length);
    return NULL;
}
