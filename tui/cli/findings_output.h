/* Findings in the output of why and profile. */
#pragma once

#include "tui/cli/session.h"

/* For a job in focus with `usage`: waits until its nodes have told their load and, if `patient`, for as much
 * of the window as a finding seems to need. Then the job's findings are fresh. Its verdicts stay as they
 * were. Given the interest in force, a patient one may take a short profile. */
void session_await_findings(const Session *session, gboolean patient, const Interest *profile_with);

/* Appends a printable line for each Finding. */
void findings_format(const GPtrArray *findings, GString *out);
