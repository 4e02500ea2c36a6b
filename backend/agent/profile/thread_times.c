#include "backend/agent/profile/thread_times.h"

#include "backend/model/calls.h"

#include <math.h>

enum {
    NODE_TIME_LIMIT = 1 << 19, /* entries; past it a rank's rarest stacks are left out */
};

static const double WORKER_SHARE = 0.05; /* of the busiest thread's work */
static const double MOST_STRETCH = 2;    /* more sleep than that is time that the hypervisor took */
static const double RARE = 0.002;

/* One thread, in seconds. */
typedef struct {
    Weights scale;
    double kinds[TIME_KIND_COUNT];
    double all;
    double unseen;
    double lacking;
} Totals;

void thread_times_init(ThreadTimes *times, ProcSchedule schedule, double now)
{
    *times = (ThreadTimes){g_hash_table_new_full(NULL, NULL, NULL, g_free), .first = schedule,
                           .last = schedule, .began = now, .ended = now};
}

void thread_times_clear(ThreadTimes *times)
{
    g_hash_table_unref(times->weights);
}

void thread_times_add(ThreadTimes *times, Place place, Weights weights)
{
    Weights *sum = g_hash_table_lookup(times->weights, GUINT_TO_POINTER(place));
    if (!sum)
        g_hash_table_insert(times->weights, GUINT_TO_POINTER(place), sum = g_new0(Weights, 1));
    sum->running += weights.running;
    sum->asleep += weights.asleep;
    times->total.running += weights.running;
    times->total.asleep += weights.asleep;
}

static gboolean is_in_team(const Stack *stack)
{
    for (guint i = 0; i < stack->depth; i++)
        if (call_habit(&stack->frames[i]) == HABIT_TEAM)
            return TRUE;
    return FALSE;
}

gboolean thread_times_mostly_in_team(const ThreadTimes *times, const PlaceTable *places)
{
    double inside = 0;
    GHashTableIter all;
    gpointer place = NULL;
    const Weights *weights = NULL;
    for (g_hash_table_iter_init(&all, times->weights);
         g_hash_table_iter_next(&all, &place, (gpointer *)&weights);)
        if (GPOINTER_TO_UINT(place) != PLACE_NONE &&
            is_in_team(place_table_stack(places, GPOINTER_TO_UINT(place))))
            inside += weights->running + weights->asleep;
    return inside > (times->total.running + times->total.asleep) / 2;
}

static double scaled(const Weights *weights, const Weights *scale)
{
    return weights->running * scale->running + weights->asleep * scale->asleep;
}

static Totals totals_of(const ThreadTimes *times)
{
    const double running = (double)(times->last.cpu - times->first.cpu) / 1e9;
    Totals totals = {{1, 1}, .lacking = (double)(times->last.delay - times->first.delay) / 1e9};
    const double asleep = MAX(times->ended - times->began - running - totals.lacking, 0);
    if (times->last.turns) {
        totals.scale.running = times->total.running > 0 ? running / times->total.running : 0;
        totals.scale.asleep = times->total.asleep > 0 ? MIN(asleep / times->total.asleep, MOST_STRETCH) : 0;
        totals.unseen = times->total.running > 0 ? 0 : running;
    }
    GHashTableIter all;
    gpointer place = NULL;
    gpointer weights = NULL;
    for (g_hash_table_iter_init(&all, times->weights); g_hash_table_iter_next(&all, &place, &weights);)
        *(GPOINTER_TO_UINT(place) == PLACE_NONE ? &totals.unseen
                                                : &totals.kinds[place_kind(GPOINTER_TO_UINT(place))]) +=
            scaled(weights, &totals.scale);
    for (TimeKind kind = 0; kind < TIME_KIND_COUNT; kind++)
        totals.all += totals.kinds[kind];
    return totals;
}

static double work_of(const Totals *totals)
{
    return totals->kinds[TIME_COMPUTE] + totals->kinds[TIME_IO];
}

static guint32 milliseconds(double seconds)
{
    return (guint32)CLAMP(round(1000 * seconds), 0, G_MAXUINT32);
}

