/* What the shells' completion scripts ask, answered from the tables of commands and flags. */
#include "backend/commands/demo/demo_job.h"
#include "rmgr/base/signals.h"
#include "rmgr/base/text.h"
#include "tui/cli/flags.h"
#include "tui/cli/session.h"

#include <signal.h>
#include <stdio.h>

enum {
    PATIENCE_SECONDS = 2,
};

typedef struct {
    const Invocation *invocation;
    const Command *command; /* NULL until one is named */
    const char *word;       /* being typed */
    int kept;               /* the length of its "--flag=", which stays before each choice */
} Completion;

static void offer(const Completion *completion, const char *choice, const char *meaning)
{
    const char *begun = completion->word + completion->kept;
    if (g_ascii_strncasecmp(choice, begun, strlen(begun)) != 0)
        return;
    g_autofree char *safe_choice = text_printable(choice);
    g_autofree char *safe_meaning = text_printable(meaning);
    printf("%.*s%s%s%s\n", completion->kept, completion->word, safe_choice, meaning ? "\t" : "",
           safe_meaning);
}

static void offer_jobs(const Completion *completion)
{
    Settings *settings = completion->invocation->settings;
    settings->timeout = MIN(settings->timeout, PATIENCE_SECONDS);
    g_autoptr(Session) session = session_open(completion->invocation, &(Interest){0}, NULL, NULL);
    for (guint i = 0; session && i < session->model->universes->len; i++) {
        const Universe *universe = session->model->universes->pdata[i];
        for (guint j = 0; j < universe->jobs->len; j++) {
            const Job *job = universe->jobs->pdata[j];
            if (job->listed && !job_state_ended(job->info.state))
                offer(completion, job->info.id, job->info.name);
        }
    }
}

static void offer_flags(const Completion *completion, const GOptionEntry *entries)
{
    for (const GOptionEntry *entry = entries; entry && entry->long_name; entry++) {
        g_autofree char *flag = g_strconcat("--", entry->long_name, NULL);
        if (!(entry->flags & G_OPTION_FLAG_HIDDEN))
            offer(completion, flag, entry->description);
    }
}

static const char *choices_of(const GOptionEntry *flag)
{
    for (const Setting *setting = settings_table(); setting->key; setting++)
        if (setting->choices && strcmp(setting->key, flag->long_name) == 0)
            return setting->choices;
    return strchr(flag->arg_description, '|') ? flag->arg_description : "";
}

/* These two return FALSE where a file's name fits. */
static gboolean offer_values(const Completion *completion, const GOptionEntry *flag)
{
    g_auto(GStrv) choices = g_strsplit(choices_of(flag), "|", -1);
    for (char **choice = choices; *choice; choice++)
        offer(completion, *choice, NULL);
    if (strcmp(flag->arg_description, "JOB") == 0)
        offer_jobs(completion);
    if (strcmp(flag->arg_description, "SIGNAL") == 0)
        for (int number = 1; number <= SIGSYS; number++)
            offer(completion, signal_name(number), NULL);
    return !g_strv_contains((const char *[]){"FILE", "DIR", "PATH", NULL}, flag->arg_description);
}

static gboolean offer_arguments(const Completion *completion)
{
    const char *usage = completion->command ? completion->command->usage : "JOB";
    for (const Command *const *command = commands_all(); !completion->command && *command; command++)
        offer(completion, (*command)->name, (*command)->summary);
    if (strstr(usage, "SCENARIO")) {
        for (const Scenario *scenario = demo_scenarios; scenario->name; scenario++)
            offer(completion, scenario->name, scenario->story);
        return TRUE;
    }
    if (!strstr(usage, "JOB"))
        return FALSE;
    /* The scheduler is spared when the word can only be a command. */
    if (!g_ascii_isalpha(*completion->word) ||
        g_ascii_strncasecmp(completion->word, "pid:", MIN(strlen(completion->word), 4)) == 0)
        offer_jobs(completion);
    return TRUE;
}

/* The flag that `word` spells, if it takes a value. */
static const GOptionEntry *flag_with_value(const Command *command, const char *word)
{
    const GOptionEntry *own = command ? flags_find(command->options, word) : NULL;
    const GOptionEntry *flag = own ? own : flags_find(flags_common(), word);
    return flag && flag->arg_description ? flag : NULL;
}

static gboolean complete(Completion *completion, const GOptionEntry *open_flag)
{
    if (!open_flag && *completion->word == '-' && strchr(completion->word, '=')) {
        completion->kept = (int)strcspn(completion->word, "=") + 1;
        g_autofree char *name = g_strndup(completion->word, (gsize)completion->kept - 1);
        open_flag = flag_with_value(completion->command, name);
    }
    if (open_flag)
        return offer_values(completion, open_flag);
    if (*completion->word != '-')
        return offer_arguments(completion);
    offer_flags(completion, completion->command ? completion->command->options : NULL);
    offer_flags(completion, flags_common());
    return TRUE;
}

static int run(const Invocation *invocation, GError **error G_GNUC_UNUSED)
{
    Completion completion = {.invocation = invocation};
    const GOptionEntry *open_flag = NULL;
    char **word = invocation->arguments;
    for (; word[0] && word[1]; word++) {
        if (strcmp(*word, "--") == 0)
            return EXIT_FAILED;
        if (!open_flag && !completion.command)
            completion.command = command_find(*word);
        open_flag = open_flag ? NULL : flag_with_value(completion.command, *word);
    }
    completion.word = *word ? *word : "";
    return complete(&completion, open_flag) ? EXIT_DONE : EXIT_FAILED;
}

const Command complete_command = {
    .name = "complete",
    .usage = "-- WORD...",
    .summary = "List what a command line's last word may become, for shells",
    .description = "Prints a choice a line, with its meaning after a tab. Exits 1 where a file's name fits.",
    .parse = PARSE_UNTIL_WORD,
    .run = run,
};
