#include "backend/commands/launch/submit.h"

#include "backend/monitor/questions.h"
#include "rmgr/base/error.h"
#include "rmgr/base/text.h"
#include "rmgr/schedulers/fields.h"

/* The first that takes jobs. `other` gets a second one, or NULL. */
static const Scheduler *choose_scheduler(const Staging *staging, const Scheduler **other, GError **error)
{
    const char *only = staging->settings->rmgr;
    const Scheduler *chosen = NULL;
    for (const Scheduler *const *each = schedulers_all(); *each; each++)
        if ((*each)->submit_command && (only ? *each == scheduler_find(only) : (*each)->present(staging->io)))
            *(chosen ? other : &chosen) = *each;
    g_autofree char *enclosing = chosen ? enclosing_job_id(chosen) : NULL;
    if (enclosing)
        fail(error, RANKTOP_ERROR_USAGE, "this is inside job %s already: leave out --submit to launch in it",
             enclosing);
    else if (!chosen)
        fail(error, RANKTOP_ERROR_FAILED,
             "--submit needs Slurm's sbatch or PBS's qsub: without them, leave it out and use --hosts");
    return enclosing ? NULL : chosen;
}

static GStrv split_lists(char **lists)
{
    g_autofree char *all = lists ? g_strjoinv(",", lists) : g_strdup("");
    g_autoptr(GRegex) joints = g_regex_new("\\s*([:=])\\s*", G_REGEX_RAW, 0, NULL);
    g_autofree char *tight = g_regex_replace(joints, all, -1, 0, "\\1", 0, NULL);
    return split_words(tight, ", \t\r\n");
}

static GStrv read_resources(char **lists, GError **error)
{
    g_auto(GStrv) resources = split_lists(lists);
    for (char **resource = resources; *resource; resource++) {
        if (!g_regex_match_simple("^[\\w.@-]+([:=]\\w+)?$", *resource, G_REGEX_RAW, 0)) {
            fail(error, RANKTOP_ERROR_USAGE,
                 "--resources takes NAME:COUNT, as in matlab:2,simulink:1, not '%s'", *resource);
            return NULL;
        }
        g_autofree char *typed = g_strdelimit(*resource, "=", ':');
        *resource = g_strconcat(typed, strchr(typed, ':') ? "" : ":1", NULL);
    }
    return g_steal_pointer(&resources);
}

/* What the job will see: --env over ranktop's own environment. */
static const char *job_variable(char **variables, const char *name)
{
    const char *value = g_getenv(name);
    for (; variables && *variables; variables++)
        if (g_str_has_prefix(*variables, name) && (*variables)[strlen(name)] == '=')
            value = *variables + strlen(name) + 1;
    return value;
}

static GStrv read_limits(char **typed, char **variables, GError **error)
{
    g_autoptr(GStrvBuilder) limits = g_strv_builder_new();
    for (; typed && *typed; typed++) {
        g_auto(GStrv) items = g_strsplit(*typed, ",", -1);
        for (char **item = items; *item; item++) {
            char *mark = strstr(g_strstrip(*item), "=$");
            g_autofree char *name = mark ? g_strstrip(g_strdelimit(g_strdup(mark + 2), "{}", ' ')) : NULL;
            const char *value = name ? job_variable(variables, name) : NULL;
            if (name && !value) {
                fail(error, RANKTOP_ERROR_USAGE, "-l %s: %s is not set; export it, or give --env %s=VALUE",
                     *item, name, name);
                return NULL;
            }
            g_autofree char *old = *item;
            *item = mark ? g_strdup_printf("%.*s=%s", (int)(mark - old), old, value) : g_strdup(old);
        }
        g_autofree char *limit = g_strjoinv(",", items);
        g_strv_builder_add(limits, limit);
    }
    return g_strv_builder_end(limits);
}

/* "90m" becomes "01:30:00". Whatever has no unit is the scheduler's to read. */
static char *read_time(const char *typed)
{
    enum {
        MINUTE = 60,
        HOUR = 3600
    };
    double seconds = 0;
    if (!typed || !strpbrk(typed, G_CSET_a_2_z G_CSET_A_2_Z) || !text_parse_duration(typed, &seconds, NULL))
        return typed ? g_strstrip(g_strdup(typed)) : NULL;
    const guint whole = (guint)MAX(seconds, 1);
    return g_strdup_printf("%02u:%02u:%02u", whole / HOUR, whole % HOUR / MINUTE, whole % MINUTE);
}

