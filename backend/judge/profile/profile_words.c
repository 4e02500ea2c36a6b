#include "backend/judge/profile/profile_words.h"

#include "rmgr/base/text.h"

#include <math.h>

static const double NOTABLE = 0.05;

/* Two standard errors of a share of one half, which is the least sure. */
guint profile_margin(const ProfileSummary *summary)
{
    guint32 fewest = G_MAXUINT32;
    for (guint i = 0; i < summary->ranks->len; i++)
        fewest = MIN(fewest, g_array_index(summary->ranks, RankShares, i).counts.samples);
    return (guint)ceil(100 / sqrt(MAX(fewest, 1)));
}

char *profile_extent(const ProfileSummary *summary)
{
    const guint ranks = summary->ranks->len;
    const guint points = profile_margin(summary);
    return g_strdup_printf("%u rank%s, %.1f s, %" G_GUINT64_FORMAT
                           " sample%s; a rank's shares may be off by %u point%s",
                           ranks, text_plural(ranks), summary->seconds, summary->samples,
                           text_plural(summary->samples), points, text_plural(points));
}

GPtrArray *profile_caveats(const ProfileSummary *summary)
{
    GPtrArray *caveats = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < summary->notes->len; i++)
        g_ptr_array_add(caveats, g_strdup(summary->notes->pdata[i]));
    if (summary->lacking >= NOTABLE)
        g_ptr_array_add(caveats,
                        g_strdup_printf("the shares leave out the %.0f%% of the time spent waiting for a CPU",
                                        100 * summary->lacking));
    if (summary->unseen >= NOTABLE)
        g_ptr_array_add(
            caveats, g_strdup_printf("the shares leave out the %.0f%% of the time in which no stack was had",
                                     100 * summary->unseen));
    return caveats;
}

const char *time_kind_label(TimeKind kind)
{
    return kind == TIME_IO ? "I/O" : time_kind_name(kind);
}
