/* The forms in which `ranktop profile` prints. A new one is a function, and a row in profile.c. */
#pragma once

#include "backend/judge/profile/summary.h"
#include "tui/cli/session.h"

typedef struct {
    const Session *session;
    const ProfileSummary *summary;
    const GPtrArray *steps; /* Step */
    const GPtrArray
        *missing; /* a RankSet for each of those: the ranks that were asked for and gave no sample */
} ProfileReport;

/* Each appends to `out`, and may flush it. */
void profile_print_text(const ProfileReport *report, GString *out);
void profile_print_json(const ProfileReport *report, GString *out);
void profile_print_folded(const ProfileReport *report, GString *out);
void profile_print_svg(const ProfileReport *report, GString *out);

/* "job 12 (heat): 4 ranks, 10.0 s, ...", printable. The caller frees. */
char *profile_title(const ProfileReport *report);
