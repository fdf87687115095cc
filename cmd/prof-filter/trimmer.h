/* Applies patterns to the functions of stacks. Each distinct frame is matched once. */
#pragma once

#include "base/options.h"
#include "stream/catalog.h"

struct stack_patterns {
	struct pattern focus;
	struct pattern ignore;
	struct pattern hide;
};

/* Set `patterns` and zero the rest. */
struct trimmer {
	const struct stack_patterns *patterns;
	struct catalog catalog;
	struct table verdicts; /* by the frame's fingerprint */
	const struct frame *frames[MAX_STACK_DEPTH];
};

/* Forgets all frames and leaves the trimmer ready for use. Call it between segments too. */
void trimmer_deinit(struct trimmer *trimmer);

/* Returns whether the stack is wanted. If so, it is left without its hidden functions. */
bool trimmer_apply(struct trimmer *trimmer, struct sample *sample);
