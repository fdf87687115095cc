/* How the samplers inside Ruby and Perl count a thread's time, given ticks that the test makes up.
 */
#include "unit/check.h"

/* NOLINTNEXTLINE(bugprone-suspicious-include): it is built only into the samplers */
#include "prof-record/target/sampler/timesheet.c"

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
static void pass(struct timesheet *sheet, uint32_t count, int64_t spent, bool counts_wall_time)
{
	timesheet_tick(sheet, &(struct tick){ MILLISECOND, count, counts_wall_time, false },
		       sheet->cpu_time + spent, false);
}

TEST(uneven_ticks_add_up_to_the_cpu_time)
{
	struct timesheet sheet = { .tid = gettid() };

	for (int i = 0; i < 1000; i++)
		pass(&sheet, 1, (i % 2 ? 950 : 1050) * MICROSECOND, false);
	CHECK_EQUAL(sheet.periods[ACTIVITY_RUNNING], 1000);
	CHECK_EQUAL(timesheet_total(&sheet), 1000);
}

TEST(a_late_tick_does_not_blame_all_its_time_on_the_next_stack)
{
	struct timesheet sheet = { .tid = gettid() };

	pass(&sheet, 1000, SECOND, false);
	CHECK_EQUAL(sheet.periods[ACTIVITY_RUNNING], PERIODS_A_LOOK);
	CHECK_EQUAL(sheet.periods[ACTIVITY_RUNNING_UNSEEN], 1000 - PERIODS_A_LOOK);

	sheet = (struct timesheet){ .tid = sleeping_thread() };
	pass(&sheet, 1000, 250 * MILLISECOND, true);
	CHECK_EQUAL(sheet.periods[ACTIVITY_BLOCKED], PERIODS_A_LOOK);
	CHECK_EQUAL(sheet.periods[ACTIVITY_WAITING_UNSEEN], 1000 - PERIODS_A_LOOK);
}

TEST(a_thread_that_has_not_run_was_in_one_place_however_late_the_tick)
{
	struct timesheet sheet = { .tid = sleeping_thread() };

	pass(&sheet, 1000, 0, true);
	CHECK_EQUAL(sheet.periods[ACTIVITY_BLOCKED], 1000);
	CHECK_EQUAL(timesheet_total(&sheet), 1000);
}

TEST(bursts_of_work_are_not_blamed_on_the_sleeps_between_them)
{
	struct timesheet sheet = { .tid = sleeping_thread() };

	for (int i = 0; i < 10; i++)
		pass(&sheet, 1, 500 * MICROSECOND, false);
	CHECK_EQUAL(timesheet_total(&sheet), 0);
	pass(&sheet, 1, MILLISECOND, false);
	CHECK_EQUAL(sheet.periods[ACTIVITY_RUNNING], 6);
}
