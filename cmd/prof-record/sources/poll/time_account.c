#include "prof-record/sources/poll/time_account.h"

void time_account_restart(struct time_account *account, const struct schedule_reading *reading)
{
	account->schedule = reading->schedule;
	account->read_at = reading->began;
	account->stall = 0;
}

/* A wait shows in the counters only when it ends, so a long one is entered as it goes. */
static int64_t evident_wait(const struct time_account *account)
{
	return account->stall > SCHEDULE_LAG ? account->stall : 0;
}

int64_t time_account_enter(struct time_account *account, const struct schedule_reading *reading)
{
	int64_t ran = reading->schedule.ran - account->schedule.ran;
	int64_t waited = reading->schedule.waited - account->schedule.waited;
	bool is_stalled =
		reading->wants_cpu && schedstat_equals(&reading->schedule, &account->schedule);
	int64_t stall = is_stalled ? account->stall + reading->elapsed : 0;

	waited -= evident_wait(account);
	/* A thread that calls exec takes over its leader's id, and brings its own counters. */
	bool is_other = ran < 0 || reading->schedule.turns < account->schedule.turns ||
			ran > reading->ended - account->read_at + SCHEDULE_LAG + account->stall;
	time_account_restart(account, reading);
	if (is_other)
		return 0;

	account->stall = stall;
	account->on_cpu += ran;
	account->off_cpu += reading->elapsed - ran;
	account->waiting += waited + evident_wait(account);
	/* Any more began before the recording, or has been taken for part of a long sleep. */
	if (account->waiting > account->off_cpu + account->period)
		account->waiting = account->off_cpu > 0 ? account->off_cpu + account->period : 0;
	return ran;
}

void time_account_excuse(struct time_account *account, int64_t pause)
{
	account->off_cpu -= pause;
	account->on_cpu += pause;
}

static int64_t whole_periods(const struct time_account *account, int64_t time)
{
	return time > 0 ? (time + account->period / 2) / account->period * account->period : 0;
}

int64_t time_account_draw(struct time_account *account, enum thread_state state)
{
	int64_t amount = 0;

	if (state == STATE_RUNNING) {
		amount = whole_periods(account, account->on_cpu);
		account->on_cpu -= amount;
		return amount;
	}
	if (state == STATE_RUNNABLE) {
		amount = whole_periods(account, account->waiting);
		account->waiting -= amount;
	} else {
		amount = whole_periods(account, account->off_cpu - account->waiting);
	}
	account->off_cpu -= amount;
	return amount;
}
