/* The threads and processes of the targets. A zeroed table is empty. */
#pragma once

#include "process/address_space.h"
#include "process/jit.h"

struct process {
	struct host *host;
	int32_t pid;
	size_t task_count;
	struct address_space space;
	struct jit_names *jit; /* see task_jit_names() */
};

struct frame_list {
	const struct frame **items;
	size_t count;
	size_t capacity;
};

struct task {
	int32_t tid;
	struct process *process;
	char comm[64];
	const struct thread *thread; /* NULL until a sample needs it, and again after a change */
	bool has_ended;
	int64_t known_at; /* when it ended, or else when it was last known to exist */

	/* Its last repeatable sample, but for the thread and the frames. */
	bool is_repeatable;
	struct sample last;
	struct frame_list last_frames;
};

struct task_table {
	struct host *host;
	struct table tasks;	/* by tid */
	struct table processes; /* by pid */
};

/* The names of the code that the task's process generates, as of `time` at least. */
struct jit_names *task_jit_names(const struct task *task, int64_t time);

void task_table_deinit(struct task_table *table);

/* The task, or NULL if it is not known. */
struct task *task_table_find(const struct task_table *table, int32_t tid);

/* The task that the observation is about, which is added if need be. */
struct task *task_table_enter(struct task_table *table, const struct observation *observation);

/* Takes in a FORK, EXEC, COMM or EXIT. */
void task_table_apply(struct task_table *table, const struct observation *observation);

/* Removes the tasks that ended well before `time`, and the processes that are left without one. */
void task_table_prune(struct task_table *table, int64_t time);
