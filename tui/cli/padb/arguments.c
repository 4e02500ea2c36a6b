/* getopt_long, unlike GOption, takes what padb takes: "-axt", "-Ormgr=local", "-r3" and shortened names. */
#include "tui/cli/padb/arguments.h"

#include "rmgr/base/error.h"
#include "rmgr/base/signals.h"
#include "tui/cli/padb/config.h"

#include <getopt.h>
#include <signal.h>

typedef enum {
    DOES_MODE,
    DOES_SHAPE,
    DOES_SWITCH_ON,
    DOES_SWITCH_OFF,
    DOES_TEXT,
    DOES_RANK,
    DOES_SIGNAL,
    DOES_OPTION,
    DOES_SETTING, /* the setting of the same name */
    DOES_CONFIG_FILE,
    DOES_NO_RC,
    DOES_REFUSE, /* its help names the nearest thing */
} Effect;

typedef struct {
    const char *name;
    char letter;
    const char *argument;
    Effect effect;
    gsize value;      /* a mode, a shape or an offset */
    const char *help; /* NULL for another spelling */
} Flag;

#define AT(member) G_STRUCT_OFFSET(PadbOptions, member)
#define WHY "'ranktop why JOB' names the ranks that the others wait for"
#define STATISTICS "'ranktop ps' shows each rank's state and use of the processor"
static const Flag flags[] = {
    {"all", 'a', NULL, DOES_SWITCH_ON, AT(all), "All of the user's running jobs"},
    {"any", 'A', NULL, DOES_SWITCH_ON, AT(any), "The user's only running job"},
    {"user", 'u', "USER", DOES_SETTING, 0, "That user's jobs"},
    {"rank", 'r', "RANKS", DOES_RANK, 0, "Only these ranks; may be repeated"},
    {"show-jobs", 0, NULL, DOES_MODE, PADB_SHOW_JOBS, "List the running jobs"},
    {"list-rmgrs", 0, NULL, DOES_MODE, PADB_LIST_RMGRS, "List the resource managers and their jobs"},
    {"stack-trace", 'x', NULL, DOES_MODE, PADB_STACK_TRACE, "Show stacks"},
    {"stack", 0, NULL, DOES_MODE, PADB_STACK_TRACE, NULL},
    {"stack-trace-full", 'X', NULL, DOES_MODE, PADB_STACK_TRACE, "Show stacks with their variables"},
    {"list-threads", 0, NULL, DOES_MODE, PADB_LIST_THREADS, "Show each rank's thread ids"},
    {"proc-summary", 0, NULL, DOES_MODE, PADB_PROC_SUMMARY, "Show a line for each rank"},
    {"proc-format", 0, "KEYS", DOES_TEXT, AT(columns), "Its columns; 'fields' lists them"},
    {"proc-info", 0, NULL, DOES_MODE, PADB_PROC_INFO, "Show all that is known of each process"},
    {"full-report", 0, "JOB", DOES_MODE, PADB_FULL_REPORT, "Show the summary and the tree of stacks"},
    {"mpi-queue", 'Q', NULL, DOES_MODE, PADB_MPI_QUEUE, "Show MPI's communicators and message queues"},
    {"message-queue", 'q', NULL, DOES_MODE, PADB_MPI_QUEUE, NULL},
    {"deadlock", 'j', NULL, DOES_MODE, PADB_DEADLOCK, "Say whether the job hangs, and who waits for whom"},
    {"kill", 0, NULL, DOES_MODE, PADB_KILL, "Signal the ranks, without asking"},
    {"signal", 0, "NAME", DOES_SIGNAL, 0, "With this signal, not TERM"},
    {"core-stack", 0, NULL, DOES_MODE, PADB_CORE_STACK, "Show the stack in a core file"},
    {"core", 0, "FILE", DOES_TEXT, AT(core), "The core file"},
    {"exe", 0, "FILE", DOES_TEXT, AT(executable), "The program that left it"},
    {"tree", 't', NULL, DOES_SHAPE, SHAPE_TREE, "Merge stacks into a tree"},
    {"compress", 'c', NULL, DOES_SHAPE, SHAPE_COMPRESS, "Merge equal output"},
    {"compress-long", 'C', NULL, DOES_SHAPE, SHAPE_COMPRESS_LONG, "Put a banner over each rank's output"},
    {"watch", 0, NULL, DOES_SWITCH_ON, AT(watch), "Repeat every 10 s"},
    {"nowatch", 0, NULL, DOES_SWITCH_OFF, AT(watch), NULL},
    {"no-watch", 0, NULL, DOES_SWITCH_OFF, AT(watch), NULL},
    {"strip-below-main", 0, NULL, DOES_SWITCH_ON, AT(strip_below_main), NULL},
    {"nostrip-below-main", 0, NULL, DOES_SWITCH_OFF, AT(strip_below_main), NULL},
    {"no-strip-below-main", 0, NULL, DOES_SWITCH_OFF, AT(strip_below_main), "Keep the frames before main"},
    {"strip-above-wait", 0, NULL, DOES_SWITCH_ON, AT(strip_above_wait), NULL},
    {"nostrip-above-wait", 0, NULL, DOES_SWITCH_OFF, AT(strip_above_wait), NULL},
    {"no-strip-above-wait", 0, NULL, DOES_SWITCH_OFF, AT(strip_above_wait), "Keep the frames inside MPI"},
    {"config-option", 'O', "KEY=VALUE", DOES_OPTION, 0, "Set one of padb's options or ranktop's settings"},
    {"config-file", 0, "FILE", DOES_CONFIG_FILE, 0, "Read this instead of /etc/padb.conf"},
    {"norc", 0, NULL, DOES_NO_RC, 0, "Do not read ~/.padbrc"},
    {"read-only", 0, NULL, DOES_SETTING, 0, "Refuse to send signals"},
    {"verbose", 'v', NULL, DOES_SETTING, 0, "Tell on stderr what is being done"},
    {"version", 'V', NULL, DOES_MODE, PADB_VERSION, "Show the version"},
    {"help", 'h', NULL, DOES_MODE, PADB_HELP, "Show this"},

    {"group", 'g', NULL, DOES_REFUSE, 0, WHY},
    {"group-id", 0, NULL, DOES_REFUSE, 0, WHY},
    {"mpi-watch", 0, NULL, DOES_REFUSE, 0, "'ranktop JOB' shows each rank's MPI call as it changes"},
    {"command", 0, NULL, DOES_REFUSE, 0, "--proc-summary gives each rank's host and pid, for ssh or pdsh"},
    {"input-file", 'i', NULL, DOES_REFUSE, 0,
     "'ranktop save' and 'ranktop open' keep and show a job's state"},
    {"statistics-total", 's', NULL, DOES_REFUSE, 0, STATISTICS},
    {"local-stats", 0, NULL, DOES_REFUSE, 0, STATISTICS},
    {"json", 0, NULL, DOES_REFUSE, 0, "'ranktop stack --json' and 'ranktop ps --json' print JSON"},
};

