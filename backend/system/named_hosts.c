#include "backend/system/named_hosts.h"

#include "backend/system/typed_file.h"
#include "rmgr/base/error.h"
#include "rmgr/base/hostlist.h"
#include "rmgr/base/listing.h"

enum {
    HOSTFILE_LIMIT = 64 << 20,
};

GArray *named_hosts_read(const Settings *settings, GError **error)
{
    if (settings->hosts && settings->hostfile) {
        fail(error, RANKTOP_ERROR_USAGE, "give either hosts or hostfile, not both");
        return NULL;
    }
    if (settings->hostfile) {
        g_autofree char *text = typed_file_read(settings->hostfile, HOSTFILE_LIMIT, error);
        return text ? hostfile_parse(text, settings->hostfile, error) : NULL;
    }
    if (!settings->hosts)
        return node_infos_new();
    /* A line for each item, but commas inside brackets belong to their item. */
    g_autofree char *lines = g_strdup(settings->hosts);
    gboolean bracketed = FALSE;
    for (char *at = lines; *at; at++) {
        bracketed = *at == '[' || (bracketed && *at != ']');
        if (!bracketed && (*at == ',' || *at == ' '))
            *at = '\n';
    }
    return hostfile_parse(lines, "--hosts", error);
}
