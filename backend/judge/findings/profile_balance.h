/* What a profile says of a step's balance. */
#pragma once

#include "backend/judge/findings/balance.h"

/* An array of RankTimes, by rising number, of the ranks that were mostly seen for at least `seconds`. */
GArray *rank_times_of_profile(const Profile *profile, const Step *step, double seconds);

/* "forces (md.c:88)": where the stragglers spend most of what the others do not; or NULL. The caller frees.
 */
char *profile_excess_code(const Profile *profile, const Step *step, const RankSet *stragglers);
