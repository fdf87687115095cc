#include "profile/costs.h"

struct tally *profile_tally_functions(const struct profile *profile)
{
	struct tally *tallies = memory_allocate(profile->functions.count, sizeof(*tallies));

	for (size_t i = 0; i < profile->stacks.count; i++) {
		const struct stack *stack = &profile->stacks.items[i];

		for (const struct call *call = stack->leaf; call; call = call->caller)
			for (size_t j = 0; j < call->location->function_count; j++)
				tally_add(&tallies[call->location->functions[j]->index], stack,
					  call == stack->leaf && j == 0);
	}
	return tallies;
}
