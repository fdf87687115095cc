/* A stage that passes on only some samples and processes, and every other event. */
#pragma once

#include "profile/trimmer.h"
#include "selection.h"
#include "stream/event.h"

struct filter_options {
	struct selection selection;
	struct trim_rules rules;
};

/* Takes `inner` over, and notes if it had any samples. The rest must outlive the reader. */
struct reader *filter_create(struct reader *inner, const struct filter_options *options,
			     bool *has_read_samples);
