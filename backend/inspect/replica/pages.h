/* A replica's memory. Each page is fetched from the original when it is first needed, by the replica or by a
 * reader, and is private from then on. */
#pragma once

#include "backend/guest/replica/messages.h"
#include "backend/inspect/replica/moment.h"
#include "backend/inspect/unwind/trace.h"

typedef struct Pages Pages;

/* Both must outlive it. */
Pages *pages_new(Target *original, ReplicaWindow *window);
void pages_free(Pages *pages); /* accepts NULL */

/* Takes each writable page anew: from `moment` and `trace` where they have it, and else as it is now. */
void pages_renew(Pages *pages, const Moment *moment, const Trace *trace);

/* Appends the addresses of the original's writable pages that were fetched, up to MOMENT_PAGE_LIMIT. */
void pages_list_writable(const Pages *pages, GArray *addresses);

/* Appends those of the pages that the replica has used. */
void pages_list_used(const Pages *pages, GArray *addresses);

/* Puts the page of this address in the window. FALSE if the original has none there, or the window is full.
 */
gboolean pages_offer(Pages *pages, guint64 address);

gboolean pages_read(Pages *pages, guint64 address, void *buffer, gsize size);
gboolean pages_write(Pages *pages, guint64 address, const void *bytes, gsize size);

/* Both leave out the pages that are read-only in the original. */
void pages_save(Pages *pages);
void pages_restore(Pages *pages);
