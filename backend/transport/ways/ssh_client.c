/* The user's own `ssh`, for all that libssh2 cannot do: host-based and Kerberos login, certificates, jump
 * hosts, and a connection that the user keeps open. */
#include "backend/transport/bootstrap.h"
#include "backend/transport/ways/command.h"

#include <string.h>

enum {
    SSH_FAILED = 255,
};

static const char *const options[] = {
    "-T",
    "-x",
    "-a",
    "-oBatchMode=yes",
    "-oLogLevel=INFO",
    "-oControlMaster=no",
    "-oClearAllForwardings=yes",
    /* OpenSSH before 7.6 lacks RemoteCommand. This replaces the user's own IgnoreUnknown, so it covers all.
     */
    "-oIgnoreUnknown=*",
    "-oRemoteCommand=none",
    "-oPermitLocalCommand=no",
    /* With StrictHostKeyChecking=no, ssh goes on past a changed or revoked key and only turns passwords and
     * forwarding off. These two make that fatal. Batch mode still asks for no password. */
    "-oPasswordAuthentication=yes",
    "-oExitOnForwardFailure=yes",
};

/* What ssh's words mean; the first match counts. A NULL reason stands for its own last line. */
static const struct {
    const char *words;
    Fault fault;
    const char *reason;
} signs[] = {
    {"REVOKED HOST KEY", FAULT_HOST_KEY, REASON_KEY_REVOKED},
    {"revoked by file", FAULT_HOST_KEY, REASON_KEY_REVOKED},
    {"HOST IDENTIFICATION HAS CHANGED", FAULT_HOST_KEY, REASON_KEY_CHANGED},
    {"Host key verification failed", FAULT_OTHER, REASON_KEY_UNKNOWN},
    {"Permission denied", FAULT_REFUSED},
    {"Access denied", FAULT_REFUSED},
    {"Too many authentication failures", FAULT_REFUSED},
    {"connect to host", FAULT_UNREACHABLE},
    {"open failed", FAULT_UNREACHABLE},
    {"Could not resolve", FAULT_UNREACHABLE},
    {"_exchange_identification", FAULT_BUSY},
    {"", FAULT_OTHER},
};

static gsize find_sign(const char *complaints)
{
    gsize i = 0;
    while (!strstr(complaints, signs[i].words))
        i++;
    return i;
}

static void explain(Link *link, const char *complaints)
{
    gsize i = find_sign(complaints);
    g_autofree char *line = last_line(complaints);
    link_fail(link, signs[i].fault, "%s", signs[i].reason ? signs[i].reason : *line ? line : "ssh failed");
}

/* The options do not reach the ssh for a jump host, which may only warn of a changed key. */
static void output(const char *bytes, gsize length, gpointer data)
{
    Link *link = data;
    const char *complaints = child_complaints(link->state);
    if (!link->address && signs[find_sign(complaints)].fault == FAULT_HOST_KEY)
        explain(link, complaints);
    link_receive(link, bytes, length);
}

static void ended(int status, const char *complaints, gpointer data)
{
    Link *link = data;
    if (status == CHILD_NOT_STARTED)
        link_fail(link, FAULT_REFUSED, "%s", complaints);
    else if (status == SSH_FAILED && !link->address)
        explain(link, complaints);
    else if (status == SSH_FAILED)
        link_fail(link, FAULT_OTHER, "the agent was killed, or the connection broke");
    else
        link_fail_ended(link, status, complaints);
}

/* ssh pastes the name into the user's ProxyCommand and Match exec lines, which a shell reads. */
static gboolean is_plain_name(const char *host)
{
    for (const char *c = host; *c; c++)
        if (!g_ascii_isalnum(*c) && !strchr("._-:%", *c))
            return FALSE;
    return *host && *host != '-';
}

static void open_link(Link *link)
{
    static const ChildKind kind = {output, ended, CHILD_GRACE_SECONDS};
    if (!is_plain_name(link->host)) {
        link_fail(link, FAULT_OTHER, "that is not a host name");
        return;
    }
    g_autofree char *command = bootstrap_shell_command(link->agent, link->insists);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add(words, "ssh");
    for (gsize i = 0; i < G_N_ELEMENTS(options); i++)
        g_strv_builder_add(words, options[i]);
    g_strv_builder_add(words, "--");
    g_strv_builder_add(words, link->host);
    g_strv_builder_add(words, command);
    g_auto(GStrv) argv = g_strv_builder_end(words);
    /* Batch mode does not reach the ssh that is started for a jump host. */
    GStrv environment = g_environ_setenv(g_get_environ(), "SSH_ASKPASS_REQUIRE", "never", TRUE);
    link->awaiting = "the node";
    link->state = child_start(link->owner->loop, (const char *const *)argv, environment, &kind, link);
}

const Way way_ssh_client = {
    .name = "ssh",
    .starts_per_core = 6,
    .files = CHILD_FILES,
    .scouted = TRUE,
    .login_shell = TRUE,
    .open = open_link,
    .send = command_send,
    .close = command_close,
};
