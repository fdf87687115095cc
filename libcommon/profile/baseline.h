/* The profile that --diff names, for the commands that draw a comparison. */
#pragma once

#include "profile/profile.h"

/* Reads `path` into `base` with the --from and --event of `inputs`, and may set its `partial`. */
MUST_CHECK struct error *baseline_read(struct profile *base, const char *path,
				       struct inputs *inputs);

/*
 * Checks that both measure the same thing, or that one is empty. Renames the functions of both, so
 * that those which match have equal names.
 */
MUST_CHECK struct error *baseline_match(struct profile *base, const char *path,
					struct profile *profile);
