/* Most of these calls exist once for each type, so the names are patterns. The first row that fits counts. */
#include "backend/model/pgas_calls.h"

#include <fnmatch.h>

typedef struct {
    CallKind kind;
    const char *patterns; /* separated by spaces */
} PatternRow;

/* Without "shmem_" or "shmemx_". */
static const PatternRow shmem_calls[] = {
    {CALL_OTHER, "*_nb *_nbi"},
    {CALL_INIT, "init init_thread init_attr start_pes"},
    {CALL_FINALIZE, "finalize"},
    {CALL_COLLECTIVE,
     "barrier barrier_all sync sync_all team_sync team_split* team_destroy *broadcast* *collect* "
     "*alltoall* *_to_all *_reduce *scan malloc* calloc realloc align free shmalloc shrealloc "
     "shmemalign shfree"},
    {CALL_WAIT, "*wait* set_lock *quiet"},
    {CALL_POLL, "*test*"},
    {CALL_OTHER, "*"},
    {CALL_NONE, NULL},
};

/* Without "_gfortran_caf_". To register a coarray is to allocate it, on every image. */
static const PatternRow coarray_calls[] = {
    {CALL_INIT, "init"},
    {CALL_FINALIZE, "finalize stop_*"},
    {CALL_COLLECTIVE, "sync_all sync_team form_team change_team end_team co_* register deregister"},
    {CALL_WAIT, "sync_images event_wait lock"},
    {CALL_POLL, "event_query atomic_ref"},
    {CALL_OTHER, "*"},
    {CALL_NONE, NULL},
};

/* Without "gasnet_", or that of a layer: "gasnete_", "gasnetc_". The public names are mostly macros for
 * those. */
static const PatternRow gasnet_calls[] = {
    {CALL_INIT, "init attach attach_primary client_init* segment_attach"},
    {CALL_FINALIZE, "exit"},
    {CALL_POLL, "ampoll poll test test_* try_sync* *barrier_try*"},
    {CALL_OTHER, "*_nb *_nbi *barrier_notify* amrequest* put put_* get get_*"},
    {CALL_COLLECTIVE,
     "barrier barrier_common *barrier_wait* tm_barrier coll_broadcast* coll_scatter* coll_gather* "
     "coll_exchange* coll_reduce*"},
    {CALL_WAIT, "wait wait_* coll_wait_sync*"},
    {CALL_NONE, NULL},
};

static CallKind matching_kind(const PatternRow *rows, const char *name)
{
    for (; rows->patterns; rows++) {
        g_auto(GStrv) patterns = g_strsplit(rows->patterns, " ", -1);
        for (char **pattern = patterns; *pattern; pattern++)
            if (fnmatch(*pattern, name, 0) == 0)
                return rows->kind;
    }
    return CALL_NONE;
}

static gboolean is_shmem_library(const char *module)
{
    return module && (g_str_has_prefix(module, "liboshmem.") || g_str_has_prefix(module, "libsma.") ||
                      g_str_has_prefix(module, "libshmem."));
}

gboolean pgas_is_library(const char *module)
{
    return is_shmem_library(module) ||
           (module && (g_str_has_prefix(module, "libgasnet") || g_str_has_prefix(module, "libcaf_mpi") ||
                       g_str_has_prefix(module, "libcaf_openmpi")));
}

/* "shmem_quiet" for "SHMEM_QUIET", "shmem_quiet__" and "shmem_quiet_f". */
static char *c_spelling(const char *symbol)
{
    char *name = g_ascii_strdown(symbol, -1);
    while (g_str_has_suffix(name, "_") || g_str_has_suffix(name, "_f"))
        *strrchr(name, '_') = '\0';
    return name;
}

char *pgas_canonical_name(const char *symbol)
{
    const gboolean profiling = g_ascii_strncasecmp(symbol, "pshmem_", strlen("pshmem_")) == 0 ||
                               g_str_has_prefix(symbol, "pshmemx_") || g_str_equal(symbol, "pstart_pes");
    return profiling ? c_spelling(symbol + 1) : NULL;
}

/* Programs name their own helpers for shared memory shmem_init and shmem_wait. So outside the library, as in
 * a static program, only names that nobody else would choose count. */
static CallKind shmem_kind(const Frame *frame)
{
    g_autofree char *name = c_spelling(frame->function);
    const gboolean prefixed = g_str_has_prefix(name, "shmem_") || g_str_has_prefix(name, "shmemx_");
    if (!is_shmem_library(frame->module) &&
        !(prefixed && (strstr(name, "_barrier_all") || strstr(name, "_sync_all") || strstr(name, "_to_all") ||
                       (strstr(name, "_wait_until") && !g_str_has_prefix(name, "shmem_wait")))))
        return CALL_NONE;
    const CallKind kind = matching_kind(shmem_calls, prefixed ? strchr(name, '_') + 1 : name);
    return prefixed || kind == CALL_INIT || g_str_has_prefix(name, "sh") ? kind : CALL_NONE;
}

CallKind pgas_call_kind(const Frame *frame)
{
    const char *name = frame->function + (frame->function[0] == '_');
    if (g_str_has_prefix(name, "gfortran_caf_"))
        return matching_kind(coarray_calls, name + strlen("gfortran_caf_"));
    if (g_str_has_prefix(name, "gasnet") && strchr(name, '_')) {
        g_autofree char *bare = g_ascii_strdown(strchr(name, '_') + 1, -1);
        return matching_kind(gasnet_calls, bare);
    }
    return g_ascii_strncasecmp(name, "sh", 2) == 0 || g_ascii_strncasecmp(name, "start_pes", 9) == 0
               ? shmem_kind(frame)
               : CALL_NONE;
}
