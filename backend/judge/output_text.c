#include "backend/judge/output_text.h"

#include <string.h>

enum {
    LINE_LIMIT = 240, /* bytes */
};

GRegex *output_pattern(const char *pattern)
{
    return g_regex_new(pattern, G_REGEX_RAW | G_REGEX_MULTILINE | G_REGEX_OPTIMIZE | G_REGEX_DUPNAMES, 0,
                       NULL);
}

const char *output_find(const char *text, const char *pattern)
{
    g_autoptr(GRegex) regex = output_pattern(pattern);
    g_autoptr(GMatchInfo) match = NULL;
    int start = 0;
    return g_regex_match(regex, text, 0, &match) && g_match_info_fetch_pos(match, 0, &start, NULL)
               ? text + start
               : NULL;
}

const char *output_line_start(const char *text, const char *at)
{
    while (at > text && at[-1] != '\n')
        at--;
    return at;
}

const char *output_next_line(const char *at)
{
    const char *end = strchrnul(at, '\n');
    return end + (*end != '\0');
}

char *output_copy_line(const char *start)
{
    const gsize length = (gsize)(strchrnul(start, '\n') - start);
    g_autofree char *line = g_strchomp(g_utf8_make_valid(start, (gssize)MIN(length, LINE_LIMIT)));
    return g_strconcat(g_strdelimit(line, "\t", ' '), length > LINE_LIMIT ? "..." : "", NULL);
}
