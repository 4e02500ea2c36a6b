/* Each rank's communicators, with their pending and unexpected messages. */
#include "backend/judge/queue_list.h"
#include "tui/views/engine/scope.h"
#include "tui/views/parts/banner.h"

enum {
    ENTRIES_SHOWN = 2000,
};

typedef struct {
    Page *page;
    Pace pace;
    guint entries;
} State;

static void build(const View *view, const Step *step)
{
    State *state = view->state;
    g_autoptr(GPtrArray) entries = queue_list(step, view->scope.only);
    state->entries = entries->len;
    page_clear(state->page);
    page_set_filter(state->page, view->filter->str);
    for (guint i = 0; i < MIN(entries->len, ENTRIES_SHOWN); i++) {
        const QueueEntry *entry = entries->pdata[i];
        g_autofree char *ranks = ranks_phrase(entry->ranks);
        page_heading(state->page, "%s, %s", ranks, entry->heading);
        for (char **line = entry->lines; *line; line++) {
            const Style style = g_str_has_prefix(*line, "  unexpected")   ? TONE_WARNING
                                : g_str_has_suffix(*line, ": no message") ? TONE_FAINT
                                                                          : TONE_PLAIN;
            page_line(state->page, style, "  %s", *line);
        }
    }
    if (entries->len > ENTRIES_SHOWN)
        page_heading(state->page, "%u more are left out; 'ranktop queues' lists all",
                     entries->len - ENTRIES_SHOWN);
}

static void paint(View *view, Area area)
{
    State *state = view->state;
    const Step *step = scope_step(&view->scope);
    if (!step) {
        banner_paint_no_ranks(view, area);
        return;
    }
    if (pace_due(&state->pace, step->revision + (guintptr)step)) {
        build(view, step);
        pace_done(&state->pace);
    }
    banner_paint_verdict(view, step, &area);
    if (state->entries)
        page_paint(state->page, &view->scroll, area);
    else if (view->model->saved_at)
        paint_message(area, TONE_STRONG, "This file holds no queues.",
                      "They are kept for ranks that stood still in MPI.");
    else if (monitor_settings(view->dashboard->monitor)->no_replica)
        paint_message(area, TONE_STRONG, "Queues are not read, since no-replica is set.", NULL);
    else
        paint_message(area, TONE_STRONG,
                      step_live_ranks(step) ? "Asking MPI for its queues..." : "No rank is running.", NULL);
}

static void rebuild(View *view)
{
    view->scroll.top = 0;
    pace_force(&((State *)view->state)->pace);
}

static gboolean act(View *view, Verb verb)
{
    if (verb != VERB_CYCLE && verb != VERB_CYCLE_BACK)
        return FALSE;
    scope_cycle_step(&view->scope, verb == VERB_CYCLE ? 1 : -1);
    rebuild(view);
    return TRUE;
}

static void want(G_GNUC_UNUSED View *view, Interest *interest)
{
    interest->queues = QUEUES_OF_ALL;
}

static void open_view(View *view)
{
    ((State *)view->state)->page = page_new();
}

static void close_view(View *view)
{
    page_free(((State *)view->state)->page);
}

const ViewType queues_view = {
    .name = "queues",
    .level = LEVEL_JOB,
    .state_size = sizeof(State),
    .open = open_view,
    .close = close_view,
    .paint = paint,
    .act = act,
    .filtered = rebuild,
    .want = want,
};
