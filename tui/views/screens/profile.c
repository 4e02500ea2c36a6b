/* Where the job's time goes, since this screen was opened: a flame graph over a table. */
#include "backend/judge/profile/profile_words.h"
#include "tui/views/engine/names.h"
#include "tui/views/parts/banner.h"
#include "tui/views/parts/flame_pane.h"

#include <math.h>

enum {
    LONGEST_SECONDS = 600,
    FIGURE_WIDTH = 7,
    NODE_WIDTH = 10,
    PLACE_WIDTH = 20,
    NAME_WIDTH = 60,
    LEAST_TABLE_ROWS = 6,
    BARS_FROM = 100, /* columns */
};

typedef enum {
    FOCUS_FUNCTIONS,
    FOCUS_LINES,
    FOCUS_RANKS,
    FOCUS_FLAME,
    FOCUS_COUNT,
} Focus;

typedef struct {
    ProfileSummary *whole; /* NULL until there are samples */
    ProfileSummary *part;  /* of the chosen rank, or NULL */
    const Step *step;      /* that rank's */
    RankSet *rank;
    FlamePane flame;
    Focus focus;
    Pace pace;
    guint round;
} State;

static const char letters[TIME_KIND_COUNT] = {'#', '=', '+', '.'}; /* of the bars */

static const ProfileSummary *shown(const State *state)
{
    return state->part ? state->part : state->whole;
}

static void summarize(View *view)
{
    State *state = view->state;
    const Profile *profile = view->scope.job->profile;
    if (!profile || !pace_due(&state->pace, profile->revision))
        return;
    g_autoptr(ProfileSummary) old_whole = state->whole;
    g_autoptr(ProfileSummary) old_part = state->part;
    state->whole = profile_summarize(profile, (ProfileScope){0});
    state->part = state->rank ? profile_summarize(profile, (ProfileScope){state->step, state->rank}) : NULL;
    flame_pane_set(&state->flame, shown(state));
    pace_done(&state->pace);
}

static void paint_totals(const View *view, Area *area)
{
    const State *state = view->state;
    const ProfileSummary *summary = shown(state);
    Pen pen = pen_at(area_take(area, 1), 0);
    if (state->rank)
        pen_print(&pen, TONE_STRONG, " rank %u:", rankset_first(state->rank));
    for (TimeKind kind = 0; kind < TIME_KIND_COUNT; kind++) {
        pen.x++;
        if (area->width >= BARS_FROM)
            pen_print(&pen, time_kind_style(kind) | STYLE_REVERSE, " %c", letters[kind]);
        pen_print(&pen, time_kind_style(kind) | STYLE_REVERSE, " %s %.0f%% ", time_kind_label(kind),
                  100 * summary->shares[kind]);
    }
    const Profile *profile = view->scope.job->profile;
    pen_print(&pen, TONE_FAINT, "  %s%.0f s, %" G_GUINT64_FORMAT " samples",
              !view->model->saved_at && (!profile || profile->done) ? "ended: " : "", summary->seconds,
              summary->samples);
    g_autofree char *margin = g_strdup_printf("; a rank's shares +-%u points", profile_margin(summary));
    if (pen.x + (int)strlen(margin) <= pen.end)
        pen_put(&pen, TONE_FAINT, margin);
    g_autoptr(GPtrArray) caveats = profile_caveats(summary);
    g_autoptr(Page) page = page_new();
    for (guint i = 0; i < caveats->len; i++)
        page_line(page, TONE_FAINT, "%s", (const char *)caveats->pdata[i]);
    page_paint_top(page, area, area->height / LEAST_TABLE_ROWS);
}

static void put_share(Pen *pen, Style style, double share)
{
    pen_print(pen, style, "%*.1f%%", FIGURE_WIDTH - 1, 100 * share);
}

/* Each kind's part of the rest of the line, in its colour and by its letter, if there is room. */
static void put_bar(Pen *pen, const double *shares)
{
    const int width = pen->end - pen->x - 1;
    double sum = 0;
    for (TimeKind kind = 0; kind < TIME_KIND_COUNT && width >= NODE_WIDTH && pen->end >= BARS_FROM; kind++) {
        g_autofree char *bar =
            g_strnfill((gsize)(lround((sum + shares[kind]) * width) - lround(sum * width)), letters[kind]);
        pen_put(pen, time_kind_style(kind), bar);
        sum += shares[kind];
    }
}

static Pen header_pen(Area *area)
{
    Pen pen = pen_at(area_take(area, 1), 0);
    pen_bar(&pen, STYLE_HEADER);
    return pen;
}

