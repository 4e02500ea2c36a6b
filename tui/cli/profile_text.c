#include "backend/judge/profile/flame.h"
#include "backend/judge/profile/profile_words.h"
#include "rmgr/base/text.h"
#include "tui/cli/findings_output.h"
#include "tui/cli/profile_formats.h"
#include "tui/views/engine/names.h"

#include <sys/ioctl.h>
#include <unistd.h>

enum {
    USUAL_WIDTH = 100,
    LEAST_WIDTH = 60,
    CODE_ROWS = 10,
    RANK_ROWS = 16,
    FLAME_ROWS = 8,
    FIGURES_WIDTH = 32,
    LEAST_BOX = 7,
};

static const double LEAST_SHARE = 0.005;

static int output_width(void)
{
    struct winsize size = {0};
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? MAX(size.ws_col, LEAST_WIDTH)
                                                                       : USUAL_WIDTH;
}

char *profile_title(const ProfileReport *report)
{
    const JobInfo *info = &report->session->job->info;
    g_autofree char *extent = profile_extent(report->summary);
    g_autofree char *raw =
        g_strdup_printf("job %s (%s): %s", info->id, info->name ? info->name : "?", extent);
    return text_printable(raw);
}

static void append_name(GString *out, const char *raw, int width, char filler)
{
    g_autofree char *printable = text_printable(raw);
    g_autofree char *name = name_shorten(printable, width);
    g_string_append(out, name);
    for (int cells = text_cells(name); cells < width; cells++)
        g_string_append_c(out, filler);
}

static void print_codes(const GArray *codes, const char *title, int width, GString *out)
{
    guint count = 0;
    int name_width = (int)strlen(title);
    for (; count < MIN(codes->len, CODE_ROWS) && g_array_index(codes, CodeShare, count).share >= LEAST_SHARE;
         count++)
        name_width = MAX(name_width, text_cells(g_array_index(codes, CodeShare, count).frame->function));
    name_width = MIN(name_width, (width - FIGURES_WIDTH) * 3 / 5);
    g_string_append_printf(out, "\n   SHARE   LEAST  MEDIAN    MOST  %-*s  WHERE\n", name_width, title);
    for (guint i = 0; i < count; i++) {
        const CodeShare *code = &g_array_index(codes, CodeShare, i);
        g_autofree char *raw = frame_place(code->place);
        g_autofree char *place = text_printable(raw);
        g_string_append_printf(out, "%7.1f%%%7.1f%%%7.1f%%%7.1f%%  ", 100 * code->share, 100 * code->least,
                               100 * code->median, 100 * code->most);
        append_name(out, code->frame->function, name_width, ' ');
        g_string_append_printf(out, "  %s\n", place);
    }
}

static gboolean has_lines(const GArray *codes)
{
    for (guint i = 0; i < MIN(codes->len, CODE_ROWS); i++)
        if (g_array_index(codes, CodeShare, i).place->line)
            return TRUE;
    return FALSE;
}

static void print_rank(const ProfileReport *report, const RankShares *rank, int width, GString *out)
{
    g_autofree char *number = report->steps->len > 1
                                  ? g_strdup_printf("%s/%u", rank->step->id, rank->counts.number)
                                  : g_strdup_printf("%u", rank->counts.number);
    g_autofree char *label = text_printable(number);
    g_autofree char *host = text_printable(rank->host->name);
    g_autofree char *raw = text_printable(rank->busiest ? rank->busiest->function : "");
    g_autofree char *name = name_shorten(raw, width - FIGURES_WIDTH - 24);
    g_string_append_printf(out, "%8s", label);
    for (TimeKind kind = 0; kind < TIME_KIND_COUNT; kind++)
        g_string_append_printf(out, "%7.0f%%", 100 * rank->shares[kind]);
    g_string_append_printf(out, "  %-10s  %s\n", host, name);
}

static int compare_waiting(gconstpointer first, gconstpointer second)
{
    const double a = ((const RankShares *)first)->shares[TIME_COMMUNICATION];
    const double b = ((const RankShares *)second)->shares[TIME_COMMUNICATION];
    return (a > b) - (a < b);
}

/* Of many ranks, those that wait least and those that wait most. */
static void print_ranks(const ProfileReport *report, int width, GString *out)
{
    g_autoptr(GArray) ranks = g_array_copy(report->summary->ranks);
    const guint skipped = ranks->len - MIN(ranks->len, RANK_ROWS);
    if (skipped)
        g_array_sort(ranks, compare_waiting);
    g_string_append(out, "\n    RANK COMPUTE   COMM.     I/O    IDLE  NODE        MOSTLY IN\n");
    for (guint i = 0; i < ranks->len; i++) {
        if (skipped && i == RANK_ROWS / 2) {
            g_string_append_printf(out, "     ...  %u more, between these in communication\n", skipped);
            i += skipped;
        }
        print_rank(report, &g_array_index(ranks, RankShares, i), width, out);
    }
}

static void print_flame(const ProfileSummary *summary, int width, GString *out)
{
    g_autoptr(GArray) boxes = flame_boxes(summary, 1.0 / width);
    g_autoptr(GArray) cells = flame_cells(boxes, 0, width);
    const int trunk = (int)g_array_index(boxes, FlameBox, flame_trunk_end(boxes)).depth;
    const int top = MAX(MIN(trunk, flame_rows(cells) - FLAME_ROWS), 1);
    for (int row = top; row < top + FLAME_ROWS; row++) {
        int x = 0;
        for (guint i = 0; i < cells->len; i++) {
            const FlameCell *cell = &g_array_index(cells, FlameCell, i);
            if (cell->row != row || cell->width < LEAST_BOX)
                continue;
            g_string_append_printf(out, "%s%*s[", x ? "" : "\n  ", cell->x - x, "");
            append_name(out, g_array_index(boxes, FlameBox, cell->box).frame->function, cell->width - 2, '.');
            g_string_append_c(out, ']');
            x = cell->x + cell->width;
        }
    }
    g_string_append_c(out, '\n');
}

void profile_print_text(const ProfileReport *report, GString *out)
{
    const ProfileSummary *summary = report->summary;
    const int width = output_width();
    g_autofree char *title = profile_title(report);
    g_string_append_printf(out, "%s\n ", title);
    for (TimeKind kind = 0; kind < TIME_KIND_COUNT; kind++)
        g_string_append_printf(out, "%s %s %.0f%%", kind ? "," : "", time_kind_label(kind),
                               100 * summary->shares[kind]);
    g_string_append_c(out, '\n');
    findings_format(report->session->job->findings, out);
    print_flame(summary, width - 3, out);
    print_codes(summary->functions, "FUNCTION", width, out);
    if (has_lines(summary->lines))
        print_codes(summary->lines, "LINE OF", width, out);
    print_ranks(report, width, out);
}
