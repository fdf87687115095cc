#include "process/cpu_clock.h"

#include "base/clock.h"
#include "unit/check.h"

/* How much is found stolen if the events show `time` and the process has used next to none. */
static int64_t stolen_of(int64_t time)
{
	struct observed_process_clock reading = { .own = 10 * MICROSECOND, .lag = MILLISECOND };
	struct cpu_clock clock = { 0 };

	cpu_clock_count(&clock, time);
	int64_t stolen = cpu_clock_compare(&clock, &reading, 1).stolen;

	CHECK(cpu_clock_compare(&clock, &reading, 1).stolen == 0);
	return stolen;
}

TEST(time_that_the_clock_does_not_show_is_stolen_once)
{
	int64_t stolen = stolen_of(10 * SECOND);

	CHECK(stolen > 9 * SECOND && stolen <= 10 * SECOND);
}

TEST(the_lag_of_the_clock_is_not_taken_for_theft)
{
	CHECK(stolen_of(900 * MICROSECOND) == 0);
}

TEST(the_past_of_an_old_child_is_not_taken_for_missed_time)
{
	struct cpu_clock parent = { 0 };
	struct cpu_clock child = { 0 };

	cpu_clock_compare(&parent, &(struct observed_process_clock){ 0 }, 0);
	cpu_clock_reset(&child);
	cpu_clock_add_child(&parent, &child);
	cpu_clock_compare(&parent, &(struct observed_process_clock){ 0 }, 0);
	CHECK(!cpu_clock_compare(&parent, &(struct observed_process_clock){ .children = SECOND }, 0)
		       .missed);
}
