/*
 * Whether the outer part of a stack, which was read from the running thread after its sample, is
 * still the one that the sample had.
 */
#pragma once

#include "unwind/walk.h"

/* What one thread's earlier stitches have shown. Zeroed, it has had none. */
struct stitch_history {
	LIST_OF(uint64_t) callers; /* the return addresses that were read late, root first */
	int64_t read_at;
	int64_t unsure_until; /* they have changed, at some moment before this */
	unsigned doubt;	      /* rises with each change, and falls with each stitch that has none */
};

void stitch_history_deinit(struct stitch_history *history);

/* `walk` is over both copies of `stack`, which were made at the two times. */
bool stitch_is_credible(struct stitch_history *history, const struct walk *walk,
			const struct stack_memory *stack, int64_t sampled_at, int64_t continued_at);
