/*
 * How one thread has spent the time since it was last sampled, as seen from another thread.
 *
 * The recorder's account cannot do this. The ticker must know at each tick whether to ask for a
 * stack, and a record of the channel carries periods, not clocks.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

enum activity {
	ACTIVITY_RUNNING,
	ACTIVITY_COLLECTING,
	ACTIVITY_RUNNABLE,
	ACTIVITY_BLOCKED,
	ACTIVITY_AWAITING_LOCK,
	ACTIVITY_RUNNING_UNSEEN, /* this and the next belong to no stack */
	ACTIVITY_WAITING_UNSEEN,
	ACTIVITY_COUNT
};

struct thread_times {
	int32_t tid;
	clockid_t clock;
	int64_t cpu_time;   /* at the last tick */
	int64_t unassigned; /* CPU time that is not yet among the periods; may be negative */
	uint64_t sleeps;    /* this and the next are as of the last reading of its status */
	bool wanted_cpu;
	bool needs_recheck; /* in a moment, by a tick that may have a count of 0 */
	uint32_t periods[ACTIVITY_COUNT];
};

struct tick {
	int64_t period;
	uint32_t count; /* of periods since the last one */
	bool counts_wall_time;
	bool is_collecting;
};

/* For the calling thread. */
void thread_times_init(struct thread_times *times);

/* Forgets all time up to now. */
void thread_times_reset(struct thread_times *times);

/* Enters the time since the last tick. `cpu_time` is what the thread's clock says now. */
void thread_times_tick(struct thread_times *times, const struct tick *tick, int64_t cpu_time,
		       bool awaits_lock);

/* The periods of all activities. */
uint32_t thread_times_total(const struct thread_times *times);
