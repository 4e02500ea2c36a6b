#include "tui/cli/output.h"

#include <stdio.h>

void output_flush(GString *buffer)
{
    fwrite(buffer->str, 1, buffer->len, stdout);
    fflush(stdout);
    g_string_truncate(buffer, 0);
}
