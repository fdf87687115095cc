/*
 * Climbs from all of the function's nodes at once, at each step to the caller that holds the most
 * of the change. Single stacks have too few samples to choose among.
 */
#include "gate/call_path.h"

#include <math.h>
#include <stdlib.h>

struct climber {
	size_t node;
	double change; /* above zero in the direction of the function's change */
};

struct climb {
	const struct run_node *nodes;
	LIST_OF(struct climber) climbers;
	double *changes; /* by function; all zero between steps */
};

static void climb_deinit(struct climb *climb)
{
	free(climb->climbers.items);
	free(climb->changes);
}

static size_t function_of(const struct climb *climb, size_t climber)
{
	return climb->nodes[climb->climbers.items[climber].node].function;
}

/*
 * Moves each climber up one call, and returns the caller that holds the most of the change.
 * Climbers that have reached another caller are dropped.
 */
static size_t climb_one_step(struct climb *climb)
{
	struct climber *climbers = climb->climbers.items;
	size_t kept = 0;

	for (size_t i = 0; i < climb->climbers.count; i++) {
		climbers[i].node = climb->nodes[climbers[i].node].caller;
		climb->changes[function_of(climb, i)] += climbers[i].change;
	}
	size_t best = function_of(climb, 0);
	for (size_t i = 1; i < climb->climbers.count; i++)
		if (climb->changes[function_of(climb, i)] > climb->changes[best])
			best = function_of(climb, i);
	for (size_t i = 0; i < climb->climbers.count; i++) {
		climb->changes[function_of(climb, i)] = 0;
		if (function_of(climb, i) == best)
			climbers[kept++] = climbers[i];
	}
	climb->climbers.count = kept;
	return best;
}

void trace_call_path(const struct series_table *table, struct arena *arena, struct change *change)
{
	const struct run_set *set = table->set;
	double direction = copysign(1, estimated_change(&change->estimate));
	LIST_OF(size_t) callers = { 0 };
	SCOPED(climb) climb = { .nodes = set->nodes.items };

	climb.changes = memory_allocate(set->functions.count, sizeof(*climb.changes));
	for (size_t i = 0; i < table->stacks.count; i++) {
		const struct stack_means *stack = &table->stacks.items[i];
		size_t node =
			stack_find_function(set, stack->node, change->function, change->metric);

		if (node != ROOT)
			*PUSH(&climb.climbers) =
				(struct climber){ node, direction * stack_change(stack) };
	}
	for (size_t caller; climb.climbers.count && (caller = climb_one_step(&climb)) != ROOT;)
		*PUSH(&callers) = caller;
	change->callers = arena_copy(arena, callers.items, callers.count * sizeof(size_t));
	change->caller_count = callers.count;
	free(callers.items);
}
