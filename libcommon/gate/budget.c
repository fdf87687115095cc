#include "gate/budget.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "base/units.h"
#include "gate/evidence.h"

/* A limit that is worth fewer samples than this could be kept by chance. */
enum { MIN_SAMPLES_IN_LIMIT = 10 };

static struct error *parse_limit(const char *text, struct budget *budget)
{
	unsigned char last = *text ? (unsigned char)text[strlen(text) - 1] : 0;
	int64_t nanoseconds;
	uint64_t bytes;

	if (last == '%') {
		TRY(option_percent(NULL, text, &budget->limit));
		budget->limit /= 100;
	} else if (toupper(last) == 'B') {
		TRY(parse_size(text, &bytes));
		budget->unit = UNIT_BYTES;
		budget->limit = (double)bytes;
	} else if (islower(last)) {
		TRY(parse_duration(text, &nanoseconds));
		budget->unit = UNIT_NANOSECONDS;
		budget->limit = (double)nanoseconds;
	} else {
		return error_create("the limit needs a unit, as in 5%%, 200ms or 10MB");
	}
	return NULL;
}

static struct error *parse_budget(const char *text, struct budget *budget)
{
	const char *equals = strrchr(text, '=');

	if (!equals)
		return error_create("it is not RE=LIMIT");
	budget->text = text;
	budget->expression = text_format("%.*s", (int)(equals - text), text);
	TRY(pattern_init(&budget->pattern, budget->expression));
	return parse_limit(equals + 1, budget);
}

struct error *budgets_parse(const struct text_list *texts, struct budgets *budgets)
{
	budgets->items = memory_allocate(texts->count, sizeof(*budgets->items));
	budgets->count = texts->count;
	for (size_t i = 0; i < texts->count; i++)
		TRY(error_wrap(parse_budget(texts->items[i], &budgets->items[i]),
			       "bad --budget '%s'", texts->items[i]));
	return NULL;
}

void budgets_deinit(struct budgets *budgets)
{
	for (size_t i = 0; i < budgets->count; i++) {
		pattern_deinit(&budgets->items[i].pattern);
		free(budgets->items[i].expression);
	}
	free(budgets->items);
}

/* For each run, what the stacks weigh that have a matching function anywhere. */
static double *measure(const struct run_set *set, const struct budget *budget)
{
	AUTO_FREE bool *matches = memory_allocate(set->functions.count, sizeof(*matches));
	AUTO_FREE bool *covered = memory_allocate(set->nodes.count, sizeof(*covered));
	double *series = memory_allocate(set->runs.count, sizeof(*series));

	for (size_t i = 1; i < set->functions.count; i++)
		matches[i] = pattern_matches(&budget->pattern, set->functions.items[i]) ||
			     pattern_matches(&budget->pattern, set->plain_names.items[i]);
	for (size_t i = 1; i < set->nodes.count; i++)
		covered[i] = matches[set->nodes.items[i].function] ||
			     covered[set->nodes.items[i].caller];
	for (size_t i = 0; i < set->runs.count; i++) {
		const struct run *run = &set->runs.items[i];

		for (size_t cost = 0; cost < run->costs.count; cost++)
			if (covered[run->costs.items[cost].node])
				series[i] += run->costs.items[cost].weight;
		series[i] /= budget->unit ? 1 : run->weight;
	}
	return series;
}

/* Adds a doubt if the runs are too few to tell, and returns whether they are. */
static bool ask_for_more(struct gate_result *result, const struct budget_check *check, double worth)
{
	AUTO_FREE char *purpose = text_format(" to judge the budget %s", check->text);
	size_t runs = result->set->run_counts[NEW];
	double excess = check->estimate.means[NEW] - check->limit;
	double samples_in_limit = check->limit * (double)runs / worth;

	/* More samples in a run do nothing about the noise from run to run. */
	if (excess > 0 && check->estimate.margin > excess)
		result_doubt(result, "The new side has %zu run%s and needs %.0f%s.", runs,
			     runs == 1 ? "" : "s", runs_for_margin(&check->estimate, runs, excess),
			     purpose);
	else if (excess <= 0 && check->limit > 0 && samples_in_limit < MIN_SAMPLES_IN_LIMIT)
		/* A time or a size is a limit for each run, which a longer run would break. */
		ask_for_samples(result, NEW,
				run_set_samples(result->set, NEW) * MIN_SAMPLES_IN_LIMIT /
					samples_in_limit,
				purpose, check->share);
	else
		return false;
	return true;
}

/* The path of a new run in which no budget could match a script's function, or NULL. */
static const char *run_without_scripts(const struct run_set *set)
{
	for (size_t i = 0; i < set->runs.count; i++)
		if (set->runs.items[i].side == NEW && set->runs.items[i].lacks_scripts)
			return set->runs.items[i].path;
	return NULL;
}

static void check_budget(const struct budget *budget, const struct budgets *all,
			 struct gate_result *result)
{
	const struct run_set *set = result->set;
	const struct gate_method method = { .shares = !budget->unit,
					    .noise = result->method->noise };
	AUTO_FREE double *series = measure(set, budget);
	struct budget_check *check = PUSH(&result->budgets);

	*check = (struct budget_check){
		budget->text,  method.shares,
		budget->limit, estimate_level(set, &method, series, all->count),
		VERDICT_PASS,  false
	};
	check->matched = check->estimate.means[NEW] > 0;
	bool must_match = all->strict && !check->matched;

	if (!check->matched && !must_match && run_without_scripts(set)) {
		check->verdict = VERDICT_INCONCLUSIVE;
		result_doubt(
			result,
			"%s shows an interpreter, and not its script: record it with --lang auto.",
			run_without_scripts(set));
	} else if (!must_match && ask_for_more(result, check, sample_weight(set, &method, NEW))) {
		check->verdict = VERDICT_INCONCLUSIVE;
	} else if (must_match || check->estimate.means[NEW] > budget->limit) {
		check->verdict = VERDICT_REGRESSION;
	}
	if (!check->matched)
		result_note(result, "No sampled function matches the budget %s.", budget->text);
}

static struct error *check_unit(const struct budget *budget, const struct gate_result *result)
{
	if (budget->unit && result->counts_path)
		return error_advise(
			error_create("the budget %s is in %s, but %s holds only numbers of samples",
				     budget->text, budget->unit, result->counts_path),
			"Give the limit as a percentage, or %s.",
			strcmp(budget->unit, UNIT_BYTES) ? "the sampling rate with --rate" :
							   "use the recording itself");
	if (budget->unit && strcmp(budget->unit, result->unit) != 0)
		return error_advise(
			error_create("the budget %s is in %s, but the profile measures %s",
				     budget->text, budget->unit, result->unit),
			"Give the limit in that unit, or as a percentage.");
	return NULL;
}

struct error *budgets_check(const struct budgets *budgets, struct gate_result *result)
{
	for (size_t i = 0; i < budgets->count; i++) {
		TRY(check_unit(&budgets->items[i], result));
		check_budget(&budgets->items[i], budgets, result);
	}
	return NULL;
}