enum {
    FIRST_LONG_CODE = 256, /* getopt_long returns this plus the flag's index */
};

typedef struct {
    PadbOptions *options;
    GHashTable *settings; /* key -> value, from flags */
    GPtrArray *assignments;
    const char *config_file;
    gboolean no_rc;
    const Flag *mode;
} Reading;

void padb_describe_flags(GString *out)
{
    for (const Flag *flag = flags; flag->effect != DOES_REFUSE; flag++) {
        g_autofree char *usage = g_strjoin(" ", flag->name, flag->argument, NULL);
        const char letter[] = {'-', flag->letter, ',', '\0'};
        if (flag->help)
            g_string_append_printf(out, "  %3s --%-24s %s\n", flag->letter ? letter : "", usage, flag->help);
    }
}

static gboolean take_mode(Reading *reading, const Flag *flag, const char *argument, GError **error)
{
    PadbOptions *options = reading->options;
    if (argument)
        g_ptr_array_add(options->jobs, g_strdup(argument));
    if (flag->letter == 'X') {
        g_ptr_array_add(reading->assignments, g_strdup("stack-shows-params=1"));
        g_ptr_array_add(reading->assignments, g_strdup("stack-shows-locals=1"));
    }
    if (options->mode == PADB_HELP)
        return TRUE;
    if (reading->mode && options->mode != flag->value && flag->value != PADB_HELP)
        return fail(error, RANKTOP_ERROR_USAGE, "--%s and --%s cannot be used together", reading->mode->name,
                    flag->name);
    reading->mode = flag;
    options->mode = (PadbMode)flag->value;
    return TRUE;
}