static void paint_codes(View *view, const GArray *codes, const char *title, Area area)
{
    int longest = (int)strlen(title);
    int place_width = (int)strlen("WHERE");
    for (guint i = 0; i < MIN(codes->len, view->scroll.top + (guint)area.height); i++) {
        g_autofree char *place = frame_place(g_array_index(codes, CodeShare, i).place);
        longest = MAX(longest, text_cells(g_array_index(codes, CodeShare, i).frame->function));
        place_width = CLAMP(text_cells(place), place_width, PLACE_WIDTH);
    }
    const int name_width =
        CLAMP(area.width - 4 * FIGURE_WIDTH - place_width - 5, 1, MIN(longest, NAME_WIDTH));
    Pen pen = header_pen(&area);
    pen_print(&pen, TONE_PLAIN, "   SHARE  LEAST MEDIAN   MOST  %-*s  WHERE", name_width, title);
    const guint end = scroll_fit(&view->scroll, codes->len, area);
    for (guint i = view->scroll.top; i < end; i++) {
        const CodeShare *code = &g_array_index(codes, CodeShare, i);
        g_autofree char *place = frame_place(code->place);
        double shares[TIME_KIND_COUNT] = {0};
        shares[code->kind] = code->share;
        pen = scroll_pen(&view->scroll, i);
        put_share(&pen, TONE_STRONG, code->share);
        put_share(&pen, TONE_PLAIN, code->least);
        put_share(&pen, TONE_PLAIN, code->median);
        put_share(&pen, TONE_PLAIN, code->most);
        pen.x += 2;
        pen_name(&pen, code->kind == TIME_COMPUTE ? TONE_PLAIN : time_kind_style(code->kind),
                 code->frame->function, name_width);
        pen.x += 2;
        pen_field(&pen, TONE_PLAIN, place, MIN(pen.end - pen.x, PLACE_WIDTH + FIGURE_WIDTH), FALSE);
        put_bar(&pen, shares);
    }
}

static gboolean straggles(const Job *job, const RankShares *rank)
{
    for (guint i = 0; i < job->findings->len; i++) {
        const Finding *finding = job->findings->pdata[i];
        if (g_str_equal(finding->kind, "imbalance") && g_strcmp0(finding->step, rank->step->id) == 0)
            return rankset_contains(finding->ranks, rank->counts.number);
    }
    return FALSE;
}

static void paint_ranks(View *view, const GArray *ranks, Area area)
{
    const gboolean steps =
        g_array_index(ranks, RankShares, 0).step != g_array_index(ranks, RankShares, ranks->len - 1).step;
    const int name_width = MIN(area.width - 6 * FIGURE_WIDTH - NODE_WIDTH, NAME_WIDTH * 2 / 3);
    Pen pen = header_pen(&area);
    pen_print(&pen, TONE_PLAIN, "    RANK COMPUTE  COMM.    I/O   IDLE  %-*s MOSTLY IN", NODE_WIDTH, "NODE");
    const guint end = scroll_fit(&view->scroll, ranks->len, area);
    for (guint i = view->scroll.top; i < end; i++) {
        const RankShares *rank = &g_array_index(ranks, RankShares, i);
        const gboolean slow = straggles(view->scope.job, rank);
        g_autofree char *number =
            g_strdup_printf("%s%s%u", steps ? rank->step->id : "", steps ? "/" : "", rank->counts.number);
        pen = scroll_pen(&view->scroll, i);
        pen_field(&pen, slow ? TONE_WARNING : TONE_PLAIN, number, FIGURE_WIDTH, TRUE);
        pen_put(&pen, TONE_WARNING, slow ? "!" : " ");
        for (TimeKind kind = 0; kind < TIME_KIND_COUNT; kind++)
            put_share(&pen, TONE_PLAIN, rank->shares[kind]);
        pen.x += 2;
        pen_field(&pen, TONE_PLAIN, rank->host->name, NODE_WIDTH, FALSE);
        pen.x++;
        pen_name(&pen, TONE_PLAIN, rank->busiest ? rank->busiest->function : "", MAX(name_width, 1));
        pen.x++;
        put_bar(&pen, rank->shares);
    }
}

static void paint_flame(View *view, Area *area)
{
    State *state = view->state;
    const gboolean focused = state->focus == FOCUS_FLAME;
    const int rows = flame_pane_fit(&state->flame, area->width);
    const int most = focused ? area->height - LEAST_TABLE_ROWS : area->height / 2;
    flame_pane_paint(&state->flame, area_take(area, MIN(rows, MAX(most - 1, 1))), focused);
    Pen pen = pen_at(area_take(area, 1), 0);
    const FlameBox *box = flame_pane_current(&state->flame);
    g_autofree char *place =
        frame_place(&(Frame){box->frame->function, box->frame->file, box->frame->module});
    if (!focused)
        return;
    pen_print(&pen, TONE_STRONG, " %.1f%% ", 100 * box->share);
    pen_put_last(&pen, TONE_FAINT, place);
    pen_name(&pen, TONE_PLAIN, box->frame->function, MAX(pen.end - pen.x - 1, 1));
}

