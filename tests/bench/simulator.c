/* Stands in for srun on a cluster far larger than any machine: every node is a real Reporter, which speaks
 * the real protocol about made-up ranks. simulation.py sets it up.
 *
 *   SIM_RANKS   ranks a node
 *   SIM_SIZE    ranks in all
 *   SIM_ODD     the rank that hangs the job; without it the job is healthy, and its ranks move all the time
 *   SIM_CHAIN   from this rank on, each waits for a message from the one before; 0 makes a ring
 *   SIM_SILENT  so many of the last nodes greet and then say nothing
 *   SIM_PROFILE_ENDED  a file that gets the time of a profile's last sample, in seconds since the epoch */
#include "backend/model/profile.h"
#include "backend/protocol/reporter.h"
#include "backend/transport/bootstrap.h"
#include "rmgr/base/hostlist.h"
#include "tests/unit/sketch.h"

#include <poll.h>
#include <stdio.h>
#include <unistd.h>

enum {
    PIECE = 1024,         /* srun cuts lines at this size */
    PLACES = 8,           /* where a healthy rank can be found */
    SAMPLED_STACKS = 400, /* in a node's profile */
    STACKS_PER_RANK = 60,
    NAP_MS = 5,
    BATCH = 64,
};

#define START "_start __libc_start_main __libc_start_call_main "

typedef struct {
    Reporter *reporter;
    guint index; /* in the whole job */
    gboolean silent;
    guint serial;
    guint looks;
    guint loads;   /* the requests for load that it has answered */
    guint profile; /* the id of the last request for one that it has answered */
    gint64 due;
} SimulatedNode;

typedef struct {
    guint per_node;
    guint odd;
    guint chain;
    Launch *launch;
    Stack *stuck;
    Stack *receiving;
    Stack *waiting[2];
    Stack *working[PLACES];
    MpiState *reducing;
    GString *out;
    Request *plan;
    Request *profile;
    gint64 profile_ends;
    Stack *sampled[SAMPLED_STACKS];
    guint loads; /* requests so far */
} Simulation;

static guint setting(const char *name, guint fallback)
{
    return g_getenv(name) ? (guint)g_ascii_strtoull(g_getenv(name), NULL, 10) : fallback;
}

static void print_labelled(guint task, GString *out)
{
    for (const char *line = out->str; *line;) {
        const gsize length = strcspn(line, "\n");
        for (gsize done = 0; done <= length; done += PIECE)
            printf("%4u: %.*s\n", task, (int)MIN(length - done, PIECE), line + done);
        line += length + 1;
    }
    g_string_truncate(out, 0);
}

static Look look_at(const Simulation *simulation, const SimulatedNode *node, guint number, Depth depth)
{
    Look look = {.state = RANK_RUNNING};
    const gboolean compared = depth == DEPTH_LIFE && node->looks > 0;
    if (depth < DEPTH_STACKS)
        return look;
    if (number >= simulation->chain) {
        look.stack = simulation->receiving;
        look.marks = compared ? MARK_THOROUGH : 0;
    } else if (simulation->odd == G_MAXUINT && simulation->chain == G_MAXUINT) {
        look.stack = simulation->working[(number / 4 + node->looks) % PLACES];
        look.moved = compared ? 1 << SIGN_STACK : 0;
    } else {
        /* A waiting rank polls, so it is found at another place inside MPI now and then. */
        look.stack = number == simulation->odd ? simulation->stuck
                                               : simulation->waiting[(number + node->looks) % 8 == 0];
        look.wait = number == simulation->odd ? WAIT_FUTEX : WAIT_NONE;
        look.marks = compared ? MARK_THOROUGH : 0;
    }
    return look;
}

static MpiState *state_of(const Simulation *simulation, guint number)
{
    if (number < simulation->chain)
        return mpi_state_ref(simulation->reducing);
    MpiState *state = mpi_state_brief(simulation->reducing);
    const guint size = simulation->launch->size;
    const Envelope message = {ENVELOPE_RECEIVE, TRUE, 0, (gint32)((number + size - 1) % size), 0,
                              state->bytes};
    g_array_append_val(state->messages, message);
    g_free(state->call);
    state->call = g_strdup("MPI_Recv");
    state->bytes = state->communicator = VALUE_UNKNOWN;
    return state;
}