static void take_ranks(GString *ranks, const char *argument)
{
    g_autofree char *bare = g_strstrip(g_strdelimit(g_strdup(argument), "[]", ' '));
    /* An empty set must be refused later, and never be taken for all ranks. */
    g_string_append_printf(ranks, "%s%s", ranks->len ? "," : "", *bare ? bare : "[]");
}

static gboolean take_flag(Reading *reading, const Flag *flag, char *argument, GError **error)
{
    PadbOptions *options = reading->options;
    switch (flag->effect) {
    case DOES_MODE:
        return take_mode(reading, flag, argument, error);
    case DOES_SHAPE:
        options->shape = (PadbShape)flag->value;
        return TRUE;
    case DOES_SWITCH_ON:
    case DOES_SWITCH_OFF:
        G_STRUCT_MEMBER(gboolean, options, flag->value) = flag->effect == DOES_SWITCH_ON;
        return TRUE;
    case DOES_TEXT:
        g_free(G_STRUCT_MEMBER(char *, options, flag->value));
        G_STRUCT_MEMBER(char *, options, flag->value) = g_strdup(argument);
        return TRUE;
    case DOES_RANK:
        take_ranks(options->ranks, argument);
        return TRUE;
    case DOES_SIGNAL:
        options->signal = signal_parse(argument, error);
        return options->signal != 0;
    case DOES_OPTION:
        g_ptr_array_add(reading->assignments, g_strdup(argument));
        return TRUE;
    case DOES_SETTING:
        g_ptr_array_add(reading->assignments,
                        g_strconcat(flag->name, "=", argument ? argument : "yes", NULL));
        return TRUE;
    case DOES_CONFIG_FILE:
        reading->config_file = argument;
        return TRUE;
    case DOES_NO_RC:
        reading->no_rc = TRUE;
        return TRUE;
    default:
        return fail(error, RANKTOP_ERROR_USAGE, "padb's --%s has no equivalent: %s", flag->name, flag->help);
    }
}

static const Flag *flag_of_code(int code)
{
    for (gsize i = 0; code && i < G_N_ELEMENTS(flags); i++)
        if (code == flags[i].letter || code == FIRST_LONG_CODE + (int)i)
            return &flags[i];
    return NULL;
}

static gboolean refuse_word(int code, const char *word, GError **error)
{
    const Flag *flag = flag_of_code(optopt);
    if (flag)
        return fail(error, RANKTOP_ERROR_USAGE, "--%s %s", flag->name,
                    code == ':' ? "needs a value" : "takes no value");
    const char letter[] = {'-', (char)optopt, '\0'};
    return fail(error, RANKTOP_ERROR_USAGE, "%s is not one of padb's flags; 'ranktop padb --help' lists them",
                optopt ? letter : word);
}

