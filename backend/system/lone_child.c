#include "backend/system/lone_child.h"

#include <unistd.h>

gboolean lone_child_of_script(void)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/children", getppid(), getppid());
    g_autofree char *children = NULL;
    return !isatty(STDIN_FILENO) && g_file_get_contents(path, &children, NULL, NULL) &&
           !strchr(g_strstrip(children), ' ');
}
