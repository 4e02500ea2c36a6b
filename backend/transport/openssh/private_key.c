#include "backend/transport/openssh/private_key.h"

#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/param_build.h>
#include <openssl/pem.h>
#include <string.h>

#define OPENSSH_BEGIN "-----BEGIN OPENSSH PRIVATE KEY-----"
#define OPENSSH_MAGIC "openssh-key-v1"

enum {
    ED25519_SIZE = 32,
    LONGEST_POINT = 133, /* on P-521 */
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIGNUM, BN_clear_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BN_CTX, BN_CTX_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIO, BIO_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ECDSA_SIG, ECDSA_SIG_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_MD_CTX, EVP_MD_CTX_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY_CTX, EVP_PKEY_CTX_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OSSL_PARAM, OSSL_PARAM_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OSSL_PARAM_BLD, OSSL_PARAM_BLD_free)

typedef struct {
    int bits;
    const char *type;
    const char *name;
    const char *group;
    const char *digest;
} Curve;

static const Curve curves[] = {
    {256, "ecdsa-sha2-nistp256", "nistp256", "P-256", "SHA256"},
    {384, "ecdsa-sha2-nistp384", "nistp384", "P-384", "SHA384"},
    {521, "ecdsa-sha2-nistp521", "nistp521", "P-521", "SHA512"},
};

static const Curve *curve_named(Slice type)
{
    for (gsize i = 0; i < G_N_ELEMENTS(curves); i++)
        if (slice_is(type, curves[i].type))
            return &curves[i];
    return NULL;
}

static const Curve *curve_of(const EVP_PKEY *key)
{
    for (gsize i = 0; EVP_PKEY_is_a(key, "EC") && i < G_N_ELEMENTS(curves); i++)
        if (EVP_PKEY_get_bits(key) == curves[i].bits)
            return &curves[i];
    return NULL;
}

gboolean key_is_supported(GBytes *public_key)
{
    Slice type = key_type(public_key);
    return slice_is(type, "ssh-ed25519") || slice_is(type, "ssh-rsa") || curve_named(type);
}

static BIGNUM *take_integer(Slice *from)
{
    Slice digits = wire_take_string(from);
    return BN_bin2bn(digits.bytes, (int)digits.length, NULL);
}

static void put_integer(GByteArray *to, const BIGNUM *integer)
{
    int size = BN_num_bits(integer) / 8 + 1; /* with room for a sign bit of 0 */
    g_autofree guint8 *digits = g_malloc((gsize)size);
    BN_bn2binpad(integer, digits, size);
    wire_put_string(to, digits, (gsize)size);
}

static EVP_PKEY *build_key(const char *algorithm, OSSL_PARAM_BLD *builder)
{
    g_autoptr(OSSL_PARAM) parameters = OSSL_PARAM_BLD_to_param(builder);
    g_autoptr(EVP_PKEY_CTX) context = EVP_PKEY_CTX_new_from_name(NULL, algorithm, NULL);
    EVP_PKEY *key = NULL;
    if (parameters && context && EVP_PKEY_fromdata_init(context) > 0)
        EVP_PKEY_fromdata(context, &key, EVP_PKEY_KEYPAIR, parameters);
    return key;
}

static EVP_PKEY *take_ed25519(Slice *from)
{
    wire_take_string(from);
    Slice both = wire_take_string(from);
    Slice seed = wire_take_bytes(&both, ED25519_SIZE);
    return seed.bytes ? EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, NULL, seed.bytes, seed.length) : NULL;
}

static EVP_PKEY *take_ecdsa(Slice *from, const Curve *curve)
{
    wire_take_string(from);
    Slice point = wire_take_string(from);
    g_autoptr(BIGNUM) secret = take_integer(from);
    if (!from->bytes)
        return NULL;
    g_autoptr(OSSL_PARAM_BLD) builder = OSSL_PARAM_BLD_new();
    OSSL_PARAM_BLD_push_utf8_string(builder, OSSL_PKEY_PARAM_GROUP_NAME, curve->group, 0);
    OSSL_PARAM_BLD_push_octet_string(builder, OSSL_PKEY_PARAM_PUB_KEY, point.bytes, point.length);
    OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_PRIV_KEY, secret);
    return build_key("EC", builder);
}

/* d mod (prime - 1), which makes signing four times faster and which the file leaves out. */
static BIGNUM *prime_exponent(const BIGNUM *d, const BIGNUM *prime)
{
    g_autoptr(BN_CTX) context = BN_CTX_new();
    g_autoptr(BIGNUM) order = BN_dup(prime);
    BIGNUM *exponent = BN_new();
    BN_sub_word(order, 1);
    BN_nnmod(exponent, d, order, context);
    return exponent;
}

static EVP_PKEY *take_rsa(Slice *from)
{
    g_autoptr(BIGNUM) n = take_integer(from);
    g_autoptr(BIGNUM) e = take_integer(from);
    g_autoptr(BIGNUM) d = take_integer(from);
    g_autoptr(BIGNUM) coefficient = take_integer(from);
    g_autoptr(BIGNUM) p = take_integer(from);
    g_autoptr(BIGNUM) q = take_integer(from);
    if (!from->bytes)
        return NULL;
    g_autoptr(BIGNUM) p_exponent = prime_exponent(d, p);
    g_autoptr(BIGNUM) q_exponent = prime_exponent(d, q);
    g_autoptr(OSSL_PARAM_BLD) builder = OSSL_PARAM_BLD_new();
    OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_N, n);
    OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_E, e);
    OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_D, d);
    OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_FACTOR1, p);
    OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_FACTOR2, q);
    OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_EXPONENT1, p_exponent);
    OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_EXPONENT2, q_exponent);
    OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_COEFFICIENT1, coefficient);
    return build_key("RSA", builder);
}

