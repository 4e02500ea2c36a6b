#include "tui/views/engine/filter.h"

#include "rmgr/base/rankset.h"

enum {
    WORD_LIMIT = 16,
};

struct Filter {
    char *words[WORD_LIMIT];
    RankSet *numbers[WORD_LIMIT];
    guint count;
    guint wanted; /* a bit for each word that must occur */
};

Filter *filter_new(const char *typed)
{
    g_autoptr(Filter) filter = g_new0(Filter, 1);
    g_auto(GStrv) words = g_strsplit(typed ? typed : "", " ", -1);
    for (char **word = words; *word && filter->count < WORD_LIMIT; word++) {
        const gboolean negated = **word == '!';
        if (!(*word)[negated])
            continue;
        filter->wanted |= negated ? 0 : 1U << filter->count;
        filter->words[filter->count++] = g_strdup(*word + negated);
    }
    return filter->count ? g_steal_pointer(&filter) : NULL;
}

void filter_free(Filter *filter)
{
    for (guint i = 0; filter && i < filter->count; i++) {
        g_free(filter->words[i]);
        rankset_free(filter->numbers[i]);
    }
    g_free(filter);
}

guint filter_find(const Filter *filter, const char *text)
{
    guint found = 0;
    for (guint i = 0; i < filter->count; i++)
        if (!filter->numbers[i] && strcasestr(text, filter->words[i]))
            found |= 1U << i;
    return found;
}

void filter_use_numbers(Filter *filter)
{
    for (guint i = 0; i < filter->count; i++)
        filter->numbers[i] = rankset_parse(filter->words[i], NULL);
}

guint filter_find_numbers(const Filter *filter, guint rank, guint pid)
{
    guint found = 0;
    for (guint i = 0; i < filter->count; i++) {
        const RankSet *set = filter->numbers[i];
        if (set && (rankset_contains(set, rank) || (rankset_count(set) == 1 && rankset_first(set) == pid)))
            found |= 1U << i;
    }
    return found;
}

gboolean filter_has_text(const Filter *filter)
{
    for (guint i = 0; i < filter->count; i++)
        if (!filter->numbers[i])
            return TRUE;
    return FALSE;
}

gboolean filter_accepts(const Filter *filter, guint found)
{
    return found == filter->wanted;
}

gboolean filter_accepts_text(const Filter *filter, const char *text)
{
    return !filter || filter_accepts(filter, filter_find(filter, text));
}
