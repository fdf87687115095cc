/* A stage that passes on only some samples and processes, and every other event. */
#pragma once

#include "selection.h"
#include "stream/event.h"
#include "trimmer.h"

struct filter_options {
	struct selection selection;
	struct stack_patterns patterns;
};

struct filter_tally {
	bool kept_any;
	bool dropped_any;
};

/* Takes `inner` over. `options` and `tally` must outlive the reader. */
struct reader *filter_create(struct reader *inner, const struct filter_options *options,
			     struct filter_tally *tally);
