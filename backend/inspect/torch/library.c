#include "backend/inspect/torch/library.h"

#include "backend/model/group_state.h"

const Mapping *torch_library(const Target *target, gboolean on_device)
{
    for (guint i = 0; i < target->mappings->len; i++) {
        const Mapping *mapping = &g_array_index(target->mappings, Mapping, i);
        const char *name = mapping->executable && mapping->path ? strrchr(mapping->path, '/') : NULL;
        if (name && (on_device ? g_str_has_prefix(name, "/libtorch_cuda.so") ||
                                     g_str_has_prefix(name, "/libtorch_hip.so")
                               : g_str_has_prefix(name, "/libtorch_cpu.so")))
            return mapping;
    }
    return NULL;
}

guint64 torch_symbol(Unwinder *unwinder, Target *target, gboolean on_device, const char *name)
{
    const Mapping *library = torch_library(target, on_device);
    return library ? unwinder_symbol_address(unwinder, target, library, name) : 0;
}

const char *torch_group_name(const char *name)
{
    return g_str_equal(name, "0") ? DEFAULT_GROUP : name;
}
