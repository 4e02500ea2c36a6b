/* A core file from anywhere: its headers, notes, environment, stacks and Python frames. */
#include "backend/inspect/core/postmortem.h"

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const int fd = memfd_create("core", MFD_CLOEXEC);
    g_assert_true(write(fd, data, size) == (gssize)size);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    g_autoptr(Model) model = model_new("user", "host");
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) records = postmortem_read(model, (char *[]){path, NULL}, NULL, TRUE, &error);
    g_assert_true(records ? g_array_index(records, CoreRecord, 0).rank->look.stack != NULL : error != NULL);
    close(fd);
    return 0;
}
