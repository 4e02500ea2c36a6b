#include "tui/views/engine/terminal.h"

#include "rmgr/base/error.h"

#include <curses.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <locale.h>
#include <sys/ioctl.h>
#include <term.h>
#include <termios.h>
#include <unistd.h>

/* Marks around pastes, and reports of the mouse. */
#define REPORTS_ON "\033[?2004h\033[?1000h\033[?1006h"
#define REPORTS_OFF "\033[?2004l\033[?1000l\033[?1006l"

enum {
    SIGNAL_STACK_SIZE = 64 << 10,
};

static const int ending_signals[] = {SIGINT, SIGTERM, SIGHUP};
static const int deferred_signals[] = {SIGTSTP, SIGCONT, SIGWINCH};
static const int fatal_signals[] = {SIGSEGV, SIGBUS,  SIGABRT, SIGFPE,  SIGILL,  SIGTRAP,
                                    SIGSYS,  SIGQUIT, SIGXCPU, SIGALRM, SIGUSR1, SIGUSR2};

static struct {
    TerminalEvents events;
    SCREEN *screen;
    pid_t owner;
    struct termios modes; /* as they were found */
    GString *farewell;    /* all that undoes curses, ready for a signal handler */
    int wake[2];          /* carries deferred signals to the main loop */
    GPtrArray *sources;
    struct sigaction before[NSIG];
} terminal;

static void send_codes(const char *codes)
{
    G_GNUC_UNUSED const ssize_t written = write(STDOUT_FILENO, codes, strlen(codes));
}

void terminal_abandon(void)
{
    if (terminal.farewell && getpid() == terminal.owner) {
        send_codes(terminal.farewell->str);
        tcsetattr(STDIN_FILENO, TCSANOW, &terminal.modes);
    }
}

static void on_fatal_signal(int number)
{
    terminal_abandon();
    sigaction(number, &terminal.before[number], NULL);
    (void)raise(number);
}

static void on_deferred_signal(int number)
{
    const int saved = errno;
    const char byte = (char)number;
    G_GNUC_UNUSED const ssize_t written = write(terminal.wake[1], &byte, 1);
    errno = saved;
}

static void catch_signals(const int *numbers, gsize count, void (*handler)(int))
{
    const struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART | SA_ONSTACK};
    for (gsize i = 0; i < count; i++) {
        sigaction(numbers[i], NULL, &terminal.before[numbers[i]]);
        if (terminal.before[numbers[i]].sa_handler != SIG_IGN || handler != on_fatal_signal)
            sigaction(numbers[i], &action, NULL);
    }
}

static void release_signals(const int *numbers, gsize count)
{
    for (gsize i = 0; i < count; i++)
        sigaction(numbers[i], &terminal.before[numbers[i]], NULL);
}

static void fit_to_window(void)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
        resize_term(size.ws_row, size.ws_col);
    terminal_forget();
}

static void leave(void)
{
    send_codes(REPORTS_OFF);
    endwin();
}

static void come_back(void)
{
    reset_prog_mode();
    doupdate();
    send_codes(REPORTS_ON);
    fit_to_window();
}

/* `whom` is as for kill: Ctrl-Z stops the whole process group, as the terminal itself would. */
static void stop(pid_t whom)
{
    leave();
    (void)signal(SIGTSTP, SIG_DFL);
    kill(whom, SIGTSTP);
    (void)signal(SIGTSTP, on_deferred_signal);
    come_back();
}

void terminal_suspend(void)
{
    stop(0);
}

static gboolean on_wake(int fd, G_GNUC_UNUSED GIOCondition condition, G_GNUC_UNUSED gpointer data)
{
    char number = 0;
    while (read(fd, &number, 1) == 1) {
        if (number == SIGTSTP)
            stop(getpid());
        else if (number == SIGCONT)
            come_back();
        else
            fit_to_window();
    }
    terminal.events.paint(terminal.events.data);
    return G_SOURCE_CONTINUE;
}

static gboolean on_ending(G_GNUC_UNUSED gpointer data)
{
    terminal.events.closed(terminal.events.data);
    return G_SOURCE_CONTINUE;
}

static gboolean on_input(G_GNUC_UNUSED int fd, GIOCondition condition, gpointer data)
{
    if (condition & (G_IO_HUP | G_IO_ERR | G_IO_NVAL))
        return on_ending(data);
    g_autoptr(GArray) presses = input_read();
    for (guint i = 0; i < presses->len; i++)
        terminal.events.pressed(&g_array_index(presses, Press, i), terminal.events.data);
    terminal.events.paint(terminal.events.data);
    return G_SOURCE_CONTINUE;
}

static void remove_source(gpointer id)
{
    g_source_remove(GPOINTER_TO_UINT(id));
}

