#include "backend/system/allow.h"

#include "backend/system/install.h"
#include "rmgr/base/error.h"

#include <sys/prctl.h>

#define LIBRARY "libranktop-allow.so"

static void append_to_list(const char *variable, const char *item)
{
    const char *before = g_getenv(variable);
    if (before && strstr(before, item))
        return;
    g_autofree char *list = before && *before ? g_strjoin(":", before, item, NULL) : g_strdup(item);
    g_setenv(variable, list, TRUE);
}

gboolean allow_tracing(GError **error)
{
    g_autofree char *library = install_path("libexec/ranktop/" LIBRARY);
    if (!g_file_test(library, G_FILE_TEST_EXISTS))
        return fail(error, RANKTOP_ERROR_FAILED, "%s is missing: install ranktop again", library);
    if (strpbrk(library, ":;"))
        return fail(error, RANKTOP_ERROR_FAILED,
                    "the loader cannot take %s: install ranktop under a path with no ':' or ';'", library);

    /* LD_PRELOAD splits at spaces, and the search path does not. */
    gboolean spaced = strchr(library, ' ') != NULL;
    g_autofree char *folder = g_path_get_dirname(library);
    if (spaced)
        append_to_list("LD_LIBRARY_PATH", folder);
    append_to_list("LD_PRELOAD", spaced ? LIBRARY : library);
    /* This fails only where there is no Yama, and so no need. */
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    return TRUE;
}

const char *allow_futility(void)
{
    g_autofree char *scope = NULL;
    if (!g_file_get_contents("/proc/sys/kernel/yama/ptrace_scope", &scope, NULL, NULL) || scope[0] < '2')
        return NULL;
    return "kernel.yama.ptrace_scope is above 1, so stacks will stay hidden: ask an administrator to lower "
           "it";
}
