/* A stage that passes on only some samples and processes, and every other event. */
#pragma once

#include "profile/trimmer.h"
#include "selection.h"
#include "stream/event.h"

struct filter_options {
	struct selection selection;
	struct trim_rules rules;
};

/* What the stage has met in its input. */
struct filter_tally {
	bool has_samples;
	uint64_t estimated_waits; /* the weight that --longer would keep, were it single waits */
};

/* Takes `inner` over. The rest must outlive the reader. */
struct reader *filter_create(struct reader *inner, const struct filter_options *options,
			     struct filter_tally *tally);
