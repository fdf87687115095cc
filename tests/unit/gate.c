/*
 * The gate's error rates, on a program of 200 functions: one takes 30% of the time, and the rest
 * follow Zipf's law. They hang below ten modules and main. Each run has about 1,000 samples.
 */
#include <math.h>

#include "gate/compare.h"
#include "gate/evidence.h"
#include "gate/student.h"
#include "unit/check.h"

enum { TRIALS = 2000, FUNCTIONS = 200, MODULES = 10, SAMPLES = 1000, HOT = 0 };

struct scenario {
	int runs;	      /* a side */
	double whole_noise;   /* of a run's speed */
	double private_noise; /* of each function's speed, independently */
	double slowdown;      /* of the hot function */
};

struct rates {
	double alarms; /* percentages of the trials */
	double passes;
	double blames; /* alarms that name the hot function, and no other */
};

static unsigned short seed[3] = { 2026, 12, 25 };

static double normal(void)
{
	double radius = sqrt(-2 * log(1 - erand48(seed)));

	return radius * cos(2 * M_PI * erand48(seed));
}

static double poisson(double mean)
{
	double bound = exp(-mean);
	double product = erand48(seed);
	int count = 0;

	for (; product > bound; count++)
		product *= erand48(seed);
	return count;
}

static size_t named_callee(struct run_set *set, size_t caller, const char *kind, int number)
{
	char name[32];

	snprintf(name, sizeof(name), "%s%d", kind, number);
	return run_set_callee(set, caller, run_set_function(set, name));
}

static void simulate_run(struct run_set *set, const size_t *leaves, const struct scenario *scenario,
			 enum side side)
{
	struct run *run = run_set_add_run(set, side);
	double speed = 1 + scenario->whole_noise * normal();
	double harmonic = 0;

	for (int rank = 1; rank < FUNCTIONS; rank++)
		harmonic += 1.0 / rank;
	for (int i = 0; i < FUNCTIONS; i++) {
		double hot_share = 0.3 * (side == NEW ? 1 + scenario->slowdown : 1);
		double share = i == HOT ? hot_share : 0.7 / i / harmonic;
		double count =
			poisson(SAMPLES * share * speed * (1 + scenario->private_noise * normal()));

		*PUSH(&run->costs) = (struct run_cost){ leaves[i], count * 1e6 };
		run->samples += count;
		run->weight += count * 1e6;
	}
}

static void run_trial(const struct scenario *scenario, struct rates *rates)
{
	const struct gate_method method = { .threshold = 0.05, .floor = 0.01, .noise = 0.03 };
	SCOPED(run_set) runs;
	struct run_set *set = &runs;
	SCOPED(gate_result) result = { .set = set, .method = &method };
	size_t leaves[FUNCTIONS];
	size_t blamed = 0;

	run_set_init(set);
	size_t root = named_callee(set, ROOT, "main", 0);
	for (int i = 0; i < FUNCTIONS; i++)
		leaves[i] = named_callee(set, named_callee(set, root, "module", i % MODULES),
					 "function", i);
	for (int i = 0; i < 2 * scenario->runs; i++)
		simulate_run(set, leaves, scenario, i % 2 ? NEW : BASE);
	compare_sides(&result);
	check_evidence(&result);
	for (size_t i = 0; i < result.changes.count; i++)
		blamed += result.changes.items[i].finding == FINDING_SLOWER;
	rates->alarms += result_verdict(&result) == VERDICT_REGRESSION;
	rates->passes += result_verdict(&result) == VERDICT_PASS;
	rates->blames += result_verdict(&result) == VERDICT_REGRESSION && blamed == 1 &&
			 result.changes.items[0].function == set->nodes.items[leaves[HOT]].function;
}

static struct rates simulate(struct scenario scenario)
{
	struct rates rates = { 0 };

	for (int trial = 0; trial < TRIALS; trial++)
		run_trial(&scenario, &rates);
	rates = (struct rates){ 100 * rates.alarms / TRIALS, 100 * rates.passes / TRIALS,
				100 * rates.blames / TRIALS };
	printf("# %d runs a side, noise %g+%g, slowdown %g: %.2f%% alarms, %.2f%% rightly blamed\n",
	       scenario.runs, scenario.whole_noise, scenario.private_noise, scenario.slowdown,
	       rates.alarms, rates.blames);
	return rates;
}

TEST(critical_values_agree_with_the_printed_tables)
{
	CHECK(fabs(student_critical(1, 0.025) - 12.706) < 0.001);
	CHECK(fabs(student_critical(2, 0.005) - 9.925) < 0.001);
	CHECK(fabs(student_critical(5, 0.01) - 3.365) < 0.001);
	CHECK(fabs(student_critical(18, 0.0005) - 3.922) < 0.001);
	CHECK(fabs(student_critical(STUDENT_MAX_FREEDOM, 0.001) - 3.098) < 0.001);
}

LONG_TEST(unchanged_programs_pass_99_times_in_100)
{
	CHECK(simulate((struct scenario){ 10, .whole_noise = 0.03 }).passes >= 99);
	CHECK(simulate((struct scenario){ 10, .private_noise = 0.03 }).passes >= 99);
}

LONG_TEST(a_slowdown_of_20_percent_is_blamed_95_times_in_100)
{
	CHECK(simulate((struct scenario){ 10, .whole_noise = 0.03, .slowdown = 0.2 }).blames >= 95);
	CHECK(simulate((struct scenario){ 10, .private_noise = 0.03, .slowdown = 0.2 }).blames >=
	      95);
}

LONG_TEST(few_runs_raise_no_more_false_alarms)
{
	for (int runs = 1; runs <= 3; runs++)
		CHECK(simulate((struct scenario){ runs, .whole_noise = 0.03 }).passes >= 99);
}

LONG_TEST(enough_runs_measure_a_noise_that_is_greater_than_assumed)
{
	CHECK(simulate((struct scenario){ ENOUGH_RUNS, .whole_noise = 0.1 }).alarms <= 1);
}
