#include "tests/unit/scratch.h"

#include <glib.h>

char *scratch_new(void)
{
    char *folder = g_dir_make_tmp("ranktop-test-XXXXXX", NULL);
    g_assert_nonnull(folder);
    return folder;
}

void scratch_free(char *folder)
{
    g_assert_true(g_spawn_sync(NULL, (char *[]){"/bin/rm", "-rf", folder, NULL}, NULL, 0, NULL, NULL, NULL,
                               NULL, NULL, NULL));
    g_free(folder);
}
