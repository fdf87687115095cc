/* What the runs themselves show of the machine's noise. The method is in prof-diff(1). */
#pragma once

#include "gate/result.h"

/*
 * A busy machine slows most functions at once, and a regression seldom does. Returns the change
 * that most have in common, as a fraction that is never negative, or 0 if the total has changed by
 * more than a machine would cause. `means` is by function.
 */
double noise_common_change(const struct run_set *set, const struct gate_method *method,
			   double (*means)[METRICS][SIDES]);

/* Takes the few runs that are flawed, or far from the rest of their side, out of the set. */
void noise_drop_outliers(struct run_set *set, struct gate_result *result);
