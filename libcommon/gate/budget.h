/* Limits on the new side that need no base: "functions that match RE stay under LIMIT". */
#pragma once

#include "base/options.h"
#include "gate/result.h"

struct budget {
	const char *text;
	char *expression;
	struct pattern pattern;
	const char *unit; /* of `limit`: nanoseconds, bytes, or NULL for a fraction of the total */
	double limit;
};

struct budgets {
	struct budget *items;
	size_t count;
	bool strict; /* a budget that matches no function fails */
};

/* Each of `texts` is RE=LIMIT, and must outlive the budgets. */
MUST_CHECK struct error *budgets_parse(const struct text_list *texts, struct budgets *budgets);
void budgets_deinit(struct budgets *budgets);

/* Adds a check for each budget to the result. The new side must have runs. */
MUST_CHECK struct error *budgets_check(const struct budgets *budgets, struct gate_result *result);
