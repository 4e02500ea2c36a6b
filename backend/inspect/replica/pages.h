/* A replica's memory. Each page is fetched from the original when it is first needed, by the replica or by a
 * reader, and is private from then on. */
#pragma once

#include "backend/inspect/replica/moment.h"
#include "backend/inspect/replica/process.h"
#include "backend/inspect/unwind/trace.h"

enum {
    REPLICA_PAGE_LIMIT = 8192,
};

typedef struct Pages Pages;

/* Both must outlive it. */
Pages *pages_new(Target *original, ReplicaProcess *process);
void pages_free(Pages *pages); /* accepts NULL */

/* Takes each writable page anew: from `moment` and `trace` where they have it, and else as it is now. */
void pages_renew(Pages *pages, const Moment *moment, const Trace *trace);

/* Appends the addresses of the original's writable pages that were fetched, up to MOMENT_PAGE_LIMIT. */
void pages_list_writable(const Pages *pages, GArray *addresses);

/* Fills a page that the replica has just mapped. FALSE if the original has none there. */
gboolean pages_fill(Pages *pages, guint64 address);

/* Whether the replica has touched the page, or been written to in it. */
gboolean pages_is_mapped(const Pages *pages, guint64 address);

/* To be called whenever the replica has run. */
void pages_note_run(Pages *pages);

gboolean pages_read(Pages *pages, guint64 address, void *buffer, gsize size);
gboolean pages_write(Pages *pages, guint64 address, const void *bytes, gsize size, gint64 deadline);

/* Both leave out the pages that are read-only in the original. */
void pages_save(Pages *pages);
void pages_restore(Pages *pages);
