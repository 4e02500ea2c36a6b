#include "backend/protocol/series.h"

#include "rmgr/base/text.h"

void series_write(GString *text, Series *columns, const guint64 *numbers, guint width)
{
    for (guint i = 0; i < width; i++) {
        const guint64 step = numbers[i] - columns[i].last;
        if (step != columns[i].step && numbers[i] < columns[i].last)
            text_append_number(g_string_append_c(text, '-'), -step);
        else if (step != columns[i].step)
            text_append_number(text, step);
        g_string_append_c(text, ' ');
        columns[i] = (Series){numbers[i], step};
    }
}

const char *series_read(const char *text, Series *columns, guint width)
{
    for (Series *column = columns; column < columns + width; column++, text++) {
        if (*text != ' ') {
            const gboolean down = *text == '-';
            guint64 step = 0;
            for (text += down; *text >= '0' && *text <= '9'; text++)
                step = step * 10 + (guint64)(*text - '0');
            if (*text != ' ')
                return NULL;
            column->step = down ? -step : step;
        }
        column->last += column->step;
    }
    return text;
}
