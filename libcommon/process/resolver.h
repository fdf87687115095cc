/* Turns what a source saw of a thread into frames: user code, then the kernel; or a script. */
#pragma once

#include "process/kernel.h"
#include "process/model.h"
#include "runtimes/join.h"

struct stack_resolver {
	const struct process_model_options *options;
	struct catalog *catalog;
	/* When a new JVM, or a blocked thread of one, was last walked; 0 before the first. */
	int64_t last_urgent_walk;
	size_t stack_use; /* see process_model_take_stack_use() */
	struct walk walk;
	struct runtime_join join;
	struct go_hook go;
	struct kernel_symbols kernel;
	struct stack_problems problems;
	struct task_stack *stack; /* that is being made */
};

/* The frames will come from `catalog`. That and `options` must outlive the resolver. */
void stack_resolver_init(struct stack_resolver *resolver,
			 const struct process_model_options *options, struct catalog *catalog);
void stack_resolver_deinit(struct stack_resolver *resolver);

/* Sets the task's stack from a SAMPLE. One that does not reach its root is SAMPLE_TRUNCATED. */
void stack_resolver_run(struct stack_resolver *resolver, struct task *task,
			const struct observation *observation);

/* "THREAD:FUNCTION" for a CAUSE_WAKING. `task` is NULL if it is no target. The caller frees it. */
char *stack_resolver_name_waker(struct stack_resolver *resolver, struct task *task,
				const struct observation *observation);
