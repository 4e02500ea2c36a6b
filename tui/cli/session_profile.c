#include "backend/judge/findings/job_usage.h"
#include "backend/model/profile.h"
#include "rmgr/base/error.h"
#include "rmgr/base/text.h"
#include "tui/cli/session.h"

#include <glib-unix.h>
#include <stdio.h>

enum {
    BAR_WIDTH = 30,
    BAR_MS = 200,
    LONGEST_SECONDS = 3600,
    STAGES = 3, /* of a timeout each, until the nodes have answered */
};

typedef struct {
    const Session *session;
    Interest interest;
    guint signals[2];
} Waiting;

gboolean session_parse_profile_time(const char *typed, double *seconds, GError **error)
{
    return text_parse_duration(typed, seconds, error) &&
           ((*seconds >= 0.1 && *seconds <= LONGEST_SECONDS) ||
            fail(error, RANKTOP_ERROR_USAGE, "a profile takes from 0.1s to 1h, not '%s'", typed));
}

static gboolean draw_bar(gpointer data)
{
    const Waiting *waiting = data;
    const Profile *profile = waiting->session->job->profile;
    const double seconds = waiting->interest.profile.seconds;
    const double passed =
        profile ? MIN(model_now(waiting->session->model) - profile->started_at, seconds) : 0;
    g_autofree char *filled = g_strnfill((gsize)(BAR_WIDTH * passed / seconds), '#');
    fprintf(stderr, "\rprofiling [%-*s] %.0f of %g s; Ctrl-C ends it early", BAR_WIDTH, filled, passed,
            seconds);
    return G_SOURCE_CONTINUE;
}

/* A second signal is no longer caught. */
static gboolean cut_short(gpointer data)
{
    Waiting *waiting = data;
    waiting->interest.profile.cut_short = TRUE;
    monitor_set_interest(waiting->session->monitor, &waiting->interest);
    for (guint i = 0; i < G_N_ELEMENTS(waiting->signals); i++)
        g_clear_handle_id(&waiting->signals[i], g_source_remove);
    return G_SOURCE_REMOVE;
}

static gboolean has_begun(gpointer data)
{
    const Waiting *waiting = data;
    g_autoptr(GPtrArray) steps = job_live_steps(waiting->session->job);
    return waiting->session->job->profile || steps->len == 0 || waiting->interest.profile.cut_short;
}

static gboolean is_done(gpointer job)
{
    return !((const Job *)job)->profile || ((const Job *)job)->profile->done;
}

void session_profile(const Session *session, Interest interest, double seconds)
{
    interest.job = session->job;
    interest.job_only = TRUE;
    interest.profile = (ProfileInterest){.seconds = seconds, .step = g_intern_string(session->step_id)};
    monitor_set_interest(session->monitor, &interest);
    Waiting waiting = {session, interest};
    waiting.signals[0] = g_unix_signal_add(SIGINT, cut_short, &waiting);
    waiting.signals[1] = g_unix_signal_add(SIGTERM, cut_short, &waiting);
    const guint bar = isatty(STDERR_FILENO) ? g_timeout_add(BAR_MS, draw_bar, &waiting) : 0;
    session_wait(has_begun, &waiting, STAGES * monitor_settings(session->monitor)->timeout);
    session_wait(is_done, session->job, 0);
    for (guint i = 0; i < G_N_ELEMENTS(waiting.signals); i++)
        g_clear_handle_id(&waiting.signals[i], g_source_remove);
    if (bar) {
        g_source_remove(bar);
        fputs("\r\033[K", stderr);
    }
}
