#include "tui/views/parts/open_files.h"

/* In the order in which they are shown. */
typedef enum {
    FILE_REAL,
    FILE_CONNECTION,
    FILE_OTHER,
} FileKind;

static FileKind kind_of(const char *path, const char *note)
{
    static const char *const plumbing[] = {"/dev/*",     "/proc/*",   "/sys/*",     "/memfd:*",
                                           "*/ompi.*/*", "*/pmix*/*", "*/spmix_*/*"};
    if (*path != '/')
        return note ? FILE_CONNECTION : FILE_OTHER;
    for (gsize i = 0; i < G_N_ELEMENTS(plumbing); i++)
        if (g_pattern_match_simple(plumbing[i], path))
            return FILE_OTHER;
    return FILE_REAL;
}

static void add_kind(Page *page, const RankDetail *detail, FileKind kind)
{
    static const Tone tones[] = {
        [FILE_REAL] = TONE_STRONG, [FILE_CONNECTION] = TONE_PLAIN, [FILE_OTHER] = TONE_FAINT};
    char *const *notes = detail->file_notes;
    for (char *const *file = detail->files; *file; file++) {
        const gsize digits = strcspn(*file, " ");
        const gsize skipped = digits + ((*file)[digits] == ' ');
        const char *note = *notes && strncmp(*notes, *file, skipped) == 0 ? *notes++ + skipped : NULL;
        const char *path = *file + skipped;
        if (kind_of(path, note) != kind)
            continue;
        page_add(page, TONE_FAINT, "  %7.*s ", (int)digits, *file);
        page_hang(page);
        page_add(page, tones[kind], "%s", kind == FILE_CONNECTION ? "socket" : path);
        page_line(page, kind == FILE_OTHER ? TONE_FAINT : TONE_PLAIN, "%s%s", note ? "  " : "",
                  note ? note : "");
    }
}

void open_files_add(Page *page, const RankDetail *detail)
{
    if (!detail->files[0])
        return;
    page_heading(page, "Open files (%u)", g_strv_length(detail->files));
    for (FileKind kind = FILE_REAL; kind <= FILE_OTHER; kind++)
        add_kind(page, detail, kind);
}
