/* A profile for other programs: folded stacks, and a flame graph for a browser. */
#include "backend/judge/profile/flame.h"
#include "backend/judge/profile/profile_words.h"
#include "rmgr/base/text.h"
#include "tui/cli/output.h"
#include "tui/cli/profile_formats.h"
#include "tui/cli/stack_formats.h"
#include "tui/views/engine/names.h"

#include <math.h>

/* Pixels. */
enum {
    WIDTH = 1200,
    MARGIN = 10,
    ROW = 18,
    TOP = 3 * ROW,
    LETTER = 7,
    LEGEND_STEP = 180,
};

static const char *const colours[TIME_KIND_COUNT] = {"#8fcf8f", "#8dbdf0", "#f2bd6b", "#cfcfcf"};

/* Python's names are short, so their files tell them apart. */
static char *name_of(const Frame *frame)
{
    g_autofree char *file =
        frame->flags & FRAME_PYTHON && frame->file ? g_path_get_basename(frame->file) : NULL;
    return file ? g_strdup_printf("%s (%s)", frame->function, file) : g_strdup(frame->function);
}

static GString *fold(const Stack *stack)
{
    GString *line = g_string_new(NULL);
    if (stack->cut)
        folded_append_name(line, "(cut)");
    for (guint i = 0; i < stack->depth; i++) {
        g_autofree char *name = name_of(&stack->frames[i]);
        folded_append_name(line, name);
    }
    return g_string_truncate(line, line->len - 1);
}

/* Stacks that differ only in a line are neighbours. */
void profile_print_folded(const ProfileReport *report, GString *out)
{
    const ProfileSummary *summary = report->summary;
    const StackShare *paths = (const StackShare *)(gconstpointer)summary->stacks->data;
    double share = 0;
    for (guint i = 0; i < summary->stacks->len; i++) {
        g_autoptr(GString) line = fold(paths[i].stack);
        g_autoptr(GString) next = i + 1 < summary->stacks->len ? fold(paths[i + 1].stack) : NULL;
        for (TimeKind kind = 0; kind < TIME_KIND_COUNT; kind++)
            share += paths[i].shares[kind];
        if (next && g_string_equal(line, next))
            continue;
        g_string_append_printf(out, "%s %.0f\n", line->str,
                               MAX(round(1000 * share * summary->seconds * summary->ranks->len), 1));
        output_flush_if_full(out);
        share = 0;
    }
}

static void append_markup(GString *out, const char *raw)
{
    g_autofree char *printable = text_printable(raw);
    g_autofree char *escaped = g_markup_escape_text(printable, -1);
    g_string_append(out, escaped);
}

static void draw_box(GString *out, const FlameBox *box, const FlameCell *cell)
{
    const int x = MARGIN + cell->x;
    const int y = TOP + ROW * cell->row;
    g_autofree char *name = name_of(box->frame);
    g_string_append(out, "<g><title>");
    append_markup(out, name);
    g_string_append_printf(
        out, ": %.0f%%, mostly %s</title><rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"%s\"/>",
        100 * box->share, time_kind_label(box->kind), x, y, cell->width, ROW, colours[box->kind]);
    if (cell->width >= 4 * LETTER) {
        g_autofree char *printable = text_printable(box->frame->function);
        g_autofree char *label = name_shorten(printable, cell->width / LETTER - 1);
        g_string_append_printf(out, "<text x=\"%d\" y=\"%d\">", x + 3, y + ROW - 5);
        append_markup(out, label);
        g_string_append(out, "</text>");
    }
    g_string_append(out, "</g>\n");
}

void profile_print_svg(const ProfileReport *report, GString *out)
{
    g_autoptr(GArray) boxes = flame_boxes(report->summary, 1.0 / WIDTH);
    g_autoptr(GArray) cells = flame_cells(boxes, 0, WIDTH);
    const int rows = flame_rows(cells);
    g_autofree char *title = profile_title(report);
    g_string_append_printf(
        out,
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 %d %d\" font-family=\"monospace\" "
        "font-size=\"11.5\">\n<style>rect{stroke:#fff} g:hover rect{stroke:#000}</style>\n"
        "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n<text x=\"%d\" y=\"%d\">",
        WIDTH + 2 * MARGIN, TOP + ROW * rows + MARGIN, MARGIN, ROW);
    append_markup(out, title);
    g_string_append(out, "</text>\n");
    for (TimeKind kind = 0; kind < TIME_KIND_COUNT; kind++) {
        const int x = MARGIN + LEGEND_STEP * (int)kind;
        g_string_append_printf(out,
                               "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"%s\"/><text "
                               "x=\"%d\" y=\"%d\">%s %.0f%%</text>\n",
                               x, ROW + MARGIN, ROW, ROW, colours[kind], x + ROW + 3, 2 * ROW + 5,
                               time_kind_label(kind), 100 * report->summary->shares[kind]);
    }
    for (guint i = 0; i < cells->len; i++) {
        const FlameCell *cell = &g_array_index(cells, FlameCell, i);
        draw_box(out, &g_array_index(boxes, FlameBox, cell->box), cell);
    }
    g_string_append(out, "</svg>\n");
}
