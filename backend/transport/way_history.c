#include "backend/transport/way_history.h"

enum {
    FAULTS_TO_DOUBT = 2, /* one may be a dead node */
    REFUSALS_TO_SHUN = 8,
    SHUN_SECONDS = 5,
};

void way_history_clear(WayHistory *history)
{
    for (WayId way = 0; way < WAY_COUNT; way++)
        g_free(history->ways[way].refusal);
}

static gboolean is_doubted(const Record *record)
{
    return !record->worked_at && (record->refusals > 0 || record->faults >= FAULTS_TO_DOUBT);
}

gboolean way_history_is_untested(const WayHistory *history, WayId way)
{
    return !history->ways[way].worked_at && !is_doubted(&history->ways[way]);
}

gboolean way_history_note_success(WayHistory *history, WayId way, gint64 now)
{
    Record *record = &history->ways[way];
    gboolean news = !record->worked_at;
    record->worked_at = now;
    record->shunned_until = 0;
    return news;
}

gboolean way_history_note_fault(WayHistory *history, WayId way, Fault fault, const char *reason, gint64 now)
{
    Record *record = &history->ways[way];
    /* A launcher's failure is one job's, and says nothing of the next. */
    if (record->worked_at || way == WAY_LAUNCHER || way == WAY_LOCAL || fault == FAULT_UNTRIED ||
        fault == FAULT_UNSUITED || fault == FAULT_HOST_KEY || fault == FAULT_HOPELESS)
        return FALSE;
    gboolean was_doubted = is_doubted(record);
    gboolean was_shunned = record->shunned_until > now;
    record->faults++;
    if (fault == FAULT_REFUSED) {
        g_free(record->refusal);
        record->refusal = g_strdup(reason);
        if (++record->refusals % REFUSALS_TO_SHUN == 0)
            record->shunned_until = now + (gint64)SHUN_SECONDS * G_USEC_PER_SEC;
    }
    return is_doubted(record) != was_doubted || (record->shunned_until > now) != was_shunned;
}

void way_history_narrow(const WayHistory *history, Prospects *prospects, WayId way, Fault fault)
{
    if (fault == FAULT_HOPELESS) {
        prospects->left = 0;
    } else if (fault == FAULT_HOST_KEY) {
        prospects->left &= ~(WAY_BIT(WAY_LIBSSH2) | WAY_BIT(WAY_SSH_CLIENT));
    } else if (fault == FAULT_UNTRIED) {
        prospects->left |= WAY_BIT(way);
        prospects->put_off |= WAY_BIT(way);
    } else if (fault == FAULT_UNREACHABLE && way == WAY_LIBSSH2) {
        /* The client knocks at the same door, unless it is a site's wrapper. */
        if (history->ways[way].worked_at)
            prospects->left &= ~WAY_BIT(WAY_SSH_CLIENT);
        prospects->put_off |= WAY_BIT(WAY_SSH_CLIENT);
    }
}

WayId way_history_choose(const WayHistory *history, const Prospects *prospects, gint64 now,
                         gboolean *last_resort)
{
    *last_resort = FALSE;
    for (WayId way = 0; way < WAY_COUNT; way++)
        if ((prospects->left & ~prospects->put_off & WAY_BIT(way)) && !is_doubted(&history->ways[way]))
            return way;
    *last_resort = TRUE;
    for (WayId way = 0; way < WAY_COUNT; way++)
        if ((prospects->left & WAY_BIT(way)) && history->ways[way].shunned_until <= now)
            return way;
    return WAY_NONE;
}
