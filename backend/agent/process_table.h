/* The node's processes, kept between scans so that each is read once for each program that it runs. */
#pragma once

#include "backend/agent/fetch.h"
#include "backend/agent/torch_spawn.h"
#include "backend/system/proc.h"
#include "rmgr/launchers/process.h"

typedef struct ProcessTable ProcessTable;

/* Every Process of a table is the first member of one of these. */
typedef struct {
    Process process;
    ProcStat stat; /* as last seen */

    /* The table's own. */
    Errand *arguments, *environment, *maps;
    GHashTable *files; /* path -> Errand; NULL until a launcher asks for one */
    gboolean communicates;
    double maps_due;  /* the age at which to look at its libraries again */
    double ran_at;    /* the age at which it was last seen to have run; 0 is never */
    gboolean spawned; /* and `spawn` says as what */
    TorchSpawn spawn;
    double spawned_due; /* the age at which to look for that again */
    guint64 seen_in, linked_in;
} Entry;

ProcessTable *process_table_new(Unwinder *unwinder);
void process_table_free(ProcessTable *table);

/* Looks at the processes of `uid` (-1 for all), at `also` (pid_t) whoever owns them, and at their ancestors.
 * Returns those without a parent (Process), valid until the next scan. */
const GPtrArray *process_table_scan(ProcessTable *table, gint64 uid, const GArray *also);

/* A launcher's child from the last scan whose rank could not be told, or NULL. */
const Process *process_table_unnumbered(const ProcessTable *table);

/* NULL unless the last scan saw it. */
Entry *process_table_find(const ProcessTable *table, pid_t pid);

Entry *entry_of(const Process *process);

/* A reference keeps an entry after its process has gone. Only `stat` and `process.gone` then mean much. */
Entry *entry_ref(Entry *entry);
void entry_unref(Entry *entry);

/* When it started, in seconds since the epoch. */
gint64 entry_started_at(const Entry *entry);

/* The thread through which its memory can be read: 0, unless the main one has exited before the others. */
pid_t entry_live_thread(const Entry *entry);
