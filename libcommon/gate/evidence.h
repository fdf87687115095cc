/* Whether there was enough data for a pass to mean something, and how much more it takes. */
#pragma once

#include "gate/result.h"

/* Adds the doubts and notes. Call it after compare_sides(), if there are two sides. */
void check_evidence(struct gate_result *result);

/* Adds a doubt that says how many samples the side needs. `purpose` may be empty. */
void ask_for_samples(struct gate_result *result, enum side side, double needed, const char *purpose,
		     bool may_run_longer);
