#include "tui/cli/session.h"

#include "backend/inspect/core/postmortem.h"

Session *session_open_cores(const Invocation *invocation, char *const *paths, const char *program,
                            gboolean with_variables, GError **error)
{
    g_autoptr(Model) model = model_new(g_get_user_name(), g_get_host_name());
    GArray *cores = postmortem_read(model, paths, program, with_variables, error);
    if (!cores)
        return NULL;
    Session *session = g_new0(Session, 1);
    *session =
        (Session){.model = model, .job = g_array_index(cores, CoreRecord, 0).rank->step->job, .cores = cores};
    session->monitor = monitor_new_frozen(invocation->settings, g_steal_pointer(&model));
    return session;
}
