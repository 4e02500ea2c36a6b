#include "backend/system/account.h"

#include <glib.h>
#include <pwd.h>

char *account_name(uid_t uid)
{
    char strings[64 << 10];
    struct passwd entry;
    struct passwd *found = NULL;
    getpwuid_r(uid, &entry, strings, sizeof strings, &found);
    return found ? g_strdup(found->pw_name) : g_strdup_printf("%u", uid);
}
