/*
 * The threads and processes that a polling source watches. New ones are found by asking those that
 * have run, so a target that sleeps costs nothing here.
 */
#pragma once

#include "prof-record/host/proc_maps.h"
#include "prof-record/sources/poll/time_account.h"

enum thread_phase {
	THREAD_OLD,    /* was there before the recording, and has not been looked at */
	THREAD_ACTIVE, /* may be anywhere */
	THREAD_PARKED, /* is where it was last seen, for as long as its counters stand still */
	THREAD_ZOMBIE, /* has ended, but a thread that calls exec may yet take its id */
	THREAD_GONE,
};

struct watched_thread {
	struct task_probe probe;
	struct watched_process *process;
	enum thread_phase phase;
	struct time_account account;
	struct task_status status; /* as last read */
	struct schedstat at_rest;  /* its counters when it was last seen blocked or halted */
	int64_t stirred_at;	   /* when its counters were last seen to move */
	int64_t sampled_at;
	int64_t interrupted_at;
	int64_t turns_when_interrupted;
	int64_t spared_until;	   /* by its own CPU time */
	int64_t system_time_shown; /* by samples at system calls, or from before the recording */
};

/* CPU time by the kernel's count, and how much of it is in the stream or in a thread's account. */
struct cpu_total {
	int64_t used;
	int64_t counted;
};

struct watched_process {
	int32_t pid;
	int32_t parent;
	struct {
		struct watched_thread **items;
		size_t count;
		size_t capacity;
	} threads;
	struct proc_maps layout;
	uint64_t image; /* see task_status */
	int64_t image_seen_at;
	bool is_old;  /* was there before the recording, and has not been looked at */
	bool is_held; /* is a command that has not been executed yet */
	bool has_stirred;
	struct cpu_total own;
	struct cpu_total children; /* those that it has reaped */
	int64_t bequeathed;	   /* how much of both is counted in its parent's `children` */
};

/* Zeroed, with the first two fields set, it is empty. */
struct census {
	int64_t period;
	struct lane *describes_to; /* for each process's layout */
	struct {
		struct watched_process **items; /* each after its parent */
		size_t count;
		size_t capacity;
	} processes;
	struct table by_pid;
	struct table by_tid;
};

void census_deinit(struct census *census);

/*
 * These add what is not yet watched. `since` is a time before it was born, or 0 for what is older
 * than the recording. The recorder itself is never added, and gives NULL.
 */
struct watched_process *census_add_process(struct census *census, int32_t pid, int64_t since);
void census_add_threads(struct census *census, struct watched_process *process, int64_t since);
void census_add_children(struct census *census, const struct watched_thread *thread, int64_t since);

/* Removes the process's threads that are THREAD_GONE. */
void census_prune_threads(struct census *census, struct watched_process *process);

/* Removes the processes that have no thread left, and credits their CPU time to their parents. */
void census_prune_processes(struct census *census);
