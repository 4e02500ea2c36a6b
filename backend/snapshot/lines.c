#include "backend/snapshot/lines.h"

enum {
    LINE_LIMIT = 256 << 20,
};

Lines lines_of(const char *bytes, gsize length)
{
    const char *start = length ? bytes : "";
    return (Lines){start, start + length, 1};
}

cJSON *lines_next(Lines *lines)
{
    for (; lines->at < lines->end && g_ascii_isspace(*lines->at); lines->at++)
        lines->number += *lines->at == '\n';
    const gsize room = MIN((gsize)(lines->end - lines->at), LINE_LIMIT);
    const char *newline = room && *lines->at == '{' ? memchr(lines->at, '\n', room) : lines->at;
    const gsize length = newline ? (gsize)(newline - lines->at) : room;
    g_autofree char *text = g_strndup(lines->at, length);
    lines->at += length;
    return decode_document(text, length);
}
