/* A stage that passes on only some samples and processes, and every other event. */
#pragma once

#include "profile/trimmer.h"
#include "selection.h"
#include "stream/event.h"

struct filter_options {
	struct selection selection;
	struct trim_rules rules;
};

struct filter_tally {
	bool read_any;
	bool kept_any;
};

/* Takes `inner` over. `options` and `tally` must outlive the reader. */
struct reader *filter_create(struct reader *inner, const struct filter_options *options,
			     struct filter_tally *tally);
