#include "tui/cli/confirm.h"

#include "rmgr/base/error.h"
#include "rmgr/base/text.h"
#include "tui/cli/session.h"

#include <glib-unix.h>
#include <stdio.h>
#include <termios.h>
#include <unistd.h>

gboolean confirm_possible(GError **error)
{
    return isatty(STDIN_FILENO) || fail(error, RANKTOP_ERROR_USAGE,
                                        "nothing was sent: there is no terminal to confirm on, so add --yes");
}

static gboolean on_input(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition, gpointer typed)
{
    *(gboolean *)typed = TRUE;
    return G_SOURCE_REMOVE;
}

gboolean confirm(const char *question, GError **error)
{
    if (!confirm_possible(error))
        return FALSE;
    /* What was typed or pasted before the question was shown is no answer to it. */
    tcflush(STDIN_FILENO, TCIFLUSH);
    g_autofree char *printable = text_printable(question);
    fprintf(stderr, "%s [y/N] ", printable);
    gboolean typed = FALSE;
    g_unix_fd_add(STDIN_FILENO, G_IO_IN | G_IO_HUP | G_IO_ERR, on_input, &typed);
    session_wait(session_flag_is_set, &typed, 0);
    char answer[BUFSIZ] = {0};
    const gboolean accepted =
        read(STDIN_FILENO, answer, sizeof answer - 1) > 0 && g_ascii_strcasecmp(g_strstrip(answer), "y") == 0;
    return accepted || fail(error, RANKTOP_ERROR_DENIED, "nothing was sent: only 'y' confirms");
}
