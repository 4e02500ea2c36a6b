#include "backend/inspect/core/notes.h"

#include <elf.h>

static gsize padded(guint32 size)
{
    return ((gsize)size + 3) / 4 * 4;
}

gboolean notes_next(Note *note, const char *owner)
{
    Elf64_Nhdr header;
    while (note->rest_size >= sizeof header) {
        memcpy(&header, note->rest, sizeof header);
        const guint8 *name = note->rest + sizeof header;
        const gsize size = sizeof header + padded(header.n_namesz) + padded(header.n_descsz);
        if (size > note->rest_size)
            return FALSE;
        *note = (Note){note->rest + size, note->rest_size - size, header.n_type,
                       name + padded(header.n_namesz), header.n_descsz};
        if (header.n_namesz == strlen(owner) + 1 && memcmp(name, owner, header.n_namesz) == 0)
            return TRUE;
    }
    return FALSE;
}

char *notes_build_id(const guint8 *notes, gsize size)
{
    for (Note note = {notes, size}; notes_next(&note, "GNU");) {
        if (note.type != NT_GNU_BUILD_ID)
            continue;
        GString *id = g_string_new(NULL);
        for (gsize i = 0; i < note.size; i++)
            g_string_append_printf(id, "%02x", note.data[i]);
        return g_string_free(id, FALSE);
    }
    return NULL;
}
