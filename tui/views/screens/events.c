/* What has gone wrong and is still so, then what has happened, the newest first. */
#include "tui/views/engine/view.h"

typedef struct {
    Page *page;
    Pace pace;
} State;

static Style style_of(const Event *event)
{
    static const char *const bad[] = {"hung", "aborted", "unreachable", "down", NULL};
    static const char *const doubtful[] = {"slow", "stopped", "unknown", "held", "suspended", NULL};
    if (event->to && g_strv_contains(bad, event->to))
        return TONE_BAD;
    if (event->to && g_strv_contains(doubtful, event->to))
        return TONE_WARNING;
    return event->kind == EVENT_ACTION ? TONE_STRONG : TONE_PLAIN;
}

static void add_event(Page *page, const Event *event)
{
    struct tm time = {0};
    localtime_r(&(time_t){event->time / G_USEC_PER_SEC}, &time);
    g_autofree char *text = event_describe(event);
    page_add(page, TONE_FAINT, "  %02d:%02d:%02d  %-7s  ", time.tm_hour, time.tm_min, time.tm_sec,
             event_kind_name(event->kind));
    page_hang(page);
    page_line(page, style_of(event), "%s", text);
}

static void build(const View *view, Page *page)
{
    const Model *model = view->model;
    page_clear(page);
    page_set_filter(page, view->filter->str);
    if (model->problems->len)
        page_heading(page, "Problems");
    for (guint i = 0; i < model->problems->len; i++) {
        const Problem *problem = model->problems->pdata[i];
        page_add(page, TONE_BAD, "  %s: ", problem->source);
        page_hang(page);
        page_line(page, TONE_PLAIN, "%s", problem->message);
    }
    page_heading(page, "Events, the newest first");
    for (const GList *link = model->events.tail; link; link = link->prev)
        add_event(page, link->data);
    if (model->events.length == 0)
        page_line(page, TONE_FAINT, "  None yet. Changes of jobs, ranks, nodes and verdicts appear here.");
}

static void paint(View *view, Area area)
{
    State *state = view->state;
    const GList *newest = view->model->events.tail;
    const guint64 stamp = newest ? (guint64)((const Event *)newest->data)->time : 0;
    if (pace_due(&state->pace, stamp + view->model->revision)) {
        /* New events push the rest down; someone who has scrolled keeps reading the same ones. */
        const int before = page_height(state->page, area.width);
        build(view, state->page);
        const int growth = page_height(state->page, area.width) - before;
        view->scroll.top += view->scroll.top && growth > 0 ? (guint)growth : 0;
        pace_done(&state->pace);
    }
    page_paint(state->page, &view->scroll, area);
}

static void rebuild(View *view)
{
    view->scroll.top = 0;
    pace_force(&((State *)view->state)->pace);
}

static void open_view(View *view)
{
    ((State *)view->state)->page = page_new();
}

static void close_view(View *view)
{
    page_free(((State *)view->state)->page);
}

const ViewType events_view = {
    .name = "events",
    .level = LEVEL_ASIDE,
    .state_size = sizeof(State),
    .open = open_view,
    .close = close_view,
    .paint = paint,
    .filtered = rebuild,
};
