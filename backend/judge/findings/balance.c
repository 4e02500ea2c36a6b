#include "backend/judge/findings/balance.h"

#include "backend/judge/findings/job_usage.h"

#include <math.h>

static const double LEAST_GAP = 0.2;     /* in waiting, between a straggler and the others */
static const double LEAST_RATIO = 1.25;  /* in work */
static const double STARVED_RATIO = 1.6; /* the same work takes uneven time on a crowded node */
static const double STARVED = 0.1;       /* CPUs that a rank lacks */
static const double SURPRISE = 9;        /* chance passes for a straggler once in e to this power */
static const double WORK_ERROR = 1.5;    /* three standard errors of a share, times the root of the samples */
static const double SEVERAL_THREADS = 1.5; /* CPUs; the main thread then says little of the work */

static double recent_cpus(const Rank *rank)
{
    const guint count = CLAMP(rank->life.looks, 1, CPU_HISTORY_LENGTH);
    double sum = 0;
    for (guint i = CPU_HISTORY_LENGTH - count; i < CPU_HISTORY_LENGTH; i++)
        sum += rank->cpu_history[i];
    return sum / count / 100;
}

/* A look cannot tell a thread that runs from one that is ready to, so the CPU time bounds the computing. */
static RankTimes times_of_looks(const Rank *rank, double lacking)
{
    const Life *life = &rank->life;
    const double cpus = recent_cpus(rank);
    const double compute = life_share(life, TIME_COMPUTE);
    const double waiting = life_share(life, TIME_COMMUNICATION);
    const double rest = 1 - compute - waiting;
    return (RankTimes){.number = rank->number,
                       .samples = life->timed_looks,
                       .waiting = (float)waiting,
                       .io = (float)life_share(life, TIME_IO),
                       .span = 1,
                       .least_work = (float)(compute * cpus + MAX(rest - lacking, 0)),
                       .most_work =
                           (float)(rank->cpu_percent > 100 * SEVERAL_THREADS ? 1 : MIN(compute, cpus) + rest),
                       .starved = lacking > STARVED};
}

GArray *rank_times_of_looks(const Step *step, double seconds)
{
    GArray *times = g_array_sized_new(FALSE, FALSE, sizeof(RankTimes), step->ranks->len);
    const Host *host = NULL;
    const LaunchLoad *load = NULL;
    for (guint number = 0; number < step->ranks->len; number++) {
        const Rank *rank = step->ranks->pdata[number];
        if (!rank || rank->look.state != RANK_RUNNING || rank->life.timed_looks == 0 ||
            rank->life.last_look - rank->life.first_look < seconds)
            continue;
        load = rank->host == host ? load : step_load_on(step, rank->host);
        host = rank->host;
        const RankTimes own = times_of_looks(rank, load ? load->lacking_cpus / MAX(load->ranks, 1) : 0);
        g_array_append_val(times, own);
    }
    return times;
}

/* The means of some ranks. */
typedef struct {
    double count, samples, waiting, io, span, least_work, most_work;
} Means;

static void means_add(Means *means, const RankTimes *rank)
{
    const double weight = 1 / ++means->count;
    means->samples += weight * (rank->samples - means->samples);
    means->waiting += weight * (rank->waiting - means->waiting);
    means->io += weight * (rank->io - means->io);
    means->span += weight * (rank->span - means->span);
    means->least_work += weight * (rank->least_work - means->least_work);
    means->most_work += weight * (rank->most_work - means->most_work);
}

static double divergence(double share, double expected)
{
    return (share > 0 ? share * log(share / expected) : 0) +
           (share < 1 ? (1 - share) * log((1 - share) / (1 - expected)) : 0);
}

/* Ranks wait together, so however many the others are, their samples count only as those of two. */
static gboolean is_beyond_chance(const RankTimes *rank, const Means *others, guint candidates)
{
    const double samples = others->samples * MIN(others->count, 2);
    const double pooled =
        (rank->samples * rank->waiting + samples * others->waiting) / (rank->samples + samples);
    return rank->samples * divergence(rank->waiting, pooled) +
               samples * divergence(others->waiting, pooled) >=
           SURPRISE + log(candidates);
}

static gboolean straggles(const RankTimes *rank, const Means *others, guint candidates)
{
    const double error = rank->span * WORK_ERROR / sqrt(MAX(others->samples * others->count, 1));
    return others->waiting - rank->waiting >= LEAST_GAP &&
           rank->least_work >= (rank->starved ? STARVED_RATIO : LEAST_RATIO) * others->most_work + error &&
           is_beyond_chance(rank, others, candidates);
}

Imbalance *imbalance_find(const GArray *times)
{
    const RankTimes *ranks = (const RankTimes *)(gconstpointer)times->data;
    Means all = {0};
    double most = 0;
    for (guint i = 0; i < times->len; i++) {
        means_add(&all, &ranks[i]);
        most = MAX(most, ranks[i].least_work);
    }
    const double heavy = (all.least_work + most) / 2;
    Means light = {0};
    for (guint i = 0; i < times->len; i++)
        if (ranks[i].least_work < heavy)
            means_add(&light, &ranks[i]);
    /* A few ranks that only wait, as a master does for its workers, cost little. */
    if (light.count == 0 || 2 * light.count < all.count)
        return NULL;
    g_autoptr(RankSet) stragglers = rankset_new();
    Means slow = {0};
    Means others = {0};
    for (guint i = 0; i < times->len; i++) {
        const gboolean is_slow = ranks[i].least_work >= heavy && straggles(&ranks[i], &light, times->len);
        means_add(is_slow ? &slow : &others, &ranks[i]);
        if (is_slow)
            rankset_add(stragglers, ranks[i].number);
    }
    if (slow.count == 0)
        return NULL;
    const double saved = (others.waiting - slow.waiting) * others.count / all.count;
    const Imbalance found = {g_steal_pointer(&stragglers), (guint)others.count, others.waiting,
                             1 / (1 - CLAMP(saved, 0, 1 - 1 / all.count))};
    return g_memdup2(&found, sizeof found);
}

void imbalance_free(Imbalance *imbalance)
{
    if (imbalance)
        rankset_free(imbalance->stragglers);
    g_free(imbalance);
}

gboolean looks_hint_at_waste(const Step *step, double gap)
{
    g_autoptr(GArray) times = rank_times_of_looks(step, 0);
    Means all = {0};
    double least = 1;
    for (guint i = 0; i < times->len; i++) {
        means_add(&all, &g_array_index(times, RankTimes, i));
        least = MIN(least, g_array_index(times, RankTimes, i).waiting);
    }
    const double others = (all.waiting * all.count - least) / MAX(all.count - 1, 1);
    return all.io >= gap || others - least >= gap;
}