static void report(const Simulation *simulation, SimulatedNode *node)
{
    const Plan *plan = &simulation->plan->plan;
    const Watch *watch = plan_watch(plan, simulation->launch->key);
    const Depth depth = watch ? watch->depth : DEPTH_RANKS;
    reporter_launch(node->reporter, simulation->launch);
    for (guint local = 0; local < simulation->per_node; local++) {
        const guint number = node->index * simulation->per_node + local;
        Look look = look_at(simulation, node, number, depth);
        const gboolean asked =
            watch && watch->queues && look.marks & MARK_THOROUGH && number != simulation->odd;
        g_autoptr(MpiState) state = look.mpi = asked ? state_of(simulation, number) : NULL;
        char cpus[16];
        g_snprintf(cpus, sizeof cpus, "%u", local);
        const guint cpu = number == simulation->odd ? 0 : (number + node->looks) % 50 ? 100 : 90;
        reporter_rank(node->reporter, &(RankSample){number,
                                                    {(gint32)(20000 + local + node->index % 977), 123456789},
                                                    "heat",
                                                    cpus,
                                                    cpu,
                                                    200000 + number % 4099,
                                                    3,
                                                    &look});
    }
    reporter_finish(node->reporter, plan->serial, REPORT_WHOLE);
    node->looks = depth >= DEPTH_STACKS ? node->looks + 1 : 0;
    node->serial = plan->serial;
    node->due = plan->interval_ms
                    ? g_get_monotonic_time() + (gint64)(plan->interval_ms * g_random_double_range(500, 1500))
                    : G_MAXINT64;
}

static void tell_load(const Simulation *simulation, SimulatedNode *node)
{
    const double ranks = simulation->per_node;
    g_autoptr(GArray) launches = launch_loads_new();
    const LaunchLoad load = {g_strdup(simulation->launch->key),
                             ranks,
                             .age = 8040,
                             .busy_cpus = ranks,
                             .lifetime_cpus = ranks,
                             .resident_kb = 2e5 * ranks,
                             .crowded_ranks = rankset_new()};
    g_array_append_val(launches, load);
    reporter_load(node->reporter,
                  &(NodeLoad){.cpus = ranks,
                              .load = ranks,
                              .busy_cpus = ranks,
                              .memory_kb = 2e6 * ranks,
                              .free_kb = 1.7e6 * ranks},
                  launches);
    node->loads = simulation->loads;
}

/* The odd rank computes all the time, and the others wait three quarters of it. */
static void tell_profile(const Simulation *simulation, SimulatedNode *node)
{
    const guint32 all = simulation->profile->profile.for_ms;
    g_autoptr(GPtrArray) parts = node_profiles_new();
    NodeProfile *part = node_profile_new(simulation->launch->key);
    g_ptr_array_add(parts, part);
    for (guint i = 0; i < SAMPLED_STACKS; i++)
        g_ptr_array_add(part->stacks, stack_ref(simulation->sampled[i]));
    for (guint local = 0; local < simulation->per_node; local++) {
        const guint number = node->index * simulation->per_node + local;
        const guint32 waiting = number == simulation->odd ? 0 : all / 4 * 3;
        const RankProfile rank = {number,
                                  all / 10,
                                  1,
                                  all,
                                  .waiting = waiting,
                                  .work = all - waiting,
                                  .time_count = STACKS_PER_RANK};
        g_array_append_val(part->ranks, rank);
        g_array_append_vals(part->times, &(StackTime){TIME_COMMUNICATION, waiting}, 1);
        for (guint i = 1; i < STACKS_PER_RANK; i++) {
            const StackTime time = {(1 + (number + i * 7) % (SAMPLED_STACKS - 1)) * TIME_KIND_COUNT,
                                    rank.work / (STACKS_PER_RANK - 1) + (number + i) % 3};
            g_array_append_val(part->times, time);
        }
    }
    node->profile = simulation->profile->id;
    reporter_profile(node->reporter, node->profile, parts, TRUE);
}

static void note_profile_end(guint after_ms)
{
    g_autofree char *time =
        g_strdup_printf("%.3f", (double)g_get_real_time() / G_USEC_PER_SEC + after_ms / 1e3);
    if (g_getenv("SIM_PROFILE_ENDED"))
        g_file_set_contents(g_getenv("SIM_PROFILE_ENDED"), time, -1, NULL);
}

/* FALSE at the end of input. */
static gboolean read_requests(Simulation *simulation, int wait_ms)
{
    for (struct pollfd input = {STDIN_FILENO, POLLIN, 0}; poll(&input, 1, wait_ms) > 0; wait_ms = 0) {
        g_autofree char *line = NULL;
        if (getline(&line, &(size_t){0}, stdin) < 0)
            return FALSE;
        g_autoptr(Request) request = request_parse(line, NULL);
        simulation->loads += request && request->kind == REQUEST_LOAD;
        if (request && request->kind == REQUEST_PROFILE && request->profile.for_ms) {
            simulation->profile_ends = g_get_monotonic_time() + 1000 * (gint64)request->profile.for_ms;
            note_profile_end(request->profile.for_ms);
            request_free(simulation->profile);
            simulation->profile = g_steal_pointer(&request);
        }
        if (request && request->kind == REQUEST_PLAN) {
            request_free(simulation->plan);
            simulation->plan = g_steal_pointer(&request);
        }
    }
    return TRUE;
}

