#include "tui/views/parts/rank_parts.h"

#include "rmgr/base/text.h"
#include "tui/views/engine/names.h"
#include "tui/views/engine/scope.h"

enum {
    DETAIL_INTERVAL_US = 3 * G_USEC_PER_SEC,
};

void rank_keep_fresh(const View *view, gint64 *asked_at, gboolean reveal)
{
    Rank *rank = view->scope.rank;
    const gint64 now = g_get_monotonic_time();
    if (view->model->saved_at || view->dashboard->paused || rank->host->contact != CONTACT_LIVE ||
        rank_state_ended(rank_state(rank)) || (*asked_at && now - *asked_at < DETAIL_INTERVAL_US))
        return;
    *asked_at = now;
    monitor_fetch_detail(view->dashboard->monitor, rank, reveal);
}

gboolean rank_step_view(View *view, Verb verb)
{
    if (verb != VERB_NEXT && verb != VERB_PREVIOUS)
        return FALSE;
    view->scope.rank = rank_neighbour(view->scope.rank, verb == VERB_NEXT ? 1 : -1);
    return TRUE;
}

void rank_put_summary(Pen *pen, const View *view, const Rank *rank)
{
    static const struct {
        const char *column, *before, *after;
    } parts[] = {{"node", " on ", ""}, {"pid", " pid ", ""}, {"state", "  ", ""},    {"cpu", "  ", "%"},
                 {"rss", " ", ""},     {"where", "  ", ""},  {"function", "  ", ""}, {"line", " ", ""}};
    const ColumnContext context = view_column_context(view);
    g_autoptr(GString) text = g_string_new(NULL);
    pen_print(pen, rank_is_suspect(rank) ? TONE_BAD : TONE_STRONG, " rank %u", rank->number);
    for (gsize i = 0; i < G_N_ELEMENTS(parts); i++) {
        const Column *column = column_named(rank_columns, parts[i].column);
        column_text(column, rank, &context, text);
        if (text->len) {
            pen_put(pen, TONE_FAINT, parts[i].before);
            g_autofree char *name = column->function ? name_shorten(text->str, pen->end - pen->x) : NULL;
            pen_print(pen, column->tone ? column->tone(rank) : TONE_PLAIN, "%s%s", name ? name : text->str,
                      parts[i].after);
        }
    }
}

char *rank_staleness(const Model *model, const Rank *rank)
{
    if (rank_state_ended(rank_state(rank)))
        return g_strdup("It has ended; this is how it was last seen.");
    if (rank->host->contact != CONTACT_LOST)
        return NULL;
    g_autofree char *age = text_duration(model_now(model) - rank->host->heard_at);
    return g_strdup_printf("This is %s old, as %s is unreachable: %s", age, rank->host->name,
                           rank->host->reason);
}
