/* Prints the milliseconds that a verdict on a snapshot's waits takes, then those of their folded list, and
 * the verdict's cause.
 *
 * Usage: search SNAPSHOT */
#include "backend/judge/judge.h"
#include "backend/judge/wait_list.h"
#include "backend/snapshot/recording.h"

enum {
    LOOKS = 5, /* a second apart */
};

int main(G_GNUC_UNUSED int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Model) model = recording_load(argv[1], &(Replay){0}, &error);
    g_assert_no_error(error);
    const Step *step = job_worst_step(((const Universe *)model->universes->pdata[0])->jobs->pdata[0]);
    for (guint number = 0; number < step->size; number++)
        for (guint second = 1; second <= LOOKS; second++)
            life_record(&step_rank(step, number)->life, &step_rank(step, number)->look, second);

    const gint64 start = g_get_monotonic_time();
    g_autoptr(Verdict) verdict = judge_step(step, LOOKS, &(JudgeLimits){.window = 3, .hung_for = 30});
    const gint64 judged = g_get_monotonic_time();
    g_autoptr(WaitGraph) graph = wait_graph_new(step);
    g_ptr_array_unref(wait_list_seen(graph));
    g_print("%.1f %.1f %s\n", (double)(judged - start) / 1000,
            (double)(g_get_monotonic_time() - judged) / 1000, verdict->cause);
    return 0;
}
