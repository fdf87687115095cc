#include "gate/series.h"

#include <math.h>
#include <stdlib.h>

#include "gate/noise.h"

/*
 * The noise to assume, for each unit of the change that most functions share. At this value, single
 * runs of C and Python programs on a busy machine gave under 2% of false alarms.
 */
#define NOISE_PER_COMMON_CHANGE 0.8

/* Where this many samples are expected, chance gives none once in 3,000 times. */
enum { MIN_EXPECTED_SAMPLES = 8 };

static double *series_of(const struct series_table *table, size_t function, enum metric metric)
{
	return table->series + (function * METRICS + metric) * table->set->runs.count;
}

static void add_run(struct series_table *table, size_t index)
{
	const struct run *run = &table->set->runs.items[index];
	const struct run_node *nodes = table->set->nodes.items;

	for (size_t cost = 0; cost < run->costs.count; cost++) {
		double weight = run_cost_weight(run, cost, table->method.shares);
		struct stack_means stack = { .node = run->costs.items[cost].node };

		stack.means[run->side] = weight / (double)table->set->run_counts[run->side];
		*PUSH(&table->stacks) = stack;
		series_of(table, nodes[stack.node].function, SELF)[index] += weight;
		series_of(table, ROOT, INCLUSIVE)[index] += weight;
		FOR_EACH_FUNCTION(node, table->set, stack.node)
			series_of(table, node->function, INCLUSIVE)[index] += weight;
	}
}

static int compare_stacks(const void *left, const void *right)
{
	const struct stack_means *first = left;
	const struct stack_means *second = right;

	return COMPARE(first->node, second->node);
}

/* Adds up what each run has said of the same stack. */
static void merge_stacks(struct series_table *table)
{
	struct stack_means *stacks = table->stacks.items;
	size_t kept = 0;

	if (table->stacks.count == 0)
		return;
	SORT(stacks, table->stacks.count, compare_stacks);
	for (size_t i = 1; i < table->stacks.count; i++) {
		if (stacks[i].node != stacks[kept].node) {
			stacks[++kept] = stacks[i];
			continue;
		}
		stacks[kept].means[BASE] += stacks[i].means[BASE];
		stacks[kept].means[NEW] += stacks[i].means[NEW];
	}
	table->stacks.count = kept + 1;
}

static void find_means(struct series_table *table)
{
	for (size_t function = 0; function < table->set->functions.count; function++)
		for (enum metric metric = SELF; metric < METRICS; metric++)
			for (enum side side = BASE; side < SIDES; side++)
				table->means[function][metric][side] = series_mean(
					table->set, series_of(table, function, metric), side);
}

/* A leaf's two metrics are one test, and so is a chain of callers that do nothing else. */
static size_t count_tests(const struct series_table *table)
{
	SCOPED(dictionary) distinct = { 0 };
	size_t size = table->set->runs.count * sizeof(double);

	for (size_t function = 0; function < table->set->functions.count; function++)
		for (enum metric metric = SELF; metric < METRICS; metric++)
			if (series_is_tested(table, function, metric))
				dictionary_at(&distinct, series_of(table, function, metric), size);
	return distinct.entries.count ? distinct.entries.count : 1;
}

void series_table_init(struct series_table *table, const struct run_set *set,
		       const struct gate_method *method)
{
	*table = (struct series_table){
		.set = set,
		.method = *method,
		.series = memory_allocate(set->functions.count * METRICS,
					  set->runs.count * sizeof(double)),
		.means = memory_allocate(set->functions.count, sizeof(*table->means)),
	};
	for (size_t i = 0; i < set->runs.count; i++)
		add_run(table, i);
	merge_stacks(table);
	find_means(table);
	table->method.noise =
		fmax(method->noise,
		     NOISE_PER_COMMON_CHANGE * noise_common_change(set, method, table->means));
	table->tests = count_tests(table);
}

void series_table_deinit(struct series_table *table)
{
	free(table->series);
	free(table->stacks.items);
	free(table->means);
}

bool series_is_tested(const struct series_table *table, size_t function, enum metric metric)
{
	for (enum side side = BASE; side < SIDES; side++) {
		double mean = table->means[function][metric][side];

		if (mean > 0 && mean >= table->method.floor * table->means[ROOT][INCLUSIVE][side])
			return true;
	}
	return false;
}

struct estimate series_estimate(const struct series_table *table, size_t function,
				enum metric metric)
{
	return estimate_change(table->set, &table->method, series_of(table, function, metric),
			       table->means[ROOT][INCLUSIVE][BASE], table->tests);
}

bool series_is_one_sided(const struct series_table *table, const double means[SIDES])
{
	enum side absent = means[BASE] > 0 ? NEW : BASE;

	return means[absent] == 0 &&
	       (means[BASE] + means[NEW]) * (double)table->set->run_counts[absent] >=
		       MIN_EXPECTED_SAMPLES * sample_weight(table->set, &table->method, absent);
}

size_t stack_find_function(const struct run_set *set, size_t node, size_t function,
			   enum metric metric)
{
	const struct run_node *nodes = set->nodes.items;

	if (metric == SELF)
		return nodes[node].function == function ? node : ROOT;
	FOR_EACH_FUNCTION(each, set, node)
		if (each->function == function)
			return (size_t)(each - nodes);
	return ROOT;
}
