#include "backend/transport/openssh/ssh_config.h"

int LLVMFuzzerTestOneInput(const guint8 *data, gsize size);

static char *text;

/* Every file, included ones too, is the input. */
static GStrv read_input(G_GNUC_UNUSED const char *pattern)
{
    return g_strdupv((char *[]){text, NULL});
}

int LLVMFuzzerTestOneInput(const guint8 *data, gsize size)
{
    static const SshAccount account = {"alice", "/home/alice", "login.example.org", 1000};
    text = g_strndup((const char *)data, size);
    g_autoptr(SshConfig) config = ssh_config_new(&account, read_input);
    ssh_config_add(config, "/home/alice/.ssh/config");
    g_autoptr(SshHost) host = ssh_config_resolve(config, "n01");
    g_assert_true(host->hostname && host->user && host->port > 0);
    g_free(text);
    return 0;
}
