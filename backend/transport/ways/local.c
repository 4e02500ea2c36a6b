/* The agent on this machine is a child of ranktop. */
#include "backend/system/install.h"
#include "backend/transport/ways/command.h"

static void output(const char *bytes, gsize length, gpointer link)
{
    link_receive(link, bytes, length);
}

static void ended(int status, const char *complaints, gpointer link)
{
    link_fail_ended(link, status, complaints);
}

static void open_link(Link *link)
{
    static const ChildKind kind = {output, ended, CHILD_GRACE_SECONDS};
    /* Here, the agent that would travel is the installed one. */
    g_autofree char *installed = install_agent_path();
    const char *argv[] = {link->agent ? link->agent : installed, NULL};
    link->state = child_start(link->owner->loop, argv, NULL, &kind, link);
}

const Way way_local = {
    .name = "local",
    .files = CHILD_FILES,
    .open = open_link,
    .send = command_send,
    .close = command_close,
};
