/* The transport's own logic, with shell scripts for the agent, ssh and srun. The real ones are in the
 * cluster tests. */
#include "backend/protocol/protocol.h"
#include "backend/transport/bootstrap.h"
#include "backend/transport/transport.h"
#include "backend/transport/way_history.h"
#include "backend/transport/ways/launcher/labels.h"
#include "tests/unit/scratch.h"

#include <glib/gstdio.h>
#include <string.h>
#include <sys/resource.h>

#define GREET "printf '\\nranktop-agent 1 %s a\\n' $BUILD; "

/* Greets as each task, unless its node is in $DEAD, then answers each request as every task. As Slurm may, it
 * numbers the tasks in another order than that of the list. */
static const char srun[] = "for word; do case $word in --nodelist=*) list=${word#*=};; esac; done\n"
                           "echo \"$list\" >>\"$0.log\"; i=0\n"
                           "for node in $(echo \"$list\" | tr , '\\n' | tac); do\n"
                           "  [ $node = \"$DEAD\" ] || printf \" $i: %s\\n\" \"ranktop-starts $node\" "
                           "\"ranktop-agent 1 $BUILD $node\"\n"
                           "  i=$((i + 1)); done\n"
                           "while read -r line; do seq -f \"%g: $line\" 0 $((i - 1)); done";

typedef struct {
    Settings *settings;
    Transport *transport;
    GString *events;
    JobInfo job;
    guint lines;
} Rig;

/* Each test's own. G_TEST_OPTION_ISOLATE_DIRS would make one, but leaks, which fails the sanitizer build. */
static char *folder;

static void on_ready(const char *host, const char *address, const char *way, gpointer data)
{
    g_string_append_printf(((Rig *)data)->events, "ready %s %s %s\n", host, address, way);
}

static void on_line(const char *host, const char *line, gsize length, gpointer data)
{
    Rig *rig = data;
    g_assert_cmpuint(strlen(line), ==, length);
    if (g_str_equal(line, "free"))
        g_clear_pointer(&rig->transport, transport_free);
    if (rig->lines++ < 100)
        g_string_append_printf(rig->events, "line %s %.40s\n", host, line);
}

static void on_lost(const char *host, const char *reason, gpointer data)
{
    g_string_append_printf(((Rig *)data)->events, "lost %s %s\n", host, reason);
}

static char *in_folder(const char *name)
{
    return g_build_filename(folder, name, NULL);
}

static char *write_script(const char *name, const char *body)
{
    char *path = in_folder(name);
    g_autofree char *text = g_strconcat("#!/bin/sh\n", body, "\n", NULL);
    g_assert_true(g_file_set_contents_full(path, text, -1, 0, 0700, NULL));
    return path;
}

static void set_up(Rig *rig, G_GNUC_UNUSED gconstpointer data)
{
    folder = scratch_new();
    rig->settings = settings_new();
    rig->settings->timeout = 60;
    rig->events = g_string_new(NULL);
    rig->job = (JobInfo){.id = "7", .nodes = "north,east,south"};
    g_autofree char *path = g_strconcat(folder, ":/usr/bin:/bin", NULL);
    g_setenv("PATH", path, TRUE);
    g_setenv("BUILD", protocol_build, TRUE);
    g_unsetenv("DEAD");
}

static void tear_down(Rig *rig, G_GNUC_UNUSED gconstpointer data)
{
    transport_free(rig->transport);
    settings_free(rig->settings);
    g_string_free(rig->events, TRUE);
    g_clear_pointer(&folder, scratch_free);
}

static void open_hosts(Rig *rig, const char *way, const char *list)
{
    static const TransportEvents events = {on_ready, on_line, on_lost, on_lost};
    g_free(rig->settings->transport);
    rig->settings->transport = g_strdup(way);
    rig->transport = transport_new(rig->settings, &events, rig);
    g_auto(GStrv) names = g_strsplit(list, ",", -1);
    const GPtrArray hosts = {(gpointer *)names, g_strv_length(names)};
    transport_open(rig->transport, &hosts, &(Route){scheduler_find("slurm"), &rig->job});
}

