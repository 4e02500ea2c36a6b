#include "backend/transport/ways/launcher/labels.h"

#include <string.h>

enum {
    INDEX_LIMIT = 100000000,
};

static LabelState after_label_byte(Labels *labels, char byte)
{
    if (labels->state == LABEL_SPACE)
        return byte == ' ' ? LABEL_READ : LABEL_ABSENT;
    if (g_ascii_isdigit(byte) && labels->index < INDEX_LIMIT) {
        labels->index = labels->index * 10 + (guint)(byte - '0');
        return LABEL_DIGITS;
    }
    if (labels->state == LABEL_PADDING)
        return byte == ' ' ? LABEL_PADDING : LABEL_ABSENT;
    return byte == ':' ? LABEL_SPACE : LABEL_ABSENT;
}

/* Takes the rest of the line, or all up to `end`, and returns what follows. */
static const char *take_text(Labels *labels, const char *bytes, const char *end)
{
    const char *newline = memchr(bytes, '\n', (gsize)(end - bytes));
    gsize length = (gsize)((newline ? newline : end) - bytes);
    labels->length += length;
    gboolean whole = newline && (labels->length != labels->line_size || labels->line_size == 0);
    if (labels->state == LABEL_READ && length + whole > 0)
        labels->emit(labels->index, bytes, length + whole, labels->data);
    if (!newline)
        return end;
    labels->state = LABEL_PADDING;
    labels->index = 0;
    labels->length = 0;
    return newline + 1;
}

void labels_feed(Labels *labels, const char *bytes, gsize length)
{
    for (const char *end = bytes + length; bytes < end;) {
        if (labels->state >= LABEL_READ || *bytes == '\n')
            bytes = take_text(labels, bytes, end);
        else
            labels->state = after_label_byte(labels, *bytes++);
    }
}
