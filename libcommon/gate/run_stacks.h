/* A run that has been read, and waits for its functions to be matched with those of the others. */
#pragma once

#include "gate/run_set.h"
#include "gate/stack_log.h"
#include "profile/function_matcher.h"

struct run_stacks {
	struct stack_log log;
	LIST_OF(size_t) firsts;	     /* in `functions`, for each location and one past the last */
	LIST_OF(uint32_t) functions; /* the matcher's numbers; a location's outermost comes first */
	double scale;		     /* from the weights to the unit of the run set */
};

void run_stacks_deinit(struct run_stacks *stacks);

/* Gives the matcher the functions of the profile whose locations the log refers to. */
void run_stacks_add_functions(struct run_stacks *stacks, const struct profile *profile,
			      struct function_matcher *matcher, enum side side);

/* Puts the stacks on the set's tree, as the costs of `run`. The matcher must know every run. */
void run_stacks_place(struct run_stacks *stacks, struct function_matcher *matcher,
		      struct run_set *set, struct run *run);
