/*
 * Keeps the task table up to date for the polling source. New threads and processes are found by
 * asking those that have run, so a target that sleeps costs nothing here.
 */
#pragma once

#include "process/tasks.h"

/* Set the first three fields, and zero the rest. */
struct watch_list {
	struct host *host;
	struct queue *queue; /* is told of each new thread, and of its code */
	struct task_table *tasks;
	struct id_list pids; /* each after its parent */
};

/* The process at that place of `pids`, or NULL if its id has gone to another. */
struct process *watch_list_at(const struct watch_list *list, size_t index);

/* Tells the queue the thread's counters. `clock` has its other fields. */
void watch_list_report_clock(const struct watch_list *list, struct task *thread, int64_t time,
			     struct observed_thread_clock clock);

/* Adds a process that is older than the recording. `is_held` if it waits to be executed. */
void watch_list_attach(struct watch_list *list, int32_t pid, bool is_held);

/*
 * Tells the queue of an exec if `status`, as read at `time`, shows another program than before, and
 * returns whether it does. Nothing is dated before `horizon`.
 */
bool watch_list_notice_exec(struct watch_list *list, struct process *process,
			    const struct task_status *status, int64_t time, int64_t horizon);

/*
 * These add what is not watched yet, as born at `time`. The recorder itself is never added. New
 * threads come first among those of their process.
 */
void watch_list_add_threads(struct watch_list *list, struct process *process, int64_t time);
void watch_list_add_children(struct watch_list *list, const struct task *thread, int64_t time);

/* Removes the processes that have no thread left. */
void watch_list_prune(struct watch_list *list);
