/* Finds the interpreter among a target's files, and tells its release. */
#include "backend/inspect/python/interpreter.h"

#include "backend/inspect/python/codes.h"

enum {
    LEVEL_CANDIDATE = 0xc, /* of a release; layouts still change before it */
};

typedef struct {
    Unwinder *unwinder;
    Target *target;
    const Mapping *mapping;
} Module;

static guint64 address_of(const Module *module, const char *symbol)
{
    return unwinder_symbol_address(module->unwinder, module->target, module->mapping, symbol);
}

/* As PY_VERSION_HEX, or 0. Before 3.11 no variable has it, but each release added functions. */
static guint32 read_version(const Module *module)
{
    guint32 version = 0;
    const guint64 address = address_of(module, "Py_Version");
    if (address)
        return module->target->read(module->target, address, &version, sizeof version) ? version : 0;
    if (address_of(module, "Py_NewRef"))
        return 0x030a00f0;
    return address_of(module, "PyCMethod_New") ? 0x030900f0 : 0;
}

static gboolean choose_layout(Python *python, guint32 version)
{
    const Layout *known = version >> 24 == 3 ? layout_for(version >> 16 & 0xff) : NULL;
    if (!known || (version >> 4 & 0xf) < LEVEL_CANDIDATE || !python->runtime)
        return FALSE;
    python->layout = *known;
    guint64 table[LAYOUT_TABLE_WORDS];
    return !known->has_table || (python->target->read(python->target, python->runtime, table, sizeof table) &&
                                 layout_apply_table(&python->layout, table));
}

static char *describe_refusal(guint32 version)
{
    g_autofree char *known = layout_known_releases();
    g_autofree char *release =
        version ? g_strdup_printf("Python %u.%u", version >> 24, version >> 16 & 0xff) : g_strdup("Python");
    return g_strdup_printf("no Python frames: this %s is none of the releases that ranktop reads, CPython %s",
                           release, known);
}

static Python *python_in(const Module *module)
{
    if (!address_of(module, "Py_GetVersion"))
        return NULL;
    Python *python = g_atomic_rc_box_new0(Python);
    python->target = module->target;
    python->runtime = address_of(module, "_PyRuntime");
    python->gil_holders = g_array_new(FALSE, FALSE, sizeof(guint64));
    python->sampled_codes = codes_new();
    const guint32 version = read_version(module);
    if (!choose_layout(python, version))
        python->refusal = describe_refusal(version);
    return python;
}

/* Searching every library's symbols would make ranks without Python pay. The program comes first among the
 * mappings, and so wins over a libpython that an extension pulled in beside it, as it does in the linker. */
Python *python_find(Unwinder *unwinder, Target *target)
{
    gboolean is_program = TRUE;
    for (guint i = 0; i < target->mappings->len; i++) {
        const Mapping *mapping = &g_array_index(target->mappings, Mapping, i);
        const char *name = mapping->executable && mapping->path ? strrchr(mapping->path, '/') : NULL;
        if (!name)
            continue;
        if (is_program || g_str_has_prefix(name, "/python") || g_str_has_prefix(name, "/libpython")) {
            Python *python = python_in(&(Module){unwinder, target, mapping});
            if (python)
                return python;
        }
        is_program = FALSE;
    }
    return NULL;
}

static void python_clear(gpointer data)
{
    Python *python = data;
    g_array_unref(python->gil_holders);
    g_hash_table_unref(python->sampled_codes);
    g_free(python->refusal);
}

void python_unref(Python *python)
{
    if (python)
        g_atomic_rc_box_release_full(python, python_clear);
}

GArray *python_interpreters(const Python *python, Heap *heap)
{
    const Offsets *at = &python->layout.at;
    GArray *interpreters = g_array_new(FALSE, FALSE, sizeof(guint64));
    for (guint64 next = heap_word(heap, python->runtime + at->runtime_interpreters);
         next && interpreters->len < INTERPRETER_LIMIT; next = heap_word(heap, next + at->interpreter_next))
        g_array_append_val(interpreters, next);
    return interpreters;
}

void python_begin_look(Python *python)
{
    if (!python || python->refusal)
        return;
    const Offsets *at = &python->layout.at;
    g_auto(Heap) heap;
    heap_init(&heap, python->target, &python->layout);
    g_autoptr(GArray) interpreters = python_interpreters(python, &heap);
    g_array_set_size(python->gil_holders, 0);
    for (guint i = 0; i < interpreters->len; i++) {
        const guint64 interpreter = g_array_index(interpreters, guint64, i);
        const guint64 gil = at->runtime_gil ? python->runtime + at->runtime_gil
                                            : heap_word(&heap, interpreter + at->interpreter_gil);
        const guint64 state = heap_word(&heap, gil + at->gil_holder - at->gil_base);
        const guint64 holder = heap_word(&heap, state + at->thread_pthread);
        if (heap_int(&heap, gil + at->gil_locked - at->gil_base) == 1)
            g_array_append_val(python->gil_holders, holder);
    }
}

gboolean python_holds_gil(const Python *python, const Trace *trace)
{
    const guint64 pthread = python && trace && trace->python ? trace->python->pthread : 0;
    for (guint i = 0; pthread && i < python->gil_holders->len; i++)
        if (g_array_index(python->gil_holders, guint64, i) == pthread)
            return TRUE;
    return FALSE;
}
