#include "backend/judge/traceback.h"

#include "backend/model/calls.h"
#include "backend/model/stack.h"

#define HEADING "Traceback (most recent call last):"

enum {
    EXCEPTION_LIMIT = 200, /* characters */
};

/* Replaces `place` with the frame on this line, unless that puts a library's line in place of the user's. */
static void take_frame(const GRegex *pattern, const char *line, char **place, gboolean *own)
{
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(pattern, line, 0, &match))
        return;
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    const Frame frame = {parts[3], parts[1], NULL, (guint)g_ascii_strtoull(parts[2], NULL, 10), FRAME_PYTHON};
    if (*own && !call_is_own_python(&frame))
        return;
    *own = call_is_own_python(&frame);
    g_autofree char *file = frame_place(&frame);
    g_free(*place);
    *place = g_strdup_printf("%s, %s", frame.function, file);
}

char *traceback_describe(const GString *output)
{
    g_autofree char *text = g_utf8_make_valid(output->str, (gssize)output->len);
    const char *heading = g_strrstr(text, HEADING);
    if (!heading)
        return NULL;
    const char *start = heading;
    while (start > text && start[-1] != '\n')
        start--;
    const gsize label = (gsize)(heading - start);
    g_auto(GStrv) lines = g_strsplit(start, "\n", -1);
    g_autoptr(GRegex) pattern = g_regex_new("^  File \"(.*)\", line ([0-9]+), in (\\S+)", 0, 0, NULL);
    g_autofree char *place = NULL;
    gboolean own = FALSE;
    for (char **line = lines + 1; *line; line++) {
        if (strncmp(g_strchomp(*line), start, label) != 0)
            continue;
        const char *rest = *line + label;
        take_frame(pattern, rest, &place, &own);
        if (place && g_regex_match_simple("^[A-Za-z_][\\w.]*(:|$)", rest, 0, 0)) {
            g_autofree char *exception =
                g_utf8_substring(rest, 0, MIN(g_utf8_strlen(rest, -1), EXCEPTION_LIMIT));
            return g_strdup_printf("%s, in %s", exception, place);
        }
    }
    return NULL;
}
