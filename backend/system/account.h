#pragma once

#include <sys/types.h>

/* The login name, or else the number. It may wait for a directory server. The caller frees. */
char *account_name(uid_t uid);
