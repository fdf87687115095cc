#include "prof-diff/tally.h"

#include <stdlib.h>

#include "base/hash.h"

/* Where this many samples are expected, chance gives none once in 3,000 times. */
enum { TELLING_ABSENCE = 8 };

static double *series_of(const struct tally *tally, size_t function, enum metric metric)
{
	return tally->series + (function * METRICS + metric) * tally->study->runs.count;
}

static void add_run(struct tally *tally, size_t index, double (*weights)[METRICS])
{
	const struct study *study = tally->study;
	enum side side = study->runs.items[index].side;

	study_spread(study, &study->runs.items[index], tally->method->shares, weights);
	for (size_t i = 0; i < study->nodes.count; i++) {
		const struct node *node = &study->nodes.items[i];

		for (enum metric metric = SELF; metric < METRICS; metric++) {
			double part = weights[i][metric] / (double)study->run_counts[side];

			tally->node_means[i][metric][side] += part;
			if (node_counts_for(node, metric)) {
				tally->means[node->function][metric][side] += part;
				series_of(tally, node->function, metric)[index] +=
					weights[i][metric];
			}
		}
	}
}

/* A leaf's two metrics are one test, and so is a chain of callers that do nothing else. */
static size_t count_tests(const struct tally *tally)
{
	SCOPED(table) distinct = { 0 };
	size_t size = tally->study->runs.count * sizeof(double);

	for (size_t function = 0; function < tally->study->functions.count; function++)
		for (enum metric metric = SELF; metric < METRICS; metric++)
			if (tally_is_tested(tally, function, metric))
				table_put_number(
					&distinct,
					hash_bytes(0, series_of(tally, function, metric), size), 1);
	return distinct.count ? distinct.count : 1;
}

struct tally *tally_create(const struct study *study, const struct method *method)
{
	struct tally *tally = memory_allocate(1, sizeof(*tally));
	AUTO_FREE double(*weights)[METRICS] = memory_allocate(study->nodes.count, sizeof(*weights));

	*tally = (struct tally){
		.study = study,
		.method = method,
		.series = memory_allocate(study->functions.count * METRICS,
					  study->runs.count * sizeof(double)),
		.node_means = memory_allocate(study->nodes.count, sizeof(*tally->node_means)),
		.means = memory_allocate(study->functions.count, sizeof(*tally->means)),
	};
	for (size_t i = 0; i < study->runs.count; i++)
		add_run(tally, i, weights);
	tally->tests = count_tests(tally);
	return tally;
}

void tally_destroy(struct tally *tally)
{
	if (!tally)
		return;
	free(tally->series);
	free(tally->node_means);
	free(tally->means);
	free(tally);
}

bool tally_is_tested(const struct tally *tally, size_t function, enum metric metric)
{
	for (enum side side = BASE; side < SIDES; side++) {
		double mean = tally->means[function][metric][side];

		if (mean > 0 && mean >= tally->method->floor * tally->means[ROOT][INCLUSIVE][side])
			return true;
	}
	return false;
}

struct estimate tally_estimate(const struct tally *tally, size_t function, enum metric metric)
{
	return estimate_change(tally->study, tally->method, series_of(tally, function, metric),
			       tally->tests);
}

bool tally_is_one_sided(const struct tally *tally, const double means[SIDES])
{
	enum side absent = means[BASE] > 0 ? NEW : BASE;

	return means[absent] == 0 &&
	       (means[BASE] + means[NEW]) * (double)tally->study->run_counts[absent] >=
		       TELLING_ABSENCE * sample_worth(tally->study, tally->method, absent);
}
