/* For threads that sample others by a timer, and may wake late. Samplers use it too. */
#pragma once

#include "base/clock.h"

#define MAX_BACKLOG (100 * MILLISECOND)
enum { MAX_EXTRA_PERIODS = 8 };

/* How many periods one look at a stack may stand for. It says little about any more. */
static inline int64_t max_periods_a_look(int64_t period)
{
	return MAX_BACKLOG / period + MAX_EXTRA_PERIODS;
}
