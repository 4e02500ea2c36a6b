/* Which variables a function has at one of its instructions. */
#pragma once

#include "backend/inspect/unwind/lines.h"
#include "backend/inspect/variables/collector.h"
#include "backend/inspect/variables/location.h"

/* Whether the compiler described variables at all in the unit of this entry. */
gboolean scope_has_variables(Dwarf_Die *scope);

/* Collects those of `place`, the activation's function or one that is inlined there. `interrupted` tells that
 * it is not in a call, and so may be at any instruction. */
void scope_collect(Collector *collector, const Activation *activation, const SourcePlace *place,
                   gboolean interrupted);
