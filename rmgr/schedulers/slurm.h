/* Shared by the files that make up Slurm's entry in the table. */
#pragma once

#include "rmgr/schedulers/fields.h"

/* Runs squeue, and sinfo if the query asks for nodes. */
Listing *slurm_list(Io *io, const Query *query, GError **error);

/* As Scheduler.output_path. */
char *slurm_output_path(Io *io, const char *job, GError **error);

/* "SLURM_CLUSTERS=NAME" for the one cluster that all commands must go to; NULL for the local one. The caller
 * frees. */
char *slurm_cluster_variable(Io *io);

/* As Scheduler.submit_command. */
GPtrArray *slurm_submit_command(Io *io, const Submission *submission, GError **error);

/* The indices (guint) of an array's tasks, from "2-9%2" or "1,5-20:5". Reading stops at the first fault. */
GArray *slurm_array_indices(const char *expression);

/* The name under which ranktop's own steps run, and by which they are left out of listings. */
#define SLURM_AGENT_STEP "ranktop-agent"

/* Users' defaults for Slurm's commands: they would hide rows, or make scancel do nothing. */
#define SLURM_COMMAND_DEFAULTS "SQUEUE_", "SINFO_", "SCANCEL_", "SCONTROL_", "SLURM_CLUSTERS"
