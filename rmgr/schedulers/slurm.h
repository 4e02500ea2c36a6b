/* Shared by the files that make up Slurm's entry in the table. */
#pragma once

#include "rmgr/schedulers/fields.h"

/* Runs squeue, and sinfo if the query asks for nodes. */
Listing *slurm_list(Io *io, const Query *query, GError **error);

/* As Scheduler.output_path. */
char *slurm_output_path(Io *io, const char *job, JobStream stream, GError **error);

/* Sets a job's state, and the kind of its end, from Slurm's word. */
void slurm_read_state(JobInfo *job, const char *word);

/* From "CODE:SIGNAL" or a wait status. */
void slurm_read_exit(JobInfo *job, const char *field);

/* One of Slurm's reasons for waiting, in plain words; NULL if it is not known. Static. */
const char *slurm_explain(const char *reason);

/* The file that a batch job's `pattern` names. `number` is the job's own, also in an array. */
char *slurm_expand_output(const JobInfo *job, const char *pattern, const char *directory, const char *number);

/* Adds the ended jobs that the query asks for and the listing lacks. A site may keep no history. */
void slurm_add_history(Io *io, const Query *query, Listing *listing);

/* As slurm_output_path, for a job that only the history has. */
char *slurm_history_output_path(Io *io, const char *job, JobStream stream);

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
#define SLURM_COMMAND_DEFAULTS "SQUEUE_", "SACCT_", "SINFO_", "SCANCEL_", "SCONTROL_", "SLURM_CLUSTERS"
