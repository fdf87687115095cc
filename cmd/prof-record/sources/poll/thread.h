/* What the polling source does with one thread: reads its counters, and takes its stack. */
#pragma once

#include "process/capture.h"
#include "prof-record/sources/poll/watch_list.h"
#include "ptrace/tracer.h"

struct poll_round {
	struct watch_list list;
	struct tracer tracer;
	struct capture capture;
	bool counts_waits;
	int32_t refused_pid; /* that could not be read, or 0 */

	uint64_t visits; /* to threads */

	/* Of the round that is under way. */
	int64_t time;
	int64_t horizon; /* of the source: the time of the round before */
	bool interrupts; /* a period has passed, so threads that run are due for a sample */
};

/* Tells the model what the thread has done, and has its stack taken if that is due. */
void poll_thread(struct poll_round *round, struct task *thread);

/* Samples and releases every thread that has halted. */
void poll_halted_threads(struct poll_round *round);
