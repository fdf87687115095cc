/* For threads that sample others by a timer, and may wake late. Samplers use it too. */
#pragma once

#include "base/clock.h"

#define MAX_BACKLOG (100 * MILLISECOND)
enum { MAX_EXTRA_PERIODS = 8 };

/* How much of the delay a late sample may charge to its stack. The rest is [unsampled]. */
static inline int64_t max_periods_per_sample(int64_t period)
{
	return MAX_BACKLOG / period + MAX_EXTRA_PERIODS;
}