static void open_local(Rig *rig, const char *agent)
{
    rig->settings->agent = write_script("agent", agent);
    open_hosts(rig, "libssh2", "localhost");
}

static gboolean give_up(gpointer events)
{
    g_error("an event did not come after these:\n%s", ((GString *)events)->str);
    return G_SOURCE_REMOVE;
}

static void await(const Rig *rig, const char *event)
{
    guint patience = g_timeout_add_seconds(60, give_up, rig->events);
    while (!strstr(rig->events->str, event))
        g_main_context_iteration(NULL, TRUE);
    g_source_remove(patience);
}

static char *script_log(const char *name)
{
    g_autofree char *path = in_folder(name);
    char *log = NULL;
    return g_file_get_contents(path, &log, NULL, NULL) ? log : g_strdup("");
}

static void test_conversation(Rig *rig, G_GNUC_UNUSED gconstpointer data)
{
    open_local(rig, "printf 'Loading modules'; " GREET "read -r line; echo \"$line\"; echo oops >&2; exit 3");
    await(rig, "ready");
    transport_send(rig->transport, "localhost", "hello");
    await(rig, "lost");
    g_assert_cmpstr(rig->events->str, ==,
                    "ready localhost a local\nline localhost hello\n"
                    "lost localhost the agent ended (exit code 3): oops\n");
}

static void test_freed_by_a_handler(Rig *rig, G_GNUC_UNUSED gconstpointer data)
{
    open_local(rig, GREET "printf 'free\\nmore\\n'; exec cat");
    await(rig, "line localhost free");
    while (g_main_context_iteration(NULL, FALSE))
        continue;
    g_assert_cmpuint(rig->lines, ==, 1);
}

static void test_endless_line(Rig *rig, G_GNUC_UNUSED gconstpointer data)
{
    open_local(rig, GREET "exec cat /dev/zero");
    await(rig, "lost localhost the agent sent a line of more than 16 MiB");
    g_assert_cmpuint(rig->lines, ==, 0);
}

static void test_flood_yields(Rig *rig, G_GNUC_UNUSED gconstpointer data)
{
    open_local(rig, GREET "exec yes");
    while (rig->lines < 100000)
        g_main_context_iteration(NULL, TRUE);
    transport_close(rig->transport, "localhost");
    guint lines = rig->lines;
    while (g_main_context_iteration(NULL, FALSE))
        continue;
    g_assert_cmpuint(rig->lines, ==, lines);
}

static void test_deadline(Rig *rig, G_GNUC_UNUSED gconstpointer data)
{
    rig->settings->timeout = 0.1;
    open_local(rig, "exec cat");
    await(rig, "lost");
    g_assert_cmpstr(rig->events->str, ==, "lost localhost no answer from the agent within 0.1s\n");
}

static void test_hostile_names(Rig *rig, G_GNUC_UNUSED gconstpointer data)
{
    g_free(write_script("ssh", "echo \"$@\" >>\"$0.log\"; exit 255"));
    open_hosts(rig, "ssh", "-oProxyCommand=x,$(x)");
    await(rig, "lost -oProxyCommand=x that is not a host name");
    await(rig, "lost $(x) that is not a host name");
    g_autofree char *log = script_log("ssh.log");
    g_assert_cmpstr(log, ==, "");
}

static void test_busy_server(Rig *rig, G_GNUC_UNUSED gconstpointer data)
{
    g_free(write_script("ssh",
                        "echo try >>\"$0.log\"; if [ $(wc -l <\"$0.log\") = 3 ]; then " GREET "exec cat; fi\n"
                        "echo 'kex_exchange_identification: Connection closed' >&2; exit 255"));
    open_hosts(rig, "ssh", "north");
    await(rig, "north");
    g_assert_cmpstr(rig->events->str, ==, "ready north a ssh\n");
}

