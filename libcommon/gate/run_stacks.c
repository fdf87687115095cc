#include "gate/run_stacks.h"

#include <stdlib.h>

void run_stacks_deinit(struct run_stacks *stacks)
{
	stack_log_deinit(&stacks->log);
	free(stacks->firsts.items);
	free(stacks->functions.items);
	*stacks = (struct run_stacks){ 0 };
}

void run_stacks_add_functions(struct run_stacks *stacks, const struct profile *profile,
			      struct function_matcher *matcher, enum side side)
{
	AUTO_FREE uint32_t *numbers = memory_allocate(profile->functions.count, sizeof(*numbers));

	for (size_t i = 0; i < profile->functions.count; i++)
		numbers[i] = (uint32_t)function_matcher_add(matcher, profile->functions.items[i],
							    side == BASE);
	for (size_t i = 0; i < profile->locations.count; i++) {
		const struct location *location = profile->locations.items[i];

		*PUSH(&stacks->firsts) = stacks->functions.count;
		for (size_t j = location->function_count; j-- > 0;)
			*PUSH(&stacks->functions) = numbers[location->functions[j]->index];
	}
	*PUSH(&stacks->firsts) = stacks->functions.count;
}

/* Replaces the matcher's numbers by those of the set. */
static void renumber(struct run_stacks *stacks, struct function_matcher *matcher,
		     struct run_set *set)
{
	for (size_t i = 0; i < stacks->functions.count; i++) {
		uint32_t *number = &stacks->functions.items[i];
		size_t function = run_set_function(set, function_matcher_name(matcher, *number));

		set->plain_names.items[function] = function_matcher_plain_name(matcher, *number);
		*number = (uint32_t)function;
	}
}

/* Stacks that differ only in their addresses end at one node. */
static void add_cost(struct run *run, struct table *numbers, size_t node, double weight)
{
	size_t index = table_index(numbers, node);

	if (index == run->costs.count)
		*PUSH(&run->costs) = (struct run_cost){ node, 0 };
	run->costs.items[index].weight += weight;
	run->weight += weight;
}

void run_stacks_place(struct run_stacks *stacks, struct function_matcher *matcher,
		      struct run_set *set, struct run *run)
{
	struct stack_log *log = &stacks->log;
	/* The node that the latest stack has reached after each of its locations. */
	AUTO_FREE size_t *nodes = memory_allocate(MAX_STACK_DEPTH + 1, sizeof(*nodes));
	SCOPED(table) numbers = { 0 };
	size_t offset = 0;

	renumber(stacks, matcher, set);
	for (size_t i = 0; i < log->weights.count; i++) {
		for (size_t depth = stack_log_read(log, &offset); depth < log->path.count;
		     depth++) {
			const size_t *bounds = &stacks->firsts.items[log->path.items[depth]];
			size_t node = nodes[depth];

			for (size_t j = bounds[0]; j < bounds[1]; j++)
				node = run_set_callee(set, node, stacks->functions.items[j]);
			nodes[depth + 1] = node;
		}
		if (log->weights.items[i] > 0)
			add_cost(run, &numbers, nodes[log->path.count],
				 stacks->scale * log->weights.items[i]);
	}
}
