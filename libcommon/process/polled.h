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
	struct schedstat reported; /* its counters as the model knows them */
	int64_t reported_at;	   /* from when the next report counts */
	int64_t read_at;	   /* when its counters were last read */
	struct schedstat at_rest;  /* its counters when it was last seen blocked or halted */
	int64_t interrupted_at;	   /* the last time */
	int64_t turns_when_interrupted;

	/* These are amounts of its own CPU time. */
	int64_t sampled_until;
	int64_t spared_until;
	int64_t system_time_shown; /* by samples at system calls, or from before the recording */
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
