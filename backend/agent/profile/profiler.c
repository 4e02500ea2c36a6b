#include "backend/agent/profile/profiler.h"

#include "backend/agent/capture/capture_perf.h"
#include "backend/agent/profile/rank_sampler.h"

#include <math.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    WAKEUPS_AT_ONCE = 64,
    PARTING_MICROSECONDS = G_USEC_PER_SEC,
    SAMPLES_PER_SECOND = 4000, /* on a node, to begin with */
};

/* Seconds. The shortest is no round figure, so that samples do not fall in step with a loop. */
static const double SHORTEST_PERIOD = 0.01013;
static const double STOPPING_PERIOD = 0.1; /* where each sample stops the thread */
static const double LONGEST_PERIOD = 0.5;
static const double SURVEY_PAUSE = 0.5;
/* Parts of a CPU that sampling may take. */
static const double COST_PER_THREAD = 0.01;
static const double LEAST_COST = 0.05;
static const double MOST_COST = 0.25;

typedef struct {
    guint launch; /* an index into the keys */
    guint number;
    ProcessId process;
} Member;

/* One profile. Its thread alone touches it. */
typedef struct {
    Outbox *outbox;
    guint id;
    double seconds, every;
    GStrv keys;
    GArray *members;
    int stop; /* an eventfd */

    Sampling sampling;
    GPtrArray *ranks; /* RankSampler, one for each member */
    char *refusal;
    double cpu_before, surveyed_at;
} ProfileRun;

struct Profiler {
    Outbox *outbox;
    Errand *errand; /* or NULL */
    int stop;
};

static void profile_run_free(gpointer data)
{
    ProfileRun *run = data;
    g_strfreev(run->keys);
    g_array_unref(run->members);
    g_free(run->refusal);
    g_free(run);
}

static void tell(const ProfileRun *run, gboolean last)
{
    if (!last && outbox_stalled_for(run->outbox) > 0)
        return;
    g_autoptr(GPtrArray) parts = node_profiles_new();
    g_autoptr(GHashTable) indices = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < run->ranks->len; i++) {
        const Member *member = &g_array_index(run->members, Member, i);
        if (i == 0 || member->launch != member[-1].launch) {
            NodeProfile *part = node_profile_new(run->keys[member->launch]);
            if (run->refusal)
                part->note =
                    g_strdup_printf("perf events are refused (%s), so ranks are sampled at most %.0f times "
                                    "a second, and not while they may be moving data",
                                    run->refusal, 1 / STOPPING_PERIOD);
            g_ptr_array_add(parts, part);
            g_hash_table_remove_all(indices);
        }
        rank_sampler_report(run->ranks->pdata[i], member->number, indices, parts->pdata[parts->len - 1]);
    }
    reporter_profile(outbox_open(run->outbox), run->id, parts, last);
    outbox_send(run->outbox);
}

