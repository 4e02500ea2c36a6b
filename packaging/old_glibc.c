/* What the portable program and its static libraries call, and glibc 2.28 lacks. */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the header uses reserved names */
/* GLib does without it where the kernel answers ENOSYS. */
int close_range(unsigned first, unsigned last, int flags)
{
    return (int)syscall(SYS_close_range, first, last, flags);
}

pid_t gettid(void)
{
    return (pid_t)syscall(SYS_gettid);
}

/* It runs between vfork and exec, so it must not allocate. The limit on descriptors can be in the millions.
 */
void closefrom(int lowest)
{
    if (close_range((unsigned)lowest, ~0U, 0) == 0)
        return;
    close(lowest); /* so that one is free for the folder */
    const int folder = open("/proc/self/fd", O_RDONLY | O_DIRECTORY);
    _Alignas(struct dirent64) char entries[4096];
    for (long size; (size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;) {
        for (long at = 0; at < size; at += ((const struct dirent64 *)(entries + at))->d_reclen) {
            const int fd = (int)strtol(((const struct dirent64 *)(entries + at))->d_name, NULL, 10);
            if (fd >= lowest && fd != folder)
                close(fd);
        }
    }
    close(folder);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

#define LEFT_OUT(name)                                                                                       \
    void name(void);                                                                                         \
    __attribute__((visibility("hidden"))) void name(void)                                                    \
    {                                                                                                        \
        fputs("ranktop: the portable build lacks " #name "\n", stderr);                                      \
        abort();                                                                                             \
    }

/* GIO links in its DNS records and its list of mounts, which ranktop never asks for. Debian has no static
 * libmount. */
LEFT_OUT(dn_expand)
LEFT_OUT(res_nquery)
LEFT_OUT(mnt_free_iter)
LEFT_OUT(mnt_free_table)
LEFT_OUT(mnt_fs_get_fstype)
LEFT_OUT(mnt_fs_get_options)
LEFT_OUT(mnt_fs_get_root)
LEFT_OUT(mnt_fs_get_source)
LEFT_OUT(mnt_fs_get_target)
LEFT_OUT(mnt_fs_strdup_options)
LEFT_OUT(mnt_get_builtin_optmap)
LEFT_OUT(mnt_get_fstab_path)
LEFT_OUT(mnt_has_regular_mtab)
LEFT_OUT(mnt_new_iter)
LEFT_OUT(mnt_new_table)
LEFT_OUT(mnt_optstr_get_flags)
LEFT_OUT(mnt_table_next_fs)
LEFT_OUT(mnt_table_parse_fstab)
LEFT_OUT(mnt_table_parse_mtab)
