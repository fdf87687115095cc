#include "prof-diff/study.h"

#include <stdlib.h>

#include "base/hash.h"

struct study *study_create(void)
{
	struct study *study = memory_allocate(1, sizeof(*study));

	*PUSH(&study->functions) = "[total]";
	*PUSH(&study->nodes) = (struct node){ ROOT, ROOT, .outermost = true };
	return study;
}

void study_destroy(struct study *study)
{
	if (!study)
		return;
	for (size_t i = 0; i < study->runs.count; i++)
		free(study->runs.items[i].costs.items);
	free(study->runs.items);
	free(study->nodes.items);
	free(study->functions.items);
	arena_deinit(&study->arena);
	table_deinit(&study->function_numbers);
	table_deinit(&study->node_indexes);
	free(study);
}

size_t study_function(struct study *study, const char *name)
{
	uint64_t key = hash_text(0, name);
	uint64_t number = table_get_number(&study->function_numbers, key);

	if (!number) {
		*PUSH(&study->functions) = arena_copy_text(&study->arena, name, strlen(name));
		number = study->functions.count;
		table_put_number(&study->function_numbers, key, number);
	}
	return number - 1;
}

static bool is_on_path(const struct study *study, size_t node, size_t function)
{
	while (node != ROOT && study->nodes.items[node].function != function)
		node = study->nodes.items[node].caller;
	return node != ROOT;
}

size_t study_callee(struct study *study, size_t caller, size_t function)
{
	if (study->nodes.items[caller].function == function)
		return caller;

	uint64_t key = hash_number(caller, function);
	size_t index = table_get_number(&study->node_indexes, key);

	if (!index) {
		struct node node = { caller, function, !is_on_path(study, caller, function) };

		index = study->nodes.count;
		*PUSH(&study->nodes) = node;
		table_put_number(&study->node_indexes, key, index);
	}
	return index;
}

struct run *study_add_run(struct study *study, enum side side)
{
	struct run *run = PUSH(&study->runs);

	*run = (struct run){ .side = side };
	study->run_counts[side]++;
	return run;
}

void run_add_cost(struct run *run, size_t node, double samples, double weight)
{
	*PUSH(&run->costs) = (struct cost){ node, weight };
	run->samples += samples;
	run->weight += weight;
}

double study_samples(const struct study *study, enum side side)
{
	double samples = 0;

	for (size_t i = 0; i < study->runs.count; i++)
		if (study->runs.items[i].side == side)
			samples += study->runs.items[i].samples;
	return samples;
}

void study_spread(const struct study *study, const struct run *run, bool shares,
		  double (*weights)[METRICS])
{
	double whole = shares ? run->weight : 1;

	memset(weights, 0, study->nodes.count * sizeof(*weights));
	for (size_t i = 0; i < run->costs.count; i++)
		weights[run->costs.items[i].node][SELF] += run->costs.items[i].weight / whole;
	for (size_t i = study->nodes.count; i-- > 0;) {
		weights[i][INCLUSIVE] += weights[i][SELF];
		if (i != ROOT)
			weights[study->nodes.items[i].caller][INCLUSIVE] += weights[i][INCLUSIVE];
	}
}
