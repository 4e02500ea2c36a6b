#include "backend/inspect/unwind/lines.h"

#include <dwarf.h>

enum {
    NESTING_LIMIT = 256,
};

typedef struct {
    Dwarf_Addr start;
    Dwarf_Addr end;
    Dwarf_Die die;
} Span;

/* What starts a unit's entries in .debug_aranges, each of which is a start and a length. */
typedef struct __attribute__((packed)) {
    guint32 length; /* of all that follows it */
    guint16 version;
    guint32 unit_offset;
    guint8 address_size;
    guint8 padding[5];
} ArangesHeader;

struct Lines {
    Dwarf *dwarf;
    const Elf_Data *aranges;
    GArray *units; /* Span: those met so far; all, once .debug_aranges has lacked an address */
    gboolean has_all_units;
    GHashTable *functions; /* a unit's Dwarf_CU -> GArray of Span */
};

Lines *lines_new(Dwarf *dwarf, const Elf_Data *aranges)
{
    Lines *lines = g_new0(Lines, 1);
    lines->dwarf = dwarf;
    lines->aranges = aranges;
    lines->units = g_array_new(FALSE, FALSE, sizeof(Span));
    lines->functions = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    return lines;
}

void lines_free(Lines *lines)
{
    g_array_unref(lines->units);
    g_hash_table_unref(lines->functions);
    g_free(lines);
}

static void add_spans(GArray *spans, Dwarf_Die *die)
{
    Span span = {.die = *die};
    Dwarf_Addr base = 0;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &span.start, &span.end)) > 0;)
        if (span.start > 1) /* the linker moves the code that it discards to 0 or 1 */
            g_array_append_val(spans, span);
}

static gboolean find_span(const GArray *spans, guint64 address, Dwarf_Die *die)
{
    for (guint i = 0; i < spans->len; i++) {
        const Span *span = &g_array_index(spans, Span, i);
        if (address >= span->start && address < span->end) {
            *die = span->die;
            return TRUE;
        }
    }
    return FALSE;
}

static gboolean find_entry(const char *entries, const char *end, guint64 address, Span *span)
{
    for (guint64 entry[2]; end - entries >= (gssize)sizeof entry; entries += sizeof entry) {
        memcpy(entry, entries, sizeof entry);
        *span = (Span){entry[0], entry[0] + entry[1]};
        if (span->start > 1 && address >= span->start && address < span->end)
            return TRUE;
    }
    return FALSE;
}

/* dwarf_addrdie would first copy and sort the whole section, which for C++ has millions of entries. */
static gboolean scan_aranges(const Lines *lines, guint64 address, Span *span)
{
    const char *bytes = lines->aranges ? lines->aranges->d_buf : NULL;
    const gsize size = bytes ? lines->aranges->d_size : 0;
    ArangesHeader header;
    for (gsize at = 0, end = 0; at + sizeof header <= size; at = end) {
        memcpy(&header, bytes + at, sizeof header);
        end = at + sizeof header.length + header.length;
        if (end > size || header.version != 2 || header.address_size != sizeof address)
            return FALSE;
        Dwarf_Off next = 0;
        size_t unit_header_size = 0;
        if (find_entry(bytes + at + sizeof header, bytes + end, address, span))
            return dwarf_nextcu(lines->dwarf, header.unit_offset, &next, &unit_header_size, NULL, NULL,
                                NULL) == 0 &&
                   dwarf_offdie(lines->dwarf, header.unit_offset + unit_header_size, &span->die);
    }
    return FALSE;
}

static gboolean find_unit(Lines *lines, guint64 address, Dwarf_Die *unit)
{
    const gboolean known = find_span(lines->units, address, unit);
    if (known || lines->has_all_units)
        return known;
    Span span;
    if (scan_aranges(lines, address, &span)) {
        g_array_append_val(lines->units, span);
    } else {
        lines->has_all_units = TRUE;
        for (Dwarf_CU *next = NULL; dwarf_get_units(lines->dwarf, next, &next, NULL, NULL, unit, NULL) == 0;)
            add_spans(lines->units, unit);
    }
    return find_span(lines->units, address, unit);
}

