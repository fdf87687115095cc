#include "gate/run_set.h"

#include <stdlib.h>

static void add_function(struct run_set *set, const char *name)
{
	*PUSH(&set->functions) = *PUSH(&set->plain_names) = name;
	*PUSH(&set->on_path) = 0;
}

void run_set_init(struct run_set *set)
{
	*set = (struct run_set){ 0 };
	add_function(set, "[total]");
	*PUSH(&set->nodes) = (struct run_node){ ROOT, ROOT, .outermost = true };
}

void run_set_deinit(struct run_set *set)
{
	for (size_t i = 0; i < set->runs.count; i++)
		free(set->runs.items[i].costs.items);
	free(set->runs.items);
	free(set->nodes.items);
	free(set->functions.items);
	dictionary_deinit(&set->function_numbers);
	free(set->plain_names.items);
	free(set->on_path.items);
	table_deinit(&set->branches);
}

size_t run_set_function(struct run_set *set, const char *name)
{
	union dictionary_value *known = dictionary_at_text(&set->function_numbers, name);

	if (!known->number) {
		add_function(set, dictionary_key(known));
		known->number = set->functions.count;
	}
	return known->number - 1;
}

/* Climbs from both `latest` and the node until they meet, which is mostly at once. */
static bool is_on_path(struct run_set *set, size_t node, size_t function)
{
	const struct run_node *nodes = set->nodes.items;

	for (size_t left = set->latest, entered = node; left != entered;) {
		if (left > entered) {
			set->on_path.items[nodes[left].function]--;
			left = nodes[left].caller;
		} else {
			set->on_path.items[nodes[entered].function]++;
			entered = nodes[entered].caller;
		}
	}
	set->latest = node;
	return set->on_path.items[function] > 0;
}

/* The nodes of a new stack are added one after another, so few need a place in the table. */
size_t run_set_callee(struct run_set *set, size_t caller, size_t function)
{
	const struct run_node *nodes = set->nodes.items;
	uint64_t key = (uint64_t)caller << 32 | function;
	size_t next = caller + 1, count = set->nodes.count;

	if (nodes[caller].function == function)
		return caller;
	if (next < count) {
		bool follows = nodes[next].caller == caller && nodes[next].function == function;
		size_t known = follows ? next : table_get_number(&set->branches, key);

		if (known)
			return known;
		table_put_number(&set->branches, key, count);
	}
	if (count > INT32_MAX)
		memory_exhausted();

	const struct run_node node = { (uint32_t)caller, function & INT32_MAX,
				       !is_on_path(set, caller, function) };
	*PUSH(&set->nodes) = node;
	return count;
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

double run_set_samples(const struct run_set *set, enum side side)
{
	double samples = 0;

	for (size_t i = 0; i < set->runs.count; i++)
		if (set->runs.items[i].side == side)
			samples += set->runs.items[i].samples;
	return samples;
}
