#include "process/cpu_clock.h"

#include "base/memory.h"

void cpu_clock_reset(struct cpu_clock *clock)
{
	clock->own.is_unknown = clock->children.is_unknown = true;
}

void cpu_clock_add_child(struct cpu_clock *parent, const struct cpu_clock *child)
{
	parent->children.counted += child->own.counted + child->children.counted;
	parent->children.is_unknown |= child->own.is_unknown;
	parent->is_due = true;
}

/* Returns how far the reading is ahead of the count, which then catches up. */
static int64_t catch_up(struct cpu_total *total, int64_t used)
{
	if (total->is_unknown)
		total->counted = used;
	int64_t missed = MAX(used - total->counted, 0);

	*total = (struct cpu_total){ .counted = total->counted + missed, .used = used };
	return missed;
}

struct clock_difference cpu_clock_compare(struct cpu_clock *clock,
					  const struct observed_process_clock *reading,
					  size_t running)
{
	struct clock_difference difference = { 0 };
	int64_t excess =
		clock->own.counted - clock->counted_at_reading - (reading->own - clock->own.used);

	if (!clock->own.is_unknown && excess > reading->lag * (int64_t)MAX(running, 1)) {
		difference.stolen = excess;
		clock->own.counted -= excess;
	}
	difference.missed = catch_up(&clock->own, reading->own);

	/* The time of a child shows only once it has been reaped, which may be much later. */
	if (!clock->has_reading || reading->children != clock->children.used)
		difference.missed += catch_up(&clock->children, reading->children);
	clock->counted_at_reading = clock->own.counted;
	clock->has_reading = true;
	return difference;
}