static double own_cpu_seconds(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

/* Whatever sampling takes, it takes from some rank. The period at most doubles or halves at a time, since
 * reading a library's symbols is dear only once. */
static void pace(ProfileRun *run, guint threads, double now)
{
    const double shortest = run->refusal ? STOPPING_PERIOD : SHORTEST_PERIOD;
    const double cpu = own_cpu_seconds();
    const double excess = (cpu - run->cpu_before) / (now - run->surveyed_at) /
                          CLAMP(COST_PER_THREAD * threads, LEAST_COST, MOST_COST);
    double *period = &run->sampling.period;
    if (run->surveyed_at == 0)
        *period = (double)threads / SAMPLES_PER_SECOND;
    else if (excess > 1 || excess < 0.5)
        *period *= CLAMP(1.25 * excess, 0.5, 2);
    *period = CLAMP(*period, shortest, LONGEST_PERIOD);
    /* Waking is most of the cost, and threads that only compute need no more than their timers. */
    const gboolean lazy = run->surveyed_at > 0 && !run->refusal && !run->sampling.needs_ticks;
    run->sampling.tick = *period * (lazy ? LAZY_TICK_PERIODS : 1);
    run->sampling.needs_ticks = FALSE;
    run->cpu_before = cpu;
    run->surveyed_at = now;
}

/* FALSE once all ranks have ended. */
static gboolean survey(ProfileRun *run)
{
    guint threads = 0;
    for (guint i = 0; i < run->ranks->len; i++)
        threads += rank_sampler_survey(run->ranks->pdata[i]);
    pace(run, threads, sampling_now());
    return threads > 0;
}

/* FALSE if it is told to stop. */
static gboolean await_tick(const ProfileRun *run, double until)
{
    do {
        struct epoll_event events[WAKEUPS_AT_ONCE];
        const int count = epoll_wait(run->sampling.wakeups, events, G_N_ELEMENTS(events),
                                     (int)ceil(1000 * fmax(until - sampling_now(), 0)));
        for (int i = 0; i < count; i++) {
            if (!events[i].data.ptr)
                return FALSE;
            thread_sampler_drain(events[i].data.ptr);
        }
    } while (sampling_now() < until);
    return TRUE;
}

static void sample(ProfileRun *run)
{
    gboolean lives = survey(run);
    const double end = sampling_now() + run->seconds;
    double told_at = sampling_now();
    for (double tick = told_at; lives && tick < end;) {
        tick = fmin(fmax(tick + run->sampling.tick * g_random_double_range(0.5, 1.5), sampling_now()), end);
        lives = await_tick(run, tick);
        rank_samplers_tick(run->ranks);
        const double now = sampling_now();
        if (lives && now - run->surveyed_at >= SURVEY_PAUSE)
            lives = survey(run);
        if (lives && now - told_at >= run->every && end - now > run->every / 2) {
            tell(run, FALSE);
            told_at = now;
        }
    }
}

static void work(gpointer data)
{
    ProfileRun *run = data;
    run->refusal = perf_events_refusal();
    Capturer *capturer = run->refusal ? capturer_new() : NULL;
    Sampling *sampling = &run->sampling;
    *sampling = (Sampling){place_table_new(), capturer ? NULL : unwinder_new(), SHORTEST_PERIOD,
                           epoll_create1(EPOLL_CLOEXEC), .tick = SHORTEST_PERIOD};
    run->ranks = g_ptr_array_new_with_free_func((GDestroyNotify)rank_sampler_free);
    if (epoll_ctl(sampling->wakeups, EPOLL_CTL_ADD, run->stop, &(struct epoll_event){EPOLLIN}) == 0) {
        for (guint i = 0; i < run->members->len; i++)
            g_ptr_array_add(run->ranks, rank_sampler_new(sampling, capturer,
                                                         &g_array_index(run->members, Member, i).process));
        sample(run);
    }
    tell(run, TRUE);
    g_ptr_array_unref(run->ranks);
    close(sampling->wakeups);
    unwinder_free(sampling->unwinder);
    capturer_free(capturer);
    place_table_free(sampling->places);
}

Profiler *profiler_new(Outbox *outbox)
{
    return g_memdup2(&(Profiler){outbox, .stop = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)}, sizeof(Profiler));
}

static gboolean stop(Profiler *profiler)
{
    if (!profiler->errand)
        return TRUE;
    eventfd_write(profiler->stop, 1);
    if (!errand_await(profiler->errand, PARTING_MICROSECONDS))
        return FALSE;
    g_clear_pointer(&profiler->errand, errand_free);
    eventfd_read(profiler->stop, &(eventfd_t){0});
    return TRUE;
}

void profiler_free(Profiler *profiler)
{
    while (!stop(profiler))
        continue;
    close(profiler->stop);
    g_free(profiler);
}

/* Reading a rank whose memory is locked would hold up the samples of all. */
static GArray *members_of(const Roster *roster, char *const *keys)
{
    GArray *members = g_array_new(FALSE, FALSE, sizeof(Member));
    g_autoptr(GArray) ranks = roster_list(roster);
    for (guint launch = 0; keys[launch]; launch++) {
        for (guint i = 0; i < ranks->len; i++) {
            const RosterRank *rank = &g_array_index(ranks, RosterRank, i);
            const Member member = {launch, rank->number, rank->subject->sample.process};
            if (g_str_equal(rank->key, keys[launch]) && subject_is_readable(rank->subject))
                g_array_append_val(members, member);
        }
    }
    return members;
}

void profiler_obey(Profiler *profiler, const Request *request, const Roster *roster)
{
    const ProfileOrder *order = &request->profile;
    const gboolean stopped = stop(profiler);
    if (order->for_ms == 0)
        return;
    ProfileRun *run = g_new(ProfileRun, 1);
    *run = (ProfileRun){profiler->outbox,       request->id,
                        order->for_ms / 1000.0, order->every_ms / 1000.0,
                        g_strdupv(order->keys), members_of(roster, order->keys),
                        profiler->stop};
    if (stopped && run->members->len) {
        profiler->errand = errand_start(LANE_OWN_THREAD, ERRAND_NO_WAITER, work, run, profile_run_free);
        return;
    }
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    run->ranks = none;
    tell(run, TRUE);
    profile_run_free(run);
}