static void test_open_files(Rig *rig, G_GNUC_UNUSED gconstpointer data)
{
    if (!g_test_subprocess()) {
        g_test_trap_subprocess(NULL, 0, 0);
        g_test_trap_assert_passed();
        return;
    }
    g_assert_cmpint(setrlimit(RLIMIT_NOFILE, &(struct rlimit){48, 64}), ==, 0);
    g_free(write_script("ssh", GREET "exec cat"));
    open_hosts(rig, "ssh", "a,b,c,d,e,f,g,h,i,j,k");
    await(rig, "ready j");
    await(rig, "lost k too many open files");
}

static void test_one_step(Rig *rig, G_GNUC_UNUSED gconstpointer data)
{
    g_free(write_script("srun", srun));
    open_hosts(rig, "srun", "SOUTH,west,north");
    await(rig, "ready north north srun");
    await(rig, "ready SOUTH south srun");
    await(rig, "lost west it is not a node of job 7");
    for (int beat = 0; beat < 2; beat++) {
        transport_send(rig->transport, "north", "beat");
        transport_send(rig->transport, "SOUTH", "beat");
    }
    transport_close(rig->transport, "SOUTH");
    await(rig, "line north [\"south\",\"quit\",\"0\"]");
    g_assert_cmpuint(rig->lines, ==, 3);
    g_autofree char *log = script_log("srun.log");
    g_assert_cmpstr(log, ==, "north,south\n");
}

static void test_step_without_dead_node(Rig *rig, G_GNUC_UNUSED gconstpointer data)
{
    g_free(write_script("srun", srun));
    g_setenv("DEAD", "east", TRUE);
    open_hosts(rig, "srun", "north,east,south");
    await(rig, "ready north north");
    await(rig, "ready south south");
    g_autofree char *log = script_log("srun.log");
    g_assert_true(g_str_has_prefix(log, "north,east,south\n") && strstr(log, "\nnorth,south\n"));
    g_assert_null(strstr(rig->events->str, "east"));
}

static void append_to_stream(guint index, const char *bytes, gsize length, gpointer streams)
{
    g_string_append_len(((GString **)streams)[index], bytes, (gssize)length);
}

/* Cuts random lines as srun does, and reads the result in random pieces. */
static void test_cut_lines(void)
{
    enum {
        TASKS = 12,
        SIZE = 8
    };
    GString *sent[TASKS];
    GString *received[TASKS];
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    g_autoptr(GString) stream = g_string_new("srun: a remark\n");
    for (int i = 0; i < TASKS; i++) {
        sent[i] = g_string_new(NULL);
        received[i] = g_string_new(NULL);
    }
    for (int i = 0; i < 3000; i++) {
        int task = g_rand_int_range(random, 0, TASKS);
        int length = g_rand_boolean(random) ? SIZE : g_rand_int_range(random, 0, SIZE);
        g_string_append_printf(stream, "%2d: %.*s\n", task, length, "1: 2: 3:");
        g_string_append_printf(sent[task], "%.*s%s", length, "1: 2: 3:", length < SIZE ? "\n" : "");
    }
    Labels labels = {.line_size = SIZE, .emit = append_to_stream, .data = received};
    for (gsize at = 0, piece; at < stream->len; at += piece) {
        piece = (gsize)g_rand_int_range(random, 1, 30);
        labels_feed(&labels, stream->str + at, MIN(piece, stream->len - at));
    }
    for (int i = 0; i < TASKS; i++) {
        g_assert_cmpstr(received[i]->str, ==, sent[i]->str);
        g_string_free(sent[i], TRUE);
        g_string_free(received[i], TRUE);
    }
}

static WayId next_way(const WayHistory *history, gint64 now)
{
    gboolean last_resort;
    return way_history_choose(history, &(Prospects){.left = ~WAY_BIT(WAY_LOCAL)}, now, &last_resort);
}

