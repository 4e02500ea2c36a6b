/* The verdict's sentences. */
#pragma once

#include "backend/judge/tally.h"

/* A verdict whose summary is `pattern`, with these words replaced:
 *   {who}     "rank 5 on n02", "ranks 1-2"; "all 8 ranks" if there are no suspects
 *   {a|b}     a if {who} is one rank, else b
 *   {where}   " in await_halo, heat.c:88" or " in MPI_Recv, called from swap, heat.c:61", if known
 *   {commonest} ", most in MPI_Recv, ...", or ", rank 0 in ..." if the largest group is no majority
 *   {for}     ", waiting for the lock on /x", if known
 *   {others}  "; the other 63 wait in MPI_Allreduce", if any do; "for it" only if that was seen
 *   {guess}   "; rank 5 is probably to blame", or that probably nobody is. It makes the basis "inferred"
 * It takes `suspects`, which may be NULL. */
Verdict *wording_verdict(const Tally *tally, VerdictKind kind, const char *cause, RankSet *suspects,
                         const char *pattern);

/* The same for a wait on GPUs that has `lasted` so many seconds: slow until hung-for, then hung as a guess.
 */
Verdict *wording_of_long_wait(const Tally *tally, double lasted, const char *cause, RankSet *suspects,
                              const char *pattern);

/* A copy of outside text that is safe in a pattern. The caller frees. */
char *wording_literal(const char *text);

/* Adds a line for each group of ranks, and for all else that the verdict rests on. */
void wording_add_evidence(const Tally *tally, Verdict *verdict);
