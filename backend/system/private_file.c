#include "backend/system/private_file.h"

#include "rmgr/base/error.h"

#include <sys/stat.h>

gboolean private_file_write(const char *path, const GString *contents, GError **error)
{
    /* The write ends in a rename, which would replace a device or a pipe. */
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return fail(error, RANKTOP_ERROR_FAILED, "cannot write %s: it is not a regular file", path);
    g_autoptr(GError) cause = NULL;
    return g_file_set_contents_full(path, contents->str, (gssize)contents->len,
                                    G_FILE_SET_CONTENTS_CONSISTENT, S_IRUSR | S_IWUSR, &cause) ||
           fail(error, RANKTOP_ERROR_FAILED, "cannot write %s: %s", path, strrchr(cause->message, ':') + 2);
}
