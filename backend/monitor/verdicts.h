/* Keeps a verdict on each step that is watched for signs of life, at a small share of the dashboard's time.
 */
#pragma once

#include "backend/monitor/context.h"

typedef struct Verdicts Verdicts;

/* Whether a lost host of the job may only mean that the job has ended. "Unknown" is not told meanwhile. */
typedef gboolean (*LossInDoubt)(const Job *job, gpointer data);

Verdicts *verdicts_new(const MonitorContext *context, LossInDoubt in_doubt, gpointer data);
void verdicts_free(Verdicts *verdicts);

/* Judges these steps (Step *) and no others. `serial` is that of the plan that asks for them. */
void verdicts_follow(Verdicts *verdicts, const GPtrArray *steps, guint serial);

/* Those steps. The caller frees the list. */
GList *verdicts_steps(const Verdicts *verdicts);

/* Whether a report on the plan of that serial compares this step's signs of life. */
gboolean verdicts_count_report(const Verdicts *verdicts, const Step *step, guint serial);

/* A rank has had its first look, from which its window is counted. */
void verdicts_note_first_look(Verdicts *verdicts);

/* TRUE once, when every rank's window has passed and a verdict is still unsettled. */
gboolean verdicts_take_window_end(Verdicts *verdicts);

/* From now until its verdict is settled, a step in which nothing has moved counts for verdicts_step_hangs. */
void verdicts_foresee_hangs(Verdicts *verdicts);

/* Every live agent has answered the latest plan: an unsettled verdict is made afresh at once. */
void verdicts_hurry(Verdicts *verdicts);

/* Whether the step is hung, or will be called so once MPI has said what its ranks wait for. */
gboolean verdicts_step_hangs(const Verdicts *verdicts, const Step *step);

/* Judges again, if it is time to. */
void verdicts_judge(Verdicts *verdicts);

/* A verdict as of now, which the step does not get. The caller frees. */
Verdict *verdicts_judge_step(const MonitorContext *context, const Step *step);
