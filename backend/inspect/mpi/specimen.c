#include "backend/inspect/mpi/specimen.h"

enum {
    WORD = (int)sizeof(guint64),
};

typedef struct {
    gint first; /* offsets */
    gint end;
    guint64 words[];
} Window;

struct Specimen {
    Window *windows[1 + SPECIMEN_POINTER_LIMIT]; /* NULL where there is no pointer */
};

/* What lies around an object may be unmapped. */
static Window *read_window(Replica *replica, guint64 address, gint first, gint end)
{
    if (address % WORD || !replica_is_data(replica, address))
        return NULL;
    Window *window = g_malloc0(sizeof *window + (end - first));
    *window = (Window){first, end};
    Target *memory = replica_memory(replica);
    memory->read(memory, address + first, window->words, -first);
    memory->read(memory, address, window->words - first / WORD, end);
    return window;
}

Specimen *specimen_new(const MpiLibrary *library, guint64 object)
{
    Specimen *specimen = g_new0(Specimen, 1);
    /* A blocking call has only UCX's part. */
    const gint size = library->ucx.pool ? 0 : MIN((gint)library->request_size, SPECIMEN_POINTER_LIMIT * WORD);
    const gint first = -(gint)library->request_head;
    const Window *own = specimen->windows[0] = read_window(library->replica, object, first, size);
    for (gint i = 0; own && i < size / WORD; i++) {
        const guint64 pointer = own->words[i - first / WORD];
        if (pointer - object >= (guint64)size)
            specimen->windows[1 + i] = read_window(library->replica, pointer, -WINDOW_BEFORE, WINDOW_AFTER);
    }
    return specimen;
}

void specimen_free(Specimen *specimen)
{
    for (guint i = 0; specimen && i < G_N_ELEMENTS(specimen->windows); i++)
        g_free(specimen->windows[i]);
    g_free(specimen);
}

gboolean specimen_read(const Specimen *specimen, Field field, guint64 *value)
{
    const Window *window = specimen->windows[1 + field.window];
    if (!window || field.width == 0 || field.offset < window->first || field.offset + WORD > window->end)
        return FALSE;
    *value = window->words[(field.offset - window->first) / WORD] >> field.shift &
             G_MAXUINT64 >> (64 - field.width);
    return TRUE;
}

gboolean specimen_next_word(const Specimen *specimen, Field *field)
{
    gint index = field->width ? field->window : SPECIMEN_OWN - 1;
    if (field->width && field->offset + 2 * WORD <= specimen->windows[1 + index]->end) {
        field->offset += WORD;
        return TRUE;
    }
    while (++index < SPECIMEN_POINTER_LIMIT)
        if (specimen->windows[1 + index]) {
            *field = (Field){index, specimen->windows[1 + index]->first, 0, 64};
            return TRUE;
        }
    return FALSE;
}
