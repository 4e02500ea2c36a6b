#include "backend/system/thread_limit.h"

#include <glib.h>
#include <stdio.h>
#include <unistd.h>

enum {
    START_MICROSECONDS = 10 * G_USEC_PER_SEC,
};

static void (*before_exit)(void);
static gint64 started_at;

void thread_limit_exit(void)
{
    if (before_exit)
        before_exit();
    dprintf(STDERR_FILENO, "ranktop: cannot start a thread: " THREAD_LIMIT_CURE "\n");
    _exit(1);
}

void thread_limit_reached(void)
{
    if (g_get_monotonic_time() - started_at < START_MICROSECONDS)
        thread_limit_exit();
}

static void on_error(const char *domain, GLogLevelFlags level, const char *message, gpointer data)
{
    if (!strstr(message, "creating thread")) {
        g_log_default_handler(domain, level, message, data);
        return;
    }
    thread_limit_exit();
}

void thread_limit_explain(void (*before)(void))
{
    before_exit = before;
    started_at = g_get_monotonic_time();
    g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, on_error, NULL);
}
