/* ranktop's reading of OpenSSH's files, with OpenSSH's own programs as the oracle. */
#include "backend/transport/openssh/known_hosts.h"
#include "backend/transport/openssh/private_key.h"
#include "backend/transport/openssh/ssh_config.h"
#include "tests/unit/scratch.h"

#include <glib/gstdio.h>
#include <openssl/evp.h>
#include <string.h>

static char *folder;

static char *file_in_folder(const char *name, const char *text)
{
    char *path = g_build_filename(folder, name, NULL);
    g_remove(path);
    if (text)
        g_assert_true(g_file_set_contents_full(path, text, -1, 0, 0600, NULL));
    return path;
}

static char *output_of(const char *const *argv)
{
    char *out = NULL;
    g_assert_true(g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL,
                               NULL, NULL, &out, NULL, NULL, NULL));
    return out;
}
#define OUTPUT_OF(...) output_of((const char *const[]){__VA_ARGS__, NULL})

static gboolean lacks_openssh(void)
{
    g_autofree char *path = g_find_program_in_path("ssh-keygen");
    if (!path)
        g_test_skip("OpenSSH is not installed");
    return !path;
}

static GBytes *made_up_key(guint8 number)
{
    guint8 point[32] = {number};
    GByteArray *key = g_byte_array_new();
    wire_put_string(key, "ssh-ed25519", strlen("ssh-ed25519"));
    wire_put_string(key, point, sizeof point);
    return g_byte_array_free_to_bytes(key);
}

static const char *pick(GRand *random, const char *const *choices)
{
    return choices[g_rand_int_range(random, 0, (gint32)g_strv_length((char **)choices))];
}
#define PICK(random, ...) pick(random, (const char *const[]){__VA_ARGS__, NULL})

static char *random_known_hosts(GRand *random)
{
    GString *text = g_string_new("# comment\n\nbroken line\nn01 ssh-ed25519 AAAA\n");
    for (guint8 i = 0; i < 12; i++) {
        g_autoptr(GBytes) key = made_up_key(i);
        gboolean hashed = g_rand_int_range(random, 0, 4) == 0;
        const char *names = hashed
                                ? PICK(random, "n01", "n02", "[n01]:2222")
                                : PICK(random, "n01", "N02", "n01,n02", "n0?", "*", "n*,!n01", "n01,!n01",
                                       "n1", "[n01]:2222", "[n*]:2222", "!n02", "*1,gpu*", "n01.example.org");
        g_autofree char *line = known_hosts_line(names, key, hashed);
        g_string_append_printf(text, "%s%s%s",
                               PICK(random, "", "", "", " \t", "@revoked ", "@cert-authority "),
                               g_strchomp(line), PICK(random, "\n", "\r\n", " a comment\n"));
    }
    return g_string_free(text, FALSE);
}

static void compare_with_ssh_keygen(const KnownHosts *file, const char *path, const char *name)
{
    g_auto(HostKeys) keys;
    host_keys_init(&keys);
    known_hosts_find(file, name, &keys);
    g_autofree char *found = OUTPUT_OF("ssh-keygen", "-q", "-F", name, "-f", path);
    g_auto(GStrv) lines = g_strsplit(found, "\n", -1);
    guint trusted = 0;
    guint revoked = 0;
    for (char **line = lines; *line; line++) {
        const char *encoded = strstr(*line, " AAAAC3");
        if (!encoded || strstr(*line, "@cert-authority"))
            continue;
        g_autofree char *word = g_strndup(encoded + 1, strcspn(encoded + 1, " \r"));
        g_autoptr(GBytes) key = wire_from_base64(word);
        gboolean is_revoked = strstr(*line, "@revoked") != NULL;
        g_assert_cmpint(host_keys_judge(&keys, key), ==, is_revoked ? KEY_REVOKED : KEY_TRUSTED);
        (*(is_revoked ? &revoked : &trusted))++;
    }
    g_autoptr(GBytes) stranger = made_up_key(99);
    g_assert_cmpuint(keys.trusted->len, ==, trusted);
    g_assert_cmpuint(keys.revoked->len, ==, revoked);
    g_assert_cmpint(keys.has_authority, ==, strstr(found, "@cert-authority") != NULL);
    g_assert_cmpint(host_keys_judge(&keys, stranger), ==, trusted ? KEY_CHANGED : KEY_UNKNOWN);
}

