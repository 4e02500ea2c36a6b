#include "backend/monitor/questions.h"

#include "backend/system/background.h"
#include "backend/system/system_io.h"
#include "rmgr/base/error.h"

enum {
    LISTING_PATIENCE = 6, /* timeouts: a busy scheduler's late listing is better than none */
};

/* One shape for all questions; each uses a few of the members. */
typedef struct {
    Io *io;
    const Scheduler *scheduler;
    GCallback done;
    gpointer data;
    Job *job; /* only for the main loop */

    char *subject; /* the rmgr setting, the user, or the job's id */
    Query query;
    GStrv expected;
    JobAction action;
    JobStream stream;
    LogCursor cursor;

    GPtrArray *present;
    Listing *listing;
    GArray *records; /* or the allocation */
    char *path;
    GError *error;
} Question;

static void question_free(gpointer data)
{
    Question *question = data;
    g_free(question->io);
    g_free(question->subject);
    g_strfreev(question->expected);
    g_free(question->cursor.path);
    g_clear_pointer(&question->present, g_ptr_array_unref);
    listing_free(question->listing);
    g_clear_pointer(&question->records, g_array_unref);
    g_free(question->path);
    g_clear_error(&question->error);
    g_free(question);
}

static void ask(const MonitorContext *context, const BackgroundSteps *steps, const Question *shape,
                double patience)
{
    Question *question = g_memdup2(shape, sizeof *shape);
    const double timeout = context->settings->timeout * patience;
    question->io = system_io_new(timeout);
    background_run(steps, question, timeout + 1, context->ending);
}

static GError *lateness(const Question *question)
{
    return g_error_new(RANKTOP_ERROR, RANKTOP_ERROR_TIMEOUT, "%s does not answer", question->scheduler->name);
}

char *enclosing_job_id(const Scheduler *scheduler)
{
    g_autoptr(GHashTable) variables = g_hash_table_new(g_str_hash, g_str_equal);
    for (const char *const *name = scheduler->variables; name && *name; name++)
        if (g_getenv(*name))
            g_hash_table_insert(variables, (gpointer)*name, (gpointer)g_getenv(*name));
    return scheduler->job_of ? scheduler->job_of(variables) : NULL;
}

static void find_present(gpointer data)
{
    Question *question = data;
    question->present = g_ptr_array_new();
    for (const Scheduler *const *each = schedulers_all(); *each; each++) {
        const Scheduler *scheduler = *each;
        if (question->subject ? scheduler == scheduler_find(question->subject)
                              : !scheduler->on_request && scheduler->present(question->io))
            g_ptr_array_add(question->present, (gpointer)scheduler);
    }
}

static void tell_present(gpointer data, gboolean late)
{
    const Question *question = data;
    ((void (*)(const GPtrArray *, gpointer))question->done)(late ? NULL : question->present, question->data);
}

void ask_presence(const MonitorContext *context, void (*done)(const GPtrArray *present, gpointer data),
                  gpointer data)
{
    static const BackgroundSteps steps = {find_present, tell_present, question_free};
    ask(context, &steps,
        &(Question){.subject = g_strdup(context->settings->rmgr), .done = G_CALLBACK(done), .data = data}, 1);
}

static void list(gpointer data)
{
    Question *question = data;
    const Scheduler *scheduler = question->scheduler;
    Query query = question->query;
    query.user = question->subject;
    query.held_file = question->path;
    query.expected = (const char *const *)question->expected;
    question->listing = scheduler->list(question->io, &query, &question->error);
}

static void tell_listing(gpointer data, gboolean late)
{
    const Question *question = data;
    g_autoptr(GError) timeout = late ? lateness(question) : NULL;
    const ListAnswer answer = {late ? NULL : question->listing, late ? timeout : question->error};
    ((void (*)(const ListAnswer *, gpointer))question->done)(&answer, question->data);
}

void ask_listing(const MonitorContext *context, const Scheduler *scheduler, const Query *query,
                 void (*done)(const ListAnswer *answer, gpointer data), gpointer data)
{
    static const BackgroundSteps steps = {list, tell_listing, question_free};
    ask(context, &steps,
        &(Question){.scheduler = scheduler,
                    .query = *query,
                    .subject = g_strdup(query->user),
                    .path = g_strdup(query->held_file),
                    .expected = g_strdupv((GStrv)query->expected),
                    .done = G_CALLBACK(done),
                    .data = data},
        LISTING_PATIENCE);
}

