/*
 * Go leaves a goroutine's stack for its thread's own to collect garbage, to grow the stack, and to
 * call C or the vDSO. The kernel copies only the stack that is in use. So while the thread lies
 * still, we read where its goroutine has left off, and let the walk go on from there.
 */
#pragma once

#include "runtimes/go/layout.h"
#include "runtimes/runtime.h"

/* A thread's goroutine at the instant of a sample. */
struct go_context {
	bool is_known;
	uint64_t goroutine; /* its g; 0 if the thread has none */
	struct address_range stack;
	uint64_t sp, pc, link;	   /* as saved when it left its stack */
	uint64_t vdso_sp, vdso_pc; /* of the function that is calling the vDSO, or 0 */
};

/* The threads of one process. Set the first two fields, and zero the rest. */
struct go_threads {
	struct target_memory *memory;
	struct go_layout layout;
	struct table by_tid; /* -> its m, or how often that was not found */
};

void go_threads_deinit(struct go_threads *threads);

/* The thread must stay off-CPU. */
struct go_context go_context_read(struct go_threads *threads, const struct arch *arch,
				  const struct runtime_thread *thread);

/* What a walk will need of the goroutine's stack. It is empty if the thread runs on that. */
struct address_range go_context_needed_stack(const struct go_context *context,
					     const struct arch *arch,
					     const struct runtime_thread *thread);

/* Leads a walk across the functions that change stacks. */
struct go_hook {
	struct walk_hook hook;
	const struct go_context *context;
	bool has_lacked_context; /* the walk has ended for want of it */
};

/* `context`, which may be NULL or not known, must outlast the walk. */
struct walk_hook *go_hook_begin(struct go_hook *hook, const struct go_context *context);
