#include "tui/cli/command.h"

#define COMMAND(name) extern const Command name##_command;
#include "tui/cli/commands.def"
#undef COMMAND

const Command *const *commands_all(void)
{
#define COMMAND(name) &name##_command,
    static const Command *const all[] = {
#include "tui/cli/commands.def"
        NULL,
    };
#undef COMMAND
    return all;
}

const Command *command_find(const char *name)
{
    const Command *const *command = commands_all();
    while (*command && g_ascii_strcasecmp((*command)->name, name) != 0)
        command++;
    return *command;
}
