/* Small questions about DWARF's entries. Attributes are also sought in what an entry is an instance of. */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <glib.h>

#define FOR_EACH_CHILD(child, parent)                                                                        \
    for (int more_ = dwarf_child(parent, &(child)); more_ == 0; more_ = dwarf_siblingof(&(child), &(child)))

gboolean die_flag(Dwarf_Die *die, guint name);
gboolean die_follow(Dwarf_Die *die, guint name, Dwarf_Die *target);

/* FALSE if it is absent or no constant. */
gboolean die_constant(Dwarf_Die *die, guint name, gint64 *value);

/* "" if it has none. */
const char *die_name(Dwarf_Die *die);

/* Its type, without typedefs and qualifiers. FALSE for void. */
gboolean die_plain_type(Dwarf_Die *die, Dwarf_Die *type);

gboolean die_is_fortran(Dwarf_Die *die);

/* Its type, much as the source has it. The caller frees. */
char *die_type_name(Dwarf_Die *die);
