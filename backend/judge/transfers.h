/* Bytes that go in and out of a process: its files, its output and its TCP connections. */
#pragma once

#include "backend/judge/thread_table.h"

typedef struct {
    gint64 read;
    gint64 written;
    gint64 reads;
    gint64 writes;
    gint64 disk;
} IoCounts;

/* Starts as zeros. */
typedef struct {
    gint32 lead;
    IoCounts process;
    IoCounts thread;
    gint64 tcp_bytes;
    gint64 time;
    gboolean side_output; /* at the latest look, another thread than the lead had written a little */
} Transfers;

/* The signs since the call before. `others_ran` tells that small traffic may be another thread's heartbeat.
 */
guint16 transfers_compare(Transfers *transfers, const ThreadTable *table, gboolean others_ran);