static void test_known_hosts(void)
{
    if (lacks_openssh())
        return;
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    for (int round = 0; round < 15; round++) {
        g_autofree char *text = random_known_hosts(random);
        g_autofree char *path = file_in_folder("known_hosts", text);
        g_autoptr(KnownHosts) file = known_hosts_parse(text);
        const char *names[] = {"n01", "n02", "[n01]:2222", "gpu7"};
        for (gsize i = 0; i < G_N_ELEMENTS(names); i++)
            compare_with_ssh_keygen(file, path, names[i]);
    }
}

static GStrv read_one_file(const char *path)
{
    GStrv texts = g_new0(char *, 2);
    g_file_get_contents(path, &texts[0], NULL, NULL);
    return texts;
}

static SshHost *resolve(const char *text, const char *name)
{
    const SshAccount account = {g_get_user_name(), "/home/me", "login.example.org", 1000};
    g_autofree char *path = file_in_folder("config", text);
    g_autoptr(SshConfig) config = ssh_config_new(&account, read_one_file);
    ssh_config_add(config, path);
    return ssh_config_resolve(config, name);
}

static char *random_config(GRand *random, const char *included)
{
    GString *text = g_string_new(NULL);
    for (int i = 0; i < 14; i++) {
        if (g_rand_int_range(random, 0, 12) == 0)
            g_string_append_printf(text, "Include %s\n", included);
        g_string_append(text,
                        PICK(random, "Host n01", "Host n* !n02", "host *", "Host gpu? N01", "Host *.site",
                             "Match host *.site,n02", "Match !originalhost n01", "Match user bob",
                             "Match final all", "Match final host n01.site", "  HostName %h.site",
                             "hostname=N02", "\tPort 2222", "PORT = 23", "User bob # why", "user \"carol\"",
                             "IdentitiesOnly Yes", "HashKnownHosts yes", "StrictHostKeyChecking accept-new",
                             "StrictHostKeyChecking yes", "# Port 9", "", "ForwardX11 no"));
        g_string_append(text, PICK(random, "\n", "\n", " \r\n"));
    }
    return g_string_free(text, FALSE);
}

static void assert_reported(const char *report, const char *keyword, const char *value, const char *text)
{
    g_autofree char *line = g_strdup_printf("\n%s %s\n", keyword, value);
    if (!strstr(report, line))
        g_error("ssh -G does not say%sof:\n%s", line, text);
}

static void test_config_as_ssh_reads_it(void)
{
    if (lacks_openssh())
        return;
    g_autoptr(GRand) random = g_rand_new_with_seed(11);
    g_autofree char *included = file_in_folder("included", "User dave\nHost n02\nPort 24\n");
    for (int round = 0; round < 80; round++) {
        g_autofree char *text = random_config(random, included);
        g_autofree char *path = file_in_folder("config", text);
        const char *name = PICK(random, "n01", "n02", "gpu1", "N01");
        g_autoptr(SshHost) host = resolve(text, name);
        g_autofree char *said = OUTPUT_OF("ssh", "-T", "-G", "-F", path, name);
        g_autofree char *report = g_strconcat("\n", said, NULL);
        g_autofree char *port = g_strdup_printf("%u", host->port);
        g_assert_null(host->needs_client);
        assert_reported(report, "hostname", host->hostname, text);
        assert_reported(report, "user", host->user, text);
        assert_reported(report, "port", port, text);
        assert_reported(report, "identitiesonly", host->identities_only ? "yes" : "no", text);
        assert_reported(report, "hashknownhosts", host->hashes_names ? "yes" : "no", text);
        g_assert_cmpint(host->accepts_unknown, ==, strstr(report, "hostkeychecking accept-new") != NULL);
    }
}

