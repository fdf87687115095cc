/*
 * Single waits. The recorder writes a long wait in pieces, each dated by its end, and this joins
 * them again: a piece goes on with the wait of the same thread, labels and stack that ended where
 * it begins.
 */
#pragma once

#include "base/dictionary.h"
#include "stream/event.h"

/* A wait, up to its latest piece. */
struct wait {
	uint64_t traits; /* a hash of its state, labels and stack */
	int64_t segment_origin;
	int64_t end; /* on the recording's clock, since the time line may begin anew */
	uint64_t length;
	uint64_t count; /* of samples */
	size_t pieces;
};

/* A zeroed tracker is ready for use. Its memory follows the waits of the last few seconds. */
struct wait_tracker {
	bool has_times;		  /* the segment's samples have times, and weigh time */
	uint64_t recording_id;	  /* the segment's; a merged one has a clock of its own */
	int64_t segment_origin;	  /* when it began, on that clock */
	int64_t line_origin;	  /* time 0 of its samples, on the same */
	struct dictionary recent; /* the last wait of each thread or task */
	struct dictionary older;
	int64_t recent_since;
	bool has_gone_back; /* to an earlier segment, so a wait that spans two may be split */
};

void wait_tracker_deinit(struct wait_tracker *tracker);

/*
 * Takes each event of a reader. For a sample that is a piece of a single wait, returns that wait,
 * which is valid until the next event. An estimate stands for any number of waits, and is none.
 */
const struct wait *wait_tracker_add(struct wait_tracker *tracker, const struct event *event);
