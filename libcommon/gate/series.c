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
enum { TELLING_ABSENCE = 8 };

static double *series_of(const struct series_table *table, size_t function, enum metric metric)
{
	return table->series + (function * METRICS + metric) * table->set->runs.count;
}

static void add_run(struct series_table *table, size_t index, double (*weights)[METRICS])
{
	const struct run_set *set = table->set;
	enum side side = set->runs.items[index].side;

	run_set_weigh_nodes(set, &set->runs.items[index], table->method.shares, weights);
	for (size_t i = 0; i < set->nodes.count; i++) {
		const struct run_node *node = &set->nodes.items[i];

		for (enum metric metric = SELF; metric < METRICS; metric++) {
			double part = weights[i][metric] / (double)set->run_counts[side];

			table->node_means[i][metric][side] += part;
			if (node_counts_for(node, metric)) {
				table->means[node->function][metric][side] += part;
				series_of(table, node->function, metric)[index] +=
					weights[i][metric];
			}
		}
	}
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

struct series_table *series_table_create(const struct run_set *set,
					 const struct gate_method *method)
{
	struct series_table *table = memory_allocate(1, sizeof(*table));
	AUTO_FREE double(*weights)[METRICS] = memory_allocate(set->nodes.count, sizeof(*weights));

	*table = (struct series_table){
		.set = set,
		.method = *method,
		.series = memory_allocate(set->functions.count * METRICS,
					  set->runs.count * sizeof(double)),
		.node_means = memory_allocate(set->nodes.count, sizeof(*table->node_means)),
		.means = memory_allocate(set->functions.count, sizeof(*table->means)),
	};
	for (size_t i = 0; i < set->runs.count; i++)
		add_run(table, i, weights);
	table->method.noise =
		fmax(method->noise,
		     NOISE_PER_COMMON_CHANGE * noise_common_change(set, method, table->means));
	table->tests = count_tests(table);
	return table;
}

void series_table_destroy(struct series_table *table)
{
	if (!table)
		return;
	free(table->series);
	free(table->node_means);
	free(table->means);
	free(table);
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
			       table->tests);
}

bool series_is_one_sided(const struct series_table *table, const double means[SIDES])
{
	enum side absent = means[BASE] > 0 ? NEW : BASE;

	return means[absent] == 0 &&
	       (means[BASE] + means[NEW]) * (double)table->set->run_counts[absent] >=
		       TELLING_ABSENCE * sample_weight(table->set, &table->method, absent);
}
