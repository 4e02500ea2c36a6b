/* Where ranktop's own files are, found from the running program so that an install can be moved. */
#pragma once

#include <glib.h>

/* `relative` under the install's prefix: "libexec/ranktop/ranktop-agent", "etc/ranktop.conf".
 * The build tree has the same shape. The caller frees. */
char *install_path(const char *relative);

char *install_agent_path(void);
