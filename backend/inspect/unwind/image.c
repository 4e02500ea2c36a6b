#include "backend/inspect/unwind/image.h"

#include "backend/inspect/unwind/processor.h"

#include <elfutils/libdwelf.h>
#include <unistd.h>
#include <zlib.h>

enum {
    SEGMENT_LIMIT = 64,
    MEMORY_SEGMENT_LIMIT = 64 << 20,
};

#define MEMORY_IMAGE_LIMIT (G_GUINT64_CONSTANT(4) << 30)
#define DEBUG_FOLDER "/usr/lib/debug"

static gboolean is_native(const Elf64_Ehdr *header)
{
    return header && memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
           header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_machine == PROCESSOR_ELF_MACHINE;
}

static Image *finish(Image *image)
{
    if (is_native(elf64_getehdr(image->elf)) && elf_getphdrnum(image->elf, &image->segment_count) == 0)
        image->segments = elf64_getphdr(image->elf);
    if (image->bytes && image->segments && image_segment(image, PT_LOAD))
        return image;
    image_free(image);
    return NULL;
}

Image *image_open(int fd)
{
    if (fd < 0)
        return NULL;
    elf_version(EV_CURRENT);
    Image *image = g_new0(Image, 1);
    image->from_file = TRUE;
    image->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    if (elf_kind(image->elf) == ELF_K_ELF)
        image->bytes = (const guint8 *)elf_rawfile(image->elf, &image->size);
    /* Closing a file waits for its file system, and an agent that cannot exit gets its node drained. */
    elf_cntl(image->elf, ELF_C_FDDONE);
    close(fd);
    return finish(image);
}

/* How much of the file the loaded segments span; 0 if that is beyond belief. */
static gsize loaded_size(const Image *layout)
{
    gsize size = 0;
    for (const Elf64_Phdr *part = layout->segments; part < layout->segments + layout->segment_count; part++) {
        if (part->p_offset > MEMORY_IMAGE_LIMIT || part->p_filesz > MEMORY_IMAGE_LIMIT)
            return 0;
        size = part->p_type == PT_LOAD ? MAX(size, part->p_offset + part->p_filesz) : size;
    }
    return size;
}

Image *image_from_memory(Target *target, const Mapping *first)
{
    Elf64_Ehdr header;
    Elf64_Phdr segments[SEGMENT_LIMIT];
    if (!target->read(target, first->start, &header, sizeof header) || !is_native(&header) ||
        header.e_phnum > SEGMENT_LIMIT ||
        !target->read(target, first->start + header.e_phoff, segments, header.e_phnum * sizeof *segments))
        return NULL;
    Image image = {.segments = segments, .segment_count = header.e_phnum};
    image.size = loaded_size(&image);
    guint8 *bytes = image.size >= sizeof header ? g_try_malloc0(image.size) : NULL;
    if (!bytes)
        return NULL;

    image.load_bias = image_bias(&image, first);
    for (const Elf64_Phdr *part = segments; part < segments + header.e_phnum; part++)
        if (part->p_type == PT_LOAD && part->p_filesz <= MEMORY_SEGMENT_LIMIT)
            target->read(target, part->p_vaddr + image.load_bias, bytes + part->p_offset, part->p_filesz);
    header.e_shoff = header.e_shnum = header.e_shstrndx = 0; /* sections are not loaded */
    memcpy(bytes, &header, sizeof header);
    elf_version(EV_CURRENT);
    image.bytes = bytes;
    image.elf = elf_memory((char *)bytes, image.size);
    image.segments = NULL;
    return finish(g_memdup2(&image, sizeof image));
}

void image_free(Image *image)
{
    if (!image)
        return;
    elf_end(image->elf);
    if (!image->from_file)
        g_free((gpointer)image->bytes);
    g_free(image);
}

guint64 image_bias(const Image *image, const Mapping *first)
{
    const Elf64_Phdr *lowest = image_segment(image, PT_LOAD);
    return first->start - (lowest->p_vaddr - lowest->p_offset);
}

