#include "backend/agent/search_paths.h"

#include "rmgr/launchers/process.h"

#include <mntent.h>
#include <stdio.h>

/* The root counts whatever it is on, since the node itself stalls with it. */
static gboolean is_local(FILE *mounts, const char *folder)
{
    gsize longest = 0;
    gboolean local = g_path_is_absolute(folder);
    rewind(mounts);
    for (const struct mntent *mount; (mount = getmntent(mounts));) {
        const gsize length = strlen(mount->mnt_dir);
        if (length == 1 || length < longest || !g_str_has_prefix(folder, mount->mnt_dir) ||
            (folder[length] != '/' && folder[length] != '\0'))
            continue;
        longest = length;
        local = word_listed(mount->mnt_type, "ext* xfs btrfs zfs tmpfs ramfs overlay squashfs");
    }
    return local;
}

static void keep_local(FILE *mounts, const char *variable)
{
    if (!g_getenv(variable))
        return;
    g_auto(GStrv) folders = g_strsplit(g_getenv(variable), ":", -1);
    g_autoptr(GString) kept = g_string_new(NULL);
    for (char **folder = folders; *folder; folder++)
        if (is_local(mounts, *folder))
            g_string_append_printf(kept, "%s%s", kept->len ? ":" : "", *folder);
    if (kept->len)
        g_setenv(variable, kept->str, TRUE);
    else
        g_unsetenv(variable);
}

void search_paths_keep_local(void)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    if (!mounts)
        return;
    keep_local(mounts, "PATH");
    keep_local(mounts, "LD_LIBRARY_PATH");
    endmntent(mounts);
}
