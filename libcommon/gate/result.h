/* What the gate has found, ready to be written in any format. A zeroed result is empty. */
#pragma once

#include "base/error.h"
#include "gate/estimate.h"

enum verdict { VERDICT_PASS, VERDICT_REGRESSION, VERDICT_INCONCLUSIVE };

/* In the order that they are listed. The last three raise no alarm, nor does FINDING_FASTER. */
enum finding { FINDING_SLOWER, FINDING_FASTER, FINDING_NEW, FINDING_VANISHED, FINDING_NONE };

struct change {
	size_t function; /* ROOT for the total */
	enum metric metric;
	enum finding finding;
	struct estimate estimate;
	const size_t *callers; /* functions, nearest first, along which most of the change lies */
	size_t caller_count;
};

struct budget_check {
	const char *text; /* as it was given */
	bool share;	  /* whether the limit and the estimate are shares, or weights */
	double limit;
	struct estimate estimate;
	enum verdict verdict;
	bool matched; /* whether any sampled function of the new side does */
};

struct gate_result {
	const struct run_set *set;
	const struct gate_method *method;
	const char *unit; /* of weights */
	/* A run that has only numbers of samples, and no rate to turn them into time; or NULL. */
	const char *counts_path;
	bool weighs_bytes;
	bool compared; /* whether there are `total` and `changes` */
	double noise;  /* that was assumed or estimated, for sides with few runs */
	struct change total;
	struct change least_certain; /* the large function with the highest plausible growth */
	LIST_OF(struct change) changes;
	LIST_OF(struct budget_check) budgets;
	LIST_OF(const char *) doubts; /* why it cannot be a pass, each with what is needed */
	LIST_OF(const char *) notes;
	bool unsound; /* a doubt so grave that it cannot be a regression either */
	bool has_failed_run;
	struct arena arena;
};

void gate_result_deinit(struct gate_result *result);

void result_doubt(struct gate_result *result, const char *format, ...) PRINTF_LIKE(2);
void result_note(struct gate_result *result, const char *format, ...) PRINTF_LIKE(2);

enum verdict result_verdict(const struct gate_result *result);
