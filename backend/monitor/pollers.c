#include "backend/monitor/pollers.h"

#include "backend/monitor/listings.h"
#include "backend/monitor/nesting.h"
#include "backend/monitor/questions.h"
#include "rmgr/base/hostlist.h"

enum {
    BRISK_SECONDS = 10,
    EASY_SECONDS = 60,
    MOST_DEBT_SECONDS =
        2 * BRISK_SECONDS,      /* so two queries may come early, and later ones make up for them */
    LONGEST_WAIT_FOR_FLOOR = 2, /* seconds that a command may spend waiting to ask again */
};

static const double REACTION_SECONDS = 0.5;

typedef struct {
    const MonitorContext *context;
    const Pollers *pollers;
    const Scheduler *scheduler;
    Universe *universe;
    char *enclosing;    /* the job that ranktop runs in, or NULL */
    GArray *allocation; /* its NodeInfo, or NULL */

    gboolean asking;
    double asked_at;
    double answered_as_of; /* when the last query that has answered or failed was asked */
    double interval;
    double hurry_at;    /* 0 unless the user wants an early query */
    double change_at;   /* 0 unless what jobs do calls for one */
    double paid_at;     /* when the queries so far would have been made, one every BRISK_SECONDS */
    Query wanted;       /* when the last query was asked */
    double steps_as_of; /* like answered_as_of, of the last query for which steps were wanted */
    double nodes_as_of;
    gboolean lists_everyone;
    gboolean history_asked;
    const char *sought; /* by the last query that has answered or failed */

    gboolean following;
    LogCursor cursor;
    GHashTable *logged; /* jobs that the log changed since the last query was asked */
} Poller;

struct Pollers {
    const MonitorContext *context;
    void (*answered)(gpointer data);
    gpointer data;
    GPtrArray *all;
    gboolean detected;
};

static double now(const Poller *poller)
{
    return model_now(poller->context->model);
}

static void set_note(Poller *poller, const char *note)
{
    if (g_strcmp0(poller->universe->note, note) == 0)
        return;
    g_free(poller->universe->note);
    poller->universe->note = g_strdup(note);
    context_replan(poller->context);
}

static Query wanted_query(const Poller *poller)
{
    const MonitorContext *context = poller->context;
    return (Query){.user = context->everyone ? NULL : context_user(context),
                   .steps = context->interest.steps,
                   .nodes = context->interest.nodes,
                   .ended = context->interest.ended && !poller->history_asked,
                   .held_file = context->settings->held_file,
                   .sought = context->sought,
                   .timeout = context->settings->timeout,
                   .name = poller->universe->heard_at == 0};
}

/* What was listed a moment ago still counts, or going to and fro between two views would ask each time. */
static gboolean is_fresh(const Poller *poller, double as_of)
{
    return as_of > 0 && poller->answered_as_of - as_of < BRISK_SECONDS;
}

static gboolean covers_interest(const Poller *poller)
{
    const Query wanted = wanted_query(poller);
    return poller->answered_as_of > 0 && (!wanted.steps || is_fresh(poller, poller->steps_as_of)) &&
           (!wanted.nodes || is_fresh(poller, poller->nodes_as_of)) &&
           (wanted.user || poller->lists_everyone) && !wanted.ended && wanted.sought == poller->sought;
}

/* With the controller down, the variables of the enclosing allocation still say where its ranks are. */
static void add_enclosing_job(Poller *poller)
{
    const GArray *allocation = poller->allocation;
    if (!allocation || universe_find_job(poller->universe, poller->enclosing))
        return;
    JobInfo info = {.id = g_strdup(poller->enclosing),
                    .user = g_strdup(poller->context->model->user),
                    .state = JOB_RUNNING};
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < allocation->len; i++) {
        const NodeInfo *given = &g_array_index(allocation, NodeInfo, i);
        universe_node(poller->universe, model_host(poller->context->model, given->name))->info.slots =
            given->slots;
        g_ptr_array_add(names, given->name);
        info.size += given->slots;
    }
    info.nodes = hostlist_fold(names);
    universe_put_job(poller->universe, &info);
}

static void show_problem(gpointer data, G_GNUC_UNUSED gpointer unused)
{
    const Poller *poller = data;
    const Universe *universe = poller->universe;
    const Interest *interest = &poller->context->interest;
    const gboolean matters = !interest->job_only || !interest->job || interest->job->universe == universe;
    model_set_problem(poller->context->model, poller->scheduler->name,
                      matters && universe->state == UNIVERSE_DOWN ? universe->note : NULL);
}

