#include "backend/judge/transfers.h"

enum {
    WAKE_UP_BYTES = 8, /* libraries wake their own threads with writes this small */
    LINE_BYTES = 512,
    BLOCK_BYTES = 1024,
    HEARTBEAT_BYTES = 2048,
    POLLING_BYTES_A_SECOND = 64 * 1024,
    BULK_BYTES = 16 * 1024,
    BULK_DISK_BYTES = 1 << 20, /* the kernel counts whole pages, and large ones */
};

/* Returns the growth. */
static IoCounts update_counts(IoCounts *counts, Observation *seen)
{
    const IoCounts before = *counts;
    *counts = (IoCounts){observation_number(seen, FACT_BYTES_READ),
                         observation_number(seen, FACT_BYTES_WRITTEN), observation_number(seen, FACT_READS),
                         observation_number(seen, FACT_WRITES), observation_number(seen, FACT_DISK_BYTES)};
    return (IoCounts){counts->read - before.read, counts->written - before.written,
                      counts->reads - before.reads, counts->writes - before.writes,
                      counts->disk - before.disk};
}

static gboolean exceeds(gint64 bytes, gint64 calls, gint64 each)
{
    return (double)bytes > (double)calls * (double)each;
}

/* A loop that sleeps and reads a few bytes, with no change to show for it, is polling a file. */
static guint16 signs_of_lead(const ThreadHistory *lead, IoCounts grown)
{
    const gboolean in_call = position_is_in_call(&lead->position);
    const gint64 least_read = in_call ? WAKE_UP_BYTES : lead->wait.kind == WAIT_SLEEP ? BLOCK_BYTES : 0;
    const gboolean wrote = exceeds(grown.written, grown.writes, in_call ? WAKE_UP_BYTES : 0);
    const gboolean read = exceeds(grown.read, grown.reads, least_read);
    if (in_call && !grown.disk)
        return (wrote || read) << SIGN_TRAFFIC;
    if (wrote && !exceeds(grown.written, grown.writes, LINE_BYTES))
        return 1 << SIGN_OUTPUT;
    return (wrote || read || grown.disk > 0) << SIGN_IO;
}

guint16 transfers_compare(Transfers *transfers, const ThreadTable *table, gboolean others_ran)
{
    const IoCounts all = update_counts(&transfers->process, table->process);
    const IoCounts own = update_counts(&transfers->thread, table->lead->seen);
    const gint64 traffic = observation_number(table->process, FACT_TCP_BYTES) - transfers->tcp_bytes;
    const gboolean comparable = transfers->lead == table->lead->tid;
    const gint64 elapsed = MIN(observation_number(table->process, FACT_TIME) - transfers->time, G_MAXINT32);
    transfers->time = observation_number(table->process, FACT_TIME);
    transfers->tcp_bytes += traffic;
    transfers->lead = table->lead->tid;
    transfers->side_output = comparable && all.written > own.written;
    if (!comparable)
        return 0;
    const gboolean bulk = all.read + all.written - own.read - own.written >= BULK_BYTES ||
                          all.disk - own.disk >= BULK_DISK_BYTES;
    /* Ranks that wait for each other to start keep asking a store how many have. */
    const Stack *stack = table->lead->seen->stack;
    const gboolean starting = stack && stack->call && call_kind(stack->call) == CALL_INIT;
    const gint64 idle_traffic = starting     ? POLLING_BYTES_A_SECOND * MAX(elapsed, 0) / G_USEC_PER_SEC
                                : others_ran ? HEARTBEAT_BYTES
                                             : 0;
    return signs_of_lead(table->lead, own) | bulk << SIGN_IO | (traffic > idle_traffic) << SIGN_TRAFFIC;
}
