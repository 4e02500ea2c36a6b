/* A step's ranks, printed as padb prints them. `only` may be NULL. All of it is printable text. */
#pragma once

#include "backend/model/job.h"
#include "tui/cli/padb/options.h"

void padb_format_stacks(const Step *step, const RankSet *only, const PadbOptions *options, GString *out);

/* These leave out ranks whose detail has not been fetched. */
void padb_format_threads(const Step *step, const RankSet *only, const PadbOptions *options, GString *out);
void padb_format_info(const Step *step, const RankSet *only, const PadbOptions *options, GString *out);
gboolean padb_format_summary(const Step *step, const RankSet *only, const PadbOptions *options, GString *out,
                             GError **error);

/* Prints the lines of `texts` (char * or NULL, by rank) in a shape other than the tree. */
void padb_format_texts(const GPtrArray *texts, PadbShape shape, GString *out);
