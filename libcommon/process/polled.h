/* What the source that polls /proc keeps in each task and process. Other sources leave it zero. */
#pragma once

#include "host/task_probe.h"

enum polled_phase {
	POLLED_NOT,    /* it has gone, or has yet to be found */
	POLLED_ACTIVE, /* it may be anywhere */
	POLLED_ASLEEP, /* it is where it was last seen, for as long as its counters stand still */
	POLLED_ZOMBIE, /* it has ended, but a thread that calls exec may yet take its id */
};

struct polled_task {
	enum polled_phase phase;
	struct task_probe probe;
	struct task_status status; /* as last read */
	struct schedstat counters; /* as last reported */
	int64_t read_at;	   /* when those were last known to hold */

	/* Its counters when it was last asked to halt, last seen blocked or halted, and so on. */
	struct schedstat at_interrupt;
	struct schedstat at_rest;
	const char *halted_syscall; /* the last that a halt has met, or NULL */
	struct schedstat at_restart;
	int64_t user_time_at_restart;
	bool is_interrupted; /* and has been seen neither halted nor blocked since */
	bool has_refused;    /* its last halt */
};

struct polled_process {
	bool is_listed;
	int32_t parent;
	uint64_t image; /* see task_status */
	int64_t image_seen_at;
	int64_t leader_ended_at; /* or 0 if it lives */
	int64_t executed_at;	 /* as its latest exec was dated, or 0 */
	bool is_held;		 /* is a command that has not been executed yet */
	bool has_run;		 /* in the last round */
	bool has_clock;
	struct observed_process_clock clock; /* as read before this round */
};
