/* A verdict and a job's stacks as printable text, for the terminal and for tickets. */
#pragma once

#include "backend/model/model.h"

/* Appends the verdict, its sentence and its evidence. */
void verdict_format(const Verdict *verdict, const char *job, GString *out);

/* Appends who waits for whom, as far as that was seen, in the style of the evidence. */
void waits_format(const Step *step, GString *out);

/* Appends a line for each group of ranks of `only` (NULL for all) that has no stack. Returns their number. */
guint missing_format(const Step *step, const RankSet *only, GString *out);

/* The verdict, the tree, events and the end of `log`, which may be NULL. */
GString *hang_report(const Model *model, const Step *step, const GString *log);
