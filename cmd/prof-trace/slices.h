/*
 * Joins the samples of one track into nested slices: a function's slice lasts as long as the
 * function stays on the stack. A wait is a slice below the last function.
 */
#pragma once

#include "profile/spans.h"
#include "profile/track_names.h"

/* How long a slice stayed on one line of source without a break. */
struct line_stay {
	const char *file;
	uint32_t line;
	int64_t length;
};

struct slice {
	const struct function *function;
	struct line_stay latest;
	struct line_stay longest;
};

/* Set the first two, and zero the rest. */
struct slice_writer {
	struct buffer *json;
	const struct track_name *track;
	int64_t time;			   /* when the latest sample ended */
	LIST_OF(struct slice) slices;	   /* those that are open, root first */
	const struct stack *wait;	   /* of the wait that is open, or NULL */
	const struct label_set *labels;	   /* that are open, or NULL */
	LIST_OF(const struct call *) path; /* of the sample at hand, leaf first */
	struct buffer text;
};

void slice_writer_deinit(struct slice_writer *writer);

/* Set `track`, add its samples in order, and then end it. Each event follows a comma. */
void slice_writer_add(struct slice_writer *writer, const struct stack *stack, struct span span);
void slice_writer_end(struct slice_writer *writer);

/* Begins an event on a line of its own, and leaves its object open. */
void open_trace_event(struct buffer *json, const struct track_name *track, char phase);
