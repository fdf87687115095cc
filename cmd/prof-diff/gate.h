/* The whole of the gate: from the paths of the runs to the verdict and its document. */
#pragma once

#include "base/inputs.h"
#include "base/options.h"
#include "prof-diff/formats.h"

/* The numbers with a fraction are percentages. */
struct gate_options {
	double threshold;
	double floor;
	double noise;
	bool share;
	uint64_t rate;
	struct text_list budgets;
	enum result_format format;
};

/* `inputs` is BASE and NEW, or for budgets alone NEW or nothing. */
MUST_CHECK struct error *gate_run(const struct gate_options *options, const struct inputs *inputs,
				  struct buffer *document, enum verdict *verdict);
