/* GPUs that the job holds or was given, and does not use. */
#include "backend/judge/findings/rules.h"
#include "rmgr/base/text.h"

enum {
    IDLE_SECONDS = 10, /* a checkpoint or the start of an epoch idles a GPU for less */
    EMPTY_MB = 1024,   /* the driver keeps some, and other users' processes may be hidden */
    RANGES_SHOWN = 4,
};

typedef enum {
    WASTE_PILED,  /* it shares its GPU with another rank, beside an empty one */
    WASTE_UNUSED, /* it was given a GPU, and no rank on its node has touched one */
    WASTE_IDLE,   /* its GPU does nothing */
    WASTE_NONE,
} Waste;

/* Of those that have been empty for that long. */
static guint count_empty(const Gpus *gpus, double seconds)
{
    guint empty = 0;
    for (guint place = 0; place < gpus->devices->len; place++) {
        const Gpu *gpu = &g_array_index(gpus->devices, Gpu, place);
        gboolean used = gpu->idle_for <= seconds || gpu->used_mb >= EMPTY_MB;
        for (guint i = 0; i < gpus->users->len && !used; i++)
            used = g_array_index(gpus->users, GpuUser, i).device == place;
        empty += !used;
    }
    return empty;
}

static gboolean was_given_one(const Rank *rank)
{
    const GArray *given = rank->host->gpus->given;
    for (guint i = 0; i < given->len; i++)
        if (g_array_index(given, gint32, i) == rank->pid)
            return TRUE;
    return FALSE;
}

static gboolean has_gpus(const Rank *rank)
{
    const Gpus *gpus = rank && !rank_state_ended(rank->look.state) ? rank->host->gpus : NULL;
    return gpus && !gpus->lost && gpus->silent_for == 0;
}

/* For each Gpu, how many of the job's ranks have it as their main one. Their Hosts are keys too. */
static GHashTable *count_holders(const GPtrArray *steps)
{
    GHashTable *holders = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < steps->len; i++) {
        const Step *step = steps->pdata[i];
        for (guint number = 0; number < step->ranks->len; number++) {
            const Rank *rank = step_rank(step, number);
            const Gpu *gpu = has_gpus(rank) ? gpus_share_of(rank->host->gpus, rank->pid).main : NULL;
            if (!gpu)
                continue;
            const guint before = GPOINTER_TO_UINT(g_hash_table_lookup(holders, gpu));
            g_hash_table_insert(holders, (gpointer)gpu, GUINT_TO_POINTER(before + 1));
            g_hash_table_add(holders, rank->host);
        }
    }
    return holders;
}

/* A GPU that is split into instances tells no use, and is meant to be shared. */
static Waste waste_of(const Rank *rank, GHashTable *holders)
{
    const Gpus *gpus = rank->host->gpus;
    const Gpu *gpu = gpus_share_of(gpus, rank->pid).main;
    if (!gpu)
        return !g_hash_table_contains(holders, rank->host) && was_given_one(rank) &&
                       count_empty(gpus, IDLE_SECONDS)
                   ? WASTE_UNUSED
                   : WASTE_NONE;
    if (GPOINTER_TO_UINT(g_hash_table_lookup(holders, gpu)) > 1 && gpu->percent != GPU_UNKNOWN &&
        count_empty(gpus, 0))
        return WASTE_PILED;
    return gpu->idle_for > IDLE_SECONDS ? WASTE_IDLE : WASTE_NONE;
}

static char *describe(Waste waste, const Rank *first, GHashTable *holders)
{
    const Gpus *gpus = first->host->gpus;
    const Gpu *gpu = gpus_share_of(gpus, first->pid).main;
    if (!gpu)
        return g_strdup_printf("given GPUs, but none is in use on %s; check that the program is built for "
                               "them, or ask for none",
                               first->host->name);
    if (waste == WASTE_PILED)
        return g_strdup_printf("%u ranks share GPU %u on %s, with %u more empty there; if the job has those "
                               "too, choose the device by the local rank",
                               GPOINTER_TO_UINT(g_hash_table_lookup(holders, gpu)), gpu->index,
                               first->host->name, count_empty(gpus, 0));
    g_autofree char *time = text_duration(gpu->idle_for);
    return g_strdup_printf("GPU %u on %s has been idle for %s; see what the CPU's side waits for", gpu->index,
                           first->host->name, time);
}

static void find_in_step(const FindingSearch *search, const Step *step, GHashTable *holders)
{
    RankSet *ranks[WASTE_NONE] = {rankset_new(), rankset_new(), rankset_new()};
    for (guint number = 0; number < step->ranks->len; number++) {
        const Rank *rank = step_rank(step, number);
        const Waste waste = has_gpus(rank) ? waste_of(rank, holders) : WASTE_NONE;
        if (waste != WASTE_NONE)
            rankset_add(ranks[waste], number);
    }
    for (Waste waste = 0; waste < WASTE_NONE; waste++) {
        g_autoptr(RankSet) found = ranks[waste];
        if (!rankset_count(found))
            continue;
        g_autofree char *numbers = rankset_format_brief(found, RANGES_SHOWN);
        g_autofree char *words = describe(waste, step_rank(step, rankset_first(found)), holders);
        Finding *finding = findings_add(search->findings, search->kind, "rank%s %s: %s",
                                        text_plural(rankset_count(found)), numbers, words);
        finding->step = g_strdup(step->id);
        rankset_add_all(finding->ranks, found);
    }
}

void find_idle_gpus(const FindingSearch *search)
{
    const GPtrArray *hosts = search->job->hosts;
    gboolean some = FALSE;
    for (guint i = 0; i < hosts->len && !some; i++)
        some = ((const Host *)hosts->pdata[i])->gpus != NULL;
    g_autoptr(GHashTable) holders = some ? count_holders(search->steps) : NULL;
    for (guint i = 0; some && i < search->steps->len; i++)
        find_in_step(search, search->steps->pdata[i], holders);
}
