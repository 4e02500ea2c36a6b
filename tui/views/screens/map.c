/* Every rank of a step at once. A cell that stands for several shows the oddest of them. */
#include "rmgr/base/text.h"
#include "tui/views/engine/navigation.h"
#include "tui/views/engine/scope.h"
#include "tui/views/parts/banner.h"
#include "tui/views/parts/legend.h"
#include "tui/views/parts/map_layout.h"
#include "tui/views/parts/rank_parts.h"

enum {
    LEVELS = 10,
    UNMEASURED = LEVELS,
    LABEL_WIDTH_MOST = 16,
    LEGEND_LINES_MOST = 12,
};

typedef enum {
    BY_CLASS,
    BY_CPU,
    BY_MEMORY,
    BY_COUNT,
} Colouring;

/* What a cell shows. */
typedef struct {
    guint number;
    char letter;
    Style style;
    gboolean odd;
} Face;

typedef struct {
    Step *step;
    Colouring by;
    MapOrder order;
    Pace order_pace;
    MapLayout layout;
    Area area;
    Face *faces;
    Pace face_pace;
    guint32 scale; /* the CPU or memory that the top level reaches */
    guint place;   /* of the cursor, in the order */
} State;

static const MapCell *cell_at(const State *state, guint index)
{
    return &g_array_index(state->layout.cells, MapCell, index);
}

static guint cursor_of(const State *state)
{
    guint index = 0;
    while (index + 1 < state->layout.cells->len && cell_at(state, index + 1)->first <= state->place)
        index++;
    return index;
}

static Style level_style(guint level)
{
    static const Style styles[] = {STYLE_SERIES, STYLE_SERIES + 5, STYLE_SERIES + 1, STYLE_SERIES + 2,
                                   STYLE_SERIES + 4};
    return level == UNMEASURED ? TONE_FAINT : styles[level / 2];
}

/* Each rank's level, and in `usual` the median one. The caller frees. */
static guint8 *measure_levels(State *state, guint *usual)
{
    const guint size = state->order.size;
    g_autofree guint32 *values = g_new(guint32, size);
    state->scale = state->by == BY_CPU ? 100 : 1;
    for (guint number = 0; number < size; number++) {
        const Rank *rank = step_rank(state->step, number);
        const RankState now = rank_state(rank);
        const gboolean known = now != RANK_UNKNOWN && !rank_state_ended(now);
        values[number] = !known ? G_MAXUINT32 : state->by == BY_CPU ? rank->cpu_percent : rank->rss_kb;
        state->scale = known ? MAX(state->scale, values[number]) : state->scale;
    }
    guint8 *levels = g_new(guint8, size);
    guint counts[LEVELS + 1] = {0};
    for (guint number = 0; number < size; number++) {
        const guint64 level = (guint64)values[number] * LEVELS / state->scale;
        levels[number] = values[number] == G_MAXUINT32 ? UNMEASURED : (guint8)MIN(level, LEVELS - 1);
        counts[levels[number]]++;
    }
    guint below = counts[0];
    for (*usual = 0; *usual < LEVELS - 1 && below * 2 < size - counts[UNMEASURED];)
        below += counts[++*usual];
    return levels;
}

static Face face_by_level(const guint32 *numbers, guint count, const guint8 *levels, guint usual)
{
    Face face = {0};
    int farthest = -1;
    for (guint i = 0; i < count; i++) {
        const guint level = levels[numbers[i]];
        const int distance = level == UNMEASURED ? 3 : 2 * ABS((int)level - (int)usual);
        if (distance > farthest)
            face = (Face){numbers[i], (char)(level == UNMEASURED ? '?' : '0' + level), level_style(level),
                          distance > 2};
        farthest = MAX(farthest, distance);
    }
    face.style |= face.odd ? STYLE_BOLD : 0;
    return face;
}

static Face face_by_class(const guint32 *numbers, guint count, const Grouping *grouping)
{
    Face face = {numbers[0]};
    Oddity oddest = 0;
    for (guint i = 0; i < count; i++) {
        if (numbers[i] < grouping->size && grouping->oddities[numbers[i]] > oddest) {
            oddest = grouping->oddities[numbers[i]];
            face.number = numbers[i];
        }
    }
    face.letter = grouping_letter(grouping, oddest, &face.style);
    face.odd = grouping_is_odd(grouping, face.number);
    return face;
}

