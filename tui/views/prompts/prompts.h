/* The panels through which a job is changed. Nothing is sent but what a prompt has listed. */
#pragma once

#include "backend/monitor/actions.h"
#include "tui/views/engine/panel.h"

/* `x`: the signals and actions for what is marked or selected. */
void prompt_menu(Dashboard *dashboard);

/* `K`. Only a `deliberate` key may kill without a prompt under no_confirm. */
void prompt_kill(Dashboard *dashboard, gboolean deliberate);

/* These list what will be hit, wait for `y`, and report what happened. `aim` may belong to the open panel. */
void prompt_signal(Dashboard *dashboard, const Aim *aim, int signal);
void prompt_action(Dashboard *dashboard, const GPtrArray *jobs, JobAction action);

/* Cancels a job that the user has just agreed to end, and reports what happened. */
void prompt_cancel_now(Dashboard *dashboard, Job *job);

/* Whether a new prompt may open. If not, shows why, or the panel that still waits for an answer. */
gboolean prompt_may_open(Dashboard *dashboard);

void page_add_targets(Page *page, const GArray *targets, gboolean outcomes);

/* A line: "job 12 heat: running on n[01-04]". */
void page_add_job(Page *page, const Job *job);

/* Handles a press other than `y` at a prompt: it scrolls, or closes the prompt and says so. */
gboolean prompt_decline(Panel *panel, const Press *press);

#define PROMPT_HINT "y|yes|any other key|no"
