#include "backend/inspect/unwind/frame_index.h"

#include <dwarf.h>

/* As every linker writes it. */
typedef struct {
    guint8 version;
    guint8 pointer_encoding;
    guint8 count_encoding;
    guint8 table_encoding;
    gint32 eh_frame;
    guint32 count;
} IndexHeader;

FrameIndex frame_index_of(const Image *image)
{
    const Elf64_Phdr *segment = image_segment(image, PT_GNU_EH_FRAME);
    const void *bytes = segment ? image_bytes(image, segment->p_vaddr, sizeof(IndexHeader)) : NULL;
    if (!bytes)
        return (FrameIndex){0};
    IndexHeader header;
    memcpy(&header, bytes, sizeof header);
    const gboolean usual = header.version == 1 && (header.pointer_encoding & 0xf) == DW_EH_PE_sdata4 &&
                           header.count_encoding == DW_EH_PE_udata4 &&
                           header.table_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4);
    return (FrameIndex){segment->p_vaddr, segment->p_vaddr + sizeof header, usual ? header.count : 0};
}

guint64 frame_index_function_at(const Image *image, guint64 address)
{
    const FrameIndex index = frame_index_of(image);
    gint32 row[2];
    const guint8 *rows = image_bytes(image, index.rows, index.count * sizeof row);
    guint64 found = 0;
    for (gsize low = 0, high = rows ? index.count : 0; low < high;) {
        const gsize middle = low + (high - low) / 2;
        memcpy(row, rows + middle * sizeof row, sizeof row);
        const guint64 start = index.base + (guint64)(gint64)row[0];
        if (start <= address) {
            found = start;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return found;
}