static gboolean take_words(Reading *reading, char **argv, GError **error)
{
    struct option longs[G_N_ELEMENTS(flags) + 1] = {0};
    g_autoptr(GString) letters = g_string_new("-:");
    for (gsize i = 0; i < G_N_ELEMENTS(flags); i++) {
        const int argument = flags[i].argument                ? required_argument
                             : flags[i].effect == DOES_REFUSE ? optional_argument
                                                              : no_argument;
        longs[i] = (struct option){flags[i].name, argument, NULL, FIRST_LONG_CODE + (int)i};
        if (flags[i].letter)
            g_string_append_printf(letters, "%c%s", flags[i].letter, flags[i].argument ? ":" : "");
    }
    const int count = (int)g_strv_length(argv);
    optind = 0;
    for (int code; (code = getopt_long(count, argv, letters->str, longs, NULL)) != -1;) {
        const Flag *flag = flag_of_code(code);
        if (code == 1)
            g_ptr_array_add(reading->options->jobs, g_strdup(optarg));
        else if (flag ? !take_flag(reading, flag, flag->argument ? optarg : NULL, error)
                      : !refuse_word(code, argv[optind - 1], error))
            return FALSE;
    }
    for (; optind < count; optind++)
        g_ptr_array_add(reading->options->jobs, g_strdup(argv[optind]));
    return TRUE;
}

static gboolean take_options(Reading *reading, GError **error)
{
    PadbOptions *options = reading->options;
    if (!padb_config_load(options, reading->settings, reading->config_file, reading->no_rc, error))
        return FALSE;
    for (guint i = 0; i < reading->assignments->len; i++) {
        if (g_str_equal(reading->assignments->pdata[i], "help"))
            options->mode = PADB_HELP;
        else if (!padb_config_assign(options, reading->settings, reading->assignments->pdata[i], error))
            return FALSE;
    }
    options->settings = settings_load(NULL, reading->settings, error);
    if (options->settings && !options->settings->held_file)
        options->settings->held_file = g_strdup("/dev/null");
    return options->settings != NULL;
}

static gboolean check(PadbOptions *options, GError **error)
{
    if (options->mode == PADB_NO_MODE && options->columns)
        options->mode = PADB_PROC_SUMMARY;
    if (options->mode == PADB_FULL_REPORT && options->shape == SHAPE_PREFIXED)
        options->shape = SHAPE_TREE;
    if (options->mode == PADB_NO_MODE)
        return fail(error, RANKTOP_ERROR_USAGE,
                    "name a mode, as in 'padb --all --stack-trace --tree'; --help lists them");
    if (options->all + options->any + (options->jobs->len > 0) > 1)
        return fail(error, RANKTOP_ERROR_USAGE, "choose jobs in one way: by id, with --all or with --any");
    if (options->shape == SHAPE_TREE && options->mode > PADB_CORE_STACK && options->mode != PADB_FULL_REPORT)
        return fail(error, RANKTOP_ERROR_USAGE, "--tree is for stacks; --compress merges other output");
    if (options->mode == PADB_KILL && !options->all && !options->any && !options->jobs->len)
        return fail(error, RANKTOP_ERROR_USAGE, "--kill needs a job's id, --all or --any");
    return options->mode != PADB_CORE_STACK || options->core ||
           fail(error, RANKTOP_ERROR_USAGE, "--core-stack needs --core FILE");
}

PadbOptions *padb_options_read(char **words, GError **error)
{
    g_autoptr(PadbOptions) options = g_new(PadbOptions, 1);
    *options = (PadbOptions){.jobs = g_ptr_array_new_with_free_func(g_free),
                             .ranks = g_string_new(NULL),
                             .signal = SIGTERM,
                             .strip_below_main = TRUE,
                             .strip_above_wait = TRUE,
                             .strip_below = g_strdup("main"),
                             .interval = 10,
                             .clears_screen = TRUE,
                             .shows_header = TRUE};
    g_autoptr(GHashTable) settings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GPtrArray) assignments = g_ptr_array_new_with_free_func(g_free);
    Reading reading = {.options = options, .settings = settings, .assignments = assignments};
    const guint count = g_strv_length(words);
    g_autofree char **argv = g_new0(char *, count + 2);
    argv[0] = (char *)"padb";
    memcpy((void *)(argv + 1), (void *)words, count * sizeof *words);
    const gboolean valid =
        take_words(&reading, argv, error) && take_options(&reading, error) && check(options, error);
    return valid ? g_steal_pointer(&options) : NULL;
}