/* Contained procedures, parallel regions and lambdas are described inside a function but lie outside its
 * code. Other classes hold only declarations, and are most of a C++ unit. */
static void collect_functions(GArray *spans, Dwarf_Die *parent, gboolean in_function, guint depth)
{
    Dwarf_Die die;
    if (depth > NESTING_LIMIT || dwarf_child(parent, &die) != 0)
        return;
    do {
        const int tag = dwarf_tag(&die);
        const gboolean is_class = tag == DW_TAG_structure_type || tag == DW_TAG_class_type;
        if (tag == DW_TAG_subprogram && !dwarf_hasattr(&die, DW_AT_declaration))
            add_spans(spans, &die);
        if (tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module ||
            tag == DW_TAG_lexical_block || (is_class && in_function))
            collect_functions(spans, &die, in_function || tag == DW_TAG_subprogram, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static gboolean find_function(Lines *lines, Dwarf_Die *unit, guint64 address, Dwarf_Die *function)
{
    GArray *spans = g_hash_table_lookup(lines->functions, unit->cu);
    if (!spans) {
        spans = g_array_new(FALSE, FALSE, sizeof(Span));
        g_hash_table_insert(lines->functions, unit->cu, spans);
        guint8 type = 0;
        Dwarf_Die split = {0};
        dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
        collect_functions(spans, type == DW_UT_skeleton && split.addr ? &split : unit, FALSE, 0);
    }
    return find_span(spans, address, function);
}

/* Moves `scope` to the inlined call within it that covers `address`. */
static gboolean enter_inlined(Dwarf_Die *scope, guint64 address)
{
    Dwarf_Die die;
    int missing = dwarf_child(scope, &die);
    while (!missing) {
        const int tag = dwarf_tag(&die);
        if ((tag != DW_TAG_inlined_subroutine && tag != DW_TAG_lexical_block) ||
            dwarf_haspc(&die, address) != 1) {
            missing = dwarf_siblingof(&die, &die);
        } else if (tag == DW_TAG_lexical_block) {
            missing = dwarf_child(&die, &die);
        } else {
            *scope = die;
            return TRUE;
        }
    }
    return FALSE;
}

static const char *text_attribute(Dwarf_Die *die, guint name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static void set_names(SourcePlace *place, Dwarf_Die *function)
{
    place->scope = *function;
    place->name = text_attribute(function, DW_AT_name);
    place->symbol = text_attribute(function, DW_AT_linkage_name);
    if (!place->symbol)
        place->symbol = text_attribute(function, DW_AT_MIPS_linkage_name);
}

static void set_call_line(SourcePlace *place, Dwarf_Die *unit, Dwarf_Die *call)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    Dwarf_Files *files = NULL;
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &number) == 0 &&
        dwarf_getsrcfiles(unit, &files, NULL) == 0)
        place->file = dwarf_filesrc(files, number, NULL, NULL);
    place->line = dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &number) == 0 ? number : 0;
}

static void set_own_line(SourcePlace *place, Dwarf_Die *unit, guint64 address)
{
    Dwarf_Line *row = dwarf_getsrc_die(unit, address);
    int number = 0;
    place->file = row ? dwarf_linesrc(row, NULL, NULL) : NULL;
    place->line = row && dwarf_lineno(row, &number) == 0 ? (guint)number : 0;
}

GArray *lines_at(Lines *lines, guint64 address)
{
    GArray *places = g_array_new(FALSE, FALSE, sizeof(SourcePlace));
    Dwarf_Die unit;
    Dwarf_Die scope;
    if (!find_unit(lines, address, &unit))
        return places;
    SourcePlace place = {.folder = text_attribute(&unit, DW_AT_comp_dir), .unit = unit};
    if (find_function(lines, &unit, address, &scope)) {
        set_names(&place, &scope);
        while (places->len < NESTING_LIMIT && enter_inlined(&scope, address)) {
            set_call_line(&place, &unit, &scope);
            g_array_append_val(places, place);
            set_names(&place, &scope);
        }
    }
    set_own_line(&place, &unit, address);
    return g_array_append_val(places, place);
}
