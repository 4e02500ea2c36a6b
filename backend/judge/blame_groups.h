/* What counts of collectives add to the verdict on a step that does not move. */
#pragma once

#include "backend/judge/tally.h"

/* Whether they show a mistake, or a rank that is behind and does not just wait for its GPU. */
gboolean groups_show_hang(const Tally *tally);

/* For ranks that wait for GPUs or for collectives on them, with no fault in the program's own code; else
 * NULL. A long kernel looks the same, so it is slow until `hung_for`. */
Verdict *judge_device_groups(const Tally *tally);

/* For a hang: the ranks that are behind, and wait in some other call; else NULL. */
Verdict *blame_behind(const Tally *tally);

/* For a hang in which all have begun the same collectives; else NULL. */
Verdict *blame_level(const Tally *tally);

/* A pattern for wording_verdict if these are just the ranks that a group waits for; else NULL. The caller
 * frees. */
char *groups_word_suspects(const Tally *tally, const RankSet *suspects);

/* Adds a line for each group whose counts differ, up to a few. */
void groups_add_evidence(const WaitGraph *graph, Verdict *verdict);
