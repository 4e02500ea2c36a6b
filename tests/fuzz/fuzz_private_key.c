/* The input is the decoded body of an OpenSSH key file. */
#include "backend/transport/openssh/private_key.h"

#include <openssl/evp.h>

int LLVMFuzzerTestOneInput(const guint8 *data, gsize size);

int LLVMFuzzerTestOneInput(const guint8 *data, gsize size)
{
    g_autofree char *body = g_base64_encode(data, size);
    g_autofree char *text = g_strconcat("-----BEGIN OPENSSH PRIVATE KEY-----\n", body, NULL);
    g_autoptr(GBytes) public_key = NULL;
    EVP_PKEY *key = private_key_parse(text, &public_key);
    g_assert_true(!key || public_key);
    if (key)
        g_bytes_unref(private_key_sign(key, (Slice){data, size}));
    EVP_PKEY_free(key);
    return 0;
}
