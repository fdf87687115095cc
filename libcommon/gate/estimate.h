/*
 * How far one quantity can be trusted, from its value in each run. The method is in prof-diff(1).
 * A series has a value for each run of the run set, in the run set's order.
 */
#pragma once

#include "gate/run_set.h"

/* The chance of a false alarm that all the tests of a comparison share. */
#define FALSE_ALARM_RATE 0.01

/* A side with fewer runs than this makes up for them with the assumed noise. */
enum { ENOUGH_RUNS = 5 };

/* The numbers are fractions, not percentages. */
struct gate_method {
	bool shares;	  /* of each run's total, in place of its weights */
	double threshold; /* the least change that counts, relative to the base */
	double floor;	  /* the least share of a function that is tested */
	double noise;	  /* assumed from run to run, as a relative standard deviation */
	double detect;	  /* a pass must rule out this slowdown of any large function; 0 if not */
};

struct estimate {
	double means[SIDES];
	double margin; /* half the width of the interval */
	double error;  /* the standard error that it comes of */
	size_t tests;  /* that share the false alarm rate */
};

double series_mean(const struct run_set *set, const double *series, enum side side);

/* What one sample weighs in a run of the side, on average. */
double sample_weight(const struct run_set *set, const struct gate_method *method, enum side side);

/*
 * The interval is that of the change. `base_total` is the mean total of the base's runs, in the
 * series' unit, and `tests` is how many share the false alarm rate.
 */
struct estimate estimate_change(const struct run_set *set, const struct gate_method *method,
				const double *series, double base_total, size_t tests);

/* The interval is that of the new side's mean; the base, which may have no runs, is ignored. */
struct estimate estimate_level(const struct run_set *set, const struct gate_method *method,
			       const double *series, size_t tests);

/* How many runs a side, in place of `runs`, would narrow the margin to `margin`, if they vary
 * alike. */
double runs_for_margin(const struct estimate *estimate, size_t runs, double margin);

static inline double estimated_change(const struct estimate *estimate)
{
	return estimate->means[NEW] - estimate->means[BASE];
}

/* The growth, relative to the base, that the truth exceeds only once in 100 times. */
static inline double plausible_growth(const struct estimate *estimate)
{
	return (estimated_change(estimate) + 2.33 * estimate->error) / estimate->means[BASE];
}
