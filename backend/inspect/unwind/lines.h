/* Source lines and inlined functions, from DWARF. Only the compilation units that are asked about are read.
 */
#pragma once

#include <elfutils/libdw.h>
#include <glib.h>

typedef struct Lines Lines;

/* One function's part in an address. Any of the strings may be NULL; they belong to the Dwarf. */
typedef struct {
    const char *name;
    const char *symbol;
    const char *file;
    const char *folder; /* that `file` is relative to, unless it is absolute */
    guint line;
    Dwarf_Die unit;
    Dwarf_Die scope; /* the function or the inlined call; its `addr` is NULL if there is none */
} SourcePlace;

/* `aranges` is the section .debug_aranges, or NULL. Both must outlive it. */
Lines *lines_new(Dwarf *dwarf, const Elf_Data *aranges);
void lines_free(Lines *lines);

/* An array of SourcePlace: the function at `address`, then each that is inlined into the one before.
 * Empty if nothing is known. */
GArray *lines_at(Lines *lines, guint64 address);
