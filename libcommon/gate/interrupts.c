#include "gate/interrupts.h"

#include <fnmatch.h>

/* Where x86-64 and aarch64 enter the kernel for an interrupt. */
static bool is_interrupt_entry(const char *name)
{
	static const char *const patterns[] = { "asm_sysvec_*", "asm_common_interrupt",
						"el[01]_irq", "el[01][th]_64_irq" };

	for (size_t i = 0; i < COUNT_OF(patterns); i++)
		if (fnmatch(patterns[i], name, 0) == 0)
			return true;
	return false;
}

void find_interrupts(const struct series_table *table, double (*changes)[METRICS])
{
	const struct run_set *set = table->set;
	const struct run_node *nodes = set->nodes.items;
	AUTO_FREE bool *is_entry = memory_allocate(set->functions.count, sizeof(*is_entry));

	for (size_t function = 1; function < set->functions.count; function++)
		is_entry[function] = is_interrupt_entry(set->functions.items[function]);
	for (size_t i = 0; i < table->stacks.count; i++) {
		const struct stack_means *stack = &table->stacks.items[i];
		size_t entry = stack->node;

		while (entry != ROOT && !is_entry[nodes[entry].function])
			entry = nodes[entry].caller;
		if (entry == ROOT)
			continue;
		changes[nodes[stack->node].function][SELF] += stack_change(stack);
		FOR_EACH_FUNCTION(node, set, stack->node)
			changes[node->function][INCLUSIVE] += stack_change(stack);
	}
}
