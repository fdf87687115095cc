/* What a profile amounts to, in the words that every view uses. All of it is printable. */
#pragma once

#include "profile/profile.h"

/* Appends "1,758 samples, 1.76 s of CPU time", or as much of that as the profile knows. */
void profile_describe_totals(const struct profile *profile, struct buffer *text);

/*
 * Appends what limits trust in the profile, and nothing if all is well: "3 samples lost (0.2%), 12
 * stacks truncated (0.7%), 5 stacks stitched (0.3%), [partial]: the input ended early".
 */
void profile_describe_gaps(const struct profile *profile, struct buffer *text);

/* What to tell the user if the profile has not been through prof-symbolize, and otherwise NULL. */
const char *profile_symbols_hint(const struct profile *profile);

/* Gives that hint through inputs->notice, and says so if no sample has `label_key`, if any. */
void profile_give_hints(const struct profile *profile, const char *label_key,
			const struct inputs *inputs);

/* Whether weights say more than counts do. If not, a view shows only the counts. */
bool profile_is_weighted(const struct profile *profile);

static inline bool profile_weighs_time(const struct profile *profile)
{
	return header_weighs_time(&profile->header);
}
