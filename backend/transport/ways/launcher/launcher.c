/* Agents as the tasks of one long-lived step of the job, started by its scheduler's launcher.
 *
 * The launcher, or a stand-in for it on PATH, is run as the scheduler's Fanout says. For Slurm:
 *
 *     srun --jobid=J --nodes=N --ntasks=N --nodelist=LIST ... /bin/sh -c SCRIPT AGENT --in-step
 *
 * One task runs on each host of LIST, in any order. Each line that task I prints must come out as "I: TEXT",
 * with or without spaces before it; the first that counts is BOOTSTRAP_STARTS, which says where it is.
 * TEXT of exactly Fanout.line_size bytes (1024) is a piece that the task's next line continues, so a line
 * of just that size is followed by an empty one; longer lines may also come uncut. Input is requests, a line
 * each, for all tasks to read. A "quit" request ends the task with that address. The step itself ends with
 * the end of its input, and SIGTERM.
 *
 * A dead node keeps input from all tasks, and then aborts the step. So no host is ready until every task
 * has spoken, and where the agent travels, greeted. If some have and the rest stay silent for a second, the
 * step is ended and started again as two: one for each kind. A task that falls silent after its greeting
 * costs the others nothing. */
#include "backend/protocol/request.h"
#include "backend/transport/bootstrap.h"
#include "backend/transport/io/child.h"
#include "backend/transport/link.h"
#include "backend/transport/ways/launcher/labels.h"
#include "rmgr/base/hostlist.h"

#include <unistd.h>

enum {
    /* Hosts on which SSH has failed come one by one, and should share a step. */
    GATHER_MICROSECONDS = 30000,
    MOST_GATHER_MICROSECONDS = 300000,
    /* With a dead node srun takes long to end, and if killed it leaves its step listed for good. */
    GRACE_SECONDS = 120,
};

typedef struct Launchers Launchers;
typedef struct AgentStep AgentStep;

typedef enum {
    PROGRESS_SILENT,
    PROGRESS_SPOKE,
    PROGRESS_GREETED,
    PROGRESS_LEFT, /* its node lives, but its task has failed */
    PROGRESS_COUNT,
} Progress;

/* One host. It outlives its link. */
typedef struct {
    AgentStep *step;
    Link *link;  /* NULL once closed */
    Link *stray; /* listens for the address of an agent whose link closed before it greeted */
    gboolean launched;
    Progress progress;
    guint heard; /* the number of the last broadcast that was meant for it */
} Member;

typedef struct {
    Member *member; /* NULL until it has said where it is */
    Link listener;  /* until then */
} StepTask;

struct AgentStep {
    Launchers *launchers;
    Task task;
    Route route;
    const char *agent;
    gboolean insists;
    gint64 created_at;
    GPtrArray *members;   /* Member */
    GHashTable *unplaced; /* host_key -> Member that was launched, and whose task is not known yet */
    GArray *tasks;        /* StepTask, by number */
    guint links;          /* members that have one */
    guint counts[PROGRESS_COUNT];
    gint64 split_at;
    gint64 patience;
    Child *child; /* NULL while hosts gather */
    Labels labels;
    gboolean released; /* its links are no longer held */
    char *end;         /* why the launcher has ended */
    GBytes *broadcast; /* the latest */
    guint broadcasts;
    GPtrArray *leavers; /* addresses still to be told to quit */
};

struct Launchers {
    Loop *loop;
    GPtrArray *gathering; /* AgentStep */
};

static void run(gpointer data);

static void stray_free(Link *stray)
{
    link_reset(stray);
    g_free(stray);
}

static void member_free(gpointer member)
{
    if (member)
        g_clear_pointer(&((Member *)member)->stray, stray_free);
    g_free(member);
}

static void step_task_clear(gpointer task)
{
    link_reset(&((StepTask *)task)->listener);
}

