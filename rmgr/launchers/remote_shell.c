/* What a launcher shows of itself in the commands with which it starts its daemons. */
#include "rmgr/launchers/launcher.h"

#define REMOTE_SHELLS "ssh rsh* remsh oarsh"
#define SSH_OPTIONS_WITH_VALUES "BbcDEeFIiJLlmOoPpQRSWw"

enum {
    SCRIPT_DEPTH = 3, /* how far a site's scripts may put the remote shell below the launcher */
};

static char *option_below(const Process *process, const char *option, guint depth)
{
    char *value = process_option(process, option);
    for (guint i = 0; !value && depth > 0 && i < process->children->len; i++)
        value = option_below(process->children->pdata[i], option, depth - 1);
    return value;
}

char *launcher_daemon_option(const Process *daemon, const char *option)
{
    return option_below(daemon, option, 1);
}

static const char *destination(char *const *arguments)
{
    for (guint i = 1; arguments[i]; i++) {
        if (arguments[i][0] != '-') {
            const char *at = strrchr(arguments[i], '@');
            return at ? at + 1 : arguments[i];
        }
        const char *valued = strpbrk(arguments[i], SSH_OPTIONS_WITH_VALUES);
        if (valued && !valued[1] && arguments[i + 1])
            i++;
    }
    return NULL;
}

static void add_hosts_below(const Process *process, const char *option, guint depth, GPtrArray *hosts)
{
    for (guint i = 0; i < process->children->len; i++) {
        const Process *child = process->children->pdata[i];
        g_autofree char *value = process_option(child, option);
        if (!value)
            continue;
        const char *host = process_runs(child, REMOTE_SHELLS) ? destination(child->arguments) : NULL;
        if (host)
            g_ptr_array_add(hosts, g_strdup(host));
        else if (depth > 1)
            add_hosts_below(child, option, depth - 1, hosts);
    }
}

void launcher_remote_hosts(const Process *daemon, const char *option, GPtrArray *hosts)
{
    add_hosts_below(daemon, option, SCRIPT_DEPTH, hosts);
}