static void test_learning(void)
{
    WayHistory history = {0};
    way_history_note_fault(&history, WAY_LIBSSH2, FAULT_UNREACHABLE, "dead", 1);
    g_assert_cmpint(next_way(&history, 1), ==, WAY_LIBSSH2);
    way_history_note_fault(&history, WAY_LIBSSH2, FAULT_UNREACHABLE, "dead", 1);
    g_assert_cmpint(next_way(&history, 1), ==, WAY_SSH_CLIENT);
    way_history_note_fault(&history, WAY_SSH_CLIENT, FAULT_REFUSED, "denied", 1);
    g_assert_cmpint(next_way(&history, 1), ==, WAY_LAUNCHER);
    way_history_note_success(&history, WAY_LIBSSH2, 2);
    way_history_note_fault(&history, WAY_LIBSSH2, FAULT_REFUSED, "denied", 3);
    g_assert_cmpint(next_way(&history, 3), ==, WAY_LIBSSH2);
    way_history_clear(&history);
}

static void test_shunning_ends(void)
{
    WayHistory history = {0};
    gboolean last_resort;
    const Prospects only_ssh = {.left = WAY_BIT(WAY_SSH_CLIENT)};
    int asked = 0;
    for (; way_history_choose(&history, &only_ssh, 1, &last_resort) == WAY_SSH_CLIENT && asked < 100; asked++)
        way_history_note_fault(&history, WAY_SSH_CLIENT, FAULT_REFUSED, "denied", 1);
    g_assert_cmpint(asked, ==, 8);
    g_assert_cmpint(way_history_choose(&history, &only_ssh, G_TIME_SPAN_MINUTE, &last_resort), ==,
                    WAY_SSH_CLIENT);
    way_history_clear(&history);
}

static void test_odd_path_in_shell(G_GNUC_UNUSED Rig *rig, gconstpointer shell)
{
    g_autofree char *program = g_find_program_in_path(shell);
    if (!program) {
        g_test_skip("that shell is not installed");
        return;
    }
    g_autofree char *path = write_script("a b'c\"!x\\n$(y)`z`;*?[~]{1,2}#&|<>^%=\303\251", "echo ran");
    g_autofree char *command = bootstrap_shell_command(path, FALSE);
    g_autofree char *home = g_strconcat("HOME=", folder, NULL);
    g_autofree char *out = NULL;
    g_assert_true(g_spawn_sync(NULL, (char *[]){program, "-c", command, NULL}, (char *[]){home, NULL}, 0,
                               NULL, NULL, &out, NULL, NULL, NULL));
    g_assert_true(g_str_has_prefix(out, "\n" BOOTSTRAP_STARTS) && g_str_has_suffix(out, "\nran\n"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    const struct {
        const char *name;
        void (*test)(Rig *, gconstpointer);
    } tests[] = {
        {"/transport/conversation", test_conversation},
        {"/transport/freed-by-a-handler", test_freed_by_a_handler},
        {"/transport/endless-line", test_endless_line},
        {"/transport/flood-yields", test_flood_yields},
        {"/transport/deadline", test_deadline},
        {"/transport/hostile-names", test_hostile_names},
        {"/transport/busy-server", test_busy_server},
        {"/transport/open-files", test_open_files},
        {"/transport/one-step", test_one_step},
        {"/transport/step-without-dead-node", test_step_without_dead_node},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(tests); i++)
        g_test_add(tests[i].name, Rig, NULL, set_up, tests[i].test, tear_down);
    g_test_add_func("/transport/cut-lines", test_cut_lines);
    g_test_add_func("/transport/learning", test_learning);
    g_test_add_func("/transport/shunning-ends", test_shunning_ends);
    const char *shells[] = {"dash", "bash", "zsh", "tcsh", "fish"};
    for (gsize i = 0; i < G_N_ELEMENTS(shells); i++) {
        g_autofree char *name = g_strconcat("/transport/odd-path/", shells[i], NULL);
        g_test_add(name, Rig, shells[i], set_up, test_odd_path_in_shell, tear_down);
    }
    return g_test_run();
}
