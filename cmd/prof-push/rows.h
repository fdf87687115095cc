/*
 * Adds the samples of one input up into rows of the table `samples`. A row holds what one segment
 * has for one interval of STORE_ROW_SECONDS, one process and one context: the thread's name, its
 * state, the labels and so on.
 *
 * A row's id comes from where and when its first sample was taken, and not from names. So the same
 * recording gives the same ids however it was symbolized and wherever it was cut, and the server
 * keeps one row for each id: the fullest.
 */
#pragma once

#include "dictionary.h"
#include "options.h"
#include "stream/event.h"

#define SAMPLES_COLUMNS \
	"id, pushed, version, service, time, last, host, pid, backend, rate, period, partial, " \
	"context, unit, mode, event, thread, state, syscall, flags, label_keys, label_values, " \
	"samples, weight, stacks, counts, weights"

/* Set the first three members and zero the rest. */
struct row_builder {
	const struct push_options *options;
	struct stack_dictionary *dictionary;
	int64_t default_origin; /* for input with no date, in nanoseconds since the epoch */

	struct buffer finished; /* rows, which the caller inserts and empties */
	struct totals totals;
	bool partial;
	bool undated;

	const struct header *header;
	int64_t origin; /* of the header's time line, since the epoch */
	int64_t latest_interval;
	int64_t first_open_interval;
	struct table by_key;
	struct {
		struct open_row **items;
		size_t count;
		size_t capacity;
	} open;
};

void row_builder_deinit(struct row_builder *builder);

MUST_CHECK struct error *row_builder_add(struct row_builder *builder, const struct event *event);