static void conclude(Poller *poller, const Query *query, const char *problem)
{
    const MonitorContext *context = poller->context;
    poller->answered_as_of = poller->asked_at;
    poller->steps_as_of = query->steps ? poller->asked_at : poller->steps_as_of;
    poller->nodes_as_of = query->nodes ? poller->asked_at : poller->nodes_as_of;
    poller->lists_everyone = !query->user;
    poller->history_asked |= query->ended;
    poller->sought = query->sought;
    if (problem)
        add_enclosing_job(poller);
    if (problem || poller->universe->state != UNIVERSE_UP)
        set_note(poller, problem);
    poller->universe->state = problem ? UNIVERSE_DOWN : UNIVERSE_UP;
    show_problem(poller, NULL);
    poller->pollers->answered(poller->pollers->data);
    context_replan(context);
}

static void on_listed(const ListAnswer *answer, gpointer data)
{
    Poller *poller = data;
    poller->asking = FALSE;
    gboolean changed = TRUE;
    if (answer->listing) {
        changed = listing_merge(poller->context, poller->universe, answer->listing, poller->logged);
        poller->universe->heard_at = now(poller);
    }
    poller->interval = changed ? BRISK_SECONDS : MIN(2 * poller->interval, EASY_SECONDS);
    conclude(poller, &poller->wanted, answer->error ? answer->error->message : NULL);
    if (answer->listing && poller->wanted.nodes && !poller->scheduler->follow)
        set_note(poller, answer->listing->note);
}

static void on_followed(const FollowAnswer *answer, gpointer data)
{
    Poller *poller = data;
    poller->following = FALSE;
    if (answer->cursor) {
        g_free(poller->cursor.path);
        poller->cursor = *answer->cursor;
        poller->cursor.path = g_strdup(answer->cursor->path);
    }
    for (guint i = 0; answer->records && i < answer->records->len; i++) {
        Job *job = log_record_merge(poller->context, poller->universe,
                                    &g_array_index(answer->records, LogRecord, i));
        if (job)
            g_hash_table_add(poller->logged, job);
    }
    g_autofree char *note = answer->error ? g_strconcat("polling, since ", answer->error->message, NULL)
                                          : g_strdup("following the server's log");
    if (poller->universe->state == UNIVERSE_UP)
        set_note(poller, note);
}

static gboolean is_due(const Poller *poller)
{
    const double since = now(poller) - poller->asked_at;
    if (poller->asked_at == 0)
        return TRUE;
    if (since < poller->context->settings->poll_floor)
        return FALSE;
    const double interval =
        context_unattended(poller->context, EASY_SECONDS) ? poller->interval : BRISK_SECONDS;
    const double debt = poller->paid_at - now(poller);
    return (since >= interval && debt <= 0) || !covers_interest(poller) ||
           (poller->change_at > 0 && now(poller) >= poller->change_at && debt <= MOST_DEBT_SECONDS) ||
           (poller->hurry_at > 0 && now(poller) >= poller->hurry_at);
}

static void ask(Poller *poller, Query query)
{
    poller->wanted = query;
    g_autoptr(GPtrArray) expected = g_ptr_array_new();
    for (guint i = 0; i < poller->universe->jobs->len; i++) {
        const Job *job = poller->universe->jobs->pdata[i];
        if (job->listed && !job_state_ended(job->info.state))
            g_ptr_array_add(expected, job->info.id);
    }
    g_ptr_array_add(expected, NULL);
    query.expected = (const char *const *)expected->pdata;
    query.sought = query.sought == poller->sought ? NULL : query.sought;
    /* Agents tell of new steps sooner, so a routine poll is one command. */
    if (covers_interest(poller) && poller->hurry_at == 0 && poller->universe->state == UNIVERSE_UP)
        query.steps = FALSE;
    g_debug("asking %s", poller->scheduler->name);
    poller->asking = TRUE;
    poller->asked_at = now(poller);
    const gboolean for_user = poller->hurry_at > 0 || !covers_interest(poller);
    poller->paid_at = for_user ? MAX(poller->paid_at, now(poller) + BRISK_SECONDS)
                               : MAX(poller->paid_at, now(poller)) + BRISK_SECONDS;
    poller->hurry_at = poller->change_at = 0;
    g_hash_table_remove_all(poller->logged);
    ask_listing(poller->context, poller->scheduler, &query, on_listed, poller);
}

