#include "backend/system/install.h"

char *install_path(const char *relative)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *path = g_build_filename(program ? program : "/", "..", "..", relative, NULL);
    return g_canonicalize_filename(path, NULL);
}

char *install_agent_path(void)
{
    return install_path("libexec/ranktop/ranktop-agent");
}
