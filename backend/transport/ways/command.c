#include "backend/transport/ways/command.h"

void command_send(Link *link, GBytes *bytes)
{
    child_send(link->state, bytes);
}

void command_close(Link *link)
{
    g_clear_pointer(&link->state, child_free);
}
