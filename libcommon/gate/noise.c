#include "gate/noise.h"

#include <math.h>

/* A neighbour on the same core has been seen to slow a whole run by nearly this factor. */
#define MAX_MACHINE_FACTOR 1.7

/* An outlier is further from the median than both: in standard deviations, and as a factor. */
#define OUTLIER_DEVIATIONS 5
#define OUTLIER_FACTOR 1.25

/* A normal distribution's standard deviation, in median absolute deviations. */
#define MAD_TO_DEVIATION 1.4826

/* Functions with fewer samples than this, on the two sides together, are taken as one. */
enum { MIN_FUNCTION_SAMPLES = 30 };

struct weighted_value {
	double value;
	double weight;
};

static int compare_values(const void *left, const void *right)
{
	const struct weighted_value *a = left;
	const struct weighted_value *b = right;

	return COMPARE(a->value, b->value);
}

/* The lower one, if there are two. It sorts the values, of which there must be some. */
static double median(struct weighted_value *values, size_t count, bool weighted)
{
	double excess = 0;
	size_t i = 0;

	SORT(values, count, compare_values);
	if (!weighted)
		return values[(count - 1) / 2].value;
	for (size_t j = 0; j < count; j++)
		excess += values[j].weight / 2;
	while (i + 1 < count && (excess -= values[i].weight) > 0)
		i++;
	return values[i].value;
}

/* What one sample weighs in a side's mean. */
static double mean_sample_weight(const struct run_set *set, const struct gate_method *method,
				 enum side side)
{
	return sample_weight(set, method, side) / (double)set->run_counts[side];
}

double noise_common_change(const struct run_set *set, const struct gate_method *method,
			   double (*means)[METRICS][SIDES])
{
	const double *totals = means[ROOT][INCLUSIVE];
	const enum side slower = totals[NEW] > totals[BASE] ? NEW : BASE;
	const enum side faster = slower == NEW ? BASE : NEW;
	const double weights[SIDES] = { mean_sample_weight(set, method, BASE),
					mean_sample_weight(set, method, NEW) };
	AUTO_FREE struct weighted_value *ratios =
		memory_allocate(set->functions.count, sizeof(*ratios));
	double pooled[SIDES] = { 0 };
	size_t count = 0;

	if (method->shares || totals[slower] > MAX_MACHINE_FACTOR * totals[faster])
		return 0;
	for (size_t function = 1; function <= set->functions.count; function++) {
		const double *own =
			function < set->functions.count ? means[function][SELF] : pooled;

		if (own[BASE] / weights[BASE] + own[NEW] / weights[NEW] < MIN_FUNCTION_SAMPLES) {
			pooled[BASE] += own[BASE];
			pooled[NEW] += own[NEW];
		} else if (own[BASE] > 0 && own[NEW] > 0) {
			ratios[count++] =
				(struct weighted_value){ own[slower] / own[faster], own[faster] };
		}
	}
	if (count < 2)
		return 0;
	/* The change must show in most functions, and also in most of the time. */
	return fmax(fmin(median(ratios, count, false), median(ratios, count, true)) - 1, 0);
}

/* Sets the range of totals that are usual for the side. */
static void find_usual_totals(const struct run_set *set, enum side side, double *low, double *high)
{
	AUTO_FREE struct weighted_value *values = memory_allocate(set->runs.count, sizeof(*values));
	size_t count = 0;

	for (size_t i = 0; i < set->runs.count; i++)
		if (set->runs.items[i].side == side)
			values[count++].value = log(set->runs.items[i].weight);
	double middle = median(values, count, false);
	for (size_t i = 0; i < count; i++)
		values[i].value = fabs(values[i].value - middle);
	double reach = fmax(OUTLIER_DEVIATIONS * MAD_TO_DEVIATION * median(values, count, false),
			    log(OUTLIER_FACTOR));
	*low = exp(middle - reach);
	*high = exp(middle + reach);
}

static bool is_outlier(const struct run *run, double low, double high)
{
	return run->flaw || run->weight < low || run->weight > high;
}

static void drop_from_side(struct run_set *set, struct gate_result *result, enum side side)
{
	double low = 0;
	double high = INFINITY;
	size_t outliers = 0;

	if (!result->method->shares)
		find_usual_totals(set, side, &low, &high);
	for (size_t i = 0; i < set->runs.count; i++)
		outliers += set->runs.items[i].side == side &&
			    is_outlier(&set->runs.items[i], low, high);
	if (outliers > set->run_counts[side] / ENOUGH_RUNS)
		return;
	for (size_t i = 0; i < set->runs.count;) {
		const struct run *run = &set->runs.items[i];

		if (run->side != side || !is_outlier(run, low, high)) {
			i++;
			continue;
		}
		if (run->flaw)
			result_note(result, "%s That run is left out.", run->flaw);
		else
			result_note(
				result,
				"%s is left out: its total is %.2g times the usual one of its side.",
				run->path, run->weight / sqrt(low * high));
		run_set_remove_run(set, i);
	}
}

void noise_drop_outliers(struct run_set *set, struct gate_result *result)
{
	for (enum side side = BASE; side < SIDES; side++)
		if (set->run_counts[side] >= ENOUGH_RUNS)
			drop_from_side(set, result, side);
}