static AgentStep *step_new(Launchers *launchers, const Link *link)
{
    AgentStep *step = g_new(AgentStep, 1);
    *step = (AgentStep){
        .launchers = launchers,
        .route = *link->route,
        .agent = link->agent,
        .insists = link->insists,
        .unplaced = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .tasks = g_array_new(FALSE, TRUE, sizeof(StepTask)),
        .created_at = g_get_monotonic_time(),
        .members = g_ptr_array_new_with_free_func(member_free),
        .patience = link->patience / 2,
        .leavers = g_ptr_array_new_with_free_func(g_free),
    };
    g_array_set_clear_func(step->tasks, step_task_clear);
    task_init(&step->task, launchers->loop, run, step);
    return step;
}

static void step_free(AgentStep *step)
{
    g_ptr_array_remove(step->launchers->gathering, step);
    task_clear(&step->task);
    g_clear_pointer(&step->child, child_free);
    g_ptr_array_unref(step->members);
    g_hash_table_unref(step->unplaced);
    g_array_unref(step->tasks);
    g_ptr_array_unref(step->leavers);
    g_bytes_unref(step->broadcast);
    g_free(step->end);
    g_free(step);
}

static void step_add(AgentStep *step, Link *link)
{
    Member *member = link->state = g_new(Member, 1);
    *member = (Member){.step = step, .link = link};
    g_ptr_array_add(step->members, member);
    step->links++;
    link->held = TRUE;
    link->awaiting = "the node";
}

static void note_progress(Member *member)
{
    AgentStep *step = member->step;
    const Link *link = member->link;
    Progress progress = !link || link->fault ? PROGRESS_LEFT
                        : link->address      ? PROGRESS_GREETED
                                             : PROGRESS_SPOKE;
    if (progress == member->progress)
        return;
    step->counts[member->progress]--;
    step->counts[member->progress = progress]++;
    step->split_at = g_get_monotonic_time() + step->patience;
    task_wake(&step->task);
}

static void dismiss(AgentStep *step, const char *address)
{
    g_ptr_array_add(step->leavers, g_strdup(address));
    task_wake(&step->task);
}

static void hear_stray(Member *member, const char *bytes, gsize length)
{
    link_receive(member->stray, bytes, length);
    if (!member->stray->address)
        return;
    dismiss(member->step, member->stray->address);
    g_clear_pointer(&member->stray, stray_free);
}

static Member *take_member_at(AgentStep *step, const char *place)
{
    g_auto(GStrv) names = g_strsplit(place, " ", -1);
    for (char **name = names; *name; name++) {
        g_autofree char *key = host_key(*name);
        Member *member = g_hash_table_lookup(step->unplaced, key);
        if (member && g_hash_table_remove(step->unplaced, key))
            return member;
    }
    return NULL;
}

static void find_member(AgentStep *step, StepTask *task, const char *bytes, gsize length)
{
    task->listener.owner = &step->task;
    link_receive(&task->listener, bytes, length);
    task->member = task->listener.place ? take_member_at(step, task->listener.place) : NULL;
    if (task->member && task->member->link)
        link_note_start(task->member->link, task->listener.place);
}

static void take_task_output(guint index, const char *bytes, gsize length, gpointer data)
{
    AgentStep *step = data;
    if (index >= step->tasks->len)
        return;
    StepTask *task = &g_array_index(step->tasks, StepTask, index);
    Member *member = task->member;
    if (!member)
        find_member(step, task, bytes, length);
    else if (member->link)
        link_receive(member->link, bytes, length);
    else if (member->stray)
        hear_stray(member, bytes, length);
    if (task->member && !step->released)
        note_progress(task->member);
}

static void take_output(const char *bytes, gsize length, gpointer data)
{
    labels_feed(&((AgentStep *)data)->labels, bytes, length);
}

static void ended(G_GNUC_UNUSED int status, const char *complaints, gpointer data)
{
    AgentStep *step = data;
    g_autofree char *complaint = last_line(complaints);
    step->end =
        *complaint && !step->released ? g_steal_pointer(&complaint) : g_strdup("the agents' step has ended");
    task_wake(&step->task);
}