const Elf64_Phdr *image_segment(const Image *image, guint type)
{
    for (gsize i = 0; i < image->segment_count; i++)
        if (image->segments[i].p_type == type)
            return &image->segments[i];
    return NULL;
}

Elf_Scn *image_section(const Image *image, const char *name)
{
    size_t names = 0;
    if (!image || elf_getshdrstrndx(image->elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
        const Elf64_Shdr *header = elf64_getshdr(section);
        if (header && header->sh_type != SHT_NOBITS &&
            g_strcmp0(elf_strptr(image->elf, names, header->sh_name), name) == 0)
            return section;
    }
    return NULL;
}

static const void *loaded_bytes(const Image *image, guint64 address, gsize length, guint unwanted_flags)
{
    for (const Elf64_Phdr *part = image->segments; part < image->segments + image->segment_count; part++) {
        const guint64 within = address - part->p_vaddr;
        if (part->p_type != PT_LOAD || within >= part->p_filesz || length > part->p_filesz - within)
            continue;
        const gboolean present =
            part->p_offset <= image->size && within + length <= image->size - part->p_offset;
        return present && !(part->p_flags & unwanted_flags) ? image->bytes + part->p_offset + within : NULL;
    }
    return NULL;
}

const void *image_bytes(const Image *image, guint64 address, gsize length)
{
    return loaded_bytes(image, address, length, 0);
}

const void *image_constant_bytes(const Image *image, guint64 address, gsize length)
{
    return loaded_bytes(image, address, length, PF_W);
}

GBytes *image_build_id(const Image *image)
{
    const void *bytes = NULL;
    const ssize_t size = dwelf_elf_gnu_build_id(image->elf, &bytes);
    return size > 0 ? g_bytes_new(bytes, (gsize)size) : NULL;
}

gboolean image_has_dwarf(const Image *image)
{
    return image_section(image, ".debug_info") || image_section(image, ".zdebug_info");
}

static char *build_id_path(GBytes *build_id)
{
    gsize size = 0;
    const guint8 *bytes = g_bytes_get_data(build_id, &size);
    GString *path = g_string_new(DEBUG_FOLDER "/.build-id/");
    for (gsize i = 0; i < size; i++)
        g_string_append_printf(path, i == 0 ? "%02x/" : "%02x", bytes[i]);
    return g_string_free(g_string_append(path, ".debug"), FALSE);
}

static Image *open_debug_file(int fd, GBytes *build_id, GElf_Word checksum)
{
    g_autoptr(Image) debug = image_open(fd);
    if (!debug)
        return NULL;
    g_autoptr(GBytes) found = image_build_id(debug);
    const gboolean belongs = build_id ? found && g_bytes_equal(found, build_id)
                                      : crc32_z(0, debug->bytes, debug->size) == checksum;
    return belongs ? g_steal_pointer(&debug) : NULL;
}

Image *image_find_debug_file(const Image *image, Target *target, const char *path)
{
    g_autoptr(GBytes) build_id = image_build_id(image);
    g_autoptr(GPtrArray) places = g_ptr_array_new_with_free_func(g_free);
    if (build_id)
        g_ptr_array_add(places, build_id_path(build_id));
    GElf_Word checksum = 0;
    const char *link = dwelf_elf_gnu_debuglink(image->elf, &checksum);
    if (link) {
        g_autofree char *folder = g_path_get_dirname(path);
        g_ptr_array_add(places, g_build_filename(folder, link, NULL));
        g_ptr_array_add(places, g_build_filename(folder, ".debug", link, NULL));
        g_ptr_array_add(places, g_build_filename(DEBUG_FOLDER, folder, link, NULL));
    }
    Image *debug = NULL;
    for (guint i = 0; !debug && i < places->len; i++)
        debug =
            open_debug_file(target->open(target, &(Mapping){.path = places->pdata[i]}), build_id, checksum);
    return debug;
}