static void poller_tick(gpointer data, G_GNUC_UNUSED gpointer unused)
{
    Poller *poller = data;
    const MonitorContext *context = poller->context;
    const Query query = wanted_query(poller);
    if (context->paused)
        return;
    if (!poller->asking && is_due(poller)) {
        ask(poller, query);
    } else if (poller->asking && poller->answered_as_of < poller->asked_at &&
               now(poller) - poller->asked_at > context->settings->timeout) {
        /* Clients stop waiting, but a slow scheduler's answer is still taken when it comes. */
        g_autofree char *problem = g_strdup_printf(
            "no answer within %g s: is its server up? --timeout waits longer", context->settings->timeout);
        conclude(poller, &query, problem);
    }
    if (poller->scheduler->follow && !poller->following) {
        poller->following = TRUE;
        ask_log(context, poller->scheduler, &poller->cursor, on_followed, poller);
    }
}

static void poller_free(gpointer data)
{
    Poller *poller = data;
    g_free(poller->enclosing);
    g_clear_pointer(&poller->allocation, g_array_unref);
    g_free(poller->cursor.path);
    g_hash_table_unref(poller->logged);
    g_free(poller);
}

static void on_allocation(GArray *nodes, gpointer data)
{
    Poller *poller = data;
    poller->allocation = nodes ? g_array_ref(nodes) : NULL;
    if (poller->universe->state == UNIVERSE_DOWN)
        add_enclosing_job(poller);
    context_replan(poller->context);
}

static void on_detected(const GPtrArray *present, gpointer data)
{
    Pollers *pollers = data;
    const MonitorContext *context = pollers->context;
    for (guint i = 0; present && i < present->len; i++) {
        Poller *poller = g_new0(Poller, 1);
        poller->context = context;
        poller->pollers = pollers;
        poller->scheduler = present->pdata[i];
        poller->universe =
            model_add_universe(context->model, poller->scheduler->name, poller->scheduler->name);
        poller->enclosing = enclosing_job_id(poller->scheduler);
        poller->logged = g_hash_table_new(NULL, NULL);
        poller->interval = BRISK_SECONDS;
        g_ptr_array_add(pollers->all, poller);
        if (poller->enclosing && poller->scheduler->allocation)
            ask_allocation(context, poller->scheduler, on_allocation, poller);
    }
    if (!present)
        model_set_problem(context->model, "PATH",
                          "a folder in it does not answer, so no scheduler was found");
    pollers->detected = TRUE;
    pollers_tick(pollers);
    pollers->answered(pollers->data);
    context_replan(context);
}

Pollers *pollers_new(const MonitorContext *context, void (*answered)(gpointer data), gpointer data)
{
    Pollers *pollers = g_new0(Pollers, 1);
    *pollers = (Pollers){.context = context, .answered = answered, .data = data};
    pollers->all = g_ptr_array_new_with_free_func(poller_free);
    return pollers;
}

void pollers_free(Pollers *pollers)
{
    g_ptr_array_unref(pollers->all);
    g_free(pollers);
}

void pollers_start(Pollers *pollers)
{
    ask_presence(pollers->context, on_detected, pollers);
}

void pollers_tick(Pollers *pollers)
{
    g_ptr_array_foreach(pollers->all, show_problem, NULL);
    g_ptr_array_foreach(pollers->all, poller_tick, NULL);
}

static void ask_after(Pollers *pollers, const Universe *universe, double delay, gboolean for_user)
{
    for (guint i = 0; i < pollers->all->len; i++) {
        Poller *poller = pollers->all->pdata[i];
        double *due_at = for_user ? &poller->hurry_at : &poller->change_at;
        const double time = now(poller) + delay;
        if ((!universe || poller->universe == universe) && (*due_at == 0 || time < *due_at))
            *due_at = time;
    }
}

void pollers_hurry(Pollers *pollers, const Universe *universe)
{
    ask_after(pollers, universe, 0, TRUE);
    pollers_tick(pollers);
}

void pollers_follow_action(Pollers *pollers, const Universe *universe)
{
    ask_after(pollers, universe, REACTION_SECONDS, TRUE);
}

