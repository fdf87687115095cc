/*
 * The account of goroutines and asyncio tasks. What a pass finds a task waiting in is charged until
 * a later pass does not. No time counts twice: a task that has a thread is left to that thread, one
 * that awaits another to the other, and a thread that waits for tasks to wake is not charged.
 */
#pragma once

#include "process/pass_pace.h"
#include "process/tasks.h"
#include "runtimes/user_tasks.h"

/* What a model knows of them all. A zeroed one is ready. */
struct user_task_tally {
	uint64_t passes;
	struct pass_pace pace;
	size_t most;	     /* the most tasks that one process has had */
	int64_t next_search; /* for tasks that cannot be read */
};

/* Charges the waits of the process's tasks, and forgets them, at its end or an exec. */
void user_tasks_end(struct process *process);

/* Frees them without a charge. */
void user_tasks_destroy(struct user_tasks *tasks);

/* Takes the frames of present waits into a new catalog. `tasks` may be NULL. */
void user_tasks_carry_over(struct user_tasks *tasks, struct catalog *catalog);

/* Whether the last stack of a blocked thread shows that it only waits for tasks that are read. */
bool user_tasks_explain_wait(struct task *thread);

/*
 * Whether a thread polls at the very place where its event loop did. Then its script's frames need
 * not be read: any task that polled would be further down the machine stack.
 */
bool user_tasks_poll_again(const struct task *thread);
