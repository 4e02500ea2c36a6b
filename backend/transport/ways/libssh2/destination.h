/* All that must be known of a host before connecting, and the verdict on the key that it then shows. */
#pragma once

#include "backend/transport/link.h"
#include "backend/transport/openssh/ssh_profile.h"

#include <netdb.h>

/* Shared between errands; unchanged after destination_look_up. */
typedef struct {
    SshProfile *profile;
    char *name;
    SshHost *host;
    HostKeys keys;
    HostKeys keys_without_port; /* what ssh falls back on for a port that is not 22 */
    GPtrArray *identities;      /* Identity, from files */
    struct addrinfo *addresses;
    int lookup_error; /* of getaddrinfo */
} Destination;

typedef enum {
    TRUST_NONE,
    TRUST_KNOWN,
    TRUST_NEW, /* the settings accept an unknown host: record its key */
} Trust;

Destination *destination_new(SshProfile *profile, const char *name);
Destination *destination_ref(Destination *destination);
void destination_unref(Destination *destination);

/* Blocks. */
void destination_look_up(Destination *destination);

/* Host key algorithms to offer, those of the known keys first. The caller frees. */
char *destination_key_algorithms(const Destination *destination);

/* Fails `link` when it returns TRUST_NONE. `algorithms` are those that could be offered. */
Trust destination_judge_key(const Destination *destination, GBytes *key, const char *const *algorithms,
                            Link *link);
