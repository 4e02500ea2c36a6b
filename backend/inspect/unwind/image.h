/* The bytes of an ELF file: from the file itself or, where that is gone, from a process that has it loaded.
 */
#pragma once

#include "backend/inspect/unwind/target.h"

#include <libelf.h>

typedef struct {
    Elf *elf;
    const guint8 *bytes;
    gsize size;
    const Elf64_Phdr *segments;
    gsize segment_count;
    gboolean from_file; /* else from memory */
    guint64 load_bias;  /* of the process that it was read from */
} Image;

/* Both give NULL for anything but this processor's ELF. The first takes `fd` over, and accepts one below 0.
 */
Image *image_open(int fd);
Image *image_from_memory(Target *target, const Mapping *first);

void image_free(Image *image);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Image, image_free)

/* What to add to an address in the file for the address in a process, given the file's first mapping. */
guint64 image_bias(const Image *image, const Mapping *first);

/* The first of that type or name, or NULL. A section without contents does not count. */
const Elf64_Phdr *image_segment(const Image *image, guint type);
Elf_Scn *image_section(const Image *image, const char *name);

/* What is loaded at an address of the file, or NULL. The second leaves out what a process may have changed.
 */
const void *image_bytes(const Image *image, guint64 address, gsize length);
const void *image_constant_bytes(const Image *image, guint64 address, gsize length);

/* NULL without one. The caller frees. */
GBytes *image_build_id(const Image *image);

gboolean image_has_dwarf(const Image *image);

/* The separate debug file that belongs to `image`, which the target maps from `path`; or NULL. */
Image *image_find_debug_file(const Image *image, Target *target, const char *path);
