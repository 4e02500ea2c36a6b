#include "backend/inspect/unwind/module.h"

#include "backend/inspect/unwind/frame_index.h"
#include "backend/inspect/unwind/lines.h"
#include "backend/inspect/unwind/names.h"
#include "backend/model/calls.h"

enum {
    LARGE_DEBUG_SIZE = 32 << 20,
    COMPRESSION_COST = 16, /* a compressed byte takes about as long as this many plain ones */
    PLACE_LIMIT = 16384,
};

struct Module {
    char *name;
    Image *image;
    Image *debug; /* the separate debug file, or NULL */
    Symbols *symbols;
    Dwarf_CFI *eh_frame;
    gboolean wants_lines;
    gboolean slow_lines; /* large, and not read yet */
    gboolean lines_pending;
    gboolean dwarf_tried;
    Dwarf *dwarf;
    Lines *lines;
    GHashTable *places; /* address -> GArray of Frame */
    GStringChunk *texts;
};

static Image *open_image(Target *target, const Mapping *first, gboolean *stalled)
{
    const int fd = first->path[0] == '[' ? -1 : target->open(target, first);
    /* Reading its pages from the process would wait for the same file system. */
    *stalled = fd == TARGET_STALLED;
    if (*stalled)
        return NULL;
    g_autoptr(Image) image = image_open(fd);
    if (image && (!first->head_hash || first->head_hash == file_head_hash(image->bytes, image->size)))
        return g_steal_pointer(&image);
    return image_from_memory(target, first);
}

static const Image *dwarf_image(const Module *module)
{
    return module->debug && !image_has_dwarf(module->image) ? module->debug : module->image;
}

static gboolean has_large_dwarf(const Image *image)
{
    const Elf64_Shdr *header = elf64_getshdr(image_section(image, ".debug_info"));
    return header &&
           header->sh_size * (header->sh_flags & SHF_COMPRESSED ? COMPRESSION_COST : 1) > LARGE_DEBUG_SIZE;
}

Module *module_open(Target *target, const Mapping *first, gboolean *stalled)
{
    Image *image = open_image(target, first, stalled);
    if (!image)
        return NULL;
    Module *module = g_new0(Module, 1);
    module->name = g_path_get_basename(first->path);
    module->image = image;
    if (!image_has_dwarf(image))
        module->debug = image_find_debug_file(image, target, first->path);
    module->symbols = symbols_new(image, module->debug);
    module->eh_frame = dwarf_getcfi_elf(image->elf);
    module->wants_lines = !call_is_system_module(module->name);
    module->slow_lines = module->wants_lines && has_large_dwarf(dwarf_image(module));
    module->places = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    module->texts = g_string_chunk_new(1024);
    return module;
}

void module_free(Module *module)
{
    if (!module)
        return;
    g_string_chunk_free(module->texts);
    g_hash_table_unref(module->places);
    g_clear_pointer(&module->lines, lines_free);
    dwarf_end(module->dwarf);
    dwarf_cfi_end(module->eh_frame);
    symbols_free(module->symbols);
    image_free(module->debug);
    image_free(module->image);
    g_free(module->name);
    g_free(module);
}

const Image *module_image(const Module *module)
{
    return module->image;
}

const char *module_name(const Module *module)
{
    return module->name;
}

Symbols *module_symbols(const Module *module)
{
    return module->symbols;
}

static Dwarf *open_dwarf(Module *module)
{
    if (!module->dwarf_tried) {
        module->dwarf_tried = TRUE;
        module->dwarf = dwarf_begin_elf(dwarf_image(module)->elf, DWARF_C_READ, NULL);
        Elf_Scn *aranges = image_section(dwarf_image(module), ".debug_aranges");
        module->lines = module->dwarf ? lines_new(module->dwarf, elf_getdata(aranges, NULL)) : NULL;
    }
    return module->dwarf;
}

Dwarf_Frame *module_frame_rules(Module *module, guint64 address)
{
    Dwarf_Frame *rules = NULL;
    if (dwarf_cfi_addrframe(module->eh_frame, address, &rules) == 0)
        return rules;
    if (image_section(dwarf_image(module), ".debug_frame") &&
        dwarf_cfi_addrframe(dwarf_getcfi(open_dwarf(module)), address, &rules) == 0)
        return rules;
    return NULL;
}

