#include "rmgr/io.h"

#include "rmgr/base/error.h"

enum {
    TEXT_LIMIT = 64 << 20,
    COMPLAINT_LINES = 1000,
    COMPLAINT_LENGTH = 300,
};

struct Call {
    Io *io;
    const CommandRequest *request;
    GThread *thread;
    GError *error;
};

void command_result_free(CommandResult *result)
{
    if (!result)
        return;
    g_string_free(result->out, TRUE);
    g_string_free(result->err, TRUE);
    g_free(result);
}

static gboolean is_dropped(const char *entry, const char *const *prefixes)
{
    g_autofree char *name = g_strndup(entry, strcspn(entry, "="));
    gboolean dropped = FALSE;
    for (const char *const *prefix = prefixes; prefix && *prefix; prefix++) {
        if (**prefix == '!' && g_pattern_match_simple(*prefix + 1, name))
            return FALSE;
        dropped = dropped || g_str_has_prefix(entry, *prefix);
    }
    return dropped;
}

void environment_drop(GStrv environment, const char *const *prefixes)
{
    GStrv kept = environment;
    for (GStrv entry = environment; *entry; entry++) {
        if (is_dropped(*entry, prefixes))
            g_free(*entry);
        else
            *kept++ = *entry;
    }
    *kept = NULL;
}

/* The last line that the program signed says most; the rest is often advice. */
gboolean command_fail(const char *program, const CommandResult *result, GError **error)
{
    g_auto(GStrv) lines =
        g_strsplit(result->err->len ? result->err->str : result->out->str, "\n", COMPLAINT_LINES);
    const char *last = "";
    for (GStrv line = lines; *line; line++)
        if (*g_strstrip(*line) && (g_str_has_prefix(*line, program) || !g_str_has_prefix(last, program)))
            last = *line;
    if (!*last)
        return fail(error, RANKTOP_ERROR_FAILED, "%s failed with status %d", program, result->status);
    const gboolean denied = g_regex_match_simple("denied|unauthorized|not permitted|not authorized", last,
                                                 G_REGEX_CASELESS | G_REGEX_RAW, 0);
    const gboolean signed_already = g_str_has_prefix(last, program);
    return fail(error, denied ? RANKTOP_ERROR_DENIED : RANKTOP_ERROR_FAILED, "%s%s%.*s",
                signed_already ? "" : program, signed_already ? "" : ": ",
                (int)MIN(strcspn(last, "\n"), COMPLAINT_LENGTH), last);
}

CommandResult *io_run(Io *io, const CommandRequest *request, GError **error)
{
    g_autoptr(CommandResult) result = io->run(io, request, error);
    if (result && result->status != 0) {
        command_fail(request->argv[0], result, error);
        return NULL;
    }
    return g_steal_pointer(&result);
}

static gpointer run_call(gpointer data)
{
    Call *call = data;
    return io_run(call->io, call->request, &call->error);
}

Call *io_start(Io *io, const CommandRequest *request)
{
    Call *call = g_new0(Call, 1);
    call->io = io;
    call->request = request;
    /* Login nodes limit a user's threads; without one, the command runs when its answer is wanted. */
    call->thread = g_thread_try_new("command", run_call, call, NULL);
    return call;
}

CommandResult *call_finish(Call *call, GError **error)
{
    CommandResult *result = call->thread ? g_thread_join(call->thread) : run_call(call);
    if (call->error)
        g_propagate_error(error, call->error);
    g_free(call);
    return result;
}

void call_free(Call *call)
{
    if (call && call->thread)
        command_result_free(call_finish(call, NULL));
    else
        g_free(call);
}

char *io_read_text(Io *io, const char *path, GError **error)
{
    g_autoptr(GString) text = io->read(io, path, 0, TEXT_LIMIT + 1, NULL, error);
    if (text && text->len > TEXT_LIMIT) {
        fail(error, RANKTOP_ERROR_FAILED, "%s is larger than %d MB", path, TEXT_LIMIT >> 20);
        return NULL;
    }
    return text ? g_string_free(g_steal_pointer(&text), FALSE) : NULL;
}