static void read_allocation(gpointer data)
{
    Question *question = data;
    question->records = question->scheduler->allocation(question->io, NULL);
}

static void tell_allocation(gpointer data, gboolean late)
{
    const Question *question = data;
    ((void (*)(GArray *, gpointer))question->done)(late ? NULL : question->records, question->data);
}

void ask_allocation(const MonitorContext *context, const Scheduler *scheduler,
                    void (*done)(GArray *nodes, gpointer data), gpointer data)
{
    static const BackgroundSteps steps = {read_allocation, tell_allocation, question_free};
    ask(context, &steps, &(Question){.scheduler = scheduler, .done = G_CALLBACK(done), .data = data}, 1);
}

static void follow(gpointer data)
{
    Question *question = data;
    question->records = log_records_new();
    question->scheduler->follow(question->io, &question->cursor, question->records, &question->error);
}

static void tell_log(gpointer data, gboolean late)
{
    const Question *question = data;
    g_autoptr(GError) timeout = late ? lateness(question) : NULL;
    const FollowAnswer answer = late ? (FollowAnswer){.error = timeout}
                                     : (FollowAnswer){&question->cursor, question->records, question->error};
    ((void (*)(const FollowAnswer *, gpointer))question->done)(&answer, question->data);
}

void ask_log(const MonitorContext *context, const Scheduler *scheduler, const LogCursor *cursor,
             void (*done)(const FollowAnswer *answer, gpointer data), gpointer data)
{
    static const BackgroundSteps steps = {follow, tell_log, question_free};
    Question question = {.scheduler = scheduler, .cursor = *cursor, .done = G_CALLBACK(done), .data = data};
    question.cursor.path = g_strdup(cursor->path);
    ask(context, &steps, &question, LISTING_PATIENCE);
}

static void act(gpointer data)
{
    Question *question = data;
    question->scheduler->act(question->io, question->subject, question->action, &question->error);
}

static void tell_action(gpointer data, gboolean late)
{
    const Question *question = data;
    g_autoptr(GError) timeout = late ? lateness(question) : NULL;
    ((void (*)(const GError *, gpointer))question->done)(late ? timeout : question->error, question->data);
}

static void ask_about_action(const MonitorContext *context, const BackgroundSteps *steps,
                             const Scheduler *scheduler, const Job *job, JobAction action,
                             void (*done)(const GError *error, gpointer data), gpointer data)
{
    ask(context, steps,
        &(Question){.scheduler = scheduler,
                    .subject = g_strdup(job->info.id),
                    .action = action,
                    .done = G_CALLBACK(done),
                    .data = data},
        1);
}

void ask_action(const MonitorContext *context, const Scheduler *scheduler, const Job *job, JobAction action,
                void (*done)(const GError *error, gpointer data), gpointer data)
{
    static const BackgroundSteps steps = {act, tell_action, question_free};
    ask_about_action(context, &steps, scheduler, job, action, done, data);
}

static void find_permission(gpointer data)
{
    Question *question = data;
    question->scheduler->may_act(question->io, g_get_user_name(), question->subject, question->action,
                                 &question->error);
}

void ask_permission(const MonitorContext *context, const Scheduler *scheduler, const Job *job,
                    JobAction action, void (*done)(const GError *error, gpointer data), gpointer data)
{
    static const BackgroundSteps steps = {find_permission, tell_action, question_free};
    ask_about_action(context, &steps, scheduler, job, action, done, data);
}

static void find_output(gpointer data)
{
    Question *question = data;
    question->path =
        question->scheduler->output_path(question->io, question->subject, question->stream, NULL);
}

static void tell_output(gpointer data, gboolean late)
{
    const Question *question = data;
    ((void (*)(Job *, JobStream, const char *, gpointer))question->done)(
        question->job, question->stream, late ? NULL : question->path, question->data);
}

void ask_output_path(const MonitorContext *context, const Scheduler *scheduler, Job *job, JobStream stream,
                     void (*done)(Job *job, JobStream stream, const char *path, gpointer data), gpointer data)
{
    static const BackgroundSteps steps = {find_output, tell_output, question_free};
    ask(context, &steps,
        &(Question){.scheduler = scheduler,
                    .job = job,
                    .stream = stream,
                    .subject = g_strdup(job->info.id),
                    .done = G_CALLBACK(done),
                    .data = data},
        1);
}
