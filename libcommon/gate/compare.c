/*
 * Own times are judged first, then inclusive times from the leaves up. The change in the stacks
 * of each finding is explained by it, and a caller is blamed only for what is left unexplained.
 */
#include "gate/compare.h"

#include <math.h>

#include "gate/call_path.h"
#include "gate/interrupts.h"
#include "gate/moves.h"
#include "stream/model.h"

/* The least share of the total at which a function falls under method->detect. */
#define LARGE_SHARE 0.2

struct comparison {
	struct gate_result *result;
	const struct series_table *table;
	double (*moved)[METRICS];	/* by function */
	double (*interrupted)[METRICS]; /* by function */
	double *explained;		/* by function: of its inclusive change */
	bool *claimed;			/* by stack: whether its change is explained */
};

/* A function whose inclusive time is tested. */
struct inclusive_candidate {
	size_t function;
	double weight;
	size_t first_node;
};

/* What `difference` amounts to, as the change of what was estimated. */
static enum finding classify(const struct gate_method *method, const struct estimate *estimate,
			     double difference)
{
	if (fabs(difference) <= fmax(estimate->margin, method->threshold * estimate->means[BASE]))
		return FINDING_NONE;
	return difference > 0 ? FINDING_SLOWER : FINDING_FASTER;
}

/*
 * A change counts only if it is still significant without the time that has moved, as by inlining,
 * without the time that earlier findings explain, without both, and without that of interrupts.
 */
static struct change judge(const struct comparison *comparison, size_t function, enum metric metric)
{
	const struct gate_method *method = &comparison->table->method;
	struct estimate estimate = series_estimate(comparison->table, function, metric);
	double whole = estimated_change(&estimate);
	double explained = metric == INCLUSIVE ? comparison->explained[function] : 0;
	double moved = comparison->moved[function][metric];
	double interrupted = comparison->interrupted[function][metric];
	enum finding finding = classify(method, &estimate, whole);

	if (classify(method, &estimate, whole - moved) != finding ||
	    classify(method, &estimate, whole - explained) != finding ||
	    classify(method, &estimate, whole - moved - explained) != finding ||
	    classify(method, &estimate, whole - interrupted) != finding)
		finding = FINDING_NONE;
	return (struct change){ function, metric, finding, estimate, NULL, 0 };
}

static void explain_stacks(struct comparison *comparison, const struct change *change)
{
	const struct series_table *table = comparison->table;

	for (size_t i = 0; i < table->stacks.count; i++) {
		const struct stack_means *stack = &table->stacks.items[i];

		if (comparison->claimed[i] ||
		    stack_find_function(table->set, stack->node, change->function,
					change->metric) == ROOT)
			continue;
		comparison->claimed[i] = true;
		FOR_EACH_FUNCTION(node, table->set, stack->node)
			comparison->explained[node->function] += stack_change(stack);
	}
}

static void report(struct comparison *comparison, struct change change)
{
	if (change.finding == FINDING_NONE)
		return;
	if (change.finding == FINDING_SLOWER || change.finding == FINDING_FASTER)
		explain_stacks(comparison, &change);
	trace_call_path(comparison->table, &comparison->result->arena, &change);
	*PUSH(&comparison->result->changes) = change;
}

/* Samples that were lost or not taken belong to the total, but say nothing of any function. */
static bool is_judged(const struct series_table *table, size_t function, enum metric metric)
{
	const char *name = table->set->functions.items[function];

	return series_is_tested(table, function, metric) && strcmp(name, MARKER_LOST) != 0 &&
	       strcmp(name, MARKER_UNSAMPLED) != 0 && strcmp(name, MARKER_SHORT_WAIT) != 0 &&
	       strcmp(name, MARKER_TRUNCATED) != 0;
}

static void judge_own_times(struct comparison *comparison)
{
	const struct series_table *table = comparison->table;

	for (size_t function = 1; function < table->set->functions.count; function++) {
		const double *means = table->means[function][INCLUSIVE];

		if (!is_judged(table, function, SELF))
			continue;
		struct change change = judge(comparison, function, SELF);
		if (change.finding == FINDING_NONE && series_is_one_sided(table, means))
			change.finding = means[NEW] > 0 ? FINDING_NEW : FINDING_VANISHED;
		report(comparison, change);
	}
}

