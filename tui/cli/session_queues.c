#include "backend/judge/mpi_words.h"
#include "backend/judge/queue_list.h"
#include "rmgr/base/error.h"
#include "tui/cli/output.h"
#include "tui/cli/session.h"

typedef struct {
    const Step *step;
    const RankSet *only;
    guint next; /* the ranks before it have answered */
} QueueWait;

gboolean session_may_read_queues(const Settings *settings, GError **error)
{
    return !settings->no_replica || fail(error, RANKTOP_ERROR_FAILED,
                                         "queues are read from a replica of each rank, and no-replica is "
                                         "set: give --no-replica=no or, if "
                                         "the site's ranktop.conf sets it, ask its administrator");
}

static gboolean queues_came(gpointer data)
{
    QueueWait *wait = data;
    for (; wait->next < wait->step->ranks->len; wait->next++) {
        const Rank *rank = step_rank(wait->step, wait->next);
        if (rank && !rank->look.mpi && rank->look.stack && rank->look.state != RANK_UNKNOWN &&
            (!wait->only || rankset_contains(wait->only, wait->next)))
            return FALSE;
    }
    return TRUE;
}

gboolean session_await_queues(const Session *session, const Step *step, const RankSet *only)
{
    QueueWait wait = {step, only};
    /* A node with many ranks answers for some in each report, so the wait goes on while answers come. */
    for (guint before = G_MAXUINT; !session->model->saved_at && before != wait.next;) {
        before = wait.next;
        session_wait(queues_came, &wait, monitor_settings(session->monitor)->timeout);
    }
    g_autoptr(RankSet) silent = rankset_new();
    gboolean whole = TRUE;
    for (guint number = 0; number < step->size; number++) {
        const Rank *rank = step_rank(step, number);
        const MpiState *state = rank && rank->look.state != RANK_UNKNOWN ? rank->look.mpi : NULL;
        if (only && !rankset_contains(only, number))
            continue;
        whole &= !queues_are_unread(state);
        if (!state)
            rankset_add(silent, number);
    }
    g_autoptr(GString) ranks = g_string_new(NULL);
    words_ranks(ranks, silent);
    if (rankset_count(silent))
        output_note(session->model->saved_at
                        ? "the file has no queues of %s, only of those that stood still in MPI"
                        : "no queues came from %s",
                    ranks->str);
    return whole;
}
