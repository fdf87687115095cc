/* Copies stacks from the memory of a live target. */
#pragma once

#include "host/proc_maps.h"
#include "host/task_probe.h"

/* Holds the last copy. A zeroed one is ready. */
struct live_stack {
	struct blocked_syscall call;
	struct registers registers;
	struct buffer first;
	struct buffer second;
};

void live_stack_deinit(struct live_stack *space);

/*
 * Sets the stacks of `sample` from its registers, for a thread that does not move. `top` is an
 * address above which the stack is not in use, or 0.
 */
void live_stack_read(struct live_stack *space, const struct proc_maps *maps, int32_t tid,
		     uint64_t top, struct observed_sample *sample);

/*
 * Sets the registers, stacks and system call of `sample`, without disturbing the thread. It is for
 * the caller to prove that the thread has not run meanwhile. Fails as task_probe_syscall() does.
 */
bool live_stack_read_blocked(struct live_stack *space, struct proc_maps *maps, int32_t tid,
			     struct observed_sample *sample);

/*
 * Reads the start of the kernel's `copy` again, so that the two can be compared. If the stack goes
 * on past that copy it reads all of it, and under a signal handler on an alternate stack it reads
 * the interrupted one.
 */
struct stack_copy live_stack_read_again(struct live_stack *space, struct proc_maps *maps,
					int32_t tid, const struct stack_copy *copy);

/* Tells in the summary that the threads of a process could not be read. */
void live_stack_explain_refusal(int32_t pid,
				void (*notice)(const char *format, ...) PRINTF_LIKE(1));
