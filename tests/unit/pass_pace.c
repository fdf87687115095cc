#include "process/pass_pace.h"

#include "base/clock.h"
#include "unit/check.h"

struct schedule {
	struct pass_pace pace;
	int64_t now;
};

/* Makes `count` passes of that cost, each when it is due. Returns the interval after the last. */
static int64_t pass(struct schedule *schedule, int count, int64_t cost)
{
	int64_t interval = 0;

	for (; count > 0; count--, schedule->now += interval)
		interval = pass_pace_interval(&schedule->pace, schedule->now, cost, true);
	return interval;
}

TEST(passes_take_a_hundredth_of_the_time_in_the_long_run)
{
	CHECK(pass(&(struct schedule){ 0 }, 200, MILLISECOND) == 100 * MILLISECOND);
	CHECK(pass(&(struct schedule){ 0 }, 200, 20 * MILLISECOND) == 2 * SECOND);
}

TEST(a_few_costly_passes_do_not_hide_what_follows_them)
{
	struct schedule schedule = { 0 };

	CHECK(pass(&schedule, 4, 50 * MILLISECOND) == 250 * MILLISECOND);
	CHECK(pass(&schedule, 1, 100 * MICROSECOND) == 250 * MILLISECOND);
	CHECK(schedule.pace.longest == 0);
}

TEST(the_interval_is_short_again_as_soon_as_a_pass_is_cheap)
{
	struct schedule schedule = { 0 };

	pass(&schedule, 200, 20 * MILLISECOND);
	CHECK(pass(&schedule, 1, 100 * MICROSECOND) == 250 * MILLISECOND);
	CHECK(schedule.pace.longest == 2 * SECOND);
}
