/* padb's command line, a word to a line, and its files of options. */
#include "tui/cli/padb/arguments.h"
#include "tui/cli/padb/config.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    if (strstr(text, "--con"))
        return 0; /* --config-file would read any file of this machine */
    g_auto(GStrv) words = g_strsplit(text, "\n", -1);
    g_autoptr(GError) error = NULL;
    g_autoptr(PadbOptions) options = padb_options_read(words, &error);
    g_assert_true(!options != !error);

    g_autoptr(PadbOptions) plain = padb_options_read((char *[]){"-x", "--norc", NULL}, NULL);
    g_autoptr(GHashTable) flags = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    if (plain)
        padb_config_apply_text(plain, flags, text, "padbrc", NULL);
    return 0;
}
