#include "backend/judge/profile/flame.h"

#include <math.h>

static const double MOST = 0.85;

static const Frame all_frame = {.function = "all"};
static const Frame cut_frame = {.function = "(cut)"};

/* Of the path that leads to a stack's time, where a cut stack starts with a frame that says so. */
static const Frame *path_frame(const StackShare *path, guint level)
{
    const Stack *stack = path->stack;
    if (stack->cut && level-- == 0)
        return &cut_frame;
    return level < stack->depth ? &stack->frames[level] : NULL;
}

typedef struct {
    GArray *boxes;
    const StackShare *paths;
    double least;
} Growth;

/* `box` is for the paths from `first` to `end`; this gives it its share. Returns that. */
static double add_box(const Growth *growth, FlameBox box, guint first, guint end)
{
    double kinds[TIME_KIND_COUNT] = {0};
    for (guint i = first; i < end; i++)
        for (TimeKind kind = 0; kind < TIME_KIND_COUNT; kind++)
            kinds[kind] += growth->paths[i].shares[kind];
    for (TimeKind kind = 0; kind < TIME_KIND_COUNT; kind++) {
        box.share += kinds[kind];
        box.kind = kinds[kind] > kinds[box.kind] ? kind : box.kind;
    }
    if (box.depth && box.share < growth->least)
        return box.share;
    FlameBox child = {.depth = box.depth + 1, .parent = growth->boxes->len, .start = box.start};
    g_array_append_val(growth->boxes, box);
    for (guint next = first; first < end && (child.frame = path_frame(&growth->paths[first], box.depth));
         first = next) {
        const Frame *frame = NULL;
        while (next < end && (frame = path_frame(&growth->paths[next], box.depth)) &&
               frame_same_function(frame, child.frame))
            next++;
        child.path = box.path * 33 + g_str_hash(child.frame->function);
        child.start += add_box(growth, child, first, next);
    }
    return box.share;
}

GArray *flame_boxes(const ProfileSummary *summary, double least)
{
    const Growth growth = {g_array_new(FALSE, FALSE, sizeof(FlameBox)),
                           (const StackShare *)(gconstpointer)summary->stacks->data, least};
    add_box(&growth, (FlameBox){&all_frame}, 0, summary->stacks->len);
    return growth.boxes;
}

guint flame_trunk_end(const GArray *boxes)
{
    guint end = 0;
    for (guint i = 1; i < boxes->len; i++)
        end = g_array_index(boxes, FlameBox, i).share >= MOST ? i : end;
    return end;
}

int flame_rows(const GArray *cells)
{
    int rows = 0;
    for (guint i = 0; i < cells->len; i++)
        rows = MAX(rows, g_array_index(cells, FlameCell, i).row + 1);
    return rows;
}

GArray *flame_cells(const GArray *boxes, guint root, int width)
{
    GArray *cells = g_array_new(FALSE, FALSE, sizeof(FlameCell));
    const FlameBox *all = &g_array_index(boxes, FlameBox, 0);
    const double scale = all[root].share > 0 ? width / all[root].share : 0;
    for (guint i = root; i < boxes->len && (i == root || all[i].depth > all[root].depth); i++) {
        const double start = all[i].start - all[root].start;
        FlameCell cell = {i, (int)(all[i].depth - all[root].depth), (int)lround(start * scale)};
        cell.width = (int)lround((start + all[i].share) * scale) - cell.x;
        if (cell.width > 0)
            g_array_append_val(cells, cell);
    }
    return cells;
}
