/*
 * The source that does without perf events. It goes round all threads once a period:
 *
 *     watch_list.c  finds new threads and processes, and notices execs
 *     thread.c      reads a thread's counters, and takes its stack
 */
#pragma once

#include "process/capture.h"
#include "prof-record/sources/source.h"
#include "ptrace/tracer.h"

struct poller {
	struct observation_source source;
	const struct source_setup *setup;
	struct host *host;
	struct queue *queue;
	struct task_table *tasks;
	struct id_list attached; /* the processes that there were at first */
	struct id_list pids;	 /* those that are watched, each after its parent */
	struct tracer tracer;
	struct capture capture;
	bool counts_waits;
	int32_t refused_pid; /* that could not be read, or 0 */

	int64_t period;
	int64_t next_sample;
	int64_t next_clocks;
	int64_t next_round;
	int64_t cpu_time; /* of the steps since the last round */
	uint64_t visits;  /* to threads */
	/* A sleeper is read only once, so no round comes before the model has opened runtimes. */
	bool awaits_runtimes;

	/* Of the round that is under way. The source's horizon is the time of the round before. */
	int64_t time;
	bool interrupts; /* a period has passed, so threads that run are due for a sample */
};

/* Tells the model what the thread has done, and has its stack taken if that is due. */
void poll_thread(struct poller *poller, struct task *thread);

/* Samples and releases every thread that has halted. */
void poll_halted_threads(struct poller *poller);

/* Tells the model the thread's counters. `halted_at` is as in struct observed_thread_clock. */
void poll_report_clock(const struct poller *poller, struct task *thread, int64_t time,
		       enum thread_state state, int64_t halted_at);

/* The process at that place of `pids`, or NULL if its id has gone to another. */
struct process *watch_list_at(const struct poller *poller, size_t index);

/* Adds a process that is older than the recording. */
void watch_list_attach(struct poller *poller, int32_t pid);

/* Reports an exec, and returns true, if `status`, as read at `time`, shows a new program. */
bool watch_list_notice_exec(struct poller *poller, struct process *process,
			    const struct task_status *status, int64_t time);

/*
 * These add what is not watched yet, as born at the horizon. The recorder itself is never added.
 * New threads come first among those of their process.
 */
void watch_list_add_threads(struct poller *poller, struct process *process);
void watch_list_add_children(struct poller *poller, const struct task *thread);

/* Removes the processes that have no thread left. */
void watch_list_prune(struct poller *poller);
