/* A process that sleeps stands in for one whose CPU a hypervisor keeps: its clock does not move. */
#include "prof-record/sources/perf/process_clocks.h"

#include <unistd.h>

#include "base/clock.h"
#include "unit/check.h"

/* Returns how much is found stolen if the events show `time` and the process has used next to none.
 */
static int64_t stolen_of(int64_t time)
{
	SCOPED(process_clocks) clocks = { 0 };
	const struct thread_activity activity = { .pid = getpid(), .time = time };

	for (int round = 0; round < 2; round++) {
		process_clocks_count(&clocks, activity);
		process_clocks_settle(&clocks, clock_now(), 1, NULL);
	}
	int64_t first = process_clocks_take_stolen(&clocks, activity.pid, time / 2);
	int64_t second = process_clocks_take_stolen(&clocks, activity.pid, time);

	CHECK(first <= time / 2);
	CHECK(process_clocks_take_stolen(&clocks, activity.pid, time) == 0);
	return first + second;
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
