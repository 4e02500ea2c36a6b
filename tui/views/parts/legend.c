#include "tui/views/parts/legend.h"

#include "rmgr/base/text.h"
#include "tui/views/engine/names.h"
#include "tui/views/parts/frames.h"

enum {
    RANGES_SHOWN = 4,
    NAME_WIDTH = 20,
};

static gboolean is_suspect(const Grouping *grouping, const Group *group)
{
    return rankset_count(group->ranks) <= rankset_count(grouping->suspects) &&
           rankset_contains(grouping->suspects, rankset_first(group->ranks));
}

static char *short_place(const Group *group)
{
    const Stack *stack = group->stack;
    if (!stack || stack->depth == 0)
        return g_strdup(group->letter == '-' ? "ended" : "no stack");
    const Frame *frame = stack->call   ? stack->call
                         : stack->user ? stack->user
                                       : &stack->frames[stack->depth - 1];
    return name_shorten(frame->function, NAME_WIDTH);
}

/* FALSE if there is no room for it. */
static gboolean put_group(Pen *pen, const Grouping *grouping, const Group *group)
{
    const gboolean suspect = is_suspect(grouping, group);
    g_autofree char *place = short_place(group);
    if (pen->x + text_cells(place) + (int)strlen("  a=") > pen->end)
        return FALSE;
    pen->x += 2;
    pen_print(pen, suspect ? STYLE_ALARM : group->style | STYLE_BOLD, "%c",
              suspect ? g_ascii_toupper(group->letter) : group->letter);
    pen_print(pen, TONE_FAINT, "=%s", place);
    return TRUE;
}

void legend_put(Pen *pen, const Grouping *grouping, guint share)
{
    if (share > 1)
        pen_print(pen, TONE_FAINT, " the oddest of each %u ranks:", share);
    else
        pen_put(pen, TONE_FAINT, " a letter per rank:");
    /* The largest group and the suspects come before the others, which may not fit. */
    for (guint pass = 0; pass < 2; pass++) {
        for (guint i = 0; i < grouping->groups->len; i++) {
            const Group *group = &g_array_index(grouping->groups, Group, i);
            if ((i == 0 || is_suspect(grouping, group)) == (pass == 0) && !put_group(pen, grouping, group)) {
                pen_print(pen, TONE_FAINT, " %s", glyphs()->more);
                return;
            }
        }
    }
}

static void add_group(Page *page, const Grouping *grouping, const Group *group)
{
    const guint count = rankset_count(group->ranks);
    const gboolean suspect = is_suspect(grouping, group);
    g_autofree char *ranks = rankset_format_brief(group->ranks, RANGES_SHOWN);
    g_autofree char *where = group->stack ? stack_summary(group->stack) : g_strdup(group->reason);
    g_autofree char *largest =
        g_strdup_printf("%u", rankset_count(g_array_index(grouping->groups, Group, 0).ranks));
    page_add(page, TONE_PLAIN, "  ");
    page_add(page, suspect ? STYLE_ALARM : group->style | STYLE_BOLD, "%c",
             suspect ? g_ascii_toupper(group->letter) : group->letter);
    page_add(page, TONE_PLAIN, " %*u rank%-1s  ", (int)strlen(largest), count, text_plural(count));
    page_hang(page);
    page_add(page, suspect ? TONE_BAD : TONE_PLAIN, "%s", where);
    page_line(page, TONE_FAINT, "  [%s]", ranks);
}

void legend_add_groups(Page *page, const Grouping *grouping, guint most)
{
    const guint count = grouping->groups->len;
    const guint hidden = count > most ? count - most + 1 : 0;
    const guint gap = most / 2;
    for (guint i = 0; i < count; i += hidden && i == gap ? hidden : 1) {
        if (hidden && i == gap)
            page_line(page, TONE_FAINT, "  and %u more groups, which t shows", hidden);
        else
            add_group(page, grouping, &g_array_index(grouping->groups, Group, i));
    }
}
