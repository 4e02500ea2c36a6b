/* Host lists such as "n[001-003,7],gpu1". Order, repeats and padding are kept. */
#pragma once

#include <glib.h>

enum {
    HOSTLIST_LIMIT = 1 << 20, /* names in one list; a longer one is refused before it is expanded */
    HOST_NAME_LIMIT = 255,    /* bytes in one name */
};

/* An array of owned names, each made of letters, digits and "._-" or an address, and none led by '-'. */
GPtrArray *hostlist_expand(const char *list, GError **error);

/* The shortest usual spelling of `names` (char *), in their order. The caller frees. */
char *hostlist_fold(const GPtrArray *names);

/* Orders names as people do: n2 before n10. */
int host_compare(const char *a, const char *b);

/* What identifies a host: lower case, without its domain; an address stays whole. The caller frees. */
char *host_key(const char *name);

/* Reads a host file: "n01", "n01:4", "n01 slots=4", "n01 4" or host lists, with comments after '#'. Gives
 * a NodeInfo per host, in the order first named; repeats add to its slots. `origin` names it in errors. */
GArray *hostfile_parse(const char *text, const char *origin, GError **error);