static void make_faces(State *state, const Grouping *grouping)
{
    guint usual = 0;
    g_autofree guint8 *levels = state->by == BY_CLASS ? NULL : measure_levels(state, &usual);
    state->faces = g_renew(Face, state->faces, state->layout.cells->len);
    for (guint i = 0; i < state->layout.cells->len; i++) {
        const MapCell *cell = cell_at(state, i);
        const guint32 *numbers = state->order.numbers + cell->first;
        state->faces[i] = levels ? face_by_level(numbers, cell->count, levels, usual)
                                 : face_by_class(numbers, cell->count, grouping);
    }
}

static const char *node_at(const State *state, guint place)
{
    const Rank *rank = step_rank(state->step, state->order.numbers[place]);
    return rank ? rank->host->name : "unseen";
}

static int label_width_of(const State *state)
{
    int width = 0;
    for (guint i = 0; i + 1 < state->order.starts->len; i++) {
        const int cells = text_cells(node_at(state, g_array_index(state->order.starts, guint, i)));
        width = MAX(width, cells);
    }
    return MIN(width, LABEL_WIDTH_MOST) + 2;
}

static void update(State *state, const Grouping *grouping, Area area)
{
    const gboolean reordered =
        pace_due(&state->order_pace, ((guint64)state->step->size << 32) + step_seen(state->step));
    if (reordered) {
        map_order_make(&state->order, state->step);
        pace_done(&state->order_pace);
    }
    if (reordered || area.width != state->area.width || area.height != state->area.height) {
        map_layout_make(&state->layout, &state->order, label_width_of(state), area.width - 2, area.height);
        pace_force(&state->face_pace);
    }
    state->area = area;
    if (pace_due(&state->face_pace, grouping->generation)) {
        make_faces(state, grouping);
        pace_done(&state->face_pace);
    }
}

static void paint_cells(const State *state)
{
    const MapLayout *layout = &state->layout;
    const guint cursor = cursor_of(state);
    for (guint i = 0; i < layout->cells->len; i++) {
        const MapCell *cell = cell_at(state, i);
        const Face *face = &state->faces[i];
        Pen pen = pen_at(state->area, cell->y);
        pen.x += 1 + cell->x - (cell->labelled ? layout->label_width : 0);
        if (cell->labelled) {
            pen_field(&pen, TONE_FAINT, node_at(state, cell->first), layout->label_width - 2, FALSE);
            pen.x += 2;
        }
        const gboolean roomy = layout->cell_width == 3;
        const char framed[] = {i == cursor ? '[' : ' ', face->letter, i == cursor ? ']' : ' ', '\0'};
        const Style style = i != cursor                  ? face->style
                            : face->style == STYLE_ALARM ? STYLE_NOTICE
                                                         : STYLE_CURSOR;
        pen_put(&pen, style, roomy ? framed : (const char[]){face->letter, '\0'});
    }
}

static void add_scale(Page *page, const State *state)
{
    g_autofree char *top =
        state->by == BY_CPU ? g_strdup_printf("%u%%", state->scale) : text_kilobytes(state->scale);
    page_add(page, TONE_PLAIN, "  %s  ", state->by == BY_CPU ? "0%" : "0K");
    for (guint level = 0; level < LEVELS; level++)
        page_add(page, level_style(level), "%u ", level);
    page_add(page, TONE_PLAIN, " %s", top);
    page_line(page, TONE_FAINT, "    ? ended or not seen");
}

static void paint_legend(const View *view, const Grouping *grouping, Area area)
{
    static const char *const names[BY_COUNT] = {"class", "CPU", "memory"};
    const State *state = view->state;
    g_autoptr(GString) title = g_string_new(NULL);
    g_string_printf(title, "by %s", names[state->by]);
    if (state->layout.share > 1)
        g_string_append_printf(title, "; a cell shows the oddest of %u ranks", state->layout.share);
    Pen pen = pen_at(area_take(&area, 1), 0);
    const guint number = state->faces[cursor_of(state)].number;
    if (step_rank(state->step, number))
        rank_put_summary(&pen, view, step_rank(state->step, number));
    else
        pen_print(&pen, TONE_WARNING, " rank %u has not been seen", number);
    pen = pen_at(area_take(&area, 1), 0);
    pen_rule(&pen, TONE_STRONG, title->str);
    g_autoptr(Page) page = page_new();
    if (state->by == BY_CLASS)
        legend_add_groups(page, grouping, (guint)MAX(area.height, 1));
    else
        add_scale(page, state);
    page_paint(page, NULL, area);
}

