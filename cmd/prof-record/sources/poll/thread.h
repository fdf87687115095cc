/* What a polling source does with one thread: looks at it, samples it, and settles its account. */
#pragma once

#include "prof-record/sources/poll/watch_list.h"
#include "prof-record/sources/ptrace/tracer.h"

struct visitor {
	struct census census;
	struct lane *lane;
	/* With a tracer it samples running threads and describes the targets; else perf does. */
	struct tracer *tracer;
	bool counts_waiting;
	struct buffer stack_space;
	struct buffer continuation_space;
	uint64_t refusals; /* how often a thread could not be read for want of permission */
	int32_t refused_pid;

	/* Of the round that is under way. */
	int64_t time;
	int64_t previous_time;
	int64_t elapsed; /* whole periods */
	int64_t horizon; /* the lane's */
};

/*
 * Accounts for the round's time, or returns true if the caller is to: the thread has spent all of
 * it where its last sample saw it.
 */
bool visit_thread(struct visitor *visitor, struct watched_thread *thread);

/* Samples and releases every thread that has halted. */
void visit_halted_threads(struct visitor *visitor);

/* Pushes what is left in the thread's account, when it or the recording ends. */
void visit_for_last_time(struct visitor *visitor, struct watched_thread *thread);
