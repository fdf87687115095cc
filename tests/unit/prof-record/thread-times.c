/* How the samplers inside Ruby and Perl count a thread's time, given ticks that the test makes up.
 */
#include "unit/check.h"

/* NOLINTNEXTLINE(bugprone-suspicious-include): it is built only into the samplers */
#include "prof-record/target/sampler/thread_times.c"

enum { PERIODS_A_LOOK = 108 };

static void *sleep_for_good(void *tid)
{
	__atomic_store_n((int32_t *)tid, gettid(), __ATOMIC_RELEASE);
	pause();
	return NULL;
}

static int32_t sleeping_thread(void)
{
	static int32_t tid;
	pthread_t thread;

	if (!tid)
		CHECK_EQUAL(pthread_create(&thread, NULL, sleep_for_good, &tid), 0);
	while (!__atomic_load_n(&tid, __ATOMIC_ACQUIRE) || read_status(tid).wants_cpu)
		usleep(100);
	return tid;
}

/* So many periods of a millisecond pass, of which the thread runs for `spent`. */
static void pass(struct thread_times *times, uint32_t count, int64_t spent, bool counts_wall_time)
{
	thread_times_tick(times, &(struct tick){ MILLISECOND, count, counts_wall_time, false },
			  times->cpu_time + spent, false);
}

TEST(uneven_ticks_add_up_to_the_cpu_time)
{
	struct thread_times times = { .tid = gettid() };

	for (int i = 0; i < 1000; i++)
		pass(&times, 1, (i % 2 ? 950 : 1050) * MICROSECOND, false);
	CHECK_EQUAL(times.periods[ACTIVITY_RUNNING], 1000);
	CHECK_EQUAL(thread_times_total(&times), 1000);
}

TEST(a_late_tick_does_not_blame_all_its_time_on_the_next_stack)
{
	struct thread_times times = { .tid = gettid() };

	pass(&times, 1000, SECOND, false);
	CHECK_EQUAL(times.periods[ACTIVITY_RUNNING], PERIODS_A_LOOK);
	CHECK_EQUAL(times.periods[ACTIVITY_RUNNING_UNSEEN], 1000 - PERIODS_A_LOOK);

	times = (struct thread_times){ .tid = sleeping_thread() };
	pass(&times, 1000, 250 * MILLISECOND, true);
	CHECK_EQUAL(times.periods[ACTIVITY_BLOCKED], PERIODS_A_LOOK);
	CHECK_EQUAL(times.periods[ACTIVITY_WAITING_UNSEEN], 1000 - PERIODS_A_LOOK);
}

TEST(a_thread_that_has_not_run_was_in_one_place_however_late_the_tick)
{
	struct thread_times times = { .tid = sleeping_thread() };

	pass(&times, 1000, 0, true);
	CHECK_EQUAL(times.periods[ACTIVITY_BLOCKED], 1000);
	CHECK_EQUAL(thread_times_total(&times), 1000);
}

TEST(bursts_of_work_are_not_blamed_on_the_sleeps_between_them)
{
	struct thread_times times = { .tid = sleeping_thread() };

	for (int i = 0; i < 10; i++)
		pass(&times, 1, 500 * MICROSECOND, false);
	CHECK_EQUAL(thread_times_total(&times), 0);
	pass(&times, 1, MILLISECOND, false);
	CHECK_EQUAL(times.periods[ACTIVITY_RUNNING], 6);
}
