/* The whole of the gate: from the paths of the runs to the verdict and its document. */
#pragma once

#include "base/inputs.h"
#include "base/options.h"
#include "formats.h"

/* The numbers with a fraction are percentages. */
struct diff_options {
	double threshold;
	double floor;
	double noise;
	double detect;
	bool share;
	bool strict;
	uint64_t rate;
	struct text_list budgets;
	enum result_format format;
};

/* `inputs` is BASE and NEW, or for budgets alone NEW or nothing. */
MUST_CHECK struct error *diff_run(const struct diff_options *options, const struct inputs *inputs,
				  struct buffer *document, enum verdict *verdict);
