/* One program or library, and all that has been learnt about it. Addresses are the file's own. */
#pragma once

#include "backend/inspect/unwind/symbols.h"
#include "backend/model/stack.h"

#include <elfutils/libdw.h>

typedef struct Module Module;

/* The module whose first mapping this is, or NULL. A file that differs from what is loaded is never used.
 * `stalled` tells that it may open later. */
Module *module_open(Target *target, const Mapping *first, gboolean *stalled);
void module_free(Module *module); /* accepts NULL */

const Image *module_image(const Module *module);
const char *module_name(const Module *module);
Symbols *module_symbols(const Module *module);

/* The rules for unwinding from `address`, from .eh_frame or .debug_frame; or NULL. Release with free(). */
Dwarf_Frame *module_frame_rules(Module *module, guint64 address);

/* An array of Frame, valid until the next call: the function at `address`, then those inlined there.
 * With `hurry`, large debug information that is still unread is left for module_load_lines. */
const GArray *module_frames_at(Module *module, guint64 address, gboolean hurry);

/* As lines_at; NULL without debug information. The caller frees. */
GArray *module_places_at(Module *module, guint64 address);

gboolean module_lines_pending(const Module *module);
void module_load_lines(Module *module);