static void test_config_paths(void)
{
    g_setenv("KEYS", "/keys", TRUE);
    g_autoptr(SshHost) host = resolve("User bob\nPort 2222\nIdentityFile \"~/my key-%r@%h\"\n"
                                      "IdentityFile ${KEYS}/%L\\ %%\nIdentityAgent none\n"
                                      "UserKnownHostsFile %d/a /b\nGlobalKnownHostsFile none\n",
                                      "N01");
    g_assert_cmpstrv(host->identity_files,
                     ((const char *[]){"/home/me/my key-bob@n01", "/keys/login %", NULL}));
    g_assert_cmpstrv(host->user_known_hosts, ((const char *[]){"/home/me/a", "/b", NULL}));
    g_assert_null(host->global_known_hosts[0]);
    g_assert_null(host->agent_socket);
    g_assert_cmpstr(host->key_name, ==, "[n01]:2222");
}

static void test_config_left_to_the_client(void)
{
    const char *cases[][2] = {
        {"ProxyJump gate", "ProxyJump"},
        {"Host n02\nProxyJump gate", NULL},
        {"ProxyCommand none", NULL},
        {"RevokedHostKeys /krl", "RevokedHostKeys"},
        {"Match exec true\nPort 23", "Match"},
        {"Match exec true\nForwardX11 yes", NULL},
        {"Match host n02 exec true\nPort 23", NULL},
        {"Port 23\nMatch exec true\nPort 24", NULL},
        {"Port many", "Port"},
        {"IdentityFile /keys/%C", "/keys/%C"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(SshHost) host = resolve(cases[i][0], "n01");
        g_assert_cmpstr(host->needs_client, ==, cases[i][1]);
    }
    g_autoptr(SshHost) endless = resolve("Include config config\n", "n01");
    g_assert_nonnull(endless->needs_client);
}

static void check_key_file(const char *type, const char *bits, const char *format, const char *passphrase)
{
    g_autofree char *path = file_in_folder("key", NULL);
    g_free(OUTPUT_OF("ssh-keygen", "-t", type, "-b", bits, "-m", format, "-a", "1", "-N", passphrase, "-f",
                     path));
    g_autofree char *public_path = g_strconcat(path, ".pub", NULL);
    g_auto(GStrv) text = read_one_file(path);
    g_auto(GStrv) public_text = read_one_file(public_path);
    g_auto(GStrv) words = g_strsplit(public_text[0], " ", -1);
    g_autoptr(GBytes) expected = wire_from_base64(words[1]);

    g_autoptr(GBytes) public_key = NULL;
    EVP_PKEY *key = private_key_parse(text[0], &public_key);
    g_assert_cmpint(key == NULL, ==, *passphrase != '\0');
    if (key || g_str_equal(format, "RFC4716"))
        g_assert_true(g_bytes_equal(public_key, expected));
    g_autoptr(GBytes) signature = key ? private_key_sign(key, slice_of(expected)) : NULL;
    g_assert_cmpint(signature != NULL, ==, key != NULL);
    EVP_PKEY_free(key);
}

static void test_key_files(void)
{
    if (lacks_openssh())
        return;
    const char *kinds[][2] = {{"ed25519", "256"}, {"ecdsa", "256"}, {"ecdsa", "521"}, {"rsa", "1024"}};
    const char *formats[] = {"RFC4716", "PEM", "PKCS8"}; /* the first gives OpenSSH's own */
    for (gsize k = 0; k < G_N_ELEMENTS(kinds); k++) {
        for (gsize f = 0; f < G_N_ELEMENTS(formats); f++) {
            check_key_file(kinds[k][0], kinds[k][1], formats[f], "");
            check_key_file(kinds[k][0], kinds[k][1], formats[f], "passphrase");
        }
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    folder = scratch_new();
    g_test_add_func("/openssh/known-hosts", test_known_hosts);
    g_test_add_func("/openssh/config/as-ssh-reads-it", test_config_as_ssh_reads_it);
    g_test_add_func("/openssh/config/paths", test_config_paths);
    g_test_add_func("/openssh/config/left-to-the-client", test_config_left_to_the_client);
    g_test_add_func("/openssh/key-files", test_key_files);
    int result = g_test_run();
    scratch_free(folder);
    return result;
}