void pollers_expect_change(Pollers *pollers, const Universe *universe)
{
    ask_after(pollers, universe, REACTION_SECONDS, FALSE);
}

gboolean pollers_answered(const Pollers *pollers)
{
    gboolean answered = pollers->detected;
    for (guint i = 0; answered && i < pollers->all->len; i++)
        answered = covers_interest(pollers->all->pdata[i]);
    return answered;
}

gboolean pollers_can_ask_soon(const Pollers *pollers)
{
    if (pollers->context->settings->poll_floor > LONGEST_WAIT_FOR_FLOOR)
        return FALSE;
    for (guint i = 0; i < pollers->all->len; i++)
        if (((const Poller *)pollers->all->pdata[i])->universe->state == UNIVERSE_UP)
            return TRUE;
    return FALSE;
}

guint pollers_count(const Pollers *pollers)
{
    return pollers->all->len;
}

double pollers_heard_at(const Pollers *pollers)
{
    double latest = 0;
    for (guint i = 0; i < pollers->all->len; i++)
        latest = MAX(latest, ((const Poller *)pollers->all->pdata[i])->universe->heard_at);
    return latest;
}

const Scheduler *pollers_scheduler(const Pollers *pollers, const Universe *universe)
{
    for (guint i = 0; i < pollers->all->len; i++) {
        const Poller *poller = pollers->all->pdata[i];
        if (poller->universe == universe)
            return poller->scheduler;
    }
    return NULL;
}

static gboolean names_a_job(GHashTable *variables)
{
    for (const Scheduler *const *scheduler = schedulers_all(); *scheduler; scheduler++) {
        g_autofree char *id = (*scheduler)->job_of ? (*scheduler)->job_of(variables) : NULL;
        if (id)
            return TRUE;
    }
    return FALSE;
}

static Job *job_at(const Poller *poller, const char *id)
{
    return poller->scheduler->typed_path ? nesting_find_job(poller->universe, id, poller->context->named)
                                         : universe_find_job(poller->universe, id);
}

static Job *poller_job_of(Pollers *pollers, Poller *poller, GHashTable *variables, double seen_at,
                          gboolean *pending)
{
    g_autofree char *id = poller->scheduler->job_of ? poller->scheduler->job_of(variables) : NULL;
    Job *job = id ? job_at(poller, id) : NULL;
    /* The job may be newer than the listing; one that was asked for at about the same time settles it. */
    if (id && !job && poller->answered_as_of < MAX(seen_at - LONGEST_WAIT_FOR_FLOOR, G_MINDOUBLE)) {
        *pending = TRUE;
        if (!poller->asking)
            pollers_expect_change(pollers, poller->universe);
    }
    return job;
}

/* A scheduler whose jobs nest may itself run in another's job, so it has the first say. */
Job *pollers_job_of(Pollers *pollers, GHashTable *variables, double seen_at, gboolean *pending)
{
    *pending = !pollers->detected && names_a_job(variables);
    for (int nests = TRUE; nests >= FALSE && !*pending; nests--) {
        for (guint i = 0; i < pollers->all->len; i++) {
            Poller *poller = pollers->all->pdata[i];
            const gboolean has_turn = (poller->scheduler->typed_path != NULL) == nests;
            Job *job = has_turn ? poller_job_of(pollers, poller, variables, seen_at, pending) : NULL;
            if (job)
                return job;
        }
    }
    return NULL;
}

Job *pollers_enclosing_job(const Pollers *pollers)
{
    for (guint i = 0; i < pollers->all->len; i++) {
        const Poller *poller = pollers->all->pdata[i];
        Job *job = poller->enclosing ? job_at(poller, poller->enclosing) : NULL;
        if (job && !job_state_ended(job->info.state))
            return job;
    }
    return NULL;
}

void pollers_act(const Pollers *pollers, const Job *job, JobAction action,
                 void (*done)(const GError *error, gpointer data), gpointer data)
{
    ask_action(pollers->context, pollers_scheduler(pollers, job->universe), job, action, done, data);
}

void pollers_ask_permission(const Pollers *pollers, const Job *job, JobAction action,
                            void (*done)(const GError *error, gpointer data), gpointer data)
{
    ask_permission(pollers->context, pollers_scheduler(pollers, job->universe), job, action, done, data);
}
