/* Conditions on a sample, apart from its stack. A zeroed selection takes every sample. */
#pragma once

#include "base/options.h"
#include "base/table.h"
#include "stream/lifecycle.h"
#include "stream/model.h"

struct time_range {
	bool given;
	int64_t from;
	int64_t before;
};

struct selection {
	struct table pids; /* sets, as the keys */
	struct table tids;
	struct text_list comms;
	struct text_list labels; /* KEY=VALUE, or KEY for any value */
	unsigned states;	 /* a bit for each enum thread_state */
	struct time_range time;
	int64_t longer; /* a single wait must last longer than this; 0 for any sample */
};

option_parser option_ids;	 /* struct table; may be repeated */
option_parser option_states;	 /* unsigned; may be repeated */
option_parser option_time_range; /* struct time_range */

/* Frees the sets. The lists are the option parser's. */
void selection_deinit(struct selection *selection);

/* Returns whether any of the sample is in the range, and cuts a long wait down to that part. */
bool time_range_clip(const struct time_range *range, bool weighs_time, struct sample *sample);

/* Applies all conditions but those of time. */
bool selection_takes(const struct selection *selection, const struct sample *sample);
bool selection_takes_process(const struct selection *selection, const struct process_info *process);
