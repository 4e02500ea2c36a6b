/* libnss_site.so.2: knows a user and a host that are in no file, as LDAP and sssd do. */
#include <arpa/inet.h>
#include <netdb.h>
#include <nss.h>
#include <pwd.h>
#include <string.h>

static const struct passwd carol = {"carol", "*", 42003, 42003, "", "/tmp", "/bin/sh"};

enum nss_status by_number(uid_t uid, struct passwd *entry) __asm__("_nss_site_getpwuid_r");
enum nss_status by_number(uid_t uid, struct passwd *entry)
{
    *entry = carol;
    return uid == carol.pw_uid ? NSS_STATUS_SUCCESS : NSS_STATUS_NOTFOUND;
}

enum nss_status by_name(const char *name, struct passwd *entry) __asm__("_nss_site_getpwnam_r");
enum nss_status by_name(const char *name, struct passwd *entry)
{
    *entry = carol;
    return strcmp(name, carol.pw_name) == 0 ? NSS_STATUS_SUCCESS : NSS_STATUS_NOTFOUND;
}

/* The caller lends an entry, or else a buffer for one. */
enum nss_status host_by_name(const char *name, struct gaih_addrtuple **found,
                             char *buffer) __asm__("_nss_site_gethostbyname4_r");
enum nss_status host_by_name(const char *name, struct gaih_addrtuple **found, char *buffer)
{
    if (strcmp(name, "n01.site") != 0)
        return NSS_STATUS_NOTFOUND;
    *found = *found ? *found : (struct gaih_addrtuple *)buffer;
    **found = (struct gaih_addrtuple){.family = AF_INET, .addr = {htonl(INADDR_LOOPBACK + 1)}};
    return NSS_STATUS_SUCCESS;
}
