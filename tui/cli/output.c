#include "tui/cli/output.h"

#include "backend/judge/classes.h"
#include "rmgr/base/error.h"
#include "rmgr/base/hostlist.h"
#include "rmgr/base/text.h"
#include "tui/cli/command.h"
#include "tui/cli/output_queue.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

enum {
    JSON_VERSION = 1,
    CHUNK_BYTES = 64 << 10,
};

static gboolean stdout_used;
static OutputQueue *queues[STDERR_FILENO + 1]; /* by descriptor; NULL while writing is direct */

static void give_up(int cause)
{
    if (cause != EPIPE)
        dprintf(STDERR_FILENO, "ranktop: cannot write the output: %s\n", g_strerror(cause));
    /* Agents end by themselves when their input closes. */
    _exit(EXIT_FAILED);
}

static void note_loss(int cause)
{
    static gboolean noted;
    if (!noted)
        output_note("cannot write the output: %s; going on without it", g_strerror(cause));
    noted = TRUE;
}

void output_never_block(gboolean dispensable)
{
    queues[STDERR_FILENO] = output_queue_new(STDERR_FILENO, NULL);
    queues[STDOUT_FILENO] = output_queue_new(STDOUT_FILENO, dispensable ? note_loss : give_up);
}

void output_drain(double seconds)
{
    const gint64 deadline = g_get_monotonic_time() + (gint64)(seconds * G_USEC_PER_SEC);
    output_queue_drain(queues[STDOUT_FILENO], deadline);
    output_queue_drain(queues[STDERR_FILENO], MAX(deadline, g_get_monotonic_time() + G_USEC_PER_SEC));
}

void output_flush(GString *buffer)
{
    stdout_used |= buffer->len > 0;
    if (queues[STDOUT_FILENO])
        output_queue_add(queues[STDOUT_FILENO], buffer->str, buffer->len);
    else if (fwrite(buffer->str, 1, buffer->len, stdout) != buffer->len || fflush(stdout) != 0)
        give_up(errno);
    g_string_truncate(buffer, 0);
}

void output_flush_if_full(GString *buffer)
{
    if (buffer->len >= CHUNK_BYTES)
        output_flush(buffer);
}

void output_note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *printable = text_printable(raw);
    g_autofree char *line = g_strconcat("ranktop: ", printable, "\n", NULL);
    if (queues[STDERR_FILENO])
        output_queue_add(queues[STDERR_FILENO], line, strlen(line));
    else
        fputs(line, stderr);
}

static gint by_name(gconstpointer a, gconstpointer b)
{
    return host_compare(((const Host *)a)->name, ((const Host *)b)->name);
}

static GList *lost_hosts(const Model *model)
{
    GList *lost = NULL;
    GHashTableIter all;
    Host *host = NULL;
    for (g_hash_table_iter_init(&all, model->hosts); g_hash_table_iter_next(&all, NULL, (gpointer *)&host);)
        if (host->contact == CONTACT_LOST)
            lost = g_list_prepend(lost, host);
    return g_list_sort(lost, by_name);
}

void output_json_begin(JsonWriter *json)
{
    json_object_begin(json, NULL);
    json_integer(json, "version", JSON_VERSION);
}

static void write_error(JsonWriter *json, const char *source, const char *message)
{
    json_object_begin(json, NULL);
    json_string(json, "source", source);
    json_string(json, "message", message);
    json_object_end(json);
}

static void end_document(JsonWriter *json)
{
    json_array_end(json);
    json_object_end(json);
    json_end_line(json);
    output_flush(json->out);
}

void output_json_end(JsonWriter *json, const Model *model)
{
    json_array_begin(json, "errors");
    for (guint i = 0; model && i < model->problems->len; i++) {
        const Problem *problem = model->problems->pdata[i];
        write_error(json, problem->source, problem->message);
    }
    g_autoptr(GList) lost = model ? lost_hosts(model) : NULL;
    for (const GList *each = lost; each; each = each->next)
        write_error(json, ((const Host *)each->data)->name, ((const Host *)each->data)->reason);
    end_document(json);
}

void output_json_failure(const char *message)
{
    if (stdout_used)
        return;
    g_autoptr(GString) out = g_string_new(NULL);
    JsonWriter json = {.out = out};
    output_json_begin(&json);
    json_array_begin(&json, "errors");
    write_error(&json, "ranktop", message);
    end_document(&json);
}

guint output_json_missing(JsonWriter *json, const GPtrArray *steps, const RankSet *only)
{
    guint count = 0;
    json_array_begin(json, "missing");
    for (guint i = 0; i < steps->len; i++) {
        const Step *step = steps->pdata[i];
        g_autoptr(GPtrArray) all = classes_missing(step, only);
        for (guint j = 0; j < all->len; j++) {
            const Missing *missing = all->pdata[j];
            json_object_begin(json, NULL);
            json_string(json, "step", step->id);
            json_string_take(json, "ranks", rankset_format(missing->ranks));
            json_string(json, "reason", missing->reason);
            json_object_end(json);
            count += rankset_count(missing->ranks);
        }
    }
    json_array_end(json);
    return count;
}

void output_problems(const Model *model)
{
    for (guint i = 0; i < model->problems->len; i++) {
        const Problem *problem = model->problems->pdata[i];
        output_note("%s: %s", problem->source, problem->message);
    }
    /* Neighbours that are lost for the same reason share a line. */
    g_autoptr(GList) lost = lost_hosts(model);
    for (const GList *each = lost; each;) {
        const char *reason = ((const Host *)each->data)->reason;
        g_autoptr(GPtrArray) names = g_ptr_array_new();
        for (; each && strcmp(((const Host *)each->data)->reason, reason) == 0; each = each->next)
            g_ptr_array_add(names, ((Host *)each->data)->name);
        g_autofree char *hosts = hostlist_fold(names);
        output_note("%s %s unreachable: %s", hosts, names->len == 1 ? "is" : "are", reason);
    }
}

gboolean output_is_partial(const Model *model)
{
    g_autoptr(GList) lost = lost_hosts(model);
    gboolean partial = lost != NULL;
    for (guint i = 0; i < model->universes->len; i++)
        partial |= ((const Universe *)model->universes->pdata[i])->state == UNIVERSE_DOWN;
    return partial;
}

/* Graphviz expands backslashes and entities in a label. */
void output_dot_text(GString *out, const char *raw, glong most)
{
    g_autofree char *text = text_printable(raw);
    const gboolean is_long = g_utf8_strlen(text, -1) > most;
    const char *end = is_long ? g_utf8_offset_to_pointer(text, most) : strchr(text, '\0');
    for (const char *at = text; at < end; at++) {
        if (*at == '"' || *at == '\\')
            g_string_append_c(out, '\\');
        g_string_append_c(out, *at);
        if (*at == '&')
            g_string_append(out, "amp;");
    }
    g_string_append(out, is_long ? "..." : "");
}

int output_choose_format(const char *const *names, const char *typed, gboolean json, GError **error)
{
    g_autofree char *wanted = g_strstrip(g_strdup(typed ? typed : json ? "json" : names[0]));
    if (json && g_ascii_strcasecmp(wanted, "json") != 0) {
        fail(error, RANKTOP_ERROR_USAGE, "give either --json or --format %s", wanted);
        return -1;
    }
    for (int i = 0; names[i]; i++)
        if (g_ascii_strcasecmp(names[i], wanted) == 0)
            return i;
    g_autofree char *all = g_strjoinv(", ", (GStrv)names);
    fail(error, RANKTOP_ERROR_USAGE, "no format '%s': there are %s", wanted, all);
    return -1;
}
