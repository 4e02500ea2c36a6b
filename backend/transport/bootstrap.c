#include "backend/transport/bootstrap.h"

#include <string.h>

/* The scripts are one line with no single quote, `!` or backslash, which is what every login shell passes
 * on unchanged. A launcher tells of no single task's end, so they announce their own failure. */
#define BEGIN                                                                                                \
    "read -r host </proc/sys/kernel/hostname; echo; echo \"" BOOTSTRAP_STARTS "$SLURMD_NODENAME $host\"; "   \
    "fail() { echo; echo \"" BOOTSTRAP_FAILED "$why\"; }; trap fail EXIT; "
#define RUN_INSTALLED "why=\"cannot run $0\"; [ -x \"$0\" ] && exec \"$0\" \"$@\""

static const char insisting_script[] = BEGIN RUN_INSTALLED;

/* It touches nothing but /proc until it knows. A login that the site has adopted into a job is in a step too.
 */
static const char installed_script[] =
    BEGIN "step=$1; mount=; kind=; "
          "while read -r line; do case $line in */step_*) step=adopted;; esac; done 2>/dev/null "
          "</proc/self/cgroup; "
          "[ -n \"$step\" ] && while read -r _ m t _; do case $0 in \"${m%/}\"/*) "
          "[ ${#m} -ge ${#mount} ] && mount=$m kind=$t;; esac; done </proc/self/mounts; "
          "why=\"" BOOTSTRAP_NOT_LOCAL "\"; "
          "case ${step:+on-$kind} in "
          "\"\"|on-ext?|on-xfs|on-btrfs|on-zfs|on-tmpfs|on-ramfs|on-rootfs|on-overlay|on-squashfs) ;; "
          "*) exit;; esac; " RUN_INSTALLED;

/* Blank lines before the size were meant for start-up files. `test -x` is false on a noexec mount, and the
 * zeros try for room, as the parcel can be read only once. A task that left it unread would hold up the
 * others. */
static const char travel_script[] =
    BEGIN "path=$PATH; PATH=${1:+/usr/bin:/bin:}$PATH; why=\"the agent did not arrive\"; "
          "echo \"" BOOTSTRAP_WANTS "$(uname -m)\"; "
          "while read -r size && [ -z \"$size\" ]; do :; done; [ -n \"$size\" ] || exit; "
          "for d in \"$XDG_RUNTIME_DIR\" /dev/shm /tmp /var/tmp \"$TMPDIR\" \"$HOME\"; do "
          "[ -d \"$d\" ] && f=$(mktemp \"$d/.ranktop-XXXXXX\" 2>/dev/null) || continue; "
          "exec 3<\"$f\"; rm -f \"$f\"; chmod 700 /proc/self/fd/3; "
          "[ -x /proc/self/fd/3 ] && head -c \"$size\" /dev/zero 2>/dev/null >/proc/self/fd/3 || continue; "
          "why=\"the agent could not be stored in $d\"; "
          "head -c \"$size\" >/proc/self/fd/3 && [ $(wc -c <&3) = \"$size\" ] || exit; "
          "why=\"the agent that was sent does not run there: set agent to one built for that node\"; "
          "PATH=$path; exec /proc/self/fd/3 \"$@\"; "
          "done; head -c \"$size\" >/dev/null; "
          "why=\"no folder there has room for the agent and lets it run: set agent to a copy that the node "
          "can run\"";

static const char *script_for(const char *agent, gboolean insists)
{
    return !agent ? travel_script : insists ? insisting_script : installed_script;
}

char *bootstrap_shell_command(const char *agent, gboolean insists)
{
    /* A backslash outside quotes is the one escape that all the shells read alike. */
    GString *command = g_string_new(NULL);
    g_string_printf(command, "exec /bin/sh -c '%s' ", script_for(agent, insists));
    for (const char *c = agent ? agent : "ranktop-agent"; *c; c++) {
        if (*c == ' ' || (g_ascii_ispunct(*c) && !strchr("/._-+,:@", *c)))
            g_string_append_c(command, '\\');
        g_string_append_c(command, g_ascii_iscntrl(*c) ? '_' : *c);
    }
    return g_string_free(command, FALSE);
}

void bootstrap_add_step_words(GPtrArray *argv, const char *agent, gboolean insists)
{
    const char *words[] = {"/bin/sh", "-c", script_for(agent, insists), agent ? agent : "ranktop-agent",
                           "--in-step"};
    for (gsize i = 0; i < G_N_ELEMENTS(words); i++)
        g_ptr_array_add(argv, g_strdup(words[i]));
}

GBytes *bootstrap_parcel(const char *path, GError **error)
{
    g_autofree char *program = NULL;
    gsize size;
    if (!g_file_get_contents(path, &program, &size, error))
        return NULL;
    GString *parcel = g_string_sized_new(size + 32);
    g_string_printf(parcel, "%" G_GSIZE_FORMAT "\n", size);
    g_string_append_len(parcel, program, (gssize)size);
    return g_string_free_to_bytes(parcel);
}
