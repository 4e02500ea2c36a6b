#include "tui/views/parts/legend.h"

#include "rmgr/base/text.h"
#include "tui/views/parts/frames.h"

enum {
    RANGES_SHOWN = 4,
};

static void add_group(Page *page, const Grouping *grouping, const Group *group)
{
    const guint count = rankset_count(group->ranks);
    const gboolean suspect = count <= rankset_count(grouping->suspects) &&
                             rankset_contains(grouping->suspects, rankset_first(group->ranks));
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
