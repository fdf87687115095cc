/* Turns what a source saw of a thread into frames: user code, then the kernel; or a script. */
#pragma once

#include "process/kernel.h"
#include "process/stack_problems.h"
#include "process/tasks.h"

struct stack_resolver {
	struct catalog *catalog;
	struct walk walk;
	struct kernel_symbols kernel;
	struct stack_problems stack_problems;
	struct frame_list frames; /* of the last sample */
};

/* The frames will come from `catalog`. */
void stack_resolver_init(struct stack_resolver *resolver, struct host *host,
			 enum unwind_method method, struct catalog *catalog);
void stack_resolver_deinit(struct stack_resolver *resolver);

/* Sets the frames, depth and flags of `sample`. The array is valid until the next call. */
void stack_resolver_run(struct stack_resolver *resolver, const struct task *task,
			const struct observation *observation, struct sample *sample);
