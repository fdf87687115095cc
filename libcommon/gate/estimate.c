#include "gate/estimate.h"

#include <math.h>

#include "gate/student.h"

/*
 * A function's change is assumed to be as noisy as that of one with this share of the total, at
 * least. A small function can take several times as long in one process as in the next.
 */
#define MIN_NOISE_SHARE 0.2

/* Of one side's mean. */
struct uncertainty {
	double variance;
	double freedom;
};

static double square(double value)
{
	return value * value;
}

double series_mean(const struct run_set *set, const double *series, enum side side)
{
	double sum = 0;

	for (size_t i = 0; i < set->runs.count; i++)
		if (set->runs.items[i].side == side)
			sum += series[i];
	return sum / (double)set->run_counts[side];
}

double sample_weight(const struct run_set *set, const struct gate_method *method, enum side side)
{
	double sum = 0;

	for (size_t i = 0; i < set->runs.count; i++) {
		const struct run *run = &set->runs.items[i];

		if (run->side == side)
			sum += (method->shares ? 1 : run->weight) / fmax(run->samples, 1);
	}
	return sum / (double)set->run_counts[side];
}

/* Of one run, for each unit of a sample's worth: Poisson's for weights, binomial for shares. */
static double sampling_variance(const struct gate_method *method, double level)
{
	return method->shares ? level * fabs(1 - level) : level;
}

/*
 * `expected` is what the side's mean would be if nothing had changed. A side that happened to get
 * few samples would otherwise seem the more certain for it. The assumed noise is relative to the
 * mean, or to `least` if that is more.
 */
static struct uncertainty side_uncertainty(const struct run_set *set,
					   const struct gate_method *method, const double *series,
					   enum side side, double expected, double least)
{
	double runs = (double)set->run_counts[side];
	double mean = series_mean(set, series, side);
	double sampling =
		sample_weight(set, method, side) *
		fmax(sampling_variance(method, mean), sampling_variance(method, expected));
	double assumed = sampling + square(method->noise * fmax(mean, least));
	double squares = 0;

	if (set->run_counts[side] == 1)
		return (struct uncertainty){ assumed, STUDENT_MAX_FREEDOM };
	for (size_t i = 0; i < set->runs.count; i++)
		if (set->runs.items[i].side == side)
			squares += square(series[i] - mean);

	double missing = fmax(ENOUGH_RUNS - runs, 0);
	double freedom = runs - 1 + missing;
	double variance = (squares + missing * assumed) / freedom;
	return (struct uncertainty){ fmax(variance, sampling) / runs, freedom };
}

/* Of a difference, with the degrees of freedom of Welch and Satterthwaite. */
static struct uncertainty combine(struct uncertainty first, struct uncertainty second)
{
	double variance = first.variance + second.variance;
	double spread =
		square(first.variance) / first.freedom + square(second.variance) / second.freedom;

	return (struct uncertainty){ variance, spread > 0 ? square(variance) / spread : 1 };
}

static double margin_of(struct uncertainty uncertainty, size_t tests)
{
	unsigned freedom = (unsigned)fmin(uncertainty.freedom + 1e-6, STUDENT_MAX_FREEDOM);

	return sqrt(uncertainty.variance) *
	       student_critical(freedom, FALSE_ALARM_RATE / (double)tests);
}

struct estimate estimate_change(const struct run_set *set, const struct gate_method *method,
				const double *series, double base_total, size_t tests)
{
	struct estimate estimate = { .tests = tests };
	double seen = 0;
	double exposure = 0;

	for (enum side side = BASE; side < SIDES; side++) {
		double density = (double)set->run_counts[side] / sample_weight(set, method, side);

		estimate.means[side] = series_mean(set, series, side);
		seen += density * estimate.means[side];
		exposure += density;
	}
	const double least = MIN_NOISE_SHARE * base_total;
	const struct uncertainty uncertainty =
		combine(side_uncertainty(set, method, series, BASE, seen / exposure, least),
			side_uncertainty(set, method, series, NEW, seen / exposure, least));
	estimate.margin = margin_of(uncertainty, tests);
	estimate.error = sqrt(uncertainty.variance);
	return estimate;
}

struct estimate estimate_level(const struct run_set *set, const struct gate_method *method,
			       const double *series, size_t tests)
{
	const struct uncertainty uncertainty = side_uncertainty(set, method, series, NEW, 0, 0);

	return (struct estimate){ .means[NEW] = series_mean(set, series, NEW),
				  .margin = margin_of(uncertainty, tests),
				  .error = sqrt(uncertainty.variance),
				  .tests = tests };
}

/* The margin is not just a square root of the runs: Student's t depends on them too. */
double runs_for_margin(const struct estimate *estimate, size_t runs, double margin)
{
	double variance = square(estimate->error) * (double)runs;
	double needed = (double)runs;

	do
		needed = ceil(1.05 * needed);
	while (margin_of((struct uncertainty){ variance / needed, fmax(needed, ENOUGH_RUNS) - 1 },
			 estimate->tests) > margin);
	return needed;
}
