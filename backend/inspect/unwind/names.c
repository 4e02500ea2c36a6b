#include "backend/inspect/unwind/names.h"

#include "backend/model/calls.h"

#include <libiberty/demangle.h>

enum {
    NAME_LENGTH_LIMIT = 512,
};

/* Drops a version, and the marks of the compiler's copies such as ".cold" and ".constprop.0". */
static char *without_suffixes(const char *symbol)
{
    const gboolean outlined = strstr(symbol, "._omp_fn.") || symbol[0] == '.';
    return g_strndup(symbol, strcspn(symbol, outlined ? "@" : ".@"));
}

static char *join_at(const char *name, const char *separator)
{
    const char *middle = strstr(name, separator);
    return middle ? g_strdup_printf("%.*s::%s", (int)(middle - name), name, middle + strlen(separator))
                  : NULL;
}

/* A module's procedure, as GNU, Intel and LLVM spell it; or NULL. */
static char *fortran_procedure(const char *name)
{
    if (g_str_has_prefix(name, "__"))
        return join_at(name + 2, "_MOD_");
    if (g_str_has_prefix(name, "_QM"))
        return join_at(name + 3, "P");
    if (name[0] == '_' || !g_str_has_suffix(name, "_"))
        return NULL;
    g_autofree char *bare = g_strndup(name, strlen(name) - 1);
    return join_at(bare, "_mp_");
}

static char *demangle(const char *name)
{
    if (!g_str_has_prefix(name, "_Z"))
        return fortran_procedure(name);
    char *plain = cplus_demangle_v3(name, DMGL_ANSI);
    char *copy = g_strdup(plain);
    free(plain);
    return copy;
}

static char *full_name(const char *symbol, const char *source_name)
{
    if (!symbol)
        return g_strdup(source_name ? source_name : "??");
    g_autofree char *bare = without_suffixes(symbol);
    char *name = call_canonical_name(bare);
    if (name || (name = demangle(bare)))
        return name;
    if (source_name)
        return g_strdup(source_name);
    return strcmp(bare, "MAIN__") == 0 || strcmp(bare, "_QQmain") == 0 ? g_strdup("MAIN")
                                                                       : g_steal_pointer(&bare);
}

char *readable_name(const char *symbol, const char *source_name)
{
    char *name = full_name(symbol, source_name);
    if (strlen(name) > NAME_LENGTH_LIMIT)
        memcpy(name + NAME_LENGTH_LIMIT - strlen("..."), "...", sizeof "...");
    return name;
}