/* A callee weighs no more than its caller, and its node comes later. */
static int compare_candidates(const void *left, const void *right)
{
	const struct inclusive_candidate *first = left;
	const struct inclusive_candidate *second = right;

	if (fabs(first->weight - second->weight) > 1e-9 * first->weight)
		return first->weight < second->weight ? -1 : 1;
	return first->first_node > second->first_node ? -1 : 1;
}

static void judge_inclusive_times(struct comparison *comparison)
{
	const struct series_table *table = comparison->table;
	const struct run_set *set = table->set;
	AUTO_FREE bool *seen = memory_allocate(set->functions.count, sizeof(*seen));
	AUTO_FREE struct inclusive_candidate *candidates =
		memory_allocate(set->functions.count, sizeof(*candidates));
	size_t count = 0;

	for (size_t i = 1; i < set->nodes.count; i++) {
		size_t function = set->nodes.items[i].function;
		const double *means = table->means[function][INCLUSIVE];

		if (!seen[function] && is_judged(table, function, INCLUSIVE))
			candidates[count++] =
				(struct inclusive_candidate){ function, means[BASE] + means[NEW],
							      i };
		seen[function] = true;
	}
	SORT(candidates, count, compare_candidates);
	for (size_t i = 0; i < count; i++)
		report(comparison, judge(comparison, candidates[i].function, INCLUSIVE));
}

/* The total is listed among the changes only if no function is to blame for it. */
static void judge_total(struct comparison *comparison)
{
	struct gate_result *result = comparison->result;

	result->total = judge(comparison, ROOT, INCLUSIVE);
	for (size_t i = 0; i < result->changes.count; i++)
		if (result->changes.items[i].finding == result->total.finding)
			return;
	report(comparison, result->total);
}

/* Time that only moved, as by inlining, is left out of the estimate. */
static void find_least_certain(struct comparison *comparison)
{
	const struct series_table *table = comparison->table;
	struct change *worst = &comparison->result->least_certain;

	*worst = comparison->result->total;
	for (size_t function = 1; function < table->set->functions.count; function++) {
		if (!is_judged(table, function, INCLUSIVE) ||
		    table->means[function][INCLUSIVE][BASE] <
			    LARGE_SHARE * table->means[ROOT][INCLUSIVE][BASE])
			continue;
		struct change change = judge(comparison, function, INCLUSIVE);

		change.estimate.means[NEW] -= fmax(comparison->moved[function][INCLUSIVE], 0);
		if (plausible_growth(&change.estimate) > plausible_growth(&worst->estimate))
			*worst = change;
	}
}

/* By finding, and then the largest first. */
static int compare_changes(const void *left, const void *right)
{
	const struct change *first = left;
	const struct change *second = right;
	double excess = fabs(estimated_change(&first->estimate)) -
			fabs(estimated_change(&second->estimate));

	if (first->finding != second->finding)
		return COMPARE(first->finding, second->finding);
	return COMPARE(0, excess) ?: COMPARE(first->function, second->function);
}

void compare_sides(struct gate_result *result)
{
	const struct run_set *set = result->set;
	SCOPED(series_table) table;

	series_table_init(&table, set, result->method);
	AUTO_FREE double(*moved)[METRICS] = memory_allocate(set->functions.count, sizeof(*moved));
	AUTO_FREE double(*interrupted)[METRICS] =
		memory_allocate(set->functions.count, sizeof(*interrupted));
	AUTO_FREE double *explained = memory_allocate(set->functions.count, sizeof(*explained));
	AUTO_FREE bool *claimed = memory_allocate(table.stacks.count, sizeof(*claimed));
	struct comparison comparison = { result, &table, moved, interrupted, explained, claimed };

	find_moves(&table, moved);
	find_interrupts(&table, interrupted);
	judge_own_times(&comparison);
	judge_inclusive_times(&comparison);
	judge_total(&comparison);
	find_least_certain(&comparison);
	SORT_LIST(&result->changes, compare_changes);
	result->noise = table.method.noise;
	result->compared = true;
}