static EVP_PKEY *take_secret(Slice secret)
{
    wire_take_bytes(&secret, 2 * sizeof(guint32)); /* checks of a passphrase */
    Slice type = wire_take_string(&secret);
    if (slice_is(type, "ssh-ed25519"))
        return take_ed25519(&secret);
    if (slice_is(type, "ssh-rsa"))
        return take_rsa(&secret);
    const Curve *curve = curve_named(type);
    return curve ? take_ecdsa(&secret, curve) : NULL;
}

/* The layout is in OpenSSH's PROTOCOL.key. */
static EVP_PKEY *parse_openssh(const char *body, GBytes **public_key)
{
    g_autofree char *encoded = g_strndup(body, strcspn(body, "-"));
    g_autoptr(GBytes) decoded = wire_from_base64(encoded);
    Slice rest = decoded ? slice_of(decoded) : (Slice){0};
    Slice magic = wire_take_bytes(&rest, sizeof OPENSSH_MAGIC);
    Slice cipher = wire_take_string(&rest);
    wire_take_string(&rest); /* how a passphrase becomes a key, */
    wire_take_string(&rest); /* with which options, */
    wire_take_number(&rest); /* and the count of keys, always 1 */
    Slice public_part = wire_take_string(&rest);
    Slice secret = wire_take_string(&rest);
    if (!secret.bytes || memcmp(magic.bytes, OPENSSH_MAGIC, sizeof OPENSSH_MAGIC) != 0)
        return NULL;
    *public_key = g_bytes_new(public_part.bytes, public_part.length);
    return slice_is(cipher, "none") ? take_secret(secret) : NULL;
}

static void put_parameter(GByteArray *to, const EVP_PKEY *key, const char *name)
{
    g_autoptr(BIGNUM) integer = NULL;
    if (EVP_PKEY_get_bn_param(key, name, &integer))
        put_integer(to, integer);
}

static GBytes *public_key_of(const EVP_PKEY *key)
{
    const Curve *curve = curve_of(key);
    gboolean rsa = EVP_PKEY_is_a(key, "RSA");
    if (!curve && !rsa && !EVP_PKEY_is_a(key, "ED25519"))
        return NULL;
    GByteArray *encoded = g_byte_array_new();
    const char *type = curve ? curve->type : rsa ? "ssh-rsa" : "ssh-ed25519";
    wire_put_string(encoded, type, strlen(type));
    if (curve)
        wire_put_string(encoded, curve->name, strlen(curve->name));
    if (rsa) {
        put_parameter(encoded, key, OSSL_PKEY_PARAM_RSA_E);
        put_parameter(encoded, key, OSSL_PKEY_PARAM_RSA_N);
    } else {
        guint8 point[LONGEST_POINT];
        size_t size = 0;
        if (EVP_PKEY_get_octet_string_param(key, OSSL_PKEY_PARAM_PUB_KEY, point, sizeof point, &size))
            wire_put_string(encoded, point, size);
    }
    return g_byte_array_free_to_bytes(encoded);
}

static EVP_PKEY *parse_pem(const char *text, GBytes **public_key)
{
    g_autoptr(BIO) source = BIO_new_mem_buf(text, -1);
    /* Given a passphrase, if an empty one, OpenSSL does not prompt. */
    EVP_PKEY *key = PEM_read_bio_PrivateKey(source, NULL, NULL, "");
    *public_key = key ? public_key_of(key) : NULL;
    if (!*public_key)
        g_clear_pointer(&key, EVP_PKEY_free);
    return key;
}

EVP_PKEY *private_key_parse(const char *text, GBytes **public_key)
{
    *public_key = NULL;
    const char *begin = strstr(text, OPENSSH_BEGIN);
    return begin ? parse_openssh(begin + strlen(OPENSSH_BEGIN), public_key) : parse_pem(text, public_key);
}

static GBytes *ecdsa_from_der(const guint8 *der, gsize size)
{
    g_autoptr(ECDSA_SIG) pair = d2i_ECDSA_SIG(NULL, &der, (long)size);
    if (!pair)
        return NULL;
    GByteArray *encoded = g_byte_array_new();
    put_integer(encoded, ECDSA_SIG_get0_r(pair));
    put_integer(encoded, ECDSA_SIG_get0_s(pair));
    return g_byte_array_free_to_bytes(encoded);
}

GBytes *private_key_sign(EVP_PKEY *key, Slice message)
{
    const Curve *curve = curve_of(key);
    const char *digest = curve ? curve->digest : EVP_PKEY_is_a(key, "RSA") ? "SHA512" : NULL;
    size_t size = (size_t)EVP_PKEY_get_size(key);
    g_autofree guint8 *signature = g_malloc(size);
    g_autoptr(EVP_MD_CTX) context = EVP_MD_CTX_new();
    if (EVP_DigestSignInit_ex(context, NULL, digest, NULL, NULL, key, NULL) <= 0 ||
        EVP_DigestSign(context, signature, &size, message.bytes, message.length) <= 0)
        return NULL;
    return curve ? ecdsa_from_der(signature, size) : g_bytes_new(signature, size);
}
