#include "tui/views/parts/source.h"

static gboolean has_line(const Frame *frame)
{
    return frame && frame->file && frame->line;
}

static char *path_of(const Rank *rank, const Frame *frame)
{
    const char *directory = rank->detail ? rank->detail->directory : "";
    return g_path_is_absolute(frame->file) ? g_strdup(frame->file)
                                           : g_build_filename(directory, frame->file, NULL);
}

static void paint_lines(const GPtrArray *lines, guint current, Area area)
{
    const guint height = (guint)area.height;
    const guint last_top = lines->len - MIN(lines->len, height);
    const guint top = MIN(current - MIN(current, height / 2 + 1), last_top);
    for (guint i = top; i < MIN(lines->len, top + height); i++) {
        Pen pen = pen_at(area, (int)(i - top));
        if (i + 1 == current)
            pen_bar(&pen, STYLE_NOTICE);
        pen_print(&pen, TONE_FAINT, "%s%5u  ", i + 1 == current ? "=>" : "  ", i + 1);
        pen_put(&pen, TONE_PLAIN, lines->pdata[i]);
    }
}

static void paint_file(const TextFile *file, guint line, Area area)
{
    if (file->loaded && line <= file->lines->len)
        paint_lines(file->lines, line, area);
    else if (file->loaded)
        paint_message(area, TONE_WARNING, "The file has no such line.",
                      "It may have changed since the build.");
    else
        paint_message(area, TONE_FAINT, "Reading the source...", NULL);
}

/* The end of a path says more than its start. */
static const char *path_tail(const char *path, int cells)
{
    for (const char *slash = path; text_cells(path) > cells && slash; path = slash ? slash + 1 : path)
        slash = strchr(path, '/');
    return path;
}

static void load(const View *view, TextFile **file, const Frame *frame)
{
    g_autofree char *path = path_of(view->scope.rank, frame);
    if (!*file || strcmp((*file)->path, path) != 0) {
        text_file_free(*file);
        *file = text_file_new(view->dashboard, path, FALSE);
    }
    text_file_poll(*file);
}

char *source_lack(const View *view, TextFile **file, const Stack *stack, const Frame *frame)
{
    const Frame *shown = has_line(frame) ? frame : stack->user;
    if (!has_line(shown))
        return g_strdup(shown ? "no source lines: build the program with -g to see them" : "no source lines");
    load(view, file, shown);
    return !(*file)->loaded && (*file)->error
               ? g_strconcat("the source cannot be read from here: ", (*file)->error, NULL)
               : NULL;
}

void source_paint(const View *view, TextFile **file, const Frame *frame, Area area)
{
    Pen pen = pen_at(area_take(&area, 1), 0);
    if (!has_line(frame)) {
        pen_rule(&pen, TONE_FAINT, "source");
        paint_message(area, TONE_FAINT,
                      frame ? "No source line is known for this frame." : "Enter opens these frames.",
                      frame && frame->role == ROLE_USER ? "Build the program with -g to see one." : NULL);
        return;
    }
    load(view, file, frame);
    g_autofree char *place = g_strdup_printf("%s:%u", (*file)->path, frame->line);
    pen_rule(&pen, TONE_STRONG, path_tail(place, area.width - 4));
    paint_file(*file, frame->line, area);
}