static void paint_waiting(const View *view, Area area)
{
    const State *state = view->state;
    const Profile *profile = view->scope.job->profile;
    const char *note = state->whole && state->whole->notes->len ? state->whole->notes->pdata[0] : NULL;
    if (view->model->saved_at)
        paint_message(area, TONE_STRONG, "This file holds no profile.",
                      "'ranktop save JOB --profile 10s -o FILE' keeps one.");
    else if (view->dashboard->paused)
        paint_message(area, TONE_STRONG, "Paused.", "p goes on.");
    else
        paint_message(area, TONE_STRONG, profile && profile->done ? "No sample came." : "Sampling...", note);
}

static void paint(View *view, Area area)
{
    State *state = view->state;
    const Step *step = scope_step(&view->scope);
    summarize(view);
    const gboolean sampled = state->whole && state->whole->ranks->len;
    if (step)
        banner_paint_verdict(view, step, &area);
    if (!sampled) {
        if (step)
            paint_waiting(view, area);
        else
            banner_paint_no_ranks(view, area);
        return;
    }
    paint_totals(view, &area);
    paint_flame(view, &area);
    view->scroll.has_cursor = state->focus != FOCUS_FLAME;
    if (state->focus == FOCUS_RANKS)
        paint_ranks(view, state->whole->ranks, area);
    else if (state->focus == FOCUS_LINES)
        paint_codes(view, shown(state)->lines, "LINE OF", area);
    else
        paint_codes(view, shown(state)->functions, "FUNCTION", area);
}

static const RankShares *current_rank(const View *view)
{
    const State *state = view->state;
    return state->focus == FOCUS_RANKS && state->whole && view->scroll.cursor < state->whole->ranks->len
               ? &g_array_index(state->whole->ranks, RankShares, view->scroll.cursor)
               : NULL;
}

/* NULL goes back to all ranks. */
static void choose_rank(State *state, const RankShares *rank)
{
    g_clear_pointer(&state->rank, rankset_free);
    if (rank) {
        state->step = rank->step;
        rankset_add(state->rank = rankset_new(), rank->counts.number);
    }
    pace_force(&state->pace);
}

static void set_focus(View *view, Focus focus)
{
    ((State *)view->state)->focus = focus;
    view->scroll.top = view->scroll.cursor = 0;
}

static gboolean act(View *view, Verb verb)
{
    State *state = view->state;
    if ((state->focus == FOCUS_FLAME || verb == VERB_BACK) && flame_pane_act(&state->flame, verb))
        return TRUE;
    if (verb == VERB_CYCLE || verb == VERB_CYCLE_BACK)
        set_focus(view, (state->focus + (verb == VERB_CYCLE ? 1 : FOCUS_COUNT - 1)) % FOCUS_COUNT);
    else if (verb == VERB_LEFT || verb == VERB_RIGHT)
        set_focus(view, FOCUS_FLAME);
    else if (verb == VERB_TOGGLE)
        state->round++;
    else if (verb == VERB_ENTER && current_rank(view))
        choose_rank(state, current_rank(view));
    else if (verb == VERB_BACK && state->rank)
        choose_rank(state, NULL);
    else
        return FALSE;
    return TRUE;
}

static void click(View *view, int x, int y)
{
    State *state = view->state;
    const guint before = state->flame.cursor;
    const int row = scroll_row_at(&view->scroll, x, y);
    if (flame_pane_click(&state->flame, x, y)) {
        if (state->focus == FOCUS_FLAME && before == state->flame.cursor)
            flame_pane_act(&state->flame, VERB_ENTER);
        set_focus(view, FOCUS_FLAME);
    } else if (row >= 0) {
        state->focus = state->focus == FOCUS_FLAME ? FOCUS_FUNCTIONS : state->focus;
        view->scroll.cursor = (guint)row;
    }
}

static void select_rank(View *view, Scope *scope)
{
    const RankShares *rank = current_rank(view);
    if (rank)
        scope_set_rank(scope, step_rank(rank->step, rank->counts.number));
}

static void want(View *view, Interest *interest)
{
    interest->profile = (ProfileInterest){
        .seconds = LONGEST_SECONDS, .round = ((const State *)view->state)->round, .live = TRUE};
}

static void close_view(View *view)
{
    State *state = view->state;
    flame_pane_clear(&state->flame);
    profile_summary_free(state->whole);
    profile_summary_free(state->part);
    rankset_free(state->rank);
}

const ViewType profile_view = {
    .name = "profile",
    .level = LEVEL_JOB,
    .state_size = sizeof(State),
    .close = close_view,
    .paint = paint,
    .act = act,
    .click = click,
    .select = select_rank,
    .want = want,
};
