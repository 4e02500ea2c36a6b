#include "backend/protocol/request.h"

#include "backend/protocol/json_writer.h"
#include "backend/protocol/protocol.h"
#include "rmgr/base/error.h"
#include "rmgr/base/rankset.h"

#include <signal.h>

/* A request is [ADDRESS, VERB, ID, WORD...]. One function a verb moves its words in either direction. */
typedef struct {
    JsonWriter *json;  /* when writing */
    char *const *next; /* when reading */
    gboolean valid;
} Words;

static void move_text(Words *words, char **text)
{
    if (words->json)
        json_string(words->json, NULL, *text);
    else if (*words->next)
        *text = g_strdup(*words->next++);
    else
        words->valid = FALSE;
}

static gint64 move_number(Words *words, gint64 number, gint64 least, gint64 most)
{
    if (words->json)
        json_string_take(words->json, NULL, g_strdup_printf("%" G_GINT64_FORMAT, number));
    else if (!*words->next || !g_ascii_string_to_signed(*words->next++, 10, least, most, &number, NULL))
        words->valid = FALSE;
    return number;
}

/* The next item of the list that ends a request, or NULL. Reading makes room for it. */
static gpointer next_item(const Words *words, GArray *items, guint index)
{
    if (!words->json && words->valid && *words->next)
        g_array_set_size(items, index + 1);
    return index < items->len ? items->data + (gsize)index * g_array_get_element_size(items) : NULL;
}

static void move_plan(Words *words, Request *request)
{
    Plan *plan = &request->plan;
    plan->serial = (guint)move_number(words, plan->serial, 0, G_MAXUINT);
    plan->uid = move_number(words, plan->uid, -1, G_MAXUINT32);
    plan->interval_ms = (guint)move_number(words, plan->interval_ms, 0, G_MAXINT / 2);
    g_autofree char *variables = words->json ? g_strjoinv(" ", plan->variables) : NULL;
    move_text(words, &variables);
    if (!words->json && variables) {
        g_strfreev(plan->variables);
        plan->variables = g_strsplit(variables, " ", -1);
    }
    Watch *watch = NULL;
    for (guint i = 0; (watch = next_item(words, plan->watches, i)); i++) {
        move_text(words, &watch->key);
        watch->depth = (Depth)move_number(words, watch->depth, DEPTH_NONE, DEPTH_LIFE);
        watch->threads = (gboolean)move_number(words, watch->threads, FALSE, TRUE);
        watch->by_name = (gboolean)move_number(words, watch->by_name, FALSE, TRUE);
        watch->recorded = (gboolean)move_number(words, watch->recorded, FALSE, TRUE);
        watch->queues = (Queues)move_number(words, watch->queues, QUEUES_OF_NONE, QUEUES_OF_ALL);
    }
}

static void move_adoptions(Words *words, Request *request)
{
    Adoption *adoption = NULL;
    for (guint i = 0; (adoption = next_item(words, request->adoptions, i)); i++) {
        move_text(words, &adoption->key);
        adoption->rank = (guint)move_number(words, adoption->rank, 0, RANK_LIMIT - 1);
        adoption->pid = (gint32)move_number(words, adoption->pid, 1, G_MAXINT32);
    }
}

static void move_processes(Words *words, Request *request)
{
    ProcessId *process = NULL;
    for (guint i = 0; (process = next_item(words, request->processes, i)); i++) {
        process->pid = (gint32)move_number(words, process->pid, 1, G_MAXINT32);
        process->start_time = (guint64)move_number(words, (gint64)process->start_time, 0, G_MAXINT64);
    }
}

static void move_signal(Words *words, Request *request)
{
    request->signal = (int)move_number(words, request->signal, 1, NSIG - 1);
    move_processes(words, request);
}

static void move_detail(Words *words, Request *request)
{
    request->reveal = (gboolean)move_number(words, request->reveal, FALSE, TRUE);
    move_processes(words, request);
}

static void move_profile(Words *words, Request *request)
{
    ProfileOrder *order = &request->profile;
    order->for_ms = (guint)move_number(words, order->for_ms, 0, G_MAXINT);
    order->every_ms = (guint)move_number(words, order->every_ms, 0, G_MAXINT);
    for (char **key = order->keys; key && *key; key++)
        move_text(words, key);
    if (!words->json)
        order->keys = g_strdupv((GStrv)words->next);
}

static void move_read(Words *words, Request *request)
{
    move_text(words, &request->path);
    request->offset = move_number(words, request->offset, -1, G_MAXINT64);
    request->most = (gsize)move_number(words, (gint64)request->most, 0, PROTOCOL_READ_LIMIT);
}

