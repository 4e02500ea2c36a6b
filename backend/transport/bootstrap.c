#include "backend/transport/bootstrap.h"

#include <string.h>

/* The scripts are one line with no single quote, `!` or backslash, which is what every login shell passes
 * on unchanged. A launcher tells of no single task's end, so they announce their own failure. */
#define ON_FAILURE "fail() { echo; echo \"" BOOTSTRAP_FAILED "$why\"; }; trap fail EXIT; "

static const char installed_script[] =
    ON_FAILURE "why=\"cannot run $0\"; [ -x \"$0\" ] && exec \"$0\" \"$@\"";

/* `test -x` is false on a noexec mount. Blank lines before the size were meant for start-up files. */
static const char travel_script[] =
    ON_FAILURE "why=\"no folder there lets the agent run: set agent to a copy that the node can run\"; "
               "for d in \"$XDG_RUNTIME_DIR\" /dev/shm \"$TMPDIR\" /tmp /var/tmp \"$HOME\"; do "
               "[ -d \"$d\" ] && f=$(mktemp \"$d/.ranktop-XXXXXX\" 2>/dev/null) || continue; "
               "exec 3<\"$f\" 4>\"$f\"; rm -f \"$f\"; chmod 700 /proc/self/fd/3; "
               "[ -x /proc/self/fd/3 ] || continue; "
               "echo; echo \"" BOOTSTRAP_WANTS "$(uname -m)\"; "
               "why=\"the agent could not be stored in $d\"; "
               "while read -r size && [ -z \"$size\" ]; do :; done; "
               "head -c \"$size\" >&4 && [ $(wc -c <&3) = \"$size\" ] || exit; "
               "why=\"the agent that was sent does not run there: set agent to one built for that node\"; "
               "exec 4>&-; exec /proc/self/fd/3 \"$@\"; "
               "done";

char *bootstrap_shell_command(const char *agent)
{
    if (!agent)
        return g_strdup_printf("exec /bin/sh -c '%s'", travel_script);
    /* A backslash outside quotes is the one escape that all the shells read alike. */
    GString *command = g_string_new("exec ");
    for (const char *c = agent; *c; c++) {
        if (*c == ' ' || (g_ascii_ispunct(*c) && !strchr("/._-+,:@", *c)))
            g_string_append_c(command, '\\');
        g_string_append_c(command, g_ascii_iscntrl(*c) ? '_' : *c);
    }
    return g_string_free(command, FALSE);
}

void bootstrap_add_step_words(GPtrArray *argv, const char *agent)
{
    const char *words[] = {"/bin/sh", "-c", agent ? installed_script : travel_script,
                           agent ? agent : "ranktop-agent", "--in-step"};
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
