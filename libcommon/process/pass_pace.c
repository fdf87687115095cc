#include "process/pass_pace.h"

#include "base/clock.h"
#include "base/memory.h"

enum { COST_DIVISOR = 100, COST_SMOOTHING = 8 };

/* Intervals are no longer than the first until the overdraft passes the second. */
#define USUAL_MAX_INTERVAL (250 * MILLISECOND)
#define MAX_OVERDRAFT SECOND

/*
 * Averages in the cost of a pass, and returns the cost that sets the interval to the next. That
 * leaves this pass out, or else waits that are cheap to read would get shorter intervals.
 */
static int64_t average_cost(struct pass_pace *pace, int64_t cost, bool has_found_tasks)
{
	int64_t earlier = pace->usual_cost;

	pace->passes_with_tasks += has_found_tasks;
	/* Most of the first one's cost is the search, and pages that were not fetched together. */
	if (has_found_tasks && pace->passes_with_tasks <= 2)
		return pace->usual_cost =
			       pace->passes_with_tasks == 1 ? cost / COST_SMOOTHING : cost;
	pace->usual_cost += (cost - earlier) / COST_SMOOTHING;
	return earlier;
}

int64_t pass_pace_interval(struct pass_pace *pace, int64_t now, int64_t cost, bool has_found_tasks)
{
	int64_t usual = average_cost(pace, cost, has_found_tasks) * COST_DIVISOR;

	pace->overdraft = MAX(pace->overdraft - (now - pace->last_pass) / COST_DIVISOR, 0) + cost;
	pace->last_pass = now;

	int64_t forced = (pace->overdraft - MAX_OVERDRAFT) * COST_DIVISOR;

	pace->longest = MAX(pace->longest, forced);
	return MAX(MIN(usual, USUAL_MAX_INTERVAL), forced);
}
