/* Time that is lost to other ranks, or to files. */
#include "backend/judge/findings/profile_balance.h"
#include "backend/judge/findings/rules.h"
#include "backend/model/profile.h"
#include "rmgr/base/text.h"

#include <math.h>

enum {
    RANGES_SHOWN = 4,
};

static const double SHORTEST_WATCH = 2.5; /* seconds */
static const double MUCH_IO = 0.4;

/* NULL unless there are several, all on one of the step's nodes. */
static const Host *shared_host(const Step *step, const RankSet *ranks)
{
    const Rank *first = step_rank(step, rankset_first(ranks));
    gboolean alone = TRUE;
    for (guint number = 0; first && number < step->ranks->len; number++) {
        const Rank *rank = step_rank(step, number);
        if (!rank || rank->host == first->host)
            continue;
        if (rankset_contains(ranks, number))
            return NULL;
        alone = FALSE;
    }
    return alone || rankset_count(ranks) == 1 ? NULL : first->host;
}

static void tell_imbalance(const FindingSearch *search, const Step *step, const Imbalance *imbalance,
                           const char *code)
{
    const gboolean one = rankset_count(imbalance->stragglers) == 1;
    const Host *host = shared_host(step, imbalance->stragglers);
    g_autofree char *ranks = rankset_format_brief(imbalance->stragglers, RANGES_SHOWN);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s %s", one ? "rank" : "ranks", ranks);
    if (search->steps->len > 1)
        g_string_append_printf(text, " of step %s", step->id);
    if (host)
        g_string_append_printf(text, ", all on %s,", host->name);
    g_string_append(text, one ? " holds up the other" : " hold up the other");
    if (imbalance->others > 1)
        g_string_append_printf(text, " %u", imbalance->others);
    g_string_append_printf(text, ", which wait%s %.0f%% of the time", imbalance->others > 1 ? "" : "s",
                           100 * imbalance->waiting);
    if (code)
        g_string_append_printf(text, ", while %s in %s", one ? "it is" : "they are", code);
    Finding *finding =
        findings_add(search->findings, search->kind,
                     "%s; with the work spread evenly, the job could run up to %.1f times as fast", text->str,
                     imbalance->speedup);
    finding->step = g_strdup(step->id);
    rankset_add_all(finding->ranks, imbalance->stragglers);
}

/* A profile has far more samples than the looks, once it has run for long enough. */
static GArray *times_of(const Step *step, gboolean *profiled)
{
    const Profile *profile = step->job->profile;
    g_autoptr(GArray) times =
        profile ? rank_times_of_profile(profile, step, profile->done ? 0 : SHORTEST_WATCH) : NULL;
    *profiled = times && times->len >= step_live_ranks(step);
    return *profiled ? g_steal_pointer(&times) : rank_times_of_looks(step, SHORTEST_WATCH);
}

/* A rank that is not seen may be the one that all wait for. */
void find_imbalance(const FindingSearch *search)
{
    for (guint i = 0; i < search->steps->len; i++) {
        const Step *step = search->steps->pdata[i];
        gboolean profiled = FALSE;
        g_autoptr(GArray) times = times_of(step, &profiled);
        g_autoptr(Imbalance) imbalance = times->len >= step_live_ranks(step) ? imbalance_find(times) : NULL;
        g_autofree char *code = imbalance && profiled
                                    ? profile_excess_code(step->job->profile, step, imbalance->stragglers)
                                    : NULL;
        if (imbalance)
            tell_imbalance(search, step, imbalance, code);
    }
}

void find_io_bound(const FindingSearch *search)
{
    double ranks = 0;
    double io = 0;
    double samples = 0;
    for (guint i = 0; i < search->steps->len; i++) {
        gboolean profiled = FALSE;
        g_autoptr(GArray) times = times_of(search->steps->pdata[i], &profiled);
        for (guint j = 0; j < times->len; j++) {
            io += g_array_index(times, RankTimes, j).io;
            samples += g_array_index(times, RankTimes, j).samples;
        }
        ranks += times->len;
    }
    /* Two standard errors. Ranks do their I/O together, so their samples count as those of one. */
    if (samples > 0 && io / ranks >= MUCH_IO + 1 / sqrt(samples / ranks))
        findings_add(
            search->findings, search->kind,
            "the ranks spend %.0f%% of their time reading and writing files; do so less often, in larger "
            "pieces or on a faster file system",
            100 * io / ranks);
}
