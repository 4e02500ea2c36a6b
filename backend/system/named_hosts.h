/* The nodes that the user names with --hosts and --hostfile. */
#pragma once

#include "backend/system/settings.h"

/* An array of NodeInfo, empty if neither is set. Both take slots, as in "n01:4,n02:4". */
GArray *named_hosts_read(const Settings *settings, GError **error);
