#include "rmgr/base/signals.h"

#include "rmgr/base/error.h"

#include <signal.h>

#define NAMED(name) [SIG##name] = #name
static const char *const names[NSIG] = {
    NAMED(HUP),  NAMED(INT),    NAMED(QUIT), NAMED(ILL),   NAMED(TRAP), NAMED(ABRT), NAMED(BUS),  NAMED(FPE),
    NAMED(KILL), NAMED(USR1),   NAMED(SEGV), NAMED(USR2),  NAMED(PIPE), NAMED(ALRM), NAMED(TERM), NAMED(CHLD),
    NAMED(CONT), NAMED(STOP),   NAMED(TSTP), NAMED(TTIN),  NAMED(TTOU), NAMED(URG),  NAMED(XCPU), NAMED(XFSZ),
    NAMED(PROF), NAMED(VTALRM), NAMED(IO),   NAMED(WINCH), NAMED(PWR),  NAMED(SYS),
};

/* "RTMIN+1" or "RTMAX"; 0 for anything else. */
static int real_time_signal(const char *name)
{
    const gboolean from_least = g_str_has_prefix(name, "RTMIN");
    if (!from_least && !g_str_has_prefix(name, "RTMAX"))
        return 0;
    const int base = from_least ? SIGRTMIN : SIGRTMAX;
    const char *rest = name + strlen("RTMIN");
    gint64 offset = 0;
    const gboolean valid =
        !*rest || (!g_ascii_isdigit(*rest) &&
                   g_ascii_string_to_signed(rest, 10, SIGRTMIN - base, SIGRTMAX - base, &offset, NULL));
    return valid ? base + (int)offset : 0;
}

int signal_parse(const char *typed, GError **error)
{
    g_autofree char *word = g_strstrip(g_ascii_strup(typed, -1));
    const char *name = g_str_has_prefix(word, "SIG") ? word + 3 : word;
    guint64 number = 0;
    if (g_ascii_string_to_unsigned(word, 10, 1, NSIG - 1, &number, NULL))
        return (int)number;
    const int real_time = real_time_signal(name);
    if (real_time)
        return real_time;
    for (int i = 1; i < NSIG; i++)
        if (g_strcmp0(names[i], name) == 0)
            return i;
    fail(error, RANKTOP_ERROR_USAGE,
         "no signal '%s': use TERM, KILL, INT, HUP, QUIT, ABRT, USR1, USR2, STOP, CONT, another name from "
         "'kill -l', or 1 to %d",
         typed, NSIG - 1);
    return 0;
}

const char *signal_name(int number)
{
    if (number > 0 && number < NSIG && names[number])
        return names[number];
    g_autofree char *digits = g_strdup_printf("%d", number);
    return g_intern_string(digits);
}

guint signal_of_exit_code(guint exit_code)
{
    enum {
        BASE = 128
    };
    return exit_code > BASE && exit_code < BASE + (guint)SIGRTMIN ? exit_code - BASE : 0;
}
