#include "tui/views/engine/layout.h"

enum {
    COMFORT = 32, /* text longer than this may be cut for the sake of a minor column */
    MINOR_PRIORITY = 5,
    SPARE_PRIORITY = 6, /* such columns are shown only if all can stand two cells apart */
};

static int total_of(const int *widths, guint count, int gap)
{
    int total = -gap;
    for (guint i = 0; i < count; i++)
        total += widths[i] ? widths[i] + gap : 0;
    return total;
}

/* Leaves columns out, the least important first but none below `least`, until the rest fit. */
static void leave_out(const Column *columns, guint count, const Column *kept, guint least, int gap, int room,
                      int *widths)
{
    while (total_of(widths, count, gap) > room) {
        const Column *victim = NULL;
        for (const Column *column = columns; column->name; column++)
            if (widths[column - columns] && column != kept &&
                column->priority >= (victim ? victim->priority : least))
                victim = column;
        if (!victim)
            return;
        widths[victim - columns] = 0;
    }
}

static void cut_to(const Column *columns, guint count, int at_least, int *widths)
{
    for (guint i = 0; i < count; i++)
        if (columns[i].width)
            widths[i] = MIN(widths[i], MAX((int)columns[i].width, at_least));
}

int layout_columns(const Column *columns, const int *liked, const Column *kept, int room, int *widths)
{
    guint count = 0;
    for (; columns[count].name; count++)
        widths[count] = liked[count];
    cut_to(columns, count, COMFORT, widths);
    leave_out(columns, count, kept, SPARE_PRIORITY, 2, room, widths);
    leave_out(columns, count, kept, MINOR_PRIORITY, 1, room, widths);
    cut_to(columns, count, 0, widths);
    leave_out(columns, count, kept, 1, 1, room, widths);

    int spare = room - total_of(widths, count, 1);
    for (int before = spare + 1; spare > 0 && spare < before;) {
        before = spare;
        for (guint i = 0; i < count && spare > 0; i++) {
            const int growth = widths[i] && widths[i] < liked[i];
            widths[i] += growth;
            spare -= growth;
        }
    }
    return total_of(widths, count, 2) <= room ? 2 : 1;
}