static void paint(View *view, Area area)
{
    State *state = view->state;
    Step *step = scope_step(&view->scope);
    if (!step) {
        banner_paint_no_ranks(view, area);
        return;
    }
    if (step != state->step)
        pace_force(&state->order_pace);
    state->step = step;
    const Grouping *grouping = grouping_of(view->dashboard, step);
    const int legend_lines = MIN(area.height / 3, LEGEND_LINES_MOST);
    banner_paint_verdict(view, step, &area);
    area_take(&area, area.height > LEGEND_LINES_MOST);
    Area cells = area;
    area_take_bottom(&cells, legend_lines);
    update(state, grouping, cells);
    paint_cells(state);
    area_take(&area, MIN(state->layout.height + 1, cells.height));
    paint_legend(view, grouping, area);
}

/* Puts the cursor on the cell of line `y` that is nearest to `x`, if that line has one. */
static void point_at(State *state, int x, int y)
{
    int nearest = G_MAXINT;
    for (guint i = 0; i < state->layout.cells->len; i++) {
        const MapCell *cell = cell_at(state, i);
        if (cell->y == y && ABS(cell->x - x) < nearest) {
            nearest = ABS(cell->x - x);
            state->place = cell->first;
        }
    }
}

static void go_to_odd(View *view, int direction)
{
    State *state = view->state;
    const guint count = state->layout.cells->len;
    const guint cursor = cursor_of(state);
    for (guint distance = 1; distance <= count; distance++) {
        const guint index = (cursor + (direction > 0 ? distance : count - distance)) % count;
        if (state->faces[index].odd) {
            state->place = cell_at(state, index)->first;
            return;
        }
    }
    dashboard_notice(view->dashboard, "No rank stands out.");
}

static gboolean move(State *state, Verb verb)
{
    const guint cursor = cursor_of(state);
    const guint last = state->layout.cells->len - 1;
    const MapCell *cell = cell_at(state, cursor);
    if (verb == VERB_UP || verb == VERB_WHEEL_UP || verb == VERB_DOWN || verb == VERB_WHEEL_DOWN)
        point_at(state, cell->x, cell->y + (verb == VERB_UP || verb == VERB_WHEEL_UP ? -1 : 1));
    else if (verb == VERB_LEFT || verb == VERB_RIGHT)
        state->place = cell_at(state, verb == VERB_LEFT ? MAX(cursor, 1) - 1 : MIN(cursor + 1, last))->first;
    else if (verb == VERB_FIRST || verb == VERB_PAGE_UP || verb == VERB_LAST || verb == VERB_PAGE_DOWN)
        state->place = cell_at(state, verb == VERB_FIRST || verb == VERB_PAGE_UP ? 0 : last)->first;
    else
        return FALSE;
    return TRUE;
}

static gboolean act(View *view, Verb verb)
{
    State *state = view->state;
    if (!state->faces)
        return FALSE;
    if (verb == VERB_TOGGLE) {
        state->by = (state->by + 1) % BY_COUNT;
        pace_force(&state->face_pace);
    } else if (verb == VERB_CYCLE || verb == VERB_CYCLE_BACK) {
        scope_cycle_step(&view->scope, verb == VERB_CYCLE ? 1 : -1);
    } else if (verb == VERB_NEXT || verb == VERB_PREVIOUS) {
        go_to_odd(view, verb == VERB_NEXT ? 1 : -1);
    } else if (verb == VERB_ENTER && view_selection(view).rank) {
        view_show(view->dashboard, &rank_view);
    } else {
        return move(state, verb);
    }
    return TRUE;
}

static void click(View *view, int x, int y)
{
    State *state = view->state;
    if (state->faces)
        point_at(state, x - state->area.x - 1 - (state->layout.cell_width - 1) / 2, y - state->area.y);
}

static void select_rank(View *view, Scope *scope)
{
    const State *state = view->state;
    if (state->faces)
        scope_set_rank(scope, step_rank(state->step, state->faces[cursor_of(state)].number));
}

static void close_view(View *view)
{
    State *state = view->state;
    map_order_clear(&state->order);
    map_layout_clear(&state->layout);
    g_free(state->faces);
}

const ViewType map_view = {
    .name = "map",
    .level = LEVEL_JOB,
    .state_size = sizeof(State),
    .close = close_view,
    .paint = paint,
    .act = act,
    .click = click,
    .select = select_rank,
};
