/* Stands in for libFuzzer under ctest: feeds a target its seeds, then the same mutations of them each time.
 */
#include <glib.h>
#include <stdint.h>
#include <time.h>

enum {
    MOST_MUTANTS = 3000,
    MOST_EDITS = 4,
    LONGEST_RUN = 32,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void feed(const GString *input)
{
    /* A block of the exact size, so that the sanitizer sees a read past the end. */
    g_autofree uint8_t *exact = g_memdup2(input->str, MAX(input->len, 1));
    LLVMFuzzerTestOneInput(exact, input->len);
}

static void free_seed(gpointer seed)
{
    g_string_free(seed, TRUE);
}

static GPtrArray *read_seeds(char **paths)
{
    GPtrArray *seeds = g_ptr_array_new_with_free_func(free_seed);
    g_ptr_array_add(seeds, g_string_new(NULL));
    for (; *paths; paths++) {
        g_autofree char *bytes = NULL;
        gsize length = 0;
        g_assert_true(g_file_get_contents(*paths, &bytes, &length, NULL));
        g_ptr_array_add(seeds, g_string_new_len(bytes, (gssize)length));
    }
    return seeds;
}

static gsize up_to(GRand *random, gsize most)
{
    return g_rand_int(random) % (most + 1);
}

static void edit(GString *input, const GString *donor, GRand *random)
{
    gsize at = up_to(random, input->len);
    gsize from = up_to(random, donor->len);
    switch (up_to(random, 4)) {
    case 0:
        g_string_insert_c(input, (gssize)at, (char)g_rand_int(random));
        break;
    case 1:
        g_string_overwrite_len(input, at, &(char){(char)g_rand_int(random)}, 1);
        break;
    case 2:
        g_string_erase(input, (gssize)at, (gssize)up_to(random, MIN(input->len - at, LONGEST_RUN)));
        break;
    case 3:
        g_string_insert_len(input, (gssize)at, donor->str + from,
                            (gssize)up_to(random, MIN(donor->len - from, LONGEST_RUN)));
        break;
    default:
        g_string_truncate(input, at);
    }
}

int main(int argc G_GNUC_UNUSED, char **argv)
{
    g_autoptr(GPtrArray) seeds = read_seeds(argv + 1);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (guint i = 0; i < seeds->len; i++)
        feed(seeds->pdata[i]);

    guint mutants = 0;
    for (; mutants < MOST_MUTANTS && clock() < CLOCKS_PER_SEC; mutants++) {
        const GString *seed = seeds->pdata[mutants % seeds->len];
        g_autoptr(GString) input = g_string_new_len(seed->str, (gssize)seed->len);
        for (gsize edits = 1 + up_to(random, MOST_EDITS - 1); edits > 0; edits--)
            edit(input, seeds->pdata[up_to(random, seeds->len - 1)], random);
        feed(input);
    }
    g_print("%u seeds, %u mutants\n", seeds->len, mutants);
    return 0;
}
