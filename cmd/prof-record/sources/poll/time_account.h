/*
 * Divides a thread's elapsed time into running, waiting for a CPU and blocked, by the scheduler's
 * counters. Samples draw on these sums in whole periods, so that nothing counts twice, and what a
 * late or missed sample leaves is there for the next.
 */
#pragma once

#include "base/clock.h"
#include "prof-record/host/task_probe.h"

/* The counters of a thread that is on a CPU lag by up to a tick of the slowest kernel's clock. */
#define SCHEDULE_LAG (10 * MILLISECOND)

/* A zeroed account with `period` and `read_at` set is that of a thread born after that time. */
struct time_account {
	int64_t period;
	struct schedstat schedule; /* as last entered */
	int64_t read_at;	   /* no later than that was read */
	/* What no sample has drawn yet. Each may be overdrawn a little. */
	int64_t on_cpu;
	int64_t off_cpu;
	int64_t waiting; /* the part of `off_cpu` that was spent waiting for a CPU */
	int64_t stall;	 /* how long it has wanted a CPU without its counters moving */
};

/* One reading of the counters. */
struct schedule_reading {
	struct schedstat schedule;
	int64_t began;
	int64_t ended;
	int64_t elapsed; /* how much of the thread's time has not been entered before */
	bool wants_cpu;
};

/* Leaves out everything up to the reading. */
void time_account_restart(struct time_account *account, const struct schedule_reading *reading);

/* Returns the CPU time that it adds. Counters that cannot be the same thread's restart it. */
int64_t time_account_enter(struct time_account *account, const struct schedule_reading *reading);

/* Counts time for which the recorder has held a running thread as running time. */
void time_account_excuse(struct time_account *account, int64_t pause);

/* Takes out the time spent in `state`, to the nearest whole period. May return 0. */
int64_t time_account_draw(struct time_account *account, enum thread_state state);