static void append_flag(GString *script, const char *flag, const char *value)
{
    if (!value)
        return;
    g_autofree char *word = g_strconcat(flag, "=", value, NULL);
    append_shell_word(script, word);
}

static GString *write_script(const Staging *staging, const char *const *flags)
{
    const LaunchWishes *wishes = staging->wishes;
    GString *script = g_string_new("#!/bin/sh\n");
    for (char **variable = wishes->variables; variable && *variable; variable++) {
        append_shell_word(g_string_append(script, "export"), *variable);
        g_string_append_c(script, '\n');
    }
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *map = wishes->map_file ? g_canonicalize_filename(wishes->map_file, NULL) : NULL;
    append_shell_word(g_string_append(script, "exec"), self);
    g_string_append_printf(script, " launch%s%s", wishes->events ? " --events" : "",
                           wishes->oversubscribe ? " --oversubscribe" : "");
    for (; *flags; flags++)
        append_shell_word(script, *flags);
    append_flag(script, "--wdir", staging->directory);
    append_flag(script, "--launcher", wishes->launcher);
    append_flag(script, "--launcher-args", wishes->launcher_options);
    append_flag(script, "--map-by", wishes->map_by);
    append_flag(script, "--map", map);
    for (char **variable = wishes->variables; variable && *variable; variable++)
        append_flag(script, "--env", *variable);
    for (guint i = 0; i < staging->programs->len; i++) {
        const Program *program = &g_array_index(staging->programs, Program, i);
        g_string_append(script, i ? " :" : " --");
        if (program->count)
            g_string_append_printf(script, " -n %u", program->count);
        for (char **word = program->argv; *word; word++)
            append_shell_word(script, *word);
    }
    return g_string_append_c(script, '\n');
}

BatchJob *batch_job_new(const Staging *staging, const SubmitWishes *wishes, const char *const *flags,
                        GError **error)
{
    const Scheduler *other = NULL;
    const Scheduler *scheduler = choose_scheduler(staging, &other, error);
    g_auto(GStrv) resources = scheduler ? read_resources(wishes->resources, error) : NULL;
    g_auto(GStrv) limits = resources ? read_limits(wishes->limits, staging->wishes->variables, error) : NULL;
    if (!limits)
        return NULL;
    g_auto(GStrv) properties = split_lists(wishes->properties);
    g_autofree char *time = read_time(wishes->time);
    const Submission submission = {.nodes = (guint)wishes->nodes,
                                   .ranks = staging_size(staging),
                                   .time = time,
                                   .queue = wishes->queue,
                                   .name = wishes->name,
                                   .default_name = g_array_index(staging->programs, Program, 0).name,
                                   .properties = (const char *const *)properties,
                                   .resources = (const char *const *)resources,
                                   .limits = (const char *const *)limits};
    GPtrArray *argv = scheduler->submit_command(staging->io, &submission, error);
    if (!argv)
        return NULL;
    g_ptr_array_add(argv, NULL);
    return g_memdup2(
        &(BatchJob){argv, write_script(staging, flags), scheduler->name, other ? other->name : NULL},
        sizeof(BatchJob));
}

void batch_job_free(BatchJob *job)
{
    if (!job)
        return;
    g_ptr_array_unref(job->argv);
    g_string_free(job->script, TRUE);
    g_free(job);
}

char *batch_job_submit(const BatchJob *job, const Staging *staging, GString *said, GError **error)
{
    const CommandRequest request = {.argv = (const char *const *)job->argv->pdata, .input = job->script->str};
    g_autoptr(CommandResult) result = staging->io->run(staging->io, &request, error);
    if (!result) {
        g_prefix_error(error, "look in the queue before you submit again: ");
        return NULL;
    }
    g_string_append(said, result->err->str);
    /* A site's filter may print before the id; sbatch may add ";CLUSTER" to it. */
    const char *text = g_strstrip(result->out->str);
    const char *last = strrchr(text, '\n') ? strrchr(text, '\n') + 1 : text;
    if (result->status == 0 && *last)
        return g_strndup(last, strcspn(last, ";"));
    g_string_append(said, text);
    fail(error, RANKTOP_ERROR_FAILED, "%s refused the job", request.argv[0]);
    return NULL;
}