static void keep_source(guint id)
{
    g_ptr_array_add(terminal.sources, GUINT_TO_POINTER(id));
}

/* A stack that has overflowed has no room for a handler. */
static void provide_signal_stack(void)
{
    static char space[SIGNAL_STACK_SIZE];
    stack_t current;
    if (sigaltstack(NULL, &current) == 0 && (current.ss_flags & SS_DISABLE))
        sigaltstack(&(stack_t){.ss_sp = space, .ss_size = sizeof space}, NULL);
}

static void prepare_farewell(void)
{
    static const char *const capabilities[] = {"sgr0", "rmkx", "cnorm", "rmcup"};
    terminal.farewell = g_string_new(REPORTS_OFF);
    for (gsize i = 0; i < G_N_ELEMENTS(capabilities); i++) {
        const char *codes = tigetstr(capabilities[i]);
        if (codes && !strchr(codes, '$')) /* padding is for curses to interpret */
            g_string_append(terminal.farewell, codes);
    }
}

static void stop_watching(void)
{
    release_signals(deferred_signals, G_N_ELEMENTS(deferred_signals));
    g_ptr_array_unref(terminal.sources);
    close(terminal.wake[0]);
    close(terminal.wake[1]);
}

/* Curses installs its own handlers only for signals that have none, so these come first. */
static gboolean start_watching(GError **error)
{
    if (pipe2(terminal.wake, O_CLOEXEC | O_NONBLOCK) != 0)
        return fail(error, RANKTOP_ERROR_FAILED, "cannot open a pipe: %s", g_strerror(errno));
    catch_signals(deferred_signals, G_N_ELEMENTS(deferred_signals), on_deferred_signal);
    terminal.sources = g_ptr_array_new_with_free_func(remove_source);
    for (gsize i = 0; i < G_N_ELEMENTS(ending_signals); i++)
        keep_source(g_unix_signal_add_full(G_PRIORITY_HIGH, ending_signals[i], on_ending, NULL, NULL));
    keep_source(g_unix_fd_add_full(G_PRIORITY_HIGH, terminal.wake[0], G_IO_IN, on_wake, NULL, NULL));
    keep_source(g_unix_fd_add_full(G_PRIORITY_HIGH, STDIN_FILENO, G_IO_IN | G_IO_HUP | G_IO_ERR, on_input,
                                   NULL, NULL));
    return TRUE;
}

/* New terminals come with names that a login node has no description of, and all of them imitate these. */
static const char *described_type(const char *own)
{
    const char *const types[] = {own, "xterm-256color", "xterm", "vt100"};
    for (gsize i = 0; own && *own && i < G_N_ELEMENTS(types); i++) {
        int found = 0;
        const gboolean drawable = setupterm(types[i], STDOUT_FILENO, &found) == OK && tigetstr("cup");
        del_curterm(cur_term);
        if (found > 0)
            return drawable ? types[i] : NULL;
    }
    return NULL;
}

static gboolean start_curses(GError **error)
{
    const char *type = g_getenv("TERM");
    const char *described = described_type(type);
    terminal.screen = described ? newterm(described, stdout, stdin) : NULL;
    if (terminal.screen)
        return TRUE;
    return fail(error, RANKTOP_ERROR_FAILED,
                "cannot draw on a terminal of type '%s': try TERM=xterm-256color, or use 'ranktop ps'",
                type ? type : "");
}

gboolean terminal_open(const TerminalEvents *events, GError **error)
{
    if (!isatty(STDOUT_FILENO) || tcgetattr(STDIN_FILENO, &terminal.modes) != 0)
        return fail(error, RANKTOP_ERROR_USAGE,
                    "the dashboard needs a terminal: use 'ranktop ps' without one");
    (void)setlocale(LC_CTYPE, "");
    terminal.events = *events;
    terminal.owner = getpid();
    if (!start_watching(error))
        return FALSE;
    if (!start_curses(error)) {
        stop_watching();
        return FALSE;
    }
    prepare_farewell();
    provide_signal_stack();
    catch_signals(fatal_signals, G_N_ELEMENTS(fatal_signals), on_fatal_signal);
    curs_set(0);
    typeahead(-1);
    pen_set_up();
    input_set_up();
    send_codes(REPORTS_ON);
    fit_to_window();
    return TRUE;
}

void terminal_close(void)
{
    flushinp(); /* what is left of a paste must not reach the shell */
    leave();
    release_signals(fatal_signals, G_N_ELEMENTS(fatal_signals));
    stop_watching();
    delscreen(terminal.screen);
    g_string_free(g_steal_pointer(&terminal.farewell), TRUE);
}

Area terminal_clear(void)
{
    erase();
    return (Area){.width = COLS, .height = LINES};
}

void terminal_show(void)
{
    refresh();
}

void terminal_forget(void)
{
    clearok(curscr, TRUE);
}
