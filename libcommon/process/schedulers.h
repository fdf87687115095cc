/* Knows the schedulers of tasks that a process may have, and their idle threads. */
#pragma once

#include "process/tasks.h"
#include "runtimes/user_tasks.h"

/* Leaves `result` alone if the process has mapped neither Go nor Python. */
MUST_CHECK struct error *scheduler_open(struct process *process, struct user_task_reader **result);

static inline bool scheduler_polls(const struct task_stack *stack)
{
	return stack->syscall && text_has_prefix(stack->syscall, "epoll_");
}

/* Whether a thread that is blocked with this stack has no task to run. */
bool scheduler_is_idle(struct user_task_reader *reader, const struct task_stack *stack);

/* What the process seems to have that no reader can see, as "tokio's tasks"; or NULL. */
const char *scheduler_find_unreadable(const struct process *process);
