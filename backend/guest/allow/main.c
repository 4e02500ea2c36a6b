/* libranktop-allow.so, which `ranktop allow` preloads. Yama's opt-in survives an exec but not a fork. */
#include <pthread.h>
#include <sys/prctl.h>

static void allow_tracing(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
}

__attribute__((constructor)) static void start(void)
{
    allow_tracing();
    pthread_atfork(NULL, NULL, allow_tracing);
}

/* A program built with the address sanitizer would otherwise refuse to start after a preloaded library. */
const char *sanitizer_defaults(void) __asm__("__asan_default_options");
const char *sanitizer_defaults(void)
{
    return "verify_asan_link_order=0";
}
