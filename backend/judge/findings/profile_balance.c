#include "backend/judge/findings/profile_balance.h"

#include "backend/judge/profile/summary.h"

static const double MOST_UNSEEN = 0.2;
static const double STARVED = 0.1;

static RankTimes times_of(const RankProfile *rank, const StackTime *times)
{
    double all = 0;
    double io = 0;
    for (guint i = 0; i < rank->time_count; i++) {
        all += times[i].milliseconds;
        io += times[i].place % TIME_KIND_COUNT == TIME_IO ? times[i].milliseconds : 0;
    }
    const double span = (double)rank->work + rank->waiting;
    if (span == 0 || all == 0 || rank->unseen > MOST_UNSEEN * all)
        return (RankTimes){0};
    const float work = (float)rank->work / (float)rank->elapsed;
    return (RankTimes){.number = rank->number,
                       .samples = (float)rank->samples / (float)MAX(rank->threads, 1),
                       .waiting = (float)(rank->waiting / MAX(span, all / MAX(rank->threads, 1))),
                       .io = (float)(io / all),
                       .span = (float)(span / rank->elapsed),
                       .least_work = work,
                       .most_work = work,
                       .starved = rank->lacking > STARVED * rank->elapsed};
}

static int compare_numbers(gconstpointer a, gconstpointer b)
{
    return (int)((const RankTimes *)a)->number - (int)((const RankTimes *)b)->number;
}

GArray *rank_times_of_profile(const Profile *profile, const Step *step, double seconds)
{
    GArray *all = g_array_new(FALSE, FALSE, sizeof(RankTimes));
    g_autoptr(GPtrArray) parts = profile_parts(profile, step);
    for (guint i = 0; i < parts->len; i++) {
        const NodeProfile *node = parts->pdata[i];
        for (guint j = 0, first = 0; j < node->ranks->len; j++) {
            const RankProfile *rank = &g_array_index(node->ranks, RankProfile, j);
            const RankTimes times = rank->time_count && rank->elapsed > 1000 * seconds
                                        ? times_of(rank, &g_array_index(node->times, StackTime, first))
                                        : (RankTimes){0};
            first += rank->time_count;
            if (times.samples > 0)
                g_array_append_val(all, times);
        }
    }
    g_array_sort(all, compare_numbers);
    return all;
}

static double share_of(const ProfileSummary *summary, const Frame *function)
{
    for (guint i = 0; i < summary->functions->len; i++)
        if (frame_same_function(g_array_index(summary->functions, CodeShare, i).frame, function))
            return g_array_index(summary->functions, CodeShare, i).share;
    return 0;
}

char *profile_excess_code(const Profile *profile, const Step *step, const RankSet *stragglers)
{
    g_autoptr(ProfileSummary) own = profile_summarize(profile, (ProfileScope){step, stragglers});
    g_autoptr(ProfileSummary) all = profile_summarize(profile, (ProfileScope){step});
    const CodeShare *worst = NULL;
    double most = 0;
    for (guint i = 0; i < own->functions->len; i++) {
        const CodeShare *code = &g_array_index(own->functions, CodeShare, i);
        const double excess = code->frame->role == ROLE_CALL ? 0 : code->share - share_of(all, code->frame);
        worst = excess > most ? code : worst;
        most = MAX(most, excess);
    }
    g_autofree char *place = worst && worst->place->line ? frame_place(worst->place) : NULL;
    return place ? g_strdup_printf("%s (%s)", worst->frame->function, place)
                 : g_strdup(worst ? worst->frame->function : NULL);
}