static void move_variables(Words *words, Request *request)
{
    request->all_threads = (gboolean)move_number(words, request->all_threads, FALSE, TRUE);
    move_processes(words, request);
}

static void move_nccl(Words *words, Request *request)
{
    request->seconds = (guint)move_number(words, request->seconds, 1, G_MAXUINT16);
    request->incomplete = (gboolean)move_number(words, request->incomplete, FALSE, TRUE);
    move_processes(words, request);
}

static const struct {
    const char *name;
    void (*move)(Words *words, Request *request);
} verbs[] = {
    [REQUEST_PLAN] = {"plan", move_plan},
    [REQUEST_ADOPT] = {"adopt", move_adoptions},
    [REQUEST_SIGNAL] = {"signal", move_signal},
    [REQUEST_DETAIL] = {"detail", move_detail},
    [REQUEST_CORES] = {"cores", move_processes},
    [REQUEST_PERF] = {"perf", move_processes},
    [REQUEST_READ] = {"read", move_read},
    [REQUEST_QUIT] = {"quit", move_processes},
    [REQUEST_LOAD] = {"load", move_processes},
    [REQUEST_PROFILE] = {"profile", move_profile},
    [REQUEST_VARIABLES] = {"variables", move_variables},
    [REQUEST_NCCL] = {"nccl", move_nccl},
    [REQUEST_ADDRESSES] = {"addresses", move_processes},
};

static void move_request(Words *words, Request *request)
{
    request->id = (guint)move_number(words, request->id, 0, G_MAXUINT);
    verbs[request->kind].move(words, request);
}

static void watch_clear(gpointer watch)
{
    g_free(((Watch *)watch)->key);
}

static void adoption_clear(gpointer adoption)
{
    g_free(((Adoption *)adoption)->key);
}

Request *request_new(RequestKind kind, const char *address)
{
    Request *request = g_new0(Request, 1);
    request->kind = kind;
    request->address = g_strdup(address);
    request->processes = g_array_new(FALSE, TRUE, sizeof(ProcessId));
    request->adoptions = g_array_new(FALSE, TRUE, sizeof(Adoption));
    g_array_set_clear_func(request->adoptions, adoption_clear);
    request->plan.variables = g_new0(char *, 1);
    request->plan.watches = g_array_new(FALSE, TRUE, sizeof(Watch));
    g_array_set_clear_func(request->plan.watches, watch_clear);
    return request;
}

void request_free(Request *request)
{
    if (!request)
        return;
    g_free(request->address);
    g_free(request->path);
    g_array_unref(request->processes);
    g_array_unref(request->adoptions);
    g_strfreev(request->profile.keys);
    g_strfreev(request->plan.variables);
    g_array_unref(request->plan.watches);
    g_free(request);
}

char *request_format(const Request *request)
{
    JsonWriter json = {.out = g_string_new(NULL)};
    Request copy = *request;
    json_array_begin(&json, NULL);
    json_string(&json, NULL, request->address);
    json_string(&json, NULL, verbs[request->kind].name);
    move_request(&(Words){.json = &json}, &copy);
    json_array_end(&json);
    return g_string_free(json.out, FALSE);
}

Request *request_parse(const char *line, GError **error)
{
    /* A JSON array of strings is also GVariant text. */
    g_autoptr(GVariant) parsed = g_utf8_validate(line, -1, NULL)
                                     ? g_variant_parse(G_VARIANT_TYPE_STRING_ARRAY, line, NULL, NULL, NULL)
                                     : NULL;
    g_auto(GStrv) all = parsed ? g_variant_dup_strv(parsed, NULL) : NULL;
    for (RequestKind kind = 0; all && all[0] && kind < G_N_ELEMENTS(verbs); kind++) {
        if (g_strcmp0(all[1], verbs[kind].name) != 0)
            continue;
        g_autoptr(Request) request = request_new(kind, all[0]);
        Words words = {.next = all + 2, .valid = TRUE};
        move_request(&words, request);
        if (words.valid)
            return g_steal_pointer(&request);
    }
    fail(error, RANKTOP_ERROR_FAILED, "not a request: %.60s", line);
    return NULL;
}

const Watch *plan_watch(const Plan *plan, const char *key)
{
    for (guint i = 0; i < plan->watches->len; i++) {
        const Watch *watch = &g_array_index(plan->watches, Watch, i);
        if (g_strcmp0(watch->key, key) == 0)
            return watch;
    }
    return NULL;
}
