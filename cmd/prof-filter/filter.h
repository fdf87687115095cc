/* A stage that passes on only some samples and processes, and every other event. */
#pragma once

#include "profile/trimmer.h"
#include "selection.h"
#include "stream/event.h"

struct filter_options {
	struct selection selection;
	struct trim_rules rules;
};

/* Takes `inner` over, and sets `*has_read_samples` at its first. Both pointers must outlive it. */
struct reader *filter_create(struct reader *inner, const struct filter_options *options,
			     bool *has_read_samples);
