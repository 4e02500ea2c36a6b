/* Preloaded: the directory server never answers about anyone else. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pwd.h>
#include <unistd.h>

typedef int Lookup(uid_t uid, struct passwd *entry, char *buffer, size_t size, struct passwd **found);

int getpwuid_r(uid_t uid, struct passwd *resultbuf, char *buffer, size_t buflen, struct passwd **result)
{
    while (uid != getuid())
        pause();
    return ((Lookup *)dlsym(RTLD_NEXT, "getpwuid_r"))(uid, resultbuf, buffer, buflen, result);
}

struct passwd *getpwuid(uid_t uid)
{
    static struct passwd entry;
    static char buffer[4096];
    struct passwd *found = NULL;
    getpwuid_r(uid, &entry, buffer, sizeof buffer, &found);
    return found;
}
