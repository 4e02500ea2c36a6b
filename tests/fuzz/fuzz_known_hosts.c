#include "backend/transport/openssh/known_hosts.h"

int LLVMFuzzerTestOneInput(const guint8 *data, gsize size);

int LLVMFuzzerTestOneInput(const guint8 *data, gsize size)
{
    g_autofree char *text = g_strndup((const char *)data, size);
    g_autoptr(KnownHosts) file = known_hosts_parse(text);
    g_auto(HostKeys) keys;
    host_keys_init(&keys);
    known_hosts_find(file, "n01", &keys);
    known_hosts_find(file, "[n02]:2222", &keys);
    for (guint i = 0; i < keys.revoked->len; i++)
        g_assert_cmpint(host_keys_judge(&keys, keys.revoked->pdata[i]), ==, KEY_REVOKED);
    return 0;
}
