/* An interpreter whose memory holds anything. The first byte picks the release, and the rest is the memory.
 */
#include "backend/inspect/python/codes.h"
#include "backend/inspect/python/interpreter.h"
#include "backend/inspect/python/locals.h"
#include "backend/inspect/python/objects.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

typedef struct {
    Target target;
    const uint8_t *data;
    size_t size;
} Memory;

/* Every page shows the same bytes, so that any pointer leads somewhere. */
static gboolean read_memory(Target *target, guint64 address, void *buffer, gsize length)
{
    const Memory *memory = (Memory *)target;
    memset(buffer, 0, length);
    memcpy(buffer, memory->data, MIN(length, memory->size));
    return address < G_MAXUINT32;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const Layout *layout = size ? layout_for(data[0] % 16) : NULL;
    if (!layout)
        return 0;
    g_autoptr(GArray) mappings = mappings_new();
    Memory memory = {{.mappings = mappings, .read = read_memory}, data + 1, size - 1};
    g_autoptr(Python) python = g_atomic_rc_box_new0(Python);
    *python = (Python){.target = &memory.target,
                       .runtime = 4096,
                       .layout = *layout,
                       .gil_holders = g_array_new(FALSE, FALSE, sizeof(guint64)),
                       .sampled_codes = codes_new()};
    guint64 table[LAYOUT_TABLE_WORDS];
    read_memory(&memory.target, python->runtime, table, sizeof table);
    if (layout->has_table && !layout_apply_table(&python->layout, table))
        return 0;
    python_begin_look(python);
    g_autoptr(PythonThread) thread = python_read_thread(python, 1, TRUE, 0);
    for (guint i = 0; i < 2; i++)
        python_thread_unref(python_sample_thread(python, 1, TRUE, 0));
    g_autoptr(GArray) variables = variables_new();
    python_collect_locals(&(Collector){.memory = &memory.target, .variables = variables}, thread, 0);
    g_auto(Heap) heap;
    heap_init(&heap, &memory.target, &python->layout);
    for (guint64 object = 4096; object < 4096 + MIN(size, 1024); object += 2 * WORD)
        g_free(object_describe(&heap, object));
    python_fingerprint(&(Trace){.python = thread});
    python_loop_reads_clock(&(Trace){.python = thread});
    return 0;
}
