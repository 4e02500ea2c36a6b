/* What works on this site, what does not, and the cure. Nothing that it reports is a secret. */
#pragma once

#include "backend/commands/doctor/checks.h"
#include "backend/system/settings.h"

typedef struct Doctor Doctor;

/* A running job of the user's to try things on, or NULL. */
Job *doctor_pick_job(const Model *model);

/* Starts to try each way in, on a few nodes of `job` or, if that is NULL, on one of the scheduler's.
 * All arguments must outlive it. */
Doctor *doctor_new(const Settings *settings, const Model *model, const Job *job);
void doctor_free(Doctor *doctor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Doctor, doctor_free)

gboolean doctor_done(const Doctor *doctor);

/* An array that owns its Check. Call once it is done and the model has the job's stacks. */
GArray *doctor_checks(const Doctor *doctor);
