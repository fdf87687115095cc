/*
 * The threads and processes that the polling source watches. New ones are found by asking those
 * that have run, so a target that sleeps costs nothing here.
 */
#pragma once

#include "host/proc_maps.h"
#include "host/task_probe.h"
#include "prof-record/host/script_reader.h"

enum thread_phase {
	THREAD_ACTIVE, /* may be anywhere */
	THREAD_PARKED, /* is where it was last seen, for as long as its counters stand still */
	THREAD_ZOMBIE, /* has ended, but a thread that calls exec may yet take its id */
	THREAD_GONE,
};

struct watched_thread {
	struct task_probe probe;
	struct watched_process *process;
	enum thread_phase phase;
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

struct watched_process {
	int32_t pid;
	int32_t parent;
	LIST_OF(struct watched_thread *) threads;
	struct proc_maps maps;
	struct script_reader reader;
	size_t mappings_searched; /* how many there were when the reader last looked for a runtime
				   */
	uint64_t image;		  /* see task_status */
	int64_t image_seen_at;
	int64_t leader_ended_at; /* or 0 if it lives */
	int64_t executed_at;	 /* as its latest exec was dated, or 0 */
	bool is_held;		 /* is a command that has not been executed yet */
	bool has_run;		 /* in the last round */
	bool has_clock;
	struct observed_process_clock clock; /* as read before this round */
};

/* Zeroed, with the first two fields set, it is empty. */
struct watch_list {
	struct lane *lane;    /* is told of each new thread, and of its code */
	const char *language; /* as --lang has it, or NULL */
	LIST_OF(struct watched_process *) processes; /* each after its parent */
	struct table by_pid;
	struct table by_tid;
};

void watch_list_deinit(struct watch_list *list);

/* Adds a process that is older than the recording. */
struct watched_process *watch_list_attach(struct watch_list *list, int32_t pid);

/*
 * Tells the lane of an exec if `status`, as read at `time`, shows another program than before, and
 * returns whether it does. Nothing is dated before `horizon`.
 */
bool watch_list_notice_exec(struct watch_list *list, struct watched_process *process,
			    const struct task_status *status, int64_t time, int64_t horizon);

/* These add what is not watched yet, as born at `time`. The recorder itself is never added. */
void watch_list_add_threads(struct watch_list *list, struct watched_process *process, int64_t time);
void watch_list_add_children(struct watch_list *list, const struct watched_thread *thread,
			     int64_t time);

/* Removes the process's threads that are THREAD_GONE. */
void watch_list_prune_threads(struct watch_list *list, struct watched_process *process);

/* Removes the processes that have no thread left. */
void watch_list_prune_processes(struct watch_list *list);