/* The members' hosts that the job has, as it spells them. The other members fail. */
static GPtrArray *choose_hosts(AgentStep *step)
{
    g_autoptr(GHashTable) by_host = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < step->members->len; i++) {
        Member *member = step->members->pdata[i];
        if (member->link)
            g_hash_table_insert(by_host, host_key(member->link->host), member);
    }
    GPtrArray *hosts = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) nodes =
        step->route.job->nodes ? hostlist_expand(step->route.job->nodes, NULL) : NULL;
    for (guint i = 0; nodes && i < nodes->len; i++) {
        g_autofree char *key = host_key(nodes->pdata[i]);
        Member *member = g_hash_table_lookup(by_host, key);
        if (!member || !g_hash_table_insert(step->unplaced, g_steal_pointer(&key), member))
            continue;
        member->launched = TRUE;
        g_ptr_array_add(hosts, g_strdup(nodes->pdata[i]));
    }
    for (guint i = 0; i < step->members->len; i++) {
        const Member *member = step->members->pdata[i];
        if (member->link && !member->launched)
            link_fail(member->link, FAULT_OTHER, "it is not a node of job %s", step->route.job->id);
    }
    return hosts;
}

static void launch(AgentStep *step)
{
    static const ChildKind kind = {take_output, ended, GRACE_SECONDS};
    g_ptr_array_remove(step->launchers->gathering, step);
    g_autoptr(GPtrArray) hosts = choose_hosts(step);
    if (hosts->len == 0)
        return;
    g_autoptr(Fanout) fanout = step->route.scheduler->fanout(step->route.job, hosts);
    g_autoptr(GPtrArray) argv = g_ptr_array_new_with_free_func(g_free);
    /* A scheduler lets only a job's owner add a step to it, so root becomes the owner. */
    const char *owner = step->route.job->user;
    const char *const become[] = {"runuser", "-u", owner, "--"};
    for (gsize i = 0; geteuid() == 0 && owner && strcmp(owner, "root") != 0 && i < G_N_ELEMENTS(become); i++)
        g_ptr_array_add(argv, g_strdup(become[i]));
    for (char **word = fanout->argv; *word; word++)
        g_ptr_array_add(argv, g_strdup(*word));
    bootstrap_add_step_words(argv, step->agent, step->insists);
    g_ptr_array_add(argv, NULL);
    GStrv environment = g_get_environ();
    environment_drop(environment, (const char *const *)fanout->unset);

    step->counts[PROGRESS_SILENT] = hosts->len;
    g_array_set_size(step->tasks, hosts->len);
    step->labels = (Labels){.line_size = fanout->line_size, .emit = take_task_output, .data = step};
    step->child =
        child_start(step->launchers->loop, (const char *const *)argv->pdata, environment, &kind, step);
}

static void split(AgentStep *step, Progress lead)
{
    AgentStep *halves[2] = {NULL};
    for (guint i = 0; i < step->members->len; i++) {
        const Member *member = step->members->pdata[i];
        if (!member->link)
            continue;
        AgentStep **half = &halves[member->progress == lead];
        if (!*half)
            *half = step_new(step->launchers, member->link);
        (*half)->patience = 2 * step->patience; /* or a launcher that is merely uneven would never finish */
        link_reset(member->link);
        step_add(*half, member->link);
        task_wake(&(*half)->task);
    }
    step_free(step);
}

static void release(AgentStep *step)
{
    step->released = TRUE;
    for (guint i = 0; i < step->members->len; i++) {
        Link *link = ((Member *)step->members->pdata[i])->link;
        if (link) {
            link->held = FALSE;
            task_wake(link->owner);
        }
    }
}

