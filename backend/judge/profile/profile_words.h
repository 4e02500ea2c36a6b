/* What the command and the screen both say of a profile. The text is raw, and the caller frees it. */
#pragma once

#include "backend/judge/profile/summary.h"

/* "4 ranks, 10.0 s, 3948 samples; a rank's shares are within 3 points" */
char *profile_extent(const ProfileSummary *summary);

/* An array of sentences on what the samples leave out. */
GPtrArray *profile_caveats(const ProfileSummary *summary);

/* "compute", "communication", "I/O", "idle". Static. */
const char *time_kind_label(TimeKind kind);

/* By how many points chance may put off a share of the rank with the fewest samples. */
guint profile_margin(const ProfileSummary *summary);