static void add_places(GHashTable *sums, const ThreadTimes *times, const Totals *totals)
{
    GHashTableIter all;
    gpointer place = NULL;
    gpointer weights = NULL;
    for (g_hash_table_iter_init(&all, times->weights); g_hash_table_iter_next(&all, &place, &weights);)
        if (GPOINTER_TO_UINT(place) != PLACE_NONE)
            g_hash_table_insert(sums, place,
                                GUINT_TO_POINTER(GPOINTER_TO_UINT(g_hash_table_lookup(sums, place)) +
                                                 milliseconds(scaled(weights, &totals->scale))));
}

static guint append_times(GHashTable *sums, guint32 least, const PlaceTable *places, GHashTable *indices,
                          NodeProfile *node)
{
    const guint before = node->times->len;
    GHashTableIter all;
    gpointer place = NULL;
    gpointer sum = NULL;
    for (g_hash_table_iter_init(&all, sums); g_hash_table_iter_next(&all, &place, &sum);) {
        if (GPOINTER_TO_UINT(sum) < least)
            continue;
        Stack *stack = place_table_stack(places, GPOINTER_TO_UINT(place));
        if (!g_hash_table_contains(indices, stack)) {
            g_hash_table_insert(indices, stack, GUINT_TO_POINTER(node->stacks->len));
            g_ptr_array_add(node->stacks, stack_ref(stack));
        }
        const StackTime time = {GPOINTER_TO_UINT(g_hash_table_lookup(indices, stack)) * TIME_KIND_COUNT +
                                    place_kind(GPOINTER_TO_UINT(place)),
                                GPOINTER_TO_UINT(sum)};
        g_array_append_val(node->times, time);
    }
    return node->times->len - before;
}

/* The rank waits while the thread that communicates most does so and no other works. What that thread idles
 * away counts as work, as when it waits for its data, unless the threads it may wait for had no CPU. */
static void weigh_waiting(const Totals *lead, double busiest, double others_lacking, RankProfile *rank)
{
    const double work = MAX(busiest, work_of(lead) + MAX(lead->kinds[TIME_IDLE] - others_lacking, 0));
    rank->work = milliseconds(work);
    rank->waiting = milliseconds(MIN(lead->kinds[TIME_COMMUNICATION], lead->all - busiest));
}

void thread_times_report(const GPtrArray *threads, guint number, double helpers_lacking,
                         const PlaceTable *places, GHashTable *indices, NodeProfile *node)
{
    g_autofree Totals *totals = g_new(Totals, threads->len);
    double busiest = 0;
    double lacking = helpers_lacking;
    for (guint i = 0; i < threads->len; i++) {
        totals[i] = totals_of(threads->pdata[i]);
        busiest = MAX(busiest, work_of(&totals[i]));
        lacking += totals[i].lacking;
    }
    const ThreadTimes *main_thread = threads->pdata[0];
    RankProfile rank = {number, .elapsed = milliseconds(main_thread->ended - main_thread->began)};
    g_autoptr(GHashTable) sums = g_hash_table_new(NULL, NULL);
    const Totals *lead = NULL;
    const gboolean has_team = thread_times_mostly_in_team(main_thread, places);
    const double least_work = WORKER_SHARE * MAX(busiest, totals[0].all / 2);
    for (guint i = 0; i < threads->len; i++) {
        const Totals *own = &totals[i];
        const gboolean only_joins = busiest > own->all / 2 && own->all - own->kinds[TIME_IDLE] < least_work;
        /* A member of a team that never gets work is the worst case of waiting. */
        const gboolean counts = work_of(own) + own->unseen >= least_work ||
                                (has_team && thread_times_mostly_in_team(threads->pdata[i], places));
        if (i == 0 ? only_joins && busiest >= least_work && !has_team : !counts)
            continue;
        lead = !lead || own->kinds[TIME_COMMUNICATION] > lead->kinds[TIME_COMMUNICATION] ? own : lead;
        rank.threads++;
        rank.samples += ((const ThreadTimes *)threads->pdata[i])->samples;
        rank.lacking += milliseconds(own->lacking);
        rank.unseen += milliseconds(own->unseen);
        add_places(sums, threads->pdata[i], own);
    }
    if (lead)
        weigh_waiting(lead, busiest, lacking - lead->lacking, &rank);
    const guint32 least =
        node->times->len < NODE_TIME_LIMIT ? 1 : (guint32)(RARE * rank.elapsed * rank.threads);
    rank.time_count = append_times(sums, least, places, indices, node);
    g_array_append_val(node->ranks, rank);
}
