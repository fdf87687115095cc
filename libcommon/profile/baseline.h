/* The profile that --diff names, for the commands that draw a comparison. */
#pragma once

#include "profile/profile.h"

/* Reads `path` into `base` with the --from and --event of `inputs`, and may set its `partial`. */
MUST_CHECK struct error *baseline_read(struct profile *base, const char *path,
				       struct inputs *inputs);

/* Returns an error unless both measure the same thing, or one is empty. */
MUST_CHECK struct error *baseline_check(const struct profile *base, const char *path,
					const struct profile *profile);
