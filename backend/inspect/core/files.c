/* Matches the files that a core names with those on this machine. The kernel keeps the first page of each
 * program and library in the core, and the build id is in that page. */
#include "backend/inspect/core/core.h"

#include "backend/inspect/core/notes.h"
#include "rmgr/base/error.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    HEAD_SIZE = 4096,
};

typedef struct {
    char *path;
    guint64 device;
    guint64 inode;
} Found;

typedef struct {
    Core *core;
    const char *folder;
    const char *old_program; /* as the core names it, or NULL */
    const char *program;     /* as the user does, or NULL */
} Search;

static void found_free(gpointer found)
{
    g_free(((Found *)found)->path);
    g_free(found);
}

static char *build_id_in(const guint8 head[HEAD_SIZE])
{
    Elf64_Ehdr file;
    memcpy(&file, head, sizeof file);
    if (memcmp(file.e_ident, ELFMAG, SELFMAG) != 0 || file.e_phoff > HEAD_SIZE)
        return NULL;
    char *id = NULL;
    Elf64_Phdr part;
    for (gsize i = 0; !id && i < MIN(file.e_phnum, (HEAD_SIZE - file.e_phoff) / sizeof part); i++) {
        memcpy(&part, head + file.e_phoff + i * sizeof part, sizeof part);
        if (part.p_type == PT_NOTE && part.p_offset < HEAD_SIZE)
            id = notes_build_id(head + part.p_offset, MIN(part.p_filesz, HEAD_SIZE - part.p_offset));
    }
    return id;
}

/* Returns NULL and fills `found` if the file will do; else why not, which the caller frees. */
static char *examine(const char *path, const char *wanted_id, Found *found)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return g_strdup_printf("cannot be read (%s)", g_strerror(errno));
    const int fd = S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return g_strdup_printf("cannot be read (%s)",
                               S_ISREG(status.st_mode) ? g_strerror(errno) : "not a file");
    guint8 head[HEAD_SIZE] = {0};
    const gboolean is_elf = read(fd, head, sizeof head) > SELFMAG && memcmp(head, ELFMAG, SELFMAG) == 0;
    close(fd);
    if (!is_elf)
        return g_strdup("is no compiled program or library");
    g_autofree char *id = build_id_in(head);
    if (wanted_id && g_strcmp0(id, wanted_id) != 0)
        return g_strdup_printf("is not the one that ran: its build id is %s, and the core's is %s",
                               id ? id : "absent", wanted_id);
    *found = (Found){g_canonicalize_filename(path, NULL), status.st_dev, status.st_ino};
    return NULL;
}

static char *stored_build_id(const Core *core, const Mapping *first)
{
    guint8 head[HEAD_SIZE];
    return first->offset == 0 && core_read_stored(core, first->start, head, sizeof head) ? build_id_in(head)
                                                                                         : NULL;
}

/* A file of the same name is taken only on the word of its build id. */
static gboolean find_in_folder(const char *folder, const char *path, const char *id, Found *found)
{
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *moved = g_build_filename(folder, name, NULL);
    g_autofree char *fault = id ? examine(moved, id, found) : NULL;
    return id && !fault;
}

static gboolean find(const Search *search, const Mapping *first, Found *found, GError **error)
{
    g_autofree char *id = stored_build_id(search->core, first);
    const gboolean is_program = g_strcmp0(first->path, search->old_program) == 0;
    const char *path = is_program && search->program ? search->program : first->path;
    g_autofree char *fault = examine(path, id, found);
    if (fault && path == search->program)
        return fail(error, RANKTOP_ERROR_FAILED, "%s %s; the core comes from %s", path, fault, first->path);
    if (!fault || find_in_folder(search->folder, path, id, found))
        return TRUE;
    /* The unwinder falls back on the core's memory, and must not share that between different builds. */
    *found = (Found){g_strdup(path), G_MAXUINT64, g_str_hash(id ? id : path) + 1ULL};
    g_hash_table_insert(search->core->unusable, g_strdup(path),
                        g_strdup_printf("%s; its frames have no names, so %s", fault,
                                        is_program ? "give the right program with --exe"
                                                   : "put the right file beside the core"));
    return TRUE;
}

gboolean core_find_files(Core *core, const char *folder, const char *program, GError **error)
{
    const Mapping *entry = target_mapping_at(&core->target, core_auxv_value(core, AT_ENTRY));
    g_autofree char *old_program = g_strdup(entry ? entry->path : NULL);
    const Search search = {core, folder, old_program, program};
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, found_free);
    for (guint i = 0; i < core->target.mappings->len; i++) {
        Mapping *mapping = &g_array_index(core->target.mappings, Mapping, i);
        if (!mapping->path || mapping->path[0] != '/')
            continue;
        Found *found = g_hash_table_lookup(known, mapping->path);
        if (!found) {
            found = g_new0(Found, 1);
            g_hash_table_insert(known, g_strdup(mapping->path), found);
            if (!find(&search, mapping, found, error))
                return FALSE;
        }
        g_free(mapping->path);
        mapping->path = g_strdup(found->path);
        mapping->device = found->device;
        mapping->inode = found->inode;
    }
    return TRUE;
}