/* Returns FALSE if the step is no more. */
static gboolean watch_start(AgentStep *step)
{
    const guint *counts = step->counts;
    const guint behind = counts[PROGRESS_SILENT] + (counts[PROGRESS_GREETED] ? counts[PROGRESS_SPOKE] : 0);
    Progress lead = counts[PROGRESS_GREETED] ? PROGRESS_GREETED : PROGRESS_SPOKE;
    if (counts[PROGRESS_SILENT] + (step->agent ? 0 : counts[PROGRESS_SPOKE]) == 0) {
        release(step);
    } else if (counts[lead] && behind && (step->end || g_get_monotonic_time() >= step->split_at)) {
        split(step, lead);
        return FALSE;
    } else if (counts[lead] && behind) {
        task_wake_at(&step->task, step->split_at);
    }
    return TRUE;
}

static void dismiss_leavers(AgentStep *step)
{
    for (guint i = 0; i < step->leavers->len; i++) {
        g_autoptr(Request) request = request_new(REQUEST_QUIT, step->leavers->pdata[i]);
        g_autofree char *line = request_format(request);
        g_autoptr(GBytes) bytes = g_string_free_to_bytes(g_string_append_c(g_string_new(line), '\n'));
        child_send(step->child, bytes);
    }
    g_ptr_array_set_size(step->leavers, 0);
}

static void run(gpointer data)
{
    AgentStep *step = data;
    if (!step->child) {
        launch(step);
        return;
    }
    if (!step->released && !watch_start(step))
        return;
    if (step->released)
        dismiss_leavers(step);
    for (guint i = 0; step->end && i < step->members->len; i++) {
        Link *link = ((Member *)step->members->pdata[i])->link;
        if (link)
            link_fail(link, FAULT_OTHER, "%s", step->end);
    }
}

static AgentStep *gathering_step(Launchers *launchers, const Link *link)
{
    for (guint i = 0; i < launchers->gathering->len; i++) {
        AgentStep *step = launchers->gathering->pdata[i];
        if (step->route.job == link->route->job && step->agent == link->agent &&
            step->insists == link->insists)
            return step;
    }
    AgentStep *step = step_new(launchers, link);
    g_ptr_array_add(launchers->gathering, step);
    return step;
}

static void open_link(Link *link)
{
    AgentStep *step = gathering_step(link->shared, link);
    step_add(step, link);
    if (link->first && link->agent)
        task_wake(&step->task);
    else
        task_wake_at(&step->task, MIN(g_get_monotonic_time() + GATHER_MICROSECONDS,
                                      step->created_at + MOST_GATHER_MICROSECONDS));
}

/* The same bytes for the same member are a repeat, such as a heartbeat, and go out again. */
static void send_bytes(Link *link, GBytes *bytes)
{
    Member *member = link->state;
    AgentStep *step = member->step;
    if (member->heard == step->broadcasts ||
        (bytes != step->broadcast && !g_bytes_equal(bytes, step->broadcast))) {
        g_bytes_unref(step->broadcast);
        step->broadcast = g_bytes_ref(bytes);
        step->broadcasts++;
        child_send(step->child, bytes);
    }
    member->heard = step->broadcasts;
}

static void close_link(Link *link)
{
    Member *member = g_steal_pointer(&link->state);
    AgentStep *step = member->step;
    member->link = NULL;
    if (--step->links == 0) {
        step_free(step);
        return;
    }
    if (link->address) {
        dismiss(step, link->address);
    } else if (!link->fault) {
        member->stray = g_new0(Link, 1);
        member->stray->owner = &step->task;
    }
    if (!step->released && member->progress != PROGRESS_SILENT)
        note_progress(member);
}

static gpointer launchers_new(Loop *loop)
{
    Launchers *launchers = g_new(Launchers, 1);
    *launchers = (Launchers){loop, g_ptr_array_new()};
    return launchers;
}

static void launchers_free(gpointer shared)
{
    g_ptr_array_unref(((Launchers *)shared)->gathering);
    g_free(shared);
}

const Way way_launcher = {
    .name = "srun",
    .shared_new = launchers_new,
    .shared_free = launchers_free,
    .open = open_link,
    .send = send_bytes,
    .close = close_link,
};
