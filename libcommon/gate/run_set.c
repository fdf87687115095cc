#include "gate/run_set.h"

#include <stdlib.h>

#include "base/hash.h"

struct run_set *run_set_create(void)
{
	struct run_set *set = memory_allocate(1, sizeof(*set));

	*PUSH(&set->functions) = "[total]";
	*PUSH(&set->nodes) = (struct run_node){ ROOT, ROOT, .outermost = true };
	return set;
}

void run_set_destroy(struct run_set *set)
{
	if (!set)
		return;
	for (size_t i = 0; i < set->runs.count; i++)
		free(set->runs.items[i].costs.items);
	free(set->runs.items);
	free(set->nodes.items);
	free(set->functions.items);
	dictionary_deinit(&set->function_numbers);
	free(set->slots);
	free(set);
}

size_t run_set_function(struct run_set *set, const char *name)
{
	union dictionary_value *known = dictionary_at_text(&set->function_numbers, name);

	if (!known->number) {
		*PUSH(&set->functions) = dictionary_key(known);
		known->number = set->functions.count;
	}
	return known->number - 1;
}

static bool is_on_path(const struct run_set *set, size_t node, size_t function)
{
	while (node != ROOT && set->nodes.items[node].function != function)
		node = set->nodes.items[node].caller;
	return node != ROOT;
}

/* The slot that holds the node, or the free one that would. */
static uint32_t *find_slot(const struct run_set *set, size_t caller, size_t function)
{
	for (size_t i = hash_number(caller, function);; i++) {
		uint32_t *slot = &set->slots[i & (set->slot_count - 1)];
		const struct run_node *node = &set->nodes.items[*slot];

		if (*slot == ROOT || (node->caller == caller && node->function == function))
			return slot;
	}
}

static void grow_slots(struct run_set *set)
{
	if (set->nodes.count > INT32_MAX)
		memory_exhausted();
	free(set->slots);
	set->slot_count = set->slot_count ? 2 * set->slot_count : 1024;
	set->slots = memory_allocate(set->slot_count, sizeof(*set->slots));
	for (uint32_t i = 1; i < set->nodes.count; i++)
		*find_slot(set, set->nodes.items[i].caller, set->nodes.items[i].function) = i;
}

size_t run_set_callee(struct run_set *set, size_t caller, size_t function)
{
	if (set->nodes.items[caller].function == function)
		return caller;
	if (3 * set->nodes.count > 2 * set->slot_count)
		grow_slots(set);

	uint32_t *slot = find_slot(set, caller, function);
	if (*slot == ROOT) {
		const struct run_node node = { (uint32_t)caller, function & INT32_MAX,
					       !is_on_path(set, caller, function) };

		*slot = (uint32_t)set->nodes.count;
		*PUSH(&set->nodes) = node;
	}
	return *slot;
}

struct run *run_set_add_run(struct run_set *set, enum side side)
{
	struct run *run = PUSH(&set->runs);

	*run = (struct run){ .side = side };
	set->run_counts[side]++;
	return run;
}

void run_set_remove_run(struct run_set *set, size_t index)
{
	struct run *run = &set->runs.items[index];

	set->run_counts[run->side]--;
	free(run->costs.items);
	memmove(run, run + 1, (--set->runs.count - index) * sizeof(*run));
}

void run_add_cost(struct run *run, size_t node, double samples, double weight)
{
	*PUSH(&run->costs) = (struct run_cost){ node, weight };
	run->samples += samples;
	run->weight += weight;
}

double run_set_samples(const struct run_set *set, enum side side)
{
	double samples = 0;

	for (size_t i = 0; i < set->runs.count; i++)
		if (set->runs.items[i].side == side)
			samples += set->runs.items[i].samples;
	return samples;
}

void run_set_close(struct run_set *set)
{
	free(TAKE(set->slots));
}
