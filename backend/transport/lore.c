#include "backend/transport/lore.h"

enum {
    FAULTS_TO_DOUBT = 2, /* one may be a dead node */
    REFUSALS_TO_SHUN = 8,
    SHUN_SECONDS = 5,
};

void lore_clear(Lore *lore)
{
    for (WayId way = 0; way < WAY_COUNT; way++)
        g_free(lore->ways[way].refusal);
}

static gboolean is_doubted(const Record *record)
{
    return !record->worked_at && (record->refusals > 0 || record->faults >= FAULTS_TO_DOUBT);
}

gboolean lore_is_untested(const Lore *lore, WayId way)
{
    return !lore->ways[way].worked_at && !is_doubted(&lore->ways[way]);
}

gboolean lore_note_success(Lore *lore, WayId way, gint64 now)
{
    Record *record = &lore->ways[way];
    gboolean news = !record->worked_at;
    record->worked_at = now;
    record->shunned_until = 0;
    return news;
}

gboolean lore_note_fault(Lore *lore, WayId way, Fault fault, const char *reason, gint64 now)
{
    Record *record = &lore->ways[way];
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

void lore_narrow(const Lore *lore, Prospects *prospects, WayId way, Fault fault)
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
        if (lore->ways[way].worked_at)
            prospects->left &= ~WAY_BIT(WAY_SSH_CLIENT);
        prospects->put_off |= WAY_BIT(WAY_SSH_CLIENT);
    }
}

WayId lore_choose(const Lore *lore, const Prospects *prospects, gint64 now, gboolean *last_resort)
{
    *last_resort = FALSE;
    for (WayId way = 0; way < WAY_COUNT; way++)
        if ((prospects->left & ~prospects->put_off & WAY_BIT(way)) && !is_doubted(&lore->ways[way]))
            return way;
    *last_resort = TRUE;
    for (WayId way = 0; way < WAY_COUNT; way++)
        if ((prospects->left & WAY_BIT(way)) && lore->ways[way].shunned_until <= now)
            return way;
    return WAY_NONE;
}
