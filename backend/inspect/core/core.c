#include "backend/inspect/core/core.h"

#include "backend/inspect/core/notes.h"
#include "backend/inspect/unwind/processor.h"
#include "rmgr/base/error.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/procfs.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SEGMENT_LIMIT = 1 << 22,
    NOTES_LIMIT = 1 << 30,
};

static gboolean read_exactly(int fd, guint64 offset, void *buffer, gsize length)
{
    return offset <= G_MAXINT64 && pread(fd, buffer, length, (off_t)offset) == (gssize)length;
}

static int open_plainly(const char *path)
{
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

static gboolean read_core_header(int fd, Elf64_Ehdr *header)
{
    return read_exactly(fd, 0, header, sizeof *header) && memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
           header->e_type == ET_CORE;
}

gboolean core_recognise(const char *path)
{
    const int fd = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? open_plainly(path) : -1;
    if (fd < 0)
        return FALSE;
    Elf64_Ehdr header;
    const gboolean recognised = read_core_header(fd, &header);
    close(fd);
    return recognised;
}

static int compare_to_segment(const void *key, const void *element)
{
    const guint64 address = *(const guint64 *)key;
    const CoreSegment *segment = element;
    return address < segment->start ? -1 : address >= segment->end;
}

static const CoreSegment *segment_at(const Core *core, guint64 address)
{
    const GArray *all = core->segments;
    return all->len ? bsearch(&address, all->data, all->len, sizeof(CoreSegment), compare_to_segment) : NULL;
}

static int open_mapped(Target *target, const Mapping *mapping)
{
    Core *core = (Core *)target;
    gpointer path = NULL;
    gpointer reason = NULL;
    if (mapping->path && g_hash_table_lookup_extended(core->unusable, mapping->path, &path, &reason))
        g_hash_table_insert(core->missed, path, reason);
    const gboolean allowed = mapping->path && !reason && (mapping->inode || !mapping->end);
    return allowed && g_file_test(mapping->path, G_FILE_TEST_IS_REGULAR) ? open_plainly(mapping->path) : -1;
}

/* Both return how many bytes they read: as many as lie in one place, or none. */
static gsize read_stored_part(const Core *core, guint64 address, void *buffer, gsize length)
{
    const CoreSegment *segment = segment_at(core, address);
    if (!segment || address - segment->start >= segment->stored)
        return 0;
    const guint64 within = address - segment->start;
    const gsize part = MIN(length, segment->stored - within);
    return read_exactly(core->fd, segment->file_offset + within, buffer, part) ? part : 0;
}

/* A core leaves out what is still as in a mapped file. What was cut off is not so. */
static gsize read_mapped_part(Core *core, guint64 address, void *buffer, gsize length)
{
    const CoreSegment *segment = segment_at(core, address);
    const Mapping *mapping = target_mapping_at(&core->target, address);
    if (!mapping || (segment && address - segment->start < segment->stored))
        return 0;
    const int fd = open_mapped(&core->target, mapping);
    if (fd < 0)
        return 0;
    const gsize part = MIN(length, mapping->end - address);
    const gboolean done = read_exactly(fd, mapping->offset + (address - mapping->start), buffer, part);
    close(fd);
    return done ? part : 0;
}

static gboolean read_memory(Target *target, guint64 address, void *buffer, gsize length)
{
    Core *core = (Core *)target;
    for (gsize done = 0, part = 0; done < length; done += part) {
        part = read_stored_part(core, address + done, (char *)buffer + done, length - done);
        if (!part)
            part = read_mapped_part(core, address + done, (char *)buffer + done, length - done);
        if (!part)
            return FALSE;
    }
    return TRUE;
}

gboolean core_read_stored(const Core *core, guint64 address, void *buffer, gsize length)
{
    for (gsize done = 0, part = 0; done < length; done += part)
        if (!(part = read_stored_part(core, address + done, (char *)buffer + done, length - done)))
            return FALSE;
    return TRUE;
}

guint64 core_auxv_value(const Core *core, guint64 type)
{
    gsize size = 0;
    const Elf64_auxv_t *entries = core->auxv ? g_bytes_get_data(core->auxv, &size) : NULL;
    for (gsize i = 0; i < size / sizeof *entries; i++)
        if (entries[i].a_type == type)
            return entries[i].a_un.a_val;
    return 0;
}

/* How many of `size` bytes at `offset` the file has. */
static guint64 present(const Core *core, guint64 offset, guint64 size)
{
    return offset < core->size ? MIN(size, core->size - offset) : 0;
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

static void read_vectors(Core *core, const Note *note)
{
    CoreThread *thread =
        core->threads->len ? &g_array_index(core->threads, CoreThread, core->threads->len - 1) : NULL;
    if (thread && !thread->vectors)
        thread->vectors = g_bytes_new(note->data, note->size);
}

static void thread_clear(gpointer thread)
{
    g_bytes_unref(((CoreThread *)thread)->vectors);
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

/* Fills in the core's threads, mapped files, auxiliary vector, pid, name and signal. */
static void read_process_notes(Core *core, const guint8 *notes, gsize size)
{
    for (Note note = {notes, size}; notes_next(&note, "CORE");) {
        if (note.type == NT_PRSTATUS)
            read_thread(core, &note);
        else if (note.type == NT_PRFPREG)
            read_vectors(core, &note);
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

static void read_notes(Core *core, const Elf64_Phdr *header)
{
    const gsize size = MIN(present(core, header->p_offset, header->p_filesz), NOTES_LIMIT);
    g_autofree guint8 *notes = g_malloc(size);
    if (read_exactly(core->fd, header->p_offset, notes, size))
        read_process_notes(core, notes, size);
}

static void add_segment(Core *core, const Elf64_Phdr *header)
{
    const CoreSegment segment = {header->p_vaddr, header->p_vaddr + header->p_memsz, header->p_offset,
                                 MIN(header->p_filesz, header->p_memsz), header->p_flags};
    if (segment.start < segment.end)
        g_array_append_val(core->segments, segment);
}

static guint64 count_headers(const Core *core, const Elf64_Ehdr *header)
{
    Elf64_Shdr extension;
    if (header->e_phnum == PN_XNUM && read_exactly(core->fd, header->e_shoff, &extension, sizeof extension))
        return MIN(extension.sh_info, SEGMENT_LIMIT);
    return header->e_phnum;
}

static void read_headers(Core *core, const Elf64_Ehdr *header)
{
    const gsize size = present(core, header->e_phoff, count_headers(core, header) * sizeof(Elf64_Phdr));
    g_autofree Elf64_Phdr *headers = g_malloc(size);
    const gsize count = read_exactly(core->fd, header->e_phoff, headers, size) ? size / sizeof *headers : 0;
    for (gsize i = 0; i < count; i++) {
        if (headers[i].p_filesz)
            core->whole_size = MAX(core->whole_size, headers[i].p_offset + headers[i].p_filesz);
        if (headers[i].p_type == PT_LOAD)
            add_segment(core, &headers[i]);
        else if (headers[i].p_type == PT_NOTE && core->threads->len == 0)
            read_notes(core, &headers[i]);
    }
}

/* For CoreSegment and Mapping alike. */
static int compare_starts(gconstpointer first, gconstpointer second)
{
    const guint64 a = *(const guint64 *)first;
    const guint64 b = *(const guint64 *)second;
    return a < b ? -1 : a > b;
}

/* The notes name the mapped files, and the segments give the rest. gdb writes no segment for unchanged code.
 */
static void complete_mappings(Core *core)
{
    GArray *mappings = core->target.mappings;
    g_array_sort(core->segments, compare_starts);
    g_array_sort(mappings, compare_starts);
    for (guint i = 0; i < mappings->len; i++) {
        Mapping *mapping = &g_array_index(mappings, Mapping, i);
        const CoreSegment *segment = segment_at(core, mapping->start);
        mapping->writable = segment && (segment->flags & PF_W);
        mapping->executable = !segment || (segment->flags & PF_X) || segment->end < mapping->end;
    }
    const guint64 vdso = core_auxv_value(core, AT_SYSINFO_EHDR);
    g_autoptr(GArray) anonymous = g_array_new(FALSE, FALSE, sizeof(Mapping));
    for (guint i = 0; i < core->segments->len; i++) {
        const CoreSegment *segment = &g_array_index(core->segments, CoreSegment, i);
        if (target_mapping_at(&core->target, segment->start))
            continue;
        const Mapping mapping = {.start = segment->start,
                                 .end = segment->end,
                                 .writable = (segment->flags & PF_W) != 0,
                                 .executable = (segment->flags & PF_X) != 0,
                                 .path = segment->start == vdso ? g_strdup("[vdso]") : NULL};
        g_array_append_val(anonymous, mapping);
    }
    g_array_append_vals(mappings, anonymous->data, anonymous->len);
    g_array_sort(mappings, compare_starts);
}

static const char *describe_foreign(const Core *core)
{
    static const struct {
        const char *magic;
        const char *description;
    } kinds[] = {
        {"\x28\xb5\x2f\xfd", "it is compressed; unpack it with unzstd, or with coredumpctl dump"},
        {"\x04\x22\x4d\x18", "it is compressed; unpack it with unlz4, or with coredumpctl dump"},
        {"\xfd\x37\x7a\x58", "it is compressed; unpack it with unxz"},
        {"\x1f\x8b", "it is compressed; unpack it with gunzip"},
    };
    char start[SELFMAG] = "";
    if (!read_exactly(core->fd, 0, start, sizeof start))
        return "it is empty; the limit `ulimit -c` or a full disk may have kept the core from being written";
    for (gsize i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (memcmp(start, kinds[i].magic, strlen(kinds[i].magic)) == 0)
            return kinds[i].description;
    if (memcmp(start, ELFMAG, SELFMAG) != 0)
        return "it is not a core file";
    return core->size < sizeof(Elf64_Ehdr) ? "it is cut inside its header"
                                           : "it is a program and not a core file; name a program with --exe";
}

static gboolean load(Core *core, GError **error)
{
    struct stat status;
    if (core->fd < 0 || fstat(core->fd, &status) != 0)
        return fail(error, RANKTOP_ERROR_FAILED, "%s", g_strerror(errno));
    if (!S_ISREG(status.st_mode))
        return fail(error, RANKTOP_ERROR_FAILED, "it is not a regular file; save the core to one");
    core->size = core->whole_size = (guint64)status.st_size;
    Elf64_Ehdr header;
    if (!read_core_header(core->fd, &header))
        return fail(error, RANKTOP_ERROR_FAILED, "%s", describe_foreign(core));
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != PROCESSOR_ELF_MACHINE)
        return fail(error, RANKTOP_ERROR_FAILED, "it comes from another kind of processor; read it there");
    read_headers(core, &header);
    complete_mappings(core);
    if (core->threads->len == 0)
        return fail(error, RANKTOP_ERROR_FAILED, "it is cut or damaged before its first thread's registers");
    return TRUE;
}

Core *core_open(const char *path, GError **error)
{
    g_autoptr(Core) core = g_new0(Core, 1);
    core->target = (Target){.mappings = mappings_new(), .read = read_memory, .open = open_mapped};
    core->segments = g_array_new(FALSE, FALSE, sizeof(CoreSegment));
    core->threads = g_array_new(FALSE, FALSE, sizeof(CoreThread));
    g_array_set_clear_func(core->threads, thread_clear);
    core->unusable = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    core->missed = g_hash_table_new(g_str_hash, g_str_equal);
    core->fd = open_plainly(path);
    return load(core, error) ? g_steal_pointer(&core) : NULL;
}

void core_free(Core *core)
{
    if (!core)
        return;
    if (core->fd >= 0)
        close(core->fd);
    g_array_unref(core->target.mappings);
    g_array_unref(core->segments);
    g_array_unref(core->threads);
    g_bytes_unref(core->auxv);
    g_hash_table_unref(core->missed);
    g_hash_table_unref(core->unusable);
    g_free(core);
}
