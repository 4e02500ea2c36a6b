#include "backend/inspect/core/notes.h"

#include "backend/inspect/unwind/processor.h"

#include <signal.h>
#include <sys/procfs.h>

typedef struct {
    const guint8 *rest;
    gsize rest_size;
    guint32 type;
    const guint8 *data;
    gsize size;
} Note;

static gsize padded(guint32 size)
{
    return ((gsize)size + 3) / 4 * 4;
}

/* Moves on to the next whole note of that owner. */
static gboolean next_note(Note *note, const char *owner)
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

static void read_thread(Core *core, const Note *note)
{
    struct elf_prstatus status;
    if (note->size < sizeof status)
        return;
    memcpy(&status, note->data, sizeof status);
    CoreThread thread = {.tid = status.pr_pid};
    registers_from_kernel(&thread.registers, &status.pr_reg, sizeof status.pr_reg);
    /* gdb writes the process's identity first, unlike the kernel, and names the stop that it made itself. */
    const int number = status.pr_cursig;
    const gboolean is_stop = core->pid && (number == SIGSTOP || number == SIGTRAP || number == SIGINT);
    if (core->threads->len == 0 && number > 0 && number < NSIG && !is_stop)
        core->signal = number;
    g_array_append_val(core->threads, thread);
}

static void read_signal(Core *core, const Note *note)
{
    siginfo_t info;
    if (note->size < sizeof info || core->threads->len != 1)
        return;
    memcpy(&info, note->data, sizeof info);
    core->signal_sent = info.si_code <= 0 && info.si_pid != core->pid;
}

static void read_identity(Core *core, const Note *note)
{
    struct elf_prpsinfo info;
    if (note->size < sizeof info)
        return;
    memcpy(&info, note->data, sizeof info);
    core->pid = info.pr_pid;
    memcpy(core->name, info.pr_fname, sizeof core->name - 1);
}

/* A count and a page size, a range for each file, then their paths. */
static void read_files(Core *core, const Note *note)
{
    guint64 head[2];
    guint64 range[3];
    if (note->size < sizeof head)
        return;
    memcpy(head, note->data, sizeof head);
    if (head[0] > (note->size - sizeof head) / sizeof range)
        return;
    const char *path = (const char *)note->data + sizeof head + head[0] * sizeof range;
    const char *end = (const char *)note->data + note->size;
    for (guint64 i = 0; i < head[0] && memchr(path, '\0', (gsize)(end - path));
         i++, path += strlen(path) + 1) {
        memcpy(range, note->data + sizeof head + i * sizeof range, sizeof range);
        if (range[0] >= range[1])
            continue;
        const gsize length = strlen(path) - (g_str_has_suffix(path, " (deleted)") ? strlen(" (deleted)") : 0);
        const Mapping mapping = {.start = range[0],
                                 .end = range[1],
                                 .offset = range[2] * head[1],
                                 .path = g_strndup(path, length)};
        g_array_append_val(core->target.mappings, mapping);
    }
}

void notes_read_process(Core *core, const guint8 *notes, gsize size)
{
    for (Note note = {notes, size}; next_note(&note, "CORE");) {
        if (note.type == NT_PRSTATUS)
            read_thread(core, &note);
        else if (note.type == NT_PRPSINFO)
            read_identity(core, &note);
        else if (note.type == NT_SIGINFO)
            read_signal(core, &note);
        else if (note.type == NT_FILE)
            read_files(core, &note);
        else if (note.type == NT_AUXV && !core->auxv)
            core->auxv = g_bytes_new(note.data, note.size);
    }
}

char *notes_build_id(const guint8 *notes, gsize size)
{
    for (Note note = {notes, size}; next_note(&note, "GNU");) {
        if (note.type != NT_GNU_BUILD_ID)
            continue;
        GString *id = g_string_new(NULL);
        for (gsize i = 0; i < note.size; i++)
            g_string_append_printf(id, "%02x", note.data[i]);
        return g_string_free(id, FALSE);
    }
    return NULL;
}
