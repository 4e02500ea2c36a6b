#include "backend/unwind/target.h"

static void mapping_clear(gpointer mapping)
{
    g_free(((Mapping *)mapping)->path);
}

GArray *mappings_new(void)
{
    GArray *mappings = g_array_new(FALSE, FALSE, sizeof(Mapping));
    g_array_set_clear_func(mappings, mapping_clear);
    return mappings;
}

static int compare_address(const void *key, const void *element)
{
    const guint64 address = *(const guint64 *)key;
    const Mapping *mapping = element;
    return address < mapping->start ? -1 : address >= mapping->end;
}

const Mapping *target_mapping_at(const Target *target, guint64 address)
{
    const GArray *mappings = target->mappings;
    return mappings->len ? bsearch(&address, mappings->data, mappings->len, sizeof(Mapping), compare_address)
                         : NULL;
}
