#include "tui/views/parts/text_file.h"

#include "backend/monitor/job_output.h"

enum {
    TAB_STOP = 8,
    FOLLOW_US = 700 * 1000,
    RETRY_US = 3 * G_USEC_PER_SEC,
    PATIENCE_SECONDS = 5,
};

TextFile *text_file_new(Dashboard *dashboard, const char *path, gboolean follow)
{
    TextFile *file = g_new0(TextFile, 1);
    *file = (TextFile){
        .dashboard = dashboard, .path = g_strdup(path), .follow = follow, .offset = follow ? -1 : 0};
    file->lines = g_ptr_array_new_with_free_func(g_free);
    file->unfinished = g_string_new(NULL);
    return file;
}

void text_file_free(TextFile *file)
{
    if (!file)
        return;
    g_cancellable_cancel(file->reading);
    g_clear_object(&file->reading);
    g_ptr_array_unref(file->lines);
    g_string_free(file->unfinished, TRUE);
    g_free(file->path);
    g_free(file->name);
    g_free(file->error);
    g_free(file);
}

/* The length of the colour code at `at`, or 0. */
static gsize colour_code_length(const char *at)
{
    const gsize length = at[0] == '\033' && at[1] == '[' ? 2 + strspn(at + 2, "0123456789;") : 0;
    return length && at[length] == 'm' ? length + 1 : 0;
}

static char *tidy_line(const GString *raw)
{
    GString *line = g_string_sized_new(raw->len);
    for (gsize i = 0; i < raw->len; i++) {
        const char byte = raw->str[i];
        const gsize code = colour_code_length(raw->str + i);
        if (code)
            i += code - 1;
        else if (byte == '\t')
            g_string_append_len(line, "        ", (gssize)(TAB_STOP - line->len % TAB_STOP));
        else if (byte != '\r')
            g_string_append_c(line, byte ? byte : '?');
    }
    return g_string_free(line, FALSE);
}

void text_file_append(TextFile *file, const char *bytes, gsize length)
{
    GString *line = file->unfinished;
    if (line->len)
        g_ptr_array_remove_index(file->lines, file->lines->len - 1);
    for (const char *at = bytes; at < bytes + length; at++) {
        const gboolean overwrites = line->len && line->str[line->len - 1] == '\r' && *at != '\r';
        if (*at == '\n')
            g_ptr_array_add(file->lines, tidy_line(line));
        if (*at == '\n' || overwrites)
            g_string_truncate(line, 0);
        if (*at != '\n' && line->len < TEXT_FILE_LINE_LIMIT)
            g_string_append_c(line, *at);
    }
    if (line->len)
        g_ptr_array_add(file->lines, tidy_line(line));
    if (file->follow && file->lines->len > TEXT_FILE_LINES_KEPT) {
        const guint excess = file->lines->len - TEXT_FILE_LINES_KEPT;
        g_ptr_array_remove_range(file->lines, 0, excess);
        file->dropped += excess;
    }
    file->loaded = TRUE;
}

static void take_part(TextFile *file, const FilePart *part)
{
    g_free(file->name);
    file->name = g_strdup(part->name);
    const gboolean fresh = file->offset < 0;
    const goffset end = part->offset + (goffset)part->bytes->len;
    /* A file that shrank was written anew, and one that outruns the reads is taken up at its end. */
    if (file->follow && !fresh && (part->size < file->offset || part->size > end + TEXT_FILE_TAIL_LIMIT)) {
        file->offset = -1;
        return;
    }
    if (fresh) {
        g_ptr_array_set_size(file->lines, 0);
        g_string_truncate(file->unfinished, 0);
    }
    const char *torn = fresh && part->offset > 0 ? memchr(part->bytes->str, '\n', part->bytes->len) : NULL;
    const gsize skipped = torn ? (gsize)(torn + 1 - part->bytes->str) : 0;
    text_file_append(file, part->bytes->str + skipped, part->bytes->len - skipped);
    file->offset = end;
}

static void on_read(const FilePart *part, const GError *error, gpointer data)
{
    TextFile *file = data;
    const gboolean news = error || file->error || !file->loaded || part->bytes->len;
    g_clear_object(&file->reading);
    g_free(file->error);
    file->error = error ? g_strdup(error->message) : NULL;
    if (part)
        take_part(file, part);
    if (news)
        file->dashboard->repaint(file->dashboard);
}

void text_file_poll(TextFile *file)
{
    const gint64 now = g_get_monotonic_time();
    const gboolean due = !file->read_at || now - file->read_at > (file->error ? RETRY_US : FOLLOW_US);
    if (file->reading || !due || (file->loaded && (!file->follow || file->dashboard->paused)))
        return;
    file->reading = g_cancellable_new();
    file->read_at = now;
    const double timeout = MIN(monitor_settings(file->dashboard->monitor)->timeout, PATIENCE_SECONDS);
    const gsize most = file->follow ? TEXT_FILE_TAIL_LIMIT : TEXT_FILE_SOURCE_LIMIT;
    if (file->job)
        job_output_read(file->dashboard->monitor, file->job, file->offset, most, timeout, file->reading,
                        on_read, file);
    else
        file_read(file->path, file->offset, most, timeout, file->reading, on_read, file);
}
