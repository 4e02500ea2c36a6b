/* Ed25519, ECDSA and RSA key files. ranktop signs by itself, since libssh2 1.10 signs RSA with SHA-1 only,
 * which servers refuse. */
#pragma once

#include "backend/transport/openssh/wire.h"

#include <openssl/types.h>

/* Reads OpenSSH's format or PEM. NULL if it has a passphrase or is of another type. `public_key` is set
 * whenever the text gives it, and else to NULL. */
EVP_PKEY *private_key_parse(const char *text, GBytes **public_key);

/* The bare signature, by rsa-sha2-512 for RSA; NULL on failure. */
GBytes *private_key_sign(EVP_PKEY *key, Slice message);

/* Whether a public key is of one of the three types. */
gboolean key_is_supported(GBytes *public_key);
