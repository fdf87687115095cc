/* Turns what a source saw of a thread into frames: user code, then the kernel; or a script. */
#pragma once

#include "process/kernel.h"
#include "process/stack_problems.h"
#include "process/tasks.h"
#include "runtimes/join.h"

struct stack_resolver {
	struct catalog *catalog;
	const char *language; /* these two as in the model's options */
	bool keeps_native;
	/* When a JVM was last new, or had a blocked thread walked; 0 if there has been none. */
	int64_t last_urgent_walk;
	size_t stack_use; /* see process_model_take_stack_use() */
	struct walk walk;
	struct runtime_join join;
	struct go_hook go;
	struct kernel_symbols kernel;
	struct stack_problems stack_problems;
	struct task_stack *stack; /* that is being made */
};

/* The frames will come from `catalog`. */
void stack_resolver_init(struct stack_resolver *resolver, struct host *host,
			 enum unwind_method method, struct catalog *catalog);
void stack_resolver_deinit(struct stack_resolver *resolver);

/* Sets the task's stack from a SAMPLE. One that does not reach its root is SAMPLE_TRUNCATED. */
void stack_resolver_run(struct stack_resolver *resolver, struct task *task,
			const struct observation *observation);

/* "THREAD:FUNCTION" for a CAUSE_WAKING. `task` is NULL if it is no target. The caller frees it. */
char *stack_resolver_name_waker(struct stack_resolver *resolver, struct task *task,
				const struct observation *observation);