static void serve(Simulation *simulation, SimulatedNode *nodes, guint count)
{
    for (guint task = 0; read_requests(simulation, task ? 0 : NAP_MS); task %= count) {
        const gint64 now = g_get_monotonic_time();
        for (guint reported = 0; simulation->plan && task < count && reported < BATCH; task++) {
            SimulatedNode *node = &nodes[task];
            if (!node->silent && node->loads != simulation->loads)
                tell_load(simulation, node);
            if (!node->silent && simulation->profile && node->profile != simulation->profile->id &&
                now >= simulation->profile_ends)
                tell_profile(simulation, node);
            print_labelled(task, simulation->out);
            if (node->silent || (node->serial == simulation->plan->plan.serial && now < node->due))
                continue;
            report(simulation, node);
            print_labelled(task, simulation->out);
            reported++;
        }
        fflush(stdout);
    }
}

static MpiState *reduction_over(guint size)
{
    MpiState *state = mpi_state_new();
    const Communicator world = {g_strdup("MPI_COMM_WORLD"), 0, rankset_new()};
    rankset_add_range(world.members, 0, size - 1);
    g_array_append_val(state->communicators, world);
    state->call = g_strdup("MPI_Allreduce");
    state->communicator = 0;
    state->bytes = sizeof(double);
    state->partial = FALSE;
    state->queue_read = TRUE;
    return state;
}

static void set_up(Simulation *simulation)
{
    simulation->per_node = setting("SIM_RANKS", 1);
    simulation->odd = setting("SIM_ODD", G_MAXUINT);
    simulation->chain = setting("SIM_CHAIN", G_MAXUINT);
    simulation->receiving = sketch_stack(START "main:120 step:98 shift:70 MPI_Recv opal_progress");
    simulation->out = g_string_new(NULL);
    Launch *launch = simulation->launch = launch_new("srun");
    launch->key = g_strdup("srun:1.0");
    launch->program = g_strdup("heat");
    launch->size = setting("SIM_SIZE", 1);
    g_hash_table_insert(launch->variables, g_strdup("SLURM_JOB_ID"), g_strdup("1"));
    g_hash_table_insert(launch->variables, g_strdup("SLURM_STEP_ID"), g_strdup("0"));
    simulation->reducing = reduction_over(launch->size);
    simulation->stuck =
        sketch_stack(START "main:120 step:97 await_halo:88 sem_wait __futex_abstimed_wait_common");
    simulation->waiting[0] = sketch_stack(
        START
        "main:120 step:99 residual:61 MPI_Allreduce ompi_coll_allreduce ompi_request_wait opal_progress");
    simulation->waiting[1] =
        sketch_stack(START "main:120 step:99 residual:61 MPI_Allreduce ompi_coll_allreduce ompi_request_wait "
                           "opal_progress epoll_wait");
    for (guint i = 0; i < SAMPLED_STACKS; i++) {
        g_autofree char *frames =
            g_strdup_printf("main:0 run:0 integrate:0 step:0 phase%u:0 solve:0 block%u:0 apply:0 kernel%u:%u",
                            i / 100, i / 20, i / 4, 30 + i);
        simulation->sampled[i] = sketch_stack(i ? frames : "main:0 step:0 residual:61 MPI_Allreduce");
    }
    for (guint i = 0; i < PLACES; i++) {
        g_autofree char *frames = g_strdup_printf(START "main:120 step:95 sweep:%u", 30 + i);
        simulation->working[i] = i ? sketch_stack(frames) : simulation->waiting[0];
    }
}

int main(G_GNUC_UNUSED int argc, char **argv)
{
    while (*argv && !g_str_has_prefix(*argv, "--nodelist="))
        argv++;
    GPtrArray *hosts = *argv ? hostlist_expand(strchr(*argv, '=') + 1, NULL) : NULL;
    g_assert_nonnull(hosts);
    Simulation simulation = {0};
    set_up(&simulation);
    setvbuf(stdin, NULL, _IONBF, 0);

    const guint first_silent = simulation.launch->size / simulation.per_node - setting("SIM_SILENT", 0);
    SimulatedNode *nodes = g_new0(SimulatedNode, hosts->len);
    for (guint task = 0; task < hosts->len; task++) {
        const char *name = hosts->pdata[task];
        const guint index = (guint)g_ascii_strtoull(name + strcspn(name, G_CSET_DIGITS), NULL, 10);
        nodes[task] = (SimulatedNode){reporter_new(simulation.out), index, index >= first_silent};
        g_string_append_printf(simulation.out, BOOTSTRAP_STARTS "%s\n", name);
        reporter_greet(nodes[task].reporter, name);
        print_labelled(task, simulation.out);
    }
    serve(&simulation, nodes, hosts->len);
    _exit(0);
}
