/* The last stage: the site's launcher, run as if the user had typed its command. */
#include "backend/commands/launch/stages.h"
#include "backend/system/install.h"
#include "backend/system/private_file.h"
#include "backend/system/subprocess.h"
#include "rmgr/base/error.h"

#include <glib/gstdio.h>
#include <signal.h>
#include <sys/wait.h>

static const char PLAIN_CHARACTERS[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "/._-+,@";

static volatile sig_atomic_t launcher_pid;

void append_shell_word(GString *out, const char *word)
{
    g_autofree char *plain = g_strconcat(PLAIN_CHARACTERS, ":=", NULL);
    g_autoptr(GString) quoted = g_string_new(word);
    if (!*word || word[strspn(word, plain)]) {
        g_autofree char *text = g_shell_quote(word);
        /* sbatch refuses a script in which a line ends in CR. */
        g_string_replace(g_string_assign(quoted, text), "\r\n", "\r''\n", 0);
    }
    g_string_append_printf(out, "%s%s", out->len && out->str[out->len - 1] != '\n' ? " " : "", quoted->str);
}

static gboolean needs_shield(const Program *program)
{
    gboolean risky = FALSE;
    for (char **word = program->argv + 1; *word; word++)
        risky |= !**word || **word == '-' || (*word)[strspn(*word, PLAIN_CHARACTERS)];
    return risky;
}

/* What each rank runs: `ranktop allow`, behind ranktop-rank where that has something to do. */
static GStrv rank_command(const Staging *staging, const Starter *starter, const Program *program)
{
    const LaunchWishes *wishes = staging->wishes;
    const gboolean wrapped =
        wishes->events || wishes->variables || (starter->reads_arguments && needs_shield(program));
    g_autofree char *wrapper = install_path("libexec/ranktop/ranktop-rank");
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    for (char **variable = wishes->variables; variable && *variable; variable++)
        g_ptr_array_add(words, *variable);
    const guint program_at = words->len;
    const char *const allow[] = {self, "allow", "--"};
    for (gsize i = 0; i < G_N_ELEMENTS(allow); i++)
        g_ptr_array_add(words, (gpointer)allow[i]);
    for (char **word = program->argv; *word; word++)
        g_ptr_array_add(words, *word);

    GPtrArray *argv = g_ptr_array_new();
    if (wrapped) {
        g_ptr_array_add(argv, g_steal_pointer(&wrapper));
        g_ptr_array_add(argv, g_strdup(wishes->events ? starter->rank_variable : "."));
        g_ptr_array_add(argv, g_strdup_printf("%u", program_at));
    }
    for (guint i = 0; i < words->len; i++) {
        g_autofree char *escaped = g_uri_escape_string(words->pdata[i], "/", FALSE);
        g_ptr_array_add(argv, wrapped ? g_strconcat("@", escaped, NULL) : g_strdup(words->pdata[i]));
    }
    g_ptr_array_add(argv, NULL);
    return (GStrv)g_ptr_array_free(argv, FALSE);
}

static void wrapped_program_clear(gpointer program)
{
    g_strfreev(((Program *)program)->argv);
}

static StartCommand *make_command(const Staging *staging, const char *folder, GError **error)
{
    const LaunchWishes *wishes = staging->wishes;
    const Starter *starter =
        starter_choose(staging->io, wishes->launcher, staging->scheduler, staging->family, error);
    if (!starter)
        return NULL;
    g_auto(GStrv) options = NULL;
    const char *typed = wishes->launcher_options ? wishes->launcher_options : "";
    if (typed[strspn(typed, " \t\r\n")] && !g_shell_parse_argv(typed, NULL, &options, NULL)) {
        fail(error, RANKTOP_ERROR_USAGE, "--launcher-args has a quote that is not closed: %s", typed);
        return NULL;
    }
    g_autoptr(GArray) programs = g_array_copy(staging->programs);
    g_array_set_clear_func(programs, wrapped_program_clear);
    for (guint i = 0; i < programs->len; i++) {
        Program *program = &g_array_index(programs, Program, i);
        program->argv = rank_command(staging, starter, program);
        program->count = program->count ? program->count : staging->map->len;
    }
    g_autofree const char **hosts = g_new0(const char *, staging->map->len + 1);
    for (guint rank = 0; rank < staging->map->len; rank++)
        hosts[rank] = rank_map_node(staging->map, staging->nodes, rank)->name;
    const char *const none[] = {NULL};
    const StartOrder order = {programs,
                              hosts,
                              staging->family,
                              wishes->oversubscribe,
                              options ? (const char *const *)options : none,
                              folder};
    return starter_command(starter, staging->io, &order);
}

static GStrv launcher_environment(const StartCommand *command)
{
    GStrv environment = g_get_environ();
    if (command->unset)
        environment_drop(environment, command->unset);
    for (guint i = 0; i < command->variables->len; i++) {
        g_auto(GStrv) pair = g_strsplit(command->variables->pdata[i], "=", 2);
        environment = g_environ_setenv(environment, pair[0], pair[1], TRUE);
    }
    return environment;
}

static void append_environment(GString *out, const StartCommand *command)
{
    g_auto(GStrv) environment = launcher_environment(command);
    g_auto(GStrv) names = g_listenv();
    if (command->unset || command->variables->len)
        append_shell_word(out, "env");
    for (char **name = names; *name; name++) {
        if (!g_environ_getenv(environment, *name)) {
            append_shell_word(out, "-u");
            append_shell_word(out, *name);
        }
    }
    for (guint i = 0; i < command->variables->len; i++)
        append_shell_word(out, command->variables->pdata[i]);
}

char *stage_launch_describe(const Staging *staging, GError **error)
{
    g_autoptr(StartCommand) command = make_command(staging, ".", error);
    if (!command)
        return NULL;
    GString *out = g_string_new("cd");
    append_shell_word(out, staging->directory);
    g_string_append_c(out, '\n');
    for (guint i = 0; i < command->paths->len; i++) {
        g_autofree char *hosts = g_strdelimit(g_strdup(command->contents->pdata[i]), "\n", ' ');
        g_string_append_printf(out, "printf '%%s\\n' %s>%s\n", hosts, (const char *)command->paths->pdata[i]);
    }
    append_environment(out, command);
    for (guint i = 0; i < command->argv->len; i++)
        append_shell_word(out, command->argv->pdata[i]);
    return g_string_free(g_string_append_c(out, '\n'), FALSE);
}

/* What the terminal sends has reached the launcher already. */
static void pass_on(int signal, siginfo_t *info, G_GNUC_UNUSED void *context)
{
    if (info->si_code != SI_KERNEL && launcher_pid > 0)
        kill(launcher_pid, signal);
}

static int run_launcher(const Staging *staging, StartCommand *command, GError **error)
{
    static const int passed_on[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};
    g_auto(GStrv) environment = launcher_environment(command);
    g_ptr_array_add(command->argv, NULL);
    const Subprocess launcher = {(const char *const *)command->argv->pdata, environment, staging->directory,
                                 .orphan_signal = SIGTERM};
    const pid_t pid = subprocess_start(&launcher, error);
    if (!pid)
        return -1;
    launcher_pid = pid;
    for (gsize i = 0; i < G_N_ELEMENTS(passed_on); i++)
        sigaction(passed_on[i],
                  &(struct sigaction){.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO | SA_RESTART}, NULL);
    /* It is reaped only when no signal can be passed on any more, so that its pid is still its own. */
    waitid(P_PID, (id_t)pid, &(siginfo_t){0}, WEXITED | WNOWAIT);
    launcher_pid = 0;
    return subprocess_reap(pid, 0);
}

int stage_launch(const Staging *staging, GError **error)
{
    g_autofree char *folder = g_dir_make_tmp("ranktop-XXXXXX", error);
    g_autoptr(StartCommand) command = folder ? make_command(staging, folder, error) : NULL;
    gboolean ready = command != NULL;
    for (guint i = 0; ready && i < command->paths->len; i++) {
        g_autoptr(GString) contents = g_string_new(command->contents->pdata[i]);
        ready = private_file_write(command->paths->pdata[i], contents, error);
    }
    const int code = ready ? run_launcher(staging, command, error) : -1;
    for (guint i = 0; command && i < command->paths->len; i++)
        g_unlink(command->paths->pdata[i]);
    if (folder)
        g_rmdir(folder);
    return code;
}
