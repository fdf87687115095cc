/* Self and total cost: of functions, or of anything else that the places of a stack belong to. */
#pragma once

#include "profile/profile.h"

struct cost {
	uint64_t count;
	uint64_t weight;
};

static inline void cost_add(struct cost *sum, struct cost cost)
{
	sum->count += cost.count;
	sum->weight += cost.weight;
}

static inline struct cost stack_cost(const struct stack *stack)
{
	return (struct cost){ stack->count, stack->weight };
}

/* The cost of one subject. A zeroed tally is empty. */
struct tally {
	struct cost self;	  /* of the stacks that end in it */
	struct cost total;	  /* of the stacks that hold it, however often */
	struct wait_tally waits;  /* of the same */
	const struct stack *last; /* that was added to `total` */
};

/* Notes one place of `stack` that belongs to the subject. Take the stacks one after another. */
static inline void tally_add(struct tally *tally, const struct stack *stack, bool is_leaf)
{
	if (is_leaf)
		cost_add(&tally->self, stack_cost(stack));
	if (tally->last != stack) {
		cost_add(&tally->total, stack_cost(stack));
		wait_tally_add(&tally->waits, stack->waits);
	}
	tally->last = stack;
}
