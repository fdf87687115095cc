#include "gate/evidence.h"

#include <math.h>

#include "gate/wording.h"

/* With fewer on a side, the tests' approximations do not hold. */
enum { MIN_SAMPLES = 100 };

/* A gate whose interval for the total is wider than this, each way, could miss a doubling. */
#define MAX_MARGIN 0.5

/* A total that seems to have grown by more than this never passes as chance. */
#define MAX_GROWTH 0.25

/* Below this threshold no more samples are asked for. */
#define FINEST_THRESHOLD 0.01

static const char *const side_names[] = { "base", "new" };

void ask_for_samples(struct gate_result *result, enum side side, double needed, const char *purpose,
		     bool may_run_longer)
{
	double samples = run_set_samples(result->set, side);
	double factor = needed / fmax(samples, 1);

	result_doubt(result,
		     "The %s side has %.0f samples and needs %.0f%s: record %.1f times as much, "
		     "by %smore runs or a %s.",
		     side_names[side], samples, ceil(needed), purpose, ceil(10 * factor) / 10,
		     may_run_longer ? "longer runs, " : "",
		     result->weighs_bytes ? "smaller --period" : "higher rate");
}

/*
 * Enough that the sampling error of the total is within the threshold. A new side that is faster
 * has fewer samples for that very reason, so it is judged by what it would have had.
 */
static double needed_samples(const struct gate_result *result, enum side side)
{
	const double *totals = result->total.estimate.means;
	double threshold = fmax(result->method->threshold, FINEST_THRESHOLD);
	double speedup = result->compared && side == NEW ? fmax(totals[BASE] / totals[NEW], 1) : 1;

	if (result->set->run_counts[BASE] == 0)
		return MIN_SAMPLES;
	return fmax(round(1 / (threshold * threshold) / speedup), MIN_SAMPLES);
}

static void check_side(struct gate_result *result, enum side side)
{
	size_t runs = result->set->run_counts[side];
	double samples = run_set_samples(result->set, side);
	double needed = needed_samples(result, side);

	if (runs > 0 && samples < needed) {
		ask_for_samples(result, side, needed, "", result->set->run_counts[BASE] > 0);
		result->unsound |= samples < MIN_SAMPLES;
	}
}

/*
 * A side with few samples of bytes has allocated little, which is an answer in itself. So only the
 * larger side is asked for more. A budget asks for its own samples.
 */
static void check_bytes(struct gate_result *result)
{
	enum side larger =
		run_set_samples(result->set, NEW) < run_set_samples(result->set, BASE) ? BASE : NEW;
	double needed = needed_samples(result, BASE);

	if (result->compared && run_set_samples(result->set, larger) < needed)
		ask_for_samples(result, larger, needed, " to rule out a small change", true);
}

static void note_assumed_noise(struct gate_result *result)
{
	const size_t *counts = result->set->run_counts;
	size_t fewest = counts[BASE] && counts[BASE] < counts[NEW] ? counts[BASE] : counts[NEW];

	if (fewest == 0 || fewest >= ENOUGH_RUNS)
		return;
	if (result->noise > result->method->noise)
		result_note(
			result,
			"Most functions changed together, as on a busy machine, so a run-to-run "
			"noise of %.0f%% is assumed; %d runs a side measure it.",
			100 * result->noise, ENOUGH_RUNS);
	else
		result_note(
			result,
			"With %zu run%s a side, a run-to-run noise of %g%% is assumed (--noise); "
			"%d runs a side measure it.",
			fewest, fewest == 1 ? "" : "s", 100 * result->method->noise, ENOUGH_RUNS);
}

/* How many times the runs it takes for the total's growth to be significant. */
static double factor_for_growth(const struct gate_result *result)
{
	const struct estimate *total = &result->total.estimate;
	size_t runs = MIN(result->set->run_counts[BASE], result->set->run_counts[NEW]);

	return ceil(runs_for_margin(total, runs, estimated_change(total)) / (double)runs);
}

static void check_total(struct gate_result *result)
{
	const struct estimate *total = &result->total.estimate;
	double threshold = result->method->threshold;
	double margin = total->margin / total->means[BASE];
	double growth = fmax(estimated_change(total) / total->means[BASE], 0);
	bool has_grown = growth > fmax(MAX_GROWTH, threshold);
	double allowed = has_grown ? growth : fmax(MAX_MARGIN, threshold);
	/* The margin is widened for the other tests, which say nothing of the total's precision. */
	double known = has_grown ? margin : fmin(margin, 3 * total->error / total->means[BASE]);
	/* A large change never raises the noise (see noise.h), so raised noise cannot hide one. */
	bool is_estimated =
		result->noise > result->method->noise && result->set->runs.count == SIDES;

	if (result->total.finding != FINDING_NONE)
		return;
	if (known > allowed && (has_grown || !is_estimated))
		result_doubt(result,
			     "The runs vary so much that the total is known only to within %.0f%%: "
			     "record %.0f times as many, or use a quieter machine.",
			     100 * known,
			     has_grown ? factor_for_growth(result) : ceil(pow(known / allowed, 2)));
	else if (growth > threshold && result->changes.count == 0)
		result_note(result,
			    "The total is %.0f%% higher, which may be chance: "
			    "%.0f times as many runs would tell.",
			    100 * growth, factor_for_growth(result));
}

static void check_power(struct gate_result *result)
{
	const struct change *change = &result->least_certain;
	double growth = plausible_growth(&change->estimate);

	if (growth >= result->method->detect && result_verdict(result) == VERDICT_PASS)
		result_doubt(result,
			     "%s may be up to %.0f%% %s: record more runs, to rule out %g%%.",
			     result->set->functions.items[change->function], 100 * growth,
			     finding_word(result, FINDING_SLOWER), 100 * result->method->detect);
}

void check_evidence(struct gate_result *result)
{
	if (result->weighs_bytes) {
		check_bytes(result);
	} else {
		check_side(result, BASE);
		check_side(result, NEW);
	}
	if (result->compared && result->doubts.count == 0 && !result->method->shares)
		check_total(result);
	if (result->compared && result->method->detect > 0)
		check_power(result);
	note_assumed_noise(result);
}