static char *source_path(const SourcePlace *place)
{
    if (!place->file)
        return NULL;
    if (g_path_is_absolute(place->file) || (place->folder && g_path_is_absolute(place->folder)))
        return g_canonicalize_filename(place->file, g_path_is_absolute(place->file) ? NULL : place->folder);
    return g_strdup(place->file);
}

static void add_frame(Module *module, GArray *frames, const SourcePlace *place)
{
    g_autofree char *function = readable_name(place->symbol, place->name);
    g_autofree char *file = source_path(place);
    const Frame frame = {
        .function = g_string_chunk_insert_const(module->texts, function),
        .file = file ? g_string_chunk_insert_const(module->texts, file) : NULL,
        .module = module->name,
        .line = place->line,
        .flags = frames->len > 0 ? FRAME_INLINED : 0,
    };
    g_array_append_val(frames, frame);
}

/* By the function's start and not by the address itself, so that all places in one function read alike. */
static void name_by_offset(Module *module, guint64 address, Frame *frame)
{
    Dwarf_Frame *rules = NULL;
    const guint64 start = frame_index_function_at(module->image, address);
    if (!start || dwarf_cfi_addrframe(module->eh_frame, address, &rules) != 0)
        return;
    free(rules);
    g_autofree char *name = g_strdup_printf("%s+0x%" G_GINT64_MODIFIER "x", module->name, start);
    frame->function = g_string_chunk_insert_const(module->texts, name);
}

static GArray *describe(Module *module, guint64 address, gboolean with_lines)
{
    const Symbol *symbol = symbols_function_at(module->symbols, address);
    /* The entry point is in no compilation unit, and to learn that would take reading them all. */
    const gboolean is_entry = symbol && symbol->start == elf64_getehdr(module->image->elf)->e_entry;
    g_autoptr(GArray) places = with_lines && !is_entry && open_dwarf(module)
                                   ? lines_at(module->lines, address)
                                   : g_array_new(FALSE, TRUE, sizeof(SourcePlace));
    SourcePlace outer = places->len > 0 ? g_array_index(places, SourcePlace, 0) : (SourcePlace){0};
    if (symbol && !outer.symbol)
        outer.symbol = symbol->name;
    GArray *frames = g_array_sized_new(FALSE, FALSE, sizeof(Frame), MAX(places->len, 1));
    add_frame(module, frames, &outer);
    if (!outer.symbol && !outer.name)
        name_by_offset(module, address, &g_array_index(frames, Frame, 0));
    for (guint i = 1; i < places->len; i++)
        add_frame(module, frames, &g_array_index(places, SourcePlace, i));
    return frames;
}

const GArray *module_frames_at(Module *module, guint64 address, gboolean hurry)
{
    GArray *frames = g_hash_table_lookup(module->places, GSIZE_TO_POINTER(address));
    if (frames)
        return frames;
    if (g_hash_table_size(module->places) >= PLACE_LIMIT)
        g_hash_table_remove_all(module->places);
    const gboolean later = hurry && module->slow_lines;
    module->lines_pending |= later;
    frames = describe(module, address, module->wants_lines && !later);
    g_hash_table_insert(module->places, GSIZE_TO_POINTER(address), frames);
    return frames;
}

GArray *module_places_at(Module *module, guint64 address)
{
    return module->wants_lines && open_dwarf(module) ? lines_at(module->lines, address) : NULL;
}

gboolean module_lines_pending(const Module *module)
{
    return module->lines_pending;
}

void module_load_lines(Module *module)
{
    if (!module->lines_pending)
        return;
    module->lines_pending = module->slow_lines = FALSE;
    GHashTableIter places;
    gpointer address = NULL;
    g_hash_table_iter_init(&places, module->places);
    while (g_hash_table_iter_next(&places, &address, NULL))
        g_hash_table_iter_replace(&places, describe(module, GPOINTER_TO_SIZE(address), TRUE));
}
