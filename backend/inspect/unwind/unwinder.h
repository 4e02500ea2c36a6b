/* Turns registers and memory into named frames, for live processes and core files alike.
 *
 * What it learns about a program or library is kept under the file's device and inode (or its path, where
 * those are 0) and serves every target that maps the file. Use it from one thread at a time. */
#pragma once

#include "backend/inspect/unwind/trace.h"

typedef struct Unwinder Unwinder;

Unwinder *unwinder_new(void);
void unwinder_free(Unwinder *unwinder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Unwinder, unwinder_free)

/* Unwinds one thread; the stack pointer and the program counter must be known. `copy` holds the stack from
 * `copy_address` up, and may be short or NULL: the rest is read from the target. Never NULL, but the stack
 * may be cut. A module that the target cannot open is read from the target's memory, as far as that goes. */
Trace *unwinder_trace(Unwinder *unwinder, Target *target, const Registers *registers, guint64 copy_address,
                      GBytes *copy);

/* Where `name`, a function or variable of the module that `mapping` is any part of, is in the target; or 0.
 */
guint64 unwinder_symbol_address(Unwinder *unwinder, Target *target, const Mapping *mapping, const char *name);

/* The function whose code is at `address`, or NULL outside every module. Valid until the next call. */
const Frame *unwinder_function_at(Unwinder *unwinder, Target *target, guint64 address);

/* The module that holds `address`, or NULL, and what to take off for an address in its file. */
struct Module *unwinder_module_at(Unwinder *unwinder, Target *target, guint64 address, guint64 *bias);

/* The path of the file that it is reading, or read last; or NULL. Any thread may ask, and it lasts for ever.
 */
const char *unwinder_last_file(Unwinder *unwinder);

/* From now on, frames in modules with large debug information come without lines until unwinder_load_lines.
 */
void unwinder_defer_lines(Unwinder *unwinder);
gboolean unwinder_lines_pending(const Unwinder *unwinder);
void unwinder_load_lines(Unwinder *unwinder);
