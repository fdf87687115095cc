/*
 * Adds the samples of one input up into rows of the table `samples`. A row holds what one segment
 * has for one interval of STORE_ROW_SECONDS, one process and one context: the thread's name, its
 * state, the labels and so on.
 */
#pragma once

#include "base/dictionary.h"
#include "mark.h"
#include "options.h"
#include "stacks.h"
#include "stream/event.h"

/* Set the first four members, finished.target and mark.is_pipe, and zero the rest. */
struct row_builder {
	const struct push_options *options;
	struct stack_dictionary *dictionary;
	int64_t default_origin; /* for input with no date, in nanoseconds since the epoch */
	/*
	 * The clock_origin of each segment that the input had before it was symbolized, or empty.
	 * Where prof-symbolize adds a segment depends on the names that it finds, so rows go on
	 * across such a cut.
	 */
	const struct table *own_segments;

	struct row_list finished; /* which the caller inserts and empties */
	struct push_mark mark;
	struct totals totals;
	bool partial;
	bool undated;

	struct catalog texts; /* of `header` */
	struct header header;
	bool segment_is_partial;
	int64_t origin;	     /* of the header's time line, since the epoch */
	int64_t latest_date; /* of the sample that was added last */
	int64_t latest_interval;
	int64_t first_open_interval;
	struct dictionary by_key;	      /* the open rows, by open_row.key */
	struct dictionary by_thread;	      /* the same by a key that is cheaper to make */
	const union dictionary_value *latest; /* the entry of `by_thread` last used, or NULL */
	LIST_OF(struct open_row *) open;
};

void row_builder_deinit(struct row_builder *builder);

/* Takes every event of the input. After EVENT_DONE all rows are finished. */
MUST_CHECK struct error *row_builder_add(struct row_builder *builder, const struct event *event);
