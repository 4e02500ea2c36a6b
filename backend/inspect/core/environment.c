/* The kernel starts a process with these at the top of its stack, from low to high: pointers to the
 * arguments, a null, pointers to the variables, a null, the auxiliary vector, and 16 random bytes that it
 * points to. */
#include "backend/inspect/core/core.h"

#include <elf.h>

enum {
    POINTERS_LIMIT = 16384,
    VARIABLE_LIMIT = 4096, /* longer values are cut; none of them names a rank */
};

static char *read_string(const Core *core, guint64 address)
{
    const Mapping *mapping = target_mapping_at(&core->target, address);
    char text[VARIABLE_LIMIT];
    const gsize length = mapping ? MIN(sizeof text, mapping->end - address) : 0;
    return length && core_read_stored(core, address, text, length) ? g_strndup(text, strnlen(text, length))
                                                                   : NULL;
}

/* The words below the random bytes, and how many of them come before the auxiliary vector. */
static guint64 *read_pointers(const Core *core, gsize *count)
{
    const guint64 top = core_auxv_value(core, AT_RANDOM) / sizeof(guint64) * sizeof(guint64);
    const Mapping *stack = target_mapping_at(&core->target, top);
    *count = 0;
    if (!core->auxv || !stack || top - stack->start < sizeof(guint64))
        return NULL;
    const gsize word_count = MIN((top - stack->start) / sizeof(guint64), POINTERS_LIMIT);
    guint64 *words = g_new(guint64, word_count);
    gsize size = 0;
    const void *auxv = g_bytes_get_data(core->auxv, &size);
    if (!core_read_stored(core, top - word_count * sizeof *words, words, word_count * sizeof *words))
        return words;
    size = MIN(size, 2 * sizeof(Elf64_auxv_t));
    for (gsize i = 0; i * sizeof *words + size <= word_count * sizeof *words; i++)
        if (memcmp(words + i, auxv, size) == 0)
            *count = i;
    return words;
}

GStrv core_environment(const Core *core)
{
    gsize end = 0;
    g_autofree guint64 *pointers = read_pointers(core, &end);
    /* unsetenv leaves more nulls. So does an empty environment, but arguments follow their count, not a null.
     */
    while (end > 0 && !pointers[end - 1])
        end--;
    gsize first = end;
    while (first > 0 && pointers[first - 1] > POINTERS_LIMIT)
        first--;
    if (first > 0 && pointers[first - 1])
        first = end;

    GPtrArray *variables = g_ptr_array_new();
    for (gsize i = first; i < end; i++) {
        g_autofree char *variable = read_string(core, pointers[i]);
        if (variable && strchr(variable, '='))
            g_ptr_array_add(variables, g_steal_pointer(&variable));
    }
    g_ptr_array_add(variables, NULL);
    return (GStrv)g_ptr_array_free(variables, FALSE);
}
