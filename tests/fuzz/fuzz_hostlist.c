/* Host lists and host files. What expands must fold into a list that expands to the same. */
#include "rmgr/base/hostlist.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    g_autoptr(GPtrArray) names = hostlist_expand(text, NULL);
    if (names && names->len > 10000)
        return 0;
    g_autoptr(GArray) nodes = hostfile_parse(text, "hosts", NULL);
    g_autofree char *folded = names ? hostlist_fold(names) : NULL;
    g_autoptr(GPtrArray) again = folded ? hostlist_expand(folded, NULL) : NULL;
    g_assert_true(!names || (again && again->len == names->len));
    for (guint i = 0; names && i < names->len; i++)
        g_assert_cmpint(host_compare(names->pdata[i], again->pdata[i]), ==, 0);
    return 0;
}
