/* Preloaded under `ranktop launch --events`. MPI_Init can be over in milliseconds, so no sampler would see
 * it. */
#include "backend/guest/rank_events/tell.h"

#include <dlfcn.h>

static int depth; /* one entry may call another */

/* MPI may have been loaded privately, as Python does; then only its caller's library knows it. */
static void *real_function(const char *name, const void *caller)
{
    void *function = dlsym(RTLD_NEXT, name);
    Dl_info place;
    void *library =
        !function && dladdr(caller, &place) ? dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    return library ? dlsym(library, name) : function;
}

static int passed(int result, const char *event)
{
    if (--depth == 0 && result == 0)
        tell_rank_event(event);
    return result;
}

#define WRAP(name, event, parameters, arguments)                                                             \
    int name parameters;                                                                                     \
    int name parameters                                                                                      \
    {                                                                                                        \
        __typeof__(name) *real = (__typeof__(name) *)real_function(#name, __builtin_return_address(0));      \
        depth++;                                                                                             \
        return passed(real ? real arguments : -1, event);                                                    \
    }

/* Fortran's bindings call the second name. */
#define WRAP_BOTH(name, ...) WRAP(name, __VA_ARGS__) WRAP(P##name, __VA_ARGS__)

WRAP_BOTH(MPI_Init, "passed MPI_Init", (int *argc, char ***argv), (argc, argv))
WRAP_BOTH(MPI_Init_thread, "passed MPI_Init", (int *argc, char ***argv, int wanted, int *given),
          (argc, argv, wanted, given))
WRAP_BOTH(MPI_Finalize, "finalized", (void), ())
